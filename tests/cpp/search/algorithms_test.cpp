// What single searchers promise beyond the conformance suite.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "search/importance.h"
#include "search/support.h"

namespace trimtab::testing {
namespace {

Component with(const std::string& name, const std::string& options) {
  return {.name = name, .options = parse_json(options)};
}

double x(const Observation& trial, int index) { return trial.params["x" + std::to_string(index)].as_number(); }

// Gives a sweep the results of random points.
void import_random(Sweep& sweep, const Space& space, int count, const std::function<double(const Params&)>& loss) {
  Random random(11);
  for (int index = 0; index < count; ++index) {
    const Params params = space.decode(space.sample(random));
    sweep.add({.params = params, .status = Status::kSucceeded, .losses = {loss(params)}});
  }
}

TEST(Grid, WalksInOrderAndSpreadsContinuousParameters) {
  const Space space(
      {choice("opt", {"adam", "sgd"}), when(real("rate", 1e-4, 1e-2, true), "opt", "sgd"), whole("n", 1, 2)});
  Sweep sweep(with("grid", R"({"points": 3})"), {.space = space});
  sweep.add({.params = parse_json(R"({"opt": "sgd", "rate": 0.001, "n": 2})")});
  sweep.run(20, loss_is([](const Params&) { return 0; }));
  const std::vector<std::string> expected = {R"({"opt":"sgd","rate":0.001,"n":2})",
                                             R"({"opt":"adam","n":1})",
                                             R"({"opt":"adam","n":2})",
                                             R"({"opt":"sgd","rate":0.0001,"n":1})",
                                             R"({"opt":"sgd","rate":0.0001,"n":2})",
                                             R"({"opt":"sgd","rate":0.001,"n":1})",
                                             R"({"opt":"sgd","rate":0.01,"n":1})",
                                             R"({"opt":"sgd","rate":0.01,"n":2})"};
  EXPECT_EQ(sweep.points(), expected);
}

TEST(List, KeepsItsOrderAndRepeatsOnlyOnRequest) {
  for (const bool repeats : {false, true}) {
    Component list = with("list", R"({"points": [{"n": 3}, {"n": 1}, {"n": 3}]})");
    list.options.set("repeats", repeats);
    Sweep sweep(list, {.space = Space({whole("n", 1, 9)})});
    sweep.run(9, loss_is(bowl));
    std::vector<std::string> expected = {R"({"n":3})", R"({"n":1})", R"({"n":3})"};
    expected.resize(repeats ? 3 : 2);
    EXPECT_EQ(sweep.points(), expected);
  }
}

TEST(List, RefusesAPointOutsideTheSpace) {
  EXPECT_THROW(make_searcher(with("list", R"({"points": [{"n": 0}]})"), {.space = Space({whole("n", 1, 9)})}),
               InputError);
}

TEST(Sobol, PutsOnePointInEachCell) {
  Sweep sweep({.name = "sobol"}, {.space = unit_box(7), .seed = 4});
  sweep.run(64, loss_is(bowl));
  std::set<std::pair<int, int>> squares;
  std::set<int> slices;
  for (const Observation& trial : sweep.trials) {
    squares.emplace(static_cast<int>(8 * x(trial, 0)), static_cast<int>(8 * x(trial, 1)));
    slices.insert(static_cast<int>(64 * x(trial, 6)));
  }
  EXPECT_EQ(squares.size(), 64);
  EXPECT_EQ(slices.size(), 64);
}

TEST(Random, FindsTheLastPointsOfALargeSpace) {
  Sweep sweep({.name = "random"},
              {.space = Space({{.name = "n", .kind = Parameter::Kind::kInt, .low = 1, .high = 3000, .log = true}})});
  sweep.run(4000, loss_is(bowl));
  EXPECT_EQ(sweep.trials.size(), 3000);
  EXPECT_EQ(sweep.distinct(), 3000);
}

TEST(Random, NeverExhaustsASpaceWithoutEnd) {
  const Space rare_branch({whole("n", 1, 300), when(real("x"), "n", 7)});
  const Space stepped_normal({{.name = "n", .kind = Parameter::Kind::kNormal, .step = 1}});
  for (const Space& space : {rare_branch, stepped_normal}) {
    Sweep sweep({.name = "random"}, {.space = space});
    sweep.run(400, loss_is(bowl));
    EXPECT_EQ(sweep.distinct(), 400);
  }
}

TEST(Gp, StartsAtTheCentreInRoundNumbers) {
  Sweep sweep({.name = "gp"},
              {.space = Space({real("rate", 1e-5, 1e-1, true), real("drop", 0.1, 0.7), whole("n", 1, 5)})});
  EXPECT_EQ(to_json(sweep.searcher->suggest(0)), R"({"rate":0.001,"drop":0.4,"n":3})");
}

TEST(Gp, FindsASmoothOptimumInFewTrials) {
  Sweep sweep({.name = "gp"}, {.space = unit_box(4), .seed = 2});
  sweep.run(40, loss_is(bowl));
  EXPECT_LT(sweep.best(), 1e-3);
}

TEST(Gp, ReachesAnOptimumOnTheBounds) {
  Sweep sweep({.name = "gp"}, {.space = unit_box(4), .seed = 2});
  sweep.run(30, [](Observation& trial) { trial.losses = {x(trial, 0) + x(trial, 1) + x(trial, 2) + x(trial, 3)}; });
  EXPECT_LT(sweep.best(), 0.02);
}

TEST(Gp, KeepsRunningTrialsApart) {
  Sweep sweep({.name = "gp"}, {.space = unit_box(3), .seed = 2});
  import_random(sweep, unit_box(3), 10, bowl);
  sweep.run(6, loss_is(bowl), 6);
  for (std::size_t one = 10; one < 16; ++one) {
    for (std::size_t other = 10; other < one; ++other) {
      double distance = 0;
      for (int axis = 0; axis < 3; ++axis)
        distance += std::abs(x(sweep.trials[one], axis) - x(sweep.trials[other], axis));
      EXPECT_GT(distance, 0.03);
    }
  }
}

TEST(Auto, SaysWhatItUses) {
  for (const auto& [budget, history] : std::map<int, int>{{500, 1000}, {50'000, 200}}) {
    Sweep sweep({.name = "auto"}, {.space = unit_box(2), .trial_budget = budget});
    import_random(sweep, unit_box(2), history - 1, bowl);
    EXPECT_EQ(sweep.searcher->describe(), "auto: gp");
    sweep.run(1, loss_is(bowl));
    EXPECT_EQ(sweep.searcher->describe(), "auto: tpe");
  }
}

TEST(Auto, UnderBohbTrustsTheLargestBudget) {
  Sweep sweep({.name = "auto"}, {.space = unit_box(1), .scheduler = {.name = "bohb"}});
  // Low positions look best after one step, and high ones after nine, which every third trial reaches.
  for (TrialId id = 0; id < 60; ++id) {
    const double position = (static_cast<double>(id) + 0.5) / 60;
    const bool promoted = id % 3 == 0;
    const double last = promoted ? 2 - position : position;
    sweep.add({.params = Value::map({{"x0", position}}),
               .status = promoted ? Status::kSucceeded : Status::kStopped,
               .losses = {last}});
    sweep.searcher->progress({.trial = id, .step = 1, .loss = position});
    if (promoted) sweep.searcher->progress({.trial = id, .step = 9, .loss = last});
  }
  EXPECT_EQ(sweep.searcher->describe(), "auto: bohb");
  sweep.run(200, [](Observation& trial) { trial.status = Status::kCanceled; });
  EXPECT_GT(sweep.share(60, [](const Observation& trial) { return x(trial, 0) > 0.75; }), 0.6);
}

TEST(Cmaes, LearnsARotatedValley) {
  Sweep sweep({.name = "cmaes"}, {.space = unit_box(3), .seed = 1});
  sweep.run(900, [](Observation& trial) {
    const double along = x(trial, 0) + x(trial, 1) + x(trial, 2) - 1;
    trial.losses = {(along * along) +
                    (1e4 * (std::pow(x(trial, 0) - x(trial, 1), 2) + std::pow(x(trial, 1) - x(trial, 2), 2)))};
  });
  EXPECT_LT(sweep.best(), 1e-8);
}

TEST(Metis, MeasuresAnOutlierAgainOnRequest) {
  for (const bool resample : {false, true}) {
    Sweep sweep({.name = "metis", .options = Value::map({{"resample", resample}})}, {.space = unit_box(2), .seed = 1});
    Random noise(3);
    const auto noisy = [&noise](const Params& params) { return bowl(params) + (0.02 * noise.normal()); };
    import_random(sweep, unit_box(2), 60, noisy);
    const Params unlucky = Value::map({{"x0", 0.27}, {"x1", 0.27}});
    sweep.add({.params = unlucky, .status = Status::kSucceeded, .losses = {0.6}});
    sweep.run(15, loss_is(noisy));
    const auto measurements = std::ranges::count(sweep.trials, unlucky, &Observation::params);
    EXPECT_EQ(measurements > 1, resample);
    EXPECT_LE(measurements, 3);
  }
}

// The share of the square up to (1, 3) that the trials dominate on Zitzler, Deb and Thiele's first problem.
double zdt1_hypervolume(const std::string& name, std::uint64_t seed) {
  Sweep sweep({.name = name}, {.space = unit_box(5), .objectives = 2, .seed = seed});
  sweep.run(name == "nsga2" || name == "tpe" || name == "random" ? 150 : 70, [](Observation& trial) {
    const double g = 1 + (9 * (x(trial, 1) + x(trial, 2) + x(trial, 3) + x(trial, 4)) / 4);
    trial.losses = {x(trial, 0), g - std::sqrt(x(trial, 0) * g)};
  });
  std::ranges::sort(sweep.trials, {}, &Observation::losses);
  double volume = 0;
  double ceiling = 3;
  for (const Observation& trial : sweep.trials) {
    volume += (1 - trial.losses[0]) * std::max(ceiling - trial.losses[1], 0.0);
    ceiling = std::min(ceiling, trial.losses[1]);
  }
  return volume / 3;
}

TEST(SeveralObjectives, AreAllImproved) {
  const double at_random = (zdt1_hypervolume("random", 1) + zdt1_hypervolume("random", 2)) / 2;
  for (const std::string name : {"tpe", "nsga2", "gp", "smac"}) {
    EXPECT_GT((zdt1_hypervolume(name, 1) + zdt1_hypervolume(name, 2)) / 2, at_random + 0.15) << name;
  }
}

TEST(Importance, RanksMainEffectsInteractionsAndBranches) {
  const Space space({real("idle"), real("main"), real("left"), real("right"), choice("mode", {"on", "off"}),
                     when(real("inner"), "mode", "on"), whole("fixed", 1, 1)});
  Sweep sweep({.name = "random"}, {.space = space});
  sweep.run(500, loss_is([](const Params& params) {
              const double together = (params["left"].as_number() - 0.5) * (params["right"].as_number() - 0.5);
              return (2 * params["main"].as_number()) + (4 * together) + params["inner"].maybe_number().value_or(0.5);
            }));
  const std::vector<Importance> shares = parameter_importance(space, sweep.trials, 0, 1);
  ASSERT_EQ(shares.size(), 6);
  EXPECT_EQ(shares.front().name, "main");
  EXPECT_EQ(shares.back().name, "idle");
  EXPECT_LT(shares.back().share.value_or(1), 0.01);
  double total = 0;
  for (const Importance& each : shares) total += each.share.value_or(0);
  EXPECT_NEAR(total, 1, 1e-12);
}

TEST(Importance, IsNotMisledByTrialsCrowdedAroundTheOptimum) {
  Sweep sweep({.name = "gp"}, {.space = unit_box(2), .seed = 1});
  // The variances of the two terms are as 87 to 13.
  sweep.run(40, [](Observation& trial) { trial.losses = {(10 * std::pow(x(trial, 0) - 0.5, 2)) + x(trial, 1)}; });
  const auto importances = parameter_importance(unit_box(2), sweep.trials, 0, 1);
  EXPECT_EQ(importances.at(0).name, "x0");
  EXPECT_NEAR(importances.at(0).share.value_or(0), 0.87, 0.15);
}

TEST(Importance, IsEmptyWithoutEvidence) {
  Sweep few({.name = "random"}, {.space = unit_box(2)});
  few.run(kLeastTrialsForImportance - 1, loss_is(bowl));
  few.run(20, loss_is([](const Params&) { return NAN; }));
  EXPECT_TRUE(parameter_importance(unit_box(2), few.trials, 0, 1).empty());
  Sweep flat({.name = "random"}, {.space = unit_box(2)});
  flat.run(30, loss_is([](const Params&) { return 1e300; }));
  EXPECT_TRUE(parameter_importance(unit_box(2), flat.trials, 0, 1).empty());
}

}  // namespace
}  // namespace trimtab::testing
