// What every searcher promises. A new searcher is covered as soon as it is registered.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "search/support.h"

namespace trimtab::testing {
namespace {

bool learns(const std::string& name) { return name != "random" && name != "sobol" && name != "grid" && name != "list"; }

std::vector<std::string> searcher_names(bool only_learners) {
  std::vector<std::string> names;
  for (const ComponentSchema& schema : searcher_schemas()) {
    if (!only_learners || learns(schema.name)) names.push_back(schema.name);
  }
  return names;
}

Space mixed_space() {
  return Space({real("rate", 1e-5, 1e-1, true),
                whole("width", 16, 256, 16),
                choice("optimizer", {"adam", "sgd", Value::list({1, 2})}),
                when(real("momentum", 0, 0.99), "optimizer", "sgd"),
                when(choice("nesterov", {true, false}), "optimizer", "sgd"),
                choice("batch", {128, 32, 64}),
                {.name = "decay", .kind = Parameter::Kind::kNormal, .log = true},
                {.name = "dropout", .high = 0.5, .step = 0.1},
                {.name = "epochs", .kind = Parameter::Kind::kConstant, .values = {30}}});
}

double mixed_loss(const Params& params) {
  return std::abs(std::log10(params["rate"].as_number()) + 3.5) + params["momentum"].maybe_number().value_or(0.5);
}

class Searchers : public ::testing::TestWithParam<std::string> {
 protected:
  // The list searcher is given enough random points to cover a small space.
  static Sweep start(const Space& space, std::uint64_t seed = 1, Value options = Value::map()) {
    Random random(seed);
    Value points = Value::list();
    for (int index = 0; GetParam() == "list" && index < 300; ++index) points.push(space.decode(space.sample(random)));
    if (GetParam() == "list") options.set("points", points);
    return {{.name = GetParam(), .options = options}, {.space = space, .seed = seed}};
  }
};

class ModelBased : public Searchers {};
class FieldCase : public Searchers {};

TEST_P(Searchers, StayInTheSpaceAndNeverRepeat) {
  const Space space = mixed_space();
  Sweep sweep = start(space);
  sweep.run(40, loss_is(mixed_loss), 4);
  EXPECT_EQ(sweep.distinct(), 40);
  for (const Observation& trial : sweep.trials) EXPECT_EQ(to_json(space.complete(trial.params)), to_json(trial.params));
}

TEST_P(Searchers, OneSeedGivesTheSamePoints) {
  const auto points = [](std::uint64_t seed) {
    Sweep sweep = start(mixed_space(), seed);
    sweep.run(20, loss_is(mixed_loss), 2);
    return sweep.points();
  };
  EXPECT_EQ(points(7), points(7));
  EXPECT_EQ(points(7) == points(8), GetParam() == "grid");
}

TEST_P(Searchers, RebuiltProposesWhatUnbrokenWould) {
  Sweep unbroken = start(mixed_space());
  for (int round = 0; round < 4; ++round) {
    unbroken.run(11, loss_is(mixed_loss), 3);
    // An early trial fails, is retried and ends otherwise; a late one is left pending.
    Observation& retried = unbroken.trials[static_cast<std::size_t>(round)];
    for (const Status status : {Status::kFailed, Status::kPending, Status::kStopped}) {
      retried.status = status;
      retried.losses = {-1.0 * round};
      unbroken.searcher->observe(retried);
    }
    unbroken.trials.back().status = Status::kPending;
    unbroken.searcher->observe(unbroken.trials.back());

    Sweep rebuilt = start(mixed_space());
    for (const Observation& trial : unbroken.trials) rebuilt.add(trial);
    const auto next = static_cast<TrialId>(unbroken.trials.size());
    EXPECT_EQ(to_json(rebuilt.searcher->suggest(next)), to_json(unbroken.searcher->suggest(next)));
  }
}

TEST_P(Searchers, ExhaustAConditionalSpaceExactly) {
  Sweep sweep =
      start(Space({when(whole("depth", 1, 4), "model", "tree"), choice("model", {"tree", "net", "mean", "net"}),
                   when(choice("norm", {true, false}), "model", "net"), when(choice("groups", {1, 2, 4}), "norm", true),
                   choice("bias", {0, 1})}));
  sweep.add({.params = Value::map({{"model", "mean"}, {"bias", 0}}), .status = Status::kCanceled});
  sweep.add({.params = Value::map({{"bias", 1}, {"model", "mean"}})});
  sweep.run(50, loss_is([](const Params& params) { return params["bias"].as_number(); }), 3);
  EXPECT_TRUE(sweep.exhausted);
  EXPECT_EQ(sweep.trials.size(), (4 + 4 + 1) * 2);
}

TEST_P(Searchers, choice_one_and_one_point_zero) {
  Sweep sweep = start(Space({choice("x", {1, 1.0, true, 2})}));
  sweep.add({.params = Value::map({{"x", 2.0}})});
  sweep.run(10, loss_is([](const Params&) { return 1; }));
  EXPECT_TRUE(sweep.exhausted);
  EXPECT_EQ(sweep.trials.size(), 5);
  EXPECT_EQ(sweep.distinct(), 5);
}

TEST_P(Searchers, ASpaceOfConstantsHasOnePoint) {
  Sweep sweep = start(Space({whole("x", 3, 3), choice("y", {"only"})}));
  sweep.run(5, loss_is([](const Params&) { return 1; }));
  EXPECT_EQ(sweep.points(), std::vector<std::string>{R"({"x":3,"y":"only"})"});
}

TEST_P(Searchers, RepeatOnRequest) {
  Sweep sweep = start(Space({choice("x", {"a", "b", "c"})}), 1, Value::map({{"repeats", true}}));
  sweep.run(25, loss_is([](const Params& params) { return params["x"] == "b" ? 0 : 1; }));
  EXPECT_EQ(sweep.trials.size(), 25);
}

TEST_P(Searchers, SurviveBadNumbers) {
  const std::vector<std::vector<double>> cycles = {
      {1}, {NAN}, {1e300, -1e300, 0.5}, {INFINITY, -INFINITY, NAN, 1, 2}, {1e-320, 2e-320}, {1.7e308, -1.7e308}};
  const Space space = unit_box(2);
  for (const auto& cycle : cycles) {
    Sweep sweep = start(space);
    for (const double loss : {0.1, 0.1, 5.0}) {
      sweep.add({.params = Value::map({{"x0", 0.1}, {"x1", 0.1}}), .status = Status::kSucceeded, .losses = {loss}});
    }
    sweep.run(22,
              [&](Observation& trial) { trial.losses = {cycle[static_cast<std::size_t>(trial.id) % cycle.size()]}; });
    EXPECT_EQ(sweep.distinct(), 23);
    for (const Observation& trial : sweep.trials) EXPECT_TRUE(space.encode(trial.params)) << to_json(trial.params);
  }
}

TEST_P(Searchers, SurviveAChangedSpace) {
  Sweep before = start(unit_box(2));
  before.run(15, loss_is(bowl));
  for (const Space& space : {Space({real("x0", 0, 0.5), real("x1")}), unit_box(3), Space({whole("x0", 0, 99)})}) {
    Sweep after = start(space);
    for (const Observation& trial : before.trials) after.add(trial);
    after.run(8, loss_is(bowl));
    ASSERT_EQ(after.trials.size(), 23);
    for (std::size_t index = 15; index < 23; ++index) EXPECT_TRUE(space.encode(after.trials[index].params));
  }
}

// search-duplicates
TEST_P(FieldCase, search_duplicates) {
  Sweep sweep = start(Space({choice("a", {"x", "y"}), choice("b", {1, 2, 3, 4, 5})}));
  sweep.run(30, loss_is([](const Params& params) { return params["b"].as_number(); }), 4);
  EXPECT_TRUE(sweep.exhausted);
  EXPECT_EQ(sweep.trials.size(), 10);
  EXPECT_EQ(sweep.distinct(), 10);
}

// space-int-type
TEST_P(FieldCase, space_int_type) {
  Sweep sweep = start(Space({{.name = "batch", .low = 32, .high = 256, .step = 1}, whole("layers", 1, 8)}));
  sweep.run(25, loss_is(bowl));
  for (const std::string& text : sweep.points()) EXPECT_EQ(text.find('.'), std::string::npos) << text;
}

// search-failed-region
TEST_P(ModelBased, search_failed_region) {
  double failing = 0;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Sweep sweep = start(Space({whole("width", 1, 1024), real("x")}), seed);
    sweep.run(70, [](Observation& trial) {
      const double width = trial.params["width"].as_number();
      if (width > 512) trial.status = Status::kFailed;
      if (width <= 512) trial.losses = {std::abs(trial.params["x"].as_number() - 0.3) + (std::abs(width - 400) / 1024)};
    });
    failing += sweep.share(40, [](const Observation& trial) { return trial.status == Status::kFailed; }) / 3;
  }
  EXPECT_LT(failing, 0.3);  // at random, half fail
}

TEST_P(ModelBased, BeatRandom) {
  const auto mean_best = [](const std::string& name, std::uint64_t seeds) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      Sweep sweep({.name = name}, {.space = unit_box(5), .seed = seed});
      sweep.run(80, loss_is(bowl));
      sum += sweep.best();
    }
    return sum / static_cast<double>(seeds);
  };
  EXPECT_LT(mean_best(GetParam(), 3), 0.75 * mean_best("random", 20));
}

TEST_P(ModelBased, LearnFromImportedAndStoppedTrials) {
  for (const Status status : {Status::kSucceeded, Status::kStopped}) {
    const Space space = unit_box(2);
    Sweep sweep = start(space);
    Random random(5);
    for (int index = 0; index < 60; ++index) {
      const Params params = space.decode(space.sample(random));
      sweep.add({.params = params, .status = status, .losses = {bowl(params)}});
    }
    sweep.run(12, loss_is(bowl));
    // A quarter of the box is this near.
    EXPECT_GE(sweep.share(60, [](const Observation& trial) { return trial.losses[0] < 0.08; }), 0.5);
  }
}

TEST_P(ModelBased, PreferFeasibleTrials) {
  Sweep sweep({.name = GetParam()}, {.space = unit_box(2), .constraints = 1, .seed = 3});
  sweep.run(70, [](Observation& trial) {
    trial.losses = {bowl(trial.params)};
    trial.violations = {0.7 - trial.params["x0"].as_number()};
  });
  EXPECT_GT(sweep.share(35, [](const Observation& trial) { return trial.params["x0"].as_number() > 0.6; }), 0.6);
  EXPECT_LT(sweep.best(), 0.25);  // 0.185 is the least
}

std::string own_name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(, Searchers, ::testing::ValuesIn(searcher_names(false)), own_name);
INSTANTIATE_TEST_SUITE_P(, FieldCase, ::testing::ValuesIn(searcher_names(false)), own_name);
INSTANTIATE_TEST_SUITE_P(, ModelBased, ::testing::ValuesIn(searcher_names(true)), own_name);

}  // namespace
}  // namespace trimtab::testing
