// What every scheduler must do, whichever algorithm it is.
#include <algorithm>
#include <cmath>

#include "schedule/sweep.h"

namespace trimtab::schedule {
namespace {

struct Variant {
  std::string label;
  std::string name;
  std::string options;
};

const std::vector<Variant>& variants() {
  static const std::vector<Variant> all = {
      {"auto", "auto", R"({"max_step": 9})"},
      {"auto_endless", "auto", "{}"},
      {"asha", "asha", R"({"max_step": 9})"},
      {"asha_endless", "asha", "{}"},
      {"asha_promote", "asha", R"({"max_step": 9, "promote": true})"},
      {"bands", "bands", "{}"},
      {"bands_lenient", "bands", R"({"below": 9, "count": 2, "lenient": true})"},
      {"hyperband", "hyperband", R"({"max_step": 9})"},
      {"bohb", "bohb", R"({"max_step": 9, "reduction_factor": 2})"},
      {"median", "median", "{}"},
      {"bandit", "bandit", R"({"slack_factor": 0.1, "interval": 2})"},
      {"truncation", "truncation", R"({"percentage": 40, "exclude_finished": false, "delay": 2})"},
      {"truncation_live", "truncation", R"({"percentage": 50, "exclude_finished": true})"},
      {"curve", "curve", R"({"interval": 3})"},
      {"pbt", "pbt", R"({"population": 6, "interval": 3})"},
      {"pbt_synchronous", "pbt", R"({"population": 6, "interval": 2, "max_step": 9, "synchronous": true})"},
      {"pb2", "pb2", R"({"population": 6, "interval": 3})"},
  };
  return all;
}

class Conformance : public testing::TestWithParam<Variant> {
 protected:
  static Sweep::Setup small_sweep(std::uint64_t seed) {
    return {.name = GetParam().name,
            .options = GetParam().options,
            .trials = 20,
            .slots = 1 + static_cast<std::int64_t>(seed % 4),
            .length = 9,
            .seed = seed};
  }
};

double noisy(double x, std::int64_t step, Random& random) {
  return x + (1 / static_cast<double>(step)) + (0.1 * random.normal());
}

double hostile(double x, std::int64_t step, Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<double> oddities = {kNaN, kInfinity, -kInfinity, 1.7e308, -1.7e308, 0, 5e-324};
  return random.chance(0.3) ? oddities[random.below(oddities.size())] : noisy(x, step, random);
}

TEST(Schedulers, AllAreInTheConformanceSuite) {
  for (const ComponentSchema& schema : scheduler_schemas()) {
    EXPECT_TRUE(schema.name == "none" || std::ranges::count(variants(), schema.name, &Variant::name) > 0)
        << schema.name;
  }
}

TEST_P(Conformance, StopsSomeTrialsAndFinishesTheBest) {
  Sweep::Setup setup = small_sweep(3);
  const Sweep sweep(setup);
  EXPECT_GT(sweep.count(Status::kStopped), 0);
  double best_x = 1;
  for (const Sweep::Trial& trial : sweep.trials()) {
    if (!trial.seen.parent) best_x = std::min(best_x, trial.seen.params["x"].as_number());
  }
  EXPECT_LE(sweep.best_loss(), best_x + (1.0 / 9));
}

TEST_P(Conformance, DecidesTheSameWhenRebuilt) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    Sweep::Setup setup = small_sweep(seed);
    setup.trials = 14;
    setup.loss = seed % 2 == 0 ? noisy : hostile;
    setup.stride = seed == 2 ? 2 : 1;
    setup.fault_chance = 0.03;
    setup.compare_with_rebuilt = true;
    const Sweep sweep(setup);
  }
}

TEST_P(Conformance, EndsDespiteOddValuesSkippedStepsFaultsAndNoCheckpoints) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Sweep::Setup setup = small_sweep(seed);
    setup.trials = 1 + static_cast<std::int64_t>(seed * 2);
    setup.loss = seed % 2 == 0 ? noisy : hostile;
    setup.stride = 1 + static_cast<std::int64_t>(seed % 5);
    setup.checkpoints = seed % 3 != 0;
    setup.fault_chance = 0.04;
    const Sweep sweep(setup);
    EXPECT_EQ(sweep.count(Status::kPending), 0);
  }
}

TEST_P(Conformance, EndsWhenScoresOnlyGetWorse) {
  Sweep::Setup setup = small_sweep(2);
  setup.loss = [](double x, std::int64_t step, Random&) { return x + static_cast<double>(step); };
  EXPECT_GT(Sweep(setup).count(Status::kSucceeded), 0);
}

TEST_P(Conformance, FinishesATrialWhenAllAreEqual) {
  Sweep::Setup setup = small_sweep(1);
  setup.loss = [](double, std::int64_t, Random&) { return 0.5; };
  EXPECT_GT(Sweep(setup).count(Status::kSucceeded), 0);
}

TEST_P(Conformance, NeverPrefersNaN) {
  Sweep::Setup setup = small_sweep(5);
  setup.loss = [](double x, std::int64_t, Random&) { return x < 0.5 ? kNaN : x; };
  const Sweep sweep(setup);
  EXPECT_FALSE(std::isnan(sweep.best_loss()));
  for (const Sweep::Trial& trial : sweep.trials()) {
    if (!trial.seen.parent) continue;
    EXPECT_GE(sweep.trials()[*trial.seen.parent].seen.params["x"].as_number(), 0.5);
  }
}

TEST_P(Conformance, SettlesTrialsThatAnotherSchedulerPaused) {
  ScheduleProblem problem = minimizing();
  problem.space = Space({{.name = "x", .low = 0, .high = 1}});
  Stage stage(GetParam().name, GetParam().options, problem);
  stage.past({});
  const TrialId paused = stage.past({}, Status::kPaused);
  const std::vector<Decision> decisions = stage.scheduler().review({.more_trials = false});
  ASSERT_EQ(decisions.size(), 1);
  EXPECT_EQ(decisions[0].trial, paused);
  EXPECT_EQ(decisions[0].action, Action::kContinue);
}

INSTANTIATE_TEST_SUITE_P(Schedulers, Conformance, testing::ValuesIn(variants()),
                         [](const auto& variant) { return variant.param.label; });

}  // namespace
}  // namespace trimtab::schedule
