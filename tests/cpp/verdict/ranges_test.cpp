#include <gtest/gtest.h>

#include <cmath>

#include "support.h"
#include "verdict/digits.h"
#include "verdict/wider_range.h"

namespace trimtab::verdict {
namespace {

TEST(WiderRange, StaysLegalAndKeepsTheFormerValues) {
  using enum Side;
  const struct {
    const char* name;
    const char* declared;
    Side side;
    Value new_bound;  // null for a natural bound
  } cases[] = {
      {"lr", R"({"type": "float", "low": 1e-5, "high": 0.01, "log": true})", kHigh, 0.1},
      {"lr", R"({"type": "float", "low": 1e-5, "high": 0.01, "log": true})", kLow, 1e-6},
      {"lr", R"({"type": "float", "low": 0.001, "high": 0.1})", kLow, 0.0001},
      {"dropout", R"({"type": "float", "low": 0, "high": 0.5})", kLow, {}},
      {"dropout", R"({"type": "float", "low": 0, "high": 0.5})", kHigh, 0.75},
      {"dropout", R"({"type": "float", "low": 0.001, "high": 0.5, "log": true})", kHigh, 0.75},
      {"momentum", R"({"type": "float", "low": 0.5, "high": 0.99})", kHigh, 0.995},
      {"subsample", R"({"type": "float", "low": 0.5, "high": 1})", kHigh, {}},
      {"gamma", R"({"type": "float", "low": 1e-4, "high": 1, "log": true})", kHigh, 10},
      {"shift", R"({"type": "float", "low": -1, "high": 1})", kLow, -3},
      {"huge", R"({"type": "float", "low": 1, "high": 1e308, "log": true})", kHigh, {}},
      {"layers", R"({"type": "int", "low": 1, "high": 4})", kLow, {}},
      {"layers", R"({"type": "int", "low": 1, "high": 4})", kHigh, 7},
      {"layers", R"({"type": "int", "low": 2, "high": 8})", kLow, 1},
      {"min_samples_split", R"({"type": "int", "low": 2, "high": 20})", kLow, {}},
      {"width", R"({"type": "int", "low": 16, "high": 128, "step": 16})", kLow, {}},
      {"width", R"({"type": "int", "low": 48, "high": 128, "step": 16})", kLow, 16},
      {"batch", R"({"type": "choice", "values": [64, 16, 32]})", kHigh, 128},
      {"batch", R"({"type": "choice", "values": [16, 32, 64]})", kLow, 8},
      {"depth", R"({"type": "choice", "values": [2, 4, 6]})", kHigh, 8},
      {"depth", R"({"type": "choice", "values": [-1, 4, 8]})", kLow, {}},
      {"decay", R"({"type": "choice", "values": [0, 0.01, 0.1]})", kLow, {}},
      {"beta2", R"({"type": "choice", "values": [0.9, 0.99, 0.999]})", kHigh, 0.9995},
      {"seed", R"({"type": "choice", "values": [1, 2, 3]})", kHigh, {}},
      {"bias", R"({"type": "normal", "mean": 0, "sd": 1})", kHigh, {}},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(std::string(one.name) + " " + one.declared);
    const Parameter parameter = space_from_value(Value::map({{one.name, parse_json(one.declared)}}))[0];
    const std::optional<WiderRange> wider = widen(parameter, one.side);
    EXPECT_EQ(to_json(wider ? wider->new_bound.as_number() : Value()), to_json(one.new_bound.maybe_number()));
    for (const double unit : {0.0, 0.3, 0.6, 1.0})
      EXPECT_TRUE(!wider || wider->parameter.admit(parameter.to_value(parameter.from_unit(unit))));
  }
}

TEST(Digits, FollowTheUncertainty) {
  EXPECT_EQ(format_within(0.773159, 0.012), "0.773");
  EXPECT_EQ(format_within(0.773159, 0.05), "0.77");
  EXPECT_EQ(format_within(0.8, 0.012), "0.800");
  EXPECT_EQ(format_within(12345.6, 400), "12300");
  EXPECT_EQ(format_within(-0.0004, 0.05), "0.00");
  EXPECT_EQ(format_within(1.23456e-7, 4e-9), "1.23e-07");
  EXPECT_EQ(format_within(0.773159, 0), "0.773159");
  EXPECT_EQ(format_within(0.773159, NAN), "0.773159");
  EXPECT_EQ(format_estimate(0.04567), "0.046");
  EXPECT_EQ(format_estimate(0.00998), "0.010");
  EXPECT_EQ(format_estimate(0), "0");
}

double slope_in_x(const Params& params) { return square(params["y"].as_number() - 2.5) - params["x"].as_number(); }

TEST(Edge, IsNamedWithARangeToPaste) {
  MadeSweep sweep(kPlane);
  sweep.search(40, slope_in_x, 0.02);
  const Value::List edges = sweep.findings("edge");
  ASSERT_EQ(edges.size(), 1U);
  EXPECT_EQ(edges[0]["parameter"], "x");
  EXPECT_EQ(edges[0]["side"], "high");
  EXPECT_EQ(edges[0]["range"], parse_json(R"({"type": "float", "low": 2, "high": 4})"));
  EXPECT_TRUE(says(edges[0], "Try x: {type: float, low: 2.0, high: 4.0}"));
}

TEST(Edge, KeepsTheConditionOfItsParameter) {
  MadeSweep sweep(R"({"kind": {"type": "choice", "values": ["a", "b"]},
                      "width": {"type": "choice", "values": [16, 32, 64], "when": {"kind": ["b"]}},
                      "y": {"type": "float", "low": 2, "high": 3}})");
  sweep.search(50, [](const Params& params) { return -std::log2(params["width"].maybe_number().value_or(8)); }, 0.05);
  EXPECT_EQ(sweep.finding("edge")["range"],
            parse_json(R"({"type": "choice", "values": [16, 32, 64, 128], "when": {"kind": ["b"]}})"));
}

TEST(Edge, IsNotClaimedForAnOptimumInsideOrForNoise) {
  MadeSweep inside(kPlane);
  inside.search(60, [](const Params& params) { return square(params["x"].as_number() - 2.88); });
  EXPECT_TRUE(inside.findings("edge").empty());
  MadeSweep noise(kPlane);
  noise.search(60, [](const Params&) { return 0; }, 1);
  noise.add(at(3, 3), -4);
  EXPECT_TRUE(noise.findings("edge").empty());
}

TEST(Edge, IsNotClaimedWhereTrialsDiverge) {
  MadeSweep sweep(kPlane);
  sweep.search(80, [](const Params& params) { return params["x"].as_number() > 2.92 ? NAN : slope_in_x(params); });
  EXPECT_TRUE(sweep.findings("edge").empty());
}

TEST(Edge, IsNoBoundThatARuleSets) {
  for (const auto& [rule, edges] : {std::pair("x <= 3", 0U), {"x + y <= 5.45", 0U}, {"x + y <= 9", 1U}}) {
    MadeSweep sweep(kPlane);
    sweep.spec.space = Space(sweep.spec.space.parameters(), {rule});
    sweep.search(40, slope_in_x, 0.002);
    sweep.add(at(3, 2.45), slope_in_x(at(3, 2.45)));
    EXPECT_EQ(sweep.findings("edge").size(), edges) << rule;
  }
}

TEST(Edge, RestsOnGuidesOnlyWhileTheSweepHasNoTrialOfItsOwn) {
  MadeSweep sweep(kPlane);
  sweep.search(40, slope_in_x, 0.02);
  for (Trial& trial : sweep.trials) trial.source = TrialSource::kImported;
  EXPECT_EQ(sweep.findings("edge").size(), 1U);
  sweep.add(at(3, 2.5), -3);
  EXPECT_TRUE(sweep.findings("edge").empty());
}

TEST(Edge, IsFoundWhenMostTrialsWereStoppedEarly) {
  MadeSweep sweep(kPlane);
  for (int index = 0; index < 80; ++index) {
    const Params params = sweep.draw();
    const bool is_poor = slope_in_x(params) > -2.8;
    sweep.add(params, slope_in_x(params) + (is_poor ? 0.5 : 0),
              is_poor ? TrialState::kStopped : TrialState::kSucceeded);
  }
  EXPECT_EQ(sweep.finding("edge")["parameter"], "x");
}

}  // namespace
}  // namespace trimtab::verdict
