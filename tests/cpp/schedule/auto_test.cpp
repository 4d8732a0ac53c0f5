#include <cmath>

#include "schedule/sweep.h"

namespace trimtab::schedule {
namespace {

// Falls from 2 towards `end` over twenty steps.
std::vector<double> falling_to(double end) {
  std::vector<double> losses;
  losses.reserve(20);
  for (int step = 1; step <= 20; ++step) losses.push_back(end + ((2 - end) / (step + 1)));
  return losses;
}

// The lower x, the better a trial ends and the worse it starts.
double slow_start(double x, std::int64_t step, Random& /*random*/) {
  const double end = 0.1 + (0.3 * x);
  return end + ((1 - end) * std::exp(-static_cast<double>(step) * 0.12 * std::pow(10, x)));
}

TEST(AutoScheduler, LetsALoneTrialAndEveryRecordRunToTheEnd) {
  Stage stage("auto", R"({"max_step": 20})");
  for (const double end : {0.9, 0.7, 0.5}) {
    const Decision decision = stage.run(falling_to(end));
    EXPECT_EQ(decision.action, Action::kFinish) << decision.reason;
    stage.set(decision.trial, Status::kSucceeded);
  }
}

TEST(AutoScheduler, GivesRankAndLimitInItsReason) {
  Stage stage("auto", R"({"scouts": 0})", maximizing());
  for (int trial = 0; trial < 9; ++trial) stage.past({0.5 + (trial / 100.0), 0.7, 0.8, 0.82 + (trial / 100.0)});
  EXPECT_EQ(stage.run({0.1}).reason,
            "auto: at step 1, acc 0.1 ranks 10 of 10 trials by value and rate of improvement, and only the best 3 "
            "continue. That cutoff follows from how early the step is, the gap to the best result (0.9 in trial 8), "
            "and the rank that the best trials had at this step (about 2)");
}

TEST(AutoScheduler, ToleratesTheEarlyRankThatTheBestTrialHad) {
  for (const auto& [winners_start, want] : {std::pair{0.9, Action::kStop}, std::pair{2.0, Action::kContinue}}) {
    Stage stage("auto", R"({"scouts": 0})");
    std::vector<double> winner = falling_to(0.1);
    winner.front() = winners_start;
    stage.past(winner);
    for (int trial = 0; trial < 30; ++trial) stage.past(falling_to(0.5 + (trial / 100.0)));
    EXPECT_EQ(stage.run({1.9}).action, want) << winners_start;
  }
}

TEST(AutoScheduler, SpendsFewStepsWhereEarlyRanksHold) {
  const Sweep sweep({.name = "auto", .options = "{}", .trials = 100});
  EXPECT_LT(sweep.steps(), 100 * 27 / 4);
  EXPECT_EQ(sweep.best_loss(),
            Sweep({.name = "truncation", .options = R"({"min_peers": 100})", .trials = 100}).best_loss());
}

TEST(AutoScheduler, FindsTheSlowStartersThatAshaStops) {
  const auto mean_best = [](const std::string& name) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      sum += Sweep({.name = name,
                    .options = "{}",
                    .trials = 40,
                    .slots = 1 + static_cast<std::int64_t>(seed % 3),
                    .length = 40,
                    .seed = seed,
                    .loss = slow_start})
                 .best_loss();
    }
    return sum / 10;
  };
  EXPECT_LT(mean_best("auto"), 0.125);
  EXPECT_GT(mean_best("asha"), 0.15);
}

TEST(AutoScheduler, SparesALoneSlowStarterInASmallSweepButNotAFlatTrial) {
  ScheduleProblem problem = minimizing();
  problem.trial_budget = 20;
  Stage stage("auto", R"({"max_step": 20})", problem);
  for (int trial = 0; trial < 15; ++trial) stage.past(falling_to(0.5 + (trial / 100.0)));
  std::vector<double> slow;
  slow.reserve(20);
  for (int step = 1; step <= 20; ++step) slow.push_back(2 * std::exp(-step / 9.0));
  EXPECT_EQ(stage.run(slow).action, Action::kFinish);
  EXPECT_TRUE(stage.run({2, 2, 2}).reason.starts_with("auto: at step 2,"));
}

TEST(AutoScheduler, WaitsOutAPlateauThatTheBestTrialHadToo) {
  Stage stage("auto", R"({"scouts": 0})");
  for (int trial = 0; trial < 20; ++trial) stage.past({1, 1, 1, 1, 1, 1, 1, 1, 0.6, 0.5, 0.4 + (trial / 100.0)});
  EXPECT_EQ(stage.run({1.001, 1.002, 1.001, 1.002}).action, Action::kContinue);
  EXPECT_EQ(stage.run({3}).action, Action::kStop);
}

TEST(AutoScheduler, DoesNotStopAGoodTrialForOneSpike) {
  Stage stage("auto", R"({"scouts": 0})");
  for (int trial = 0; trial < 20; ++trial) stage.past(falling_to(0.5 + (trial / 100.0)));
  for (std::size_t step = 8; step <= 16; ++step) {
    std::vector<double> losses = falling_to(0.4 - (static_cast<double>(step) / 100));
    losses[step - 1] = 1e6;
    const Decision decision = stage.run(losses);
    EXPECT_EQ(decision.action, Action::kContinue) << decision.reason;
    stage.set(decision.trial, Status::kCanceled);
  }
}

TEST(AutoScheduler, StopsAStalledTrialBeforeOneOfTheSameValueThatStillImproves) {
  for (const auto& [start, want] : {std::pair{1.0, Action::kStop}, std::pair{3.0, Action::kContinue}}) {
    Stage stage("auto", R"({"scouts": 0, "max_step": 20})");
    // The best trial comes last, since a search that stagnates lets more trials through.
    for (int trial = 19; trial >= 0; --trial) stage.past(falling_to(trial / 10.0));
    const TrialId id = stage.start();
    stage.record(id, 1, start);
    EXPECT_EQ(stage.report(id, 2, 1.0).action, want) << start;
  }
}

TEST(AutoScheduler, TakesNoStandardFromATrialThatCrashed) {
  Stage stage("auto", R"({"scouts": 0})");
  for (int trial = 0; trial < 20; ++trial) stage.past(falling_to(0), Status::kFailed);
  EXPECT_EQ(stage.run(falling_to(1)).action, Action::kContinue);
}

TEST(AutoScheduler, DecidesAlikeAtAnyScaleOfStepsAndLosses) {
  const auto steps_taken = [](std::int64_t stride, double scale, double shift) {
    return Sweep({.name = "auto",
                  .options = "{}",
                  .trials = 40,
                  .length = 6 * stride,
                  .stride = stride,
                  .loss = [=](double x, std::int64_t step,
                              Random& random) { return shift + (scale * slow_start(x, 6 * step / stride, random)); }})
        .steps();
  };
  EXPECT_EQ(steps_taken(100, 1024, -4096), steps_taken(100, 1, 0));
  EXPECT_EQ(steps_taken(1000, 1, 0), steps_taken(100, 1, 0));
}

}  // namespace
}  // namespace trimtab::schedule
