#include "core/json.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "core/error.h"
#include "core/random.h"

namespace trimtab {
namespace {

TEST(Json, KeepsOrderAndTypes) {
  const std::string text = R"({"z":1,"a":[1.0,1e-05,true,null,"é\n"],"m":{}})";
  EXPECT_EQ(to_json(parse_json(text)), text);
}

TEST(Json, ReadsBareNonFiniteNumbersButLeavesTextAlone) {
  const Value value = parse_json(R"({"a": NaN, "b": -Infinity, "c": inf, "d": 1e999, "e": "a \" NaN", "f": .5})");
  EXPECT_EQ(to_json(value), R"({"a":"NaN","b":"-Infinity","c":"Infinity","d":"Infinity","e":"a \" NaN","f":0.5})");
  EXPECT_TRUE(value["a"].is_number());
}

TEST(Json, EveryFiniteDoubleReadsBackExactly) {
  Random random(1);
  for (int round = 0; round < 20000; ++round) {
    const double number = round % 2 == 0 ? std::bit_cast<double>(random.bits()) : random.normal();
    if (!std::isfinite(number)) continue;
    const Value back = parse_json(to_json(number));
    ASSERT_FALSE(back.is_int());
    ASSERT_EQ(back.as_number(), number);
  }
}

TEST(Json, RepairsInvalidUtf8BothWays) {
  EXPECT_EQ(to_json("a\xff"), "\"a\xef\xbf\xbd\"");
  EXPECT_EQ(parse_json("\"a\xff\""), Value("a\xef\xbf\xbd"));
}

TEST(Json, RefusesMalformedAndBottomlessInput) {
  EXPECT_THROW(parse_json("{\"a\": }"), FormatError);
  EXPECT_THROW(parse_json("{\"a\": \"\\"), FormatError);
  EXPECT_THROW(parse_json(std::string(100000, '[')), FormatError);
}

}  // namespace
}  // namespace trimtab
