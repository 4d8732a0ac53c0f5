#include "store/plain_json.h"

#include <gtest/gtest.h>

#include <random>

#include "core/error.h"
#include "core/json.h"

namespace trimtab {
namespace {

// The value as JSON with every type visible, or else the error.
std::string outcome_of(Value (*parse)(std::string_view), const std::string& text) try {
  return to_program_json(parse(text));
} catch (const FormatError& error) {
  return error.what();
}

TEST(PlainJson, AgreesWithTheGeneralParserOnAnyText) {
  const std::string samples[] = {
      R"({"id":5,"params":{"x":0.24634545015428244,"lr":1e-05,"on":true,"off":false,"no":null},"list":[1,[],{},-0.0]})",
      R"([9223372036854775807,9223372036854775808,-9223372036854775809,1e999,5e-324,1e-999,-0,2.0,1E3,1e+3])",
      R"({"a":1,"b":"é","a":"line\nbreak"})",
      std::string(200, '[') + std::string(200, ']'),
      "",
  };
  constexpr std::string_view kLetters = "{}[]\",:.-+e019 \\tn\x01\xff";
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (const std::string& sample : samples) {
    for (int round = 0; round < 2000; ++round) {
      std::string text = sample;
      for (int edits = round % 3; edits > 0; --edits)
        text.replace(random() % (text.size() + 1), random() % 3, random() % 2, kLetters[random() % kLetters.size()]);
      ASSERT_EQ(outcome_of(parse_stored_json, text), outcome_of(parse_json, text)) << text;
    }
  }
}

}  // namespace
}  // namespace trimtab
