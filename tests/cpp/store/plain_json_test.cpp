#include "store/plain_json.h"

#include <gtest/gtest.h>

#include <random>

#include "core/error.h"
#include "core/json.h"
#include "store/stored_form.h"

namespace trimtab {
namespace {

// The value as JSON with every type visible, or else the error.
std::string outcome_of(Value (*parse)(std::string_view), const std::string& text) try {
  return to_program_json(parse(text));
} catch (const FormatError& error) {
  return error.what();
}

// Checks that both parsers give the same for the samples, and for many texts that differ a little from them.
void expect_agreement(Value (*parse)(std::string_view), Value (*general)(std::string_view),
                      const std::vector<std::string>& samples) {
  constexpr std::string_view kLetters = "{}[]\",:.-+e019 \\tn\x01\xff";
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (const std::string& sample : samples) {
    for (int round = 0; round < 2000; ++round) {
      std::string text = sample;
      for (int edits = round % 3; edits > 0; --edits)
        text.replace(random() % (text.size() + 1), random() % 3, random() % 2, kLetters[random() % kLetters.size()]);
      ASSERT_EQ(outcome_of(parse, text), outcome_of(general, text)) << text;
    }
  }
}

TEST(PlainJson, AgreesWithTheGeneralParserOnAnyText) {
  const std::vector<std::string> samples = {
      R"({"id":5,"params":{"x":0.24634545015428244,"lr":1e-05,"on":true,"off":false,"no":null},"list":[1,[],{},-0.0]})",
      R"([9223372036854775807,9223372036854775808,-9223372036854775809,1e999,5e-324,1e-999,-0,2.0,1E3,1e+3])",
      R"({"a":1,"b":"é","a":"line\nbreak"})",
      std::string(200, '[') + std::string(200, ']'),
      "",
  };
  const auto parse = [](std::string_view text) {
    Value value;
    return PlainJsonReader(text).read_all(value) ? value : parse_json(text);
  };
  expect_agreement(parse, [](std::string_view text) { return parse_json(text); }, samples);
  Value plain;
  EXPECT_TRUE(PlainJsonReader(samples.front()).read_all(plain));
}

TEST(PlainJson, GivesTheTrialThatTheGeneralParserGives) {
  const std::vector<std::string> samples = {
      R"({"id":500,"source":"search","params":{"x":0.4675,"lr":1.8e-05,"width":315,"kind":"adam"},"state":"succeeded",)"
      R"("reason":"it ended","created":17,"result":{"step":50,"metrics":{"loss":0.46},"series":[{"metric":"loss",)"
      R"("step":50,"final":true,"sum":53.4,"lowest":0.0},{"metric":"size"}]},"attempts":[{"placement":{"host":"vm",)"
      R"("gpus":["0","1"],"resources":{}},"end":{"outcome":"lost","exit_code":0}}],"role":{"purpose":"race","round":2}})",
      R"({"id":1,"params":{"clip":"Infinity","sizes":[3,3]},"params_types":[["float","clip"],["tuple","sizes"]]})",
      R"({"state":"failed","id":2,"origin":null,"predicted_loss":"NaN","from_a_later_release":1})",
      R"({"id":3,"predicted_loss":7,"remarks":["a\nb"]})",
  };
  expect_agreement([](std::string_view text) { return stored_form(trial_from_json(text)); },
                   [](std::string_view text) { return stored_form(trial_from(parse_json(text))); }, samples);
}

}  // namespace
}  // namespace trimtab
