#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"
#include "core/spec.h"

namespace trimtab {
namespace {

Space whole_range(Int128 low, Int128 high, double step = 0, bool log = false) {
  Parameter range{.name = "n", .kind = Parameter::Kind::kInt, .log = log, .step = step};
  range.set_whole_bounds(low, high);
  return space_from_value(parse_json(to_json(to_value(Space({range})))));
}

TEST(ValueTypes, OutlastJsonBesideTheirList) {
  const Value params = Value::map({{"clip", -INFINITY},
                                   {"text", "Infinity"},
                                   {"seed", Value::whole(Value::kMostWhole)},
                                   {"sizes", Value::tuple({Value::tuple({1, NAN}), Value::list({1.0})})}});
  const Value read = parse_json(to_json(with_types_noted(Value::map({{"params", params}}), "params")));
  EXPECT_EQ(to_json(read["params_types"]),
            R"([["float","clip"],["float","sizes",0,1],["tuple","sizes",0],["tuple","sizes"]])");
  EXPECT_TRUE(identical(typed_member(read, "params"), params));
  EXPECT_FALSE(identical(read["params"], params));
  EXPECT_THROW(typed_member(parse_json(R"({"a": [], "a_types": [["float", 0]]})"), "a"), FormatError);
}

TEST(ValueTypes, AConditionTellsOneFromOnePointZero) {
  const Space space({{.name = "x", .kind = Parameter::Kind::kChoice, .values = {1, true, 1.0, 2.0}},
                     {.name = "y", .kind = Parameter::Kind::kConstant, .values = {0}, .when = {{"x", {1.0, 2}}}}});
  EXPECT_EQ(to_json(space.complete(parse_json(R"({"x": 1})"))), R"({"x":1})");
  EXPECT_EQ(to_json(space.complete(parse_json(R"({"x": true})"))), R"({"x":true})");
  EXPECT_EQ(to_json(space.complete(parse_json(R"({"x": 1.0})"))), R"({"x":1.0,"y":0})");
  EXPECT_EQ(to_json(space.complete(parse_json(R"({"x": 2})"))), R"({"x":2.0,"y":0})");
  EXPECT_FALSE(space.encode(parse_json(R"({"x": 2})")));
}

TEST(WideInts, StayOnTheirGridAndReachBothEnds) {
  const Int128 top = Value::kMostWhole;
  const struct {
    Int128 low, high, step;
    bool log;
  } cases[] = {{0, top, 1, false},
               {Value::kLeastWhole, top, 1, false},
               {1, INT64_MAX, 1, true},
               {3, top, 4, false},
               {top - 9, top, 3, false},
               {top - 9, top, 1, true},
               {Value::kLeastWhole, Value::kLeastWhole + 1, 1, false}};
  for (const auto& one : cases) {
    const Space space = whole_range(one.low, one.high, static_cast<double>(one.step), one.log);
    SCOPED_TRACE(space[0].describe());
    EXPECT_TRUE(space[0].to_value(space[0].from_unit(0)).as_whole() == one.low);
    EXPECT_TRUE(space[0].to_value(space[0].from_unit(1)).as_whole() == one.high);
    Random random(1);
    std::set<std::string> seen;
    for (int draw = 0; draw < 200; ++draw) {
      const Params params = space.decode(space.sample(random));
      const Int128 number = params["n"].as_whole();
      EXPECT_TRUE(number >= one.low && number <= one.high && (number - one.low) % one.step == 0) << to_json(params);
      EXPECT_TRUE(space.encode(params));
      seen.insert(to_json(params));
    }
    EXPECT_GE(seen.size(), space[0].count().value_or(150));
  }
}

TEST(WideInts, AGivenValueKeepsEveryDigit) {
  const Space space = whole_range(0, INT64_MAX);
  EXPECT_EQ(to_json(space.complete(parse_json(R"({"n": 1234567890123456789})"))), R"({"n":1234567890123456789})");
  EXPECT_THROW((void)space.complete(parse_json(R"({"n": 9223372036854775808})")), InputError);
}

}  // namespace
}  // namespace trimtab
