#include "core/space.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "core/error.h"
#include "core/json.h"
#include "core/spec.h"

namespace trimtab {
namespace {

using Kind = Parameter::Kind;

const std::vector<Parameter> kEveryKind = {
    {.name = "float", .kind = Kind::kFloat, .low = -1, .high = 3},
    {.name = "log", .kind = Kind::kFloat, .low = 1e-9, .high = 1e3, .log = true},
    {.name = "tenths", .kind = Kind::kFloat, .low = 0.1, .high = 0.7, .step = 0.1},
    {.name = "int", .kind = Kind::kInt, .low = -3, .high = 3},
    {.name = "uneven", .kind = Kind::kInt, .low = 16, .high = 70, .step = 16},
    {.name = "log_int", .kind = Kind::kInt, .low = 1, .high = 1024, .log = true},
    {.name = "normal", .kind = Kind::kNormal, .mean = 2, .sd = 3},
    {.name = "log_normal", .kind = Kind::kNormal, .log = true},
    {.name = "choice", .kind = Kind::kChoice, .values = {"a", 1, Value::list({1, 2}), Value()}},
    {.name = "constant", .kind = Kind::kConstant, .values = {30}}};

Space optimizer_space() {
  return Space({{.name = "nesterov", .kind = Kind::kChoice, .values = {true, false}, .when = {{"momentum", {0.9}}}},
                {.name = "momentum", .kind = Kind::kChoice, .values = {0.0, 0.9}, .when = {{"optimizer", {"sgd"}}}},
                {.name = "optimizer", .kind = Kind::kChoice, .values = {"adam", "sgd"}}});
}

TEST(Parameter, EveryPointOfTheUnitIntervalGivesAValueThatItAccepts) {
  for (const Parameter& parameter : kEveryKind) {
    SCOPED_TRACE(parameter.name);
    for (int percent = 0; percent <= 100; ++percent) {
      const double coordinate = parameter.from_unit(percent / 100.0);
      ASSERT_TRUE(std::isfinite(coordinate));
      const auto read_back = parameter.from_value(parse_json(to_json(parameter.to_value(coordinate))));
      ASSERT_TRUE(read_back) << coordinate;
      EXPECT_DOUBLE_EQ(*read_back, coordinate);
      EXPECT_NEAR(parameter.from_unit(parameter.to_unit(coordinate)), coordinate, 1e-4 * (1 + std::abs(coordinate)));
    }
  }
}

TEST(Parameter, AGridHasItsEndsAndNoRoundingNoise) {
  const auto spelled = [](const Parameter& parameter) {
    Value values = Value::list();
    for (std::uint64_t index = 0; index < parameter.count(); ++index)
      values.push(parameter.to_value(parameter.nth(index)));
    return to_json(values);
  };
  EXPECT_EQ(spelled(kEveryKind[2]), "[0.1,0.2,0.3,0.4,0.5,0.6,0.7]");
  EXPECT_EQ(spelled(kEveryKind[4]), "[16,32,48,64]");
}

TEST(Parameter, TheEndsOfAnIntegerRangeAreAsLikelyAsItsMiddle) {
  std::map<double, int> hits;
  for (int cell = 0; cell < 700; ++cell) ++hits[kEveryKind[3].from_unit((cell + 0.5) / 700)];
  EXPECT_EQ(hits.size(), 7U);
  for (const auto& [value, count] : hits) EXPECT_EQ(count, 100) << value;
}

TEST(Space, AParameterIsActiveOnlyUnderAllItsAncestors) {
  const Space space = optimizer_space();
  std::map<std::size_t, int> by_size;
  Random random(1);
  for (int draw = 0; draw < 100; ++draw) {
    const Params params = space.decode(space.sample(random));
    ++by_size[params.members().size()];
    EXPECT_EQ(params.find("momentum") != nullptr, params["optimizer"] == "sgd");
    EXPECT_EQ(params.find("nesterov") != nullptr, params["momentum"] == 0.9);
  }
  EXPECT_EQ(by_size.size(), 3U);
}

TEST(Space, CompletingKeepsTheGivenParametersActive) {
  Random random(1);
  for (int draw = 0; draw < 20; ++draw) {
    EXPECT_EQ(optimizer_space().complete(Value::map({{"momentum", 0.0}}), &random),
              Value::map({{"optimizer", "sgd"}, {"momentum", 0.0}}));
    EXPECT_EQ(optimizer_space().complete(Value::map({{"nesterov", true}}), &random),
              Value::map({{"optimizer", "sgd"}, {"momentum", 0.9}, {"nesterov", true}}));
  }
}

TEST(Space, RefusesACycleOfConditions) {
  EXPECT_THROW(Space({{.name = "a", .kind = Kind::kChoice, .values = {1, 2}, .when = {{"b", {1}}}},
                      {.name = "b", .kind = Kind::kChoice, .values = {1, 2}, .when = {{"a", {1}}}}}),
               InputError);
}

TEST(Space, ItsStoredFormDrawsTheSamePoints) {
  for (const Space& space : {Space(kEveryKind), optimizer_space()}) {
    const Space stored = space_from_value(parse_json(to_json(to_value(space))));
    Random first(3);
    Random second(3);
    for (int draw = 0; draw < 50; ++draw) {
      EXPECT_EQ(to_json(stored.decode(stored.sample(first))), to_json(space.decode(space.sample(second))));
    }
  }
}

}  // namespace
}  // namespace trimtab
