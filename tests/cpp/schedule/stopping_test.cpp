#include <algorithm>

#include "core/error.h"
#include "schedule/ranking.h"
#include "schedule/stage.h"

namespace trimtab::schedule {
namespace {

struct PeerCase {
  const char* name;
  std::vector<double> peers;
  double value;
  Action want;
};

void check_at_first_step(const std::string& name, const std::string& options, const ScheduleProblem& problem,
                         const std::vector<PeerCase>& cases) {
  for (const PeerCase& row : cases) {
    SCOPED_TRACE(row.name);
    Stage stage(name, options, problem);
    for (const double peer : row.peers) stage.past({peer});
    EXPECT_EQ(stage.run({row.value}).action, row.want);
  }
}

TEST(Ranking, AgreesWithASortedList) {
  Random random(1);
  Ranking ranking;
  std::vector<TrialScore> list;
  for (TrialId id = 0; id < 3000; ++id) {
    list.push_back({.loss = random.chance(0.1) ? kNaN : static_cast<double>(random.below(200)), .trial = id});
    ranking.insert(list.back());
    if (!random.chance(0.3)) continue;
    std::swap(list[random.below(list.size())], list.back());
    ranking.erase(list.back());
    list.pop_back();
  }
  std::ranges::sort(list, std::less<>());
  ASSERT_EQ(ranking.size(), std::ssize(list));
  for (std::int64_t position = 0; position < ranking.size(); ++position) {
    ASSERT_EQ(ranking.at(position).trial, list[position].trial);
    ASSERT_EQ(ranking.position_of(list[position]), position);
  }
}

TEST(Schedulers, NoneIsNull) { EXPECT_EQ(scheduler_from("none", "{}", minimizing()), nullptr); }

TEST(Schedulers, RefuseOptionsThatContradictEachOther) {
  EXPECT_THROW(Stage("asha", R"({"min_step": 9, "max_step": 9})"), InputError);
  EXPECT_THROW(Stage("hyperband", R"({"min_step": 10, "max_step": 9})"), InputError);
  EXPECT_THROW(Stage("median", R"({"delay": 10, "max_step": 9})"), InputError);
  EXPECT_THROW(Stage("bandit", "{}"), InputError);
  EXPECT_THROW(Stage("bandit", R"({"slack_factor": 0.1, "slack_amount": 0.1})"), InputError);
}

TEST(Median, StopsOnlyTrialsThatTrailTheirPeers) {
  check_at_first_step("median", "{}", minimizing(),
                      {{"worse than the median", {0.2, 0.4, 0.6}, 0.5, Action::kStop},
                       {"a tie goes on", {0.2, 0.4, 0.6}, 0.4, Action::kContinue},
                       {"above the middle of an even count", {1, 2, 4, 5}, 3.1, Action::kStop},
                       {"below the middle of an even count", {1, 2, 4, 5}, 2.9, Action::kContinue},
                       {"too few peers", {0.2, 0.2}, 9, Action::kContinue},
                       {"NaN ranks last", {0.2, kNaN, kNaN}, kNaN, Action::kStop},
                       {"any number beats diverged peers", {0.2, kNaN, kNaN}, 9, Action::kContinue},
                       {"all are NaN", {kNaN, kNaN, kNaN}, kNaN, Action::kContinue}});
}

TEST(Median, ComparesTheBestWithRunningMeansAndSaysSoInTheUsersSign) {
  Stage stage("median", R"({"delay": 2})", maximizing());
  for (int peer = 0; peer < 3; ++peer) stage.past({0.4, 0.8, 0.9});
  EXPECT_EQ(stage.run({0.65, 0.1}).action, Action::kContinue);
  EXPECT_EQ(stage.run({0.1, 0.5}).reason,
            "median: at step 2, the trial's best acc 0.5 is worse than 0.6, the median of the running means "
            "of 4 other trials");
}

TEST(Median, JudgesAtMultiplesOfTheIntervalFromTheDelayOn) {
  const DecisionSteps steps = Stage("median", R"({"interval": 4, "delay": 5})").scheduler().decision_steps();
  EXPECT_EQ(steps.first, 8);
  EXPECT_EQ(steps.every, 4);
}

TEST(Median, ComparesTrialsThatReportAtDifferentSteps) {
  Stage stage("median", "{}");
  for (int peer = 0; peer < 3; ++peer) {
    const TrialId id = stage.start();
    stage.record(id, 391, 1.0);
    stage.record(id, 782, 0.1);
  }
  EXPECT_EQ(stage.report(stage.start(), 100, 5.0).action, Action::kContinue);
  EXPECT_EQ(stage.report(stage.start(), 500, 0.9).action, Action::kContinue);
  EXPECT_EQ(stage.report(stage.start(), 500, 1.1).action, Action::kStop);
}

TEST(Median, ForgetsReportsThatWereReplaced) {
  Stage stage("median", R"({"min_peers": 1, "delay": 2})");
  const TrialId peer = stage.past({1, 1}, Status::kPending);
  const TrialId trial = stage.start();
  EXPECT_EQ(stage.report(trial, 2, 2).action, Action::kStop);
  stage.record(peer, 1, 5);
  EXPECT_EQ(stage.scheduler().judge(trial).action, Action::kContinue);
}

// stop-thin-evidence
TEST(FieldCase, stop_thin_evidence) {
  Stage stage("median", "{}");
  stage.past({3, 3, 3});
  stage.past({3, 3, 3});
  stage.past({2, 2, 2, 2});
  EXPECT_EQ(stage.run({2.5, 2.4, 2.3, 2.2, 1.0}).action, Action::kContinue);
  stage.past({2, 2, 2, 2});
  stage.past({2, 2, 2, 2});
  EXPECT_EQ(stage.report(stage.start(), 4, 2.2).action, Action::kStop);
}

TEST(Bandit, AppliesItsSlackToTheWorseSideForEveryGoalAndSign) {
  const std::string factor = R"({"slack_factor": 0.2})";
  check_at_first_step("bandit", factor, maximizing(),
                      {{"below 0.8 / 1.2", {0.8, 0.1}, 0.66, Action::kStop},
                       {"above it", {0.8, 0.1}, 0.67, Action::kContinue},
                       {"below -10 * 1.2", {-10}, -12.1, Action::kStop},
                       {"above that", {-10}, -11.9, Action::kContinue},
                       {"no peer", {}, 0, Action::kContinue}});
  check_at_first_step("bandit", factor, minimizing(),
                      {{"above 10 * 1.2", {10}, 12.1, Action::kStop},
                       {"at it", {10}, 12, Action::kContinue},
                       {"above -12 / 1.2", {-12}, -9.9, Action::kStop},
                       {"below that", {-12}, -10.1, Action::kContinue}});
  check_at_first_step(
      "bandit", R"({"slack_amount": 0.25})", maximizing(),
      {{"beyond the amount", {0.75}, 0.49, Action::kStop}, {"at the amount", {0.75}, 0.5, Action::kContinue}});
}

TEST(Truncation, RoundsDownAndKeepsTies) {
  check_at_first_step("truncation", R"({"percentage": 20})", minimizing(),
                      {{"the worst of five", {1, 2, 3, 4}, 5, Action::kStop},
                       {"the second worst of five", {1, 2, 3, 5}, 4, Action::kContinue},
                       {"a fifth of four is none", {1, 2, 3}, 9, Action::kContinue},
                       {"tied for last", {1, 2, 3, 4}, 4, Action::kContinue}});
  check_at_first_step("truncation", R"({"percentage": 20, "exclude_finished": true})", minimizing(),
                      {{"all peers have finished", {1, 2, 3, 4}, 5, Action::kContinue}});
}

TEST(Asha, KeepsTheBestThird) {
  check_at_first_step("asha", R"({"max_step": 30})", minimizing(),
                      {{"the first arrival", {}, 9, Action::kContinue},
                       {"second of two", {1}, 2, Action::kStop},
                       {"second of six", {1, 3, 4, 5, 6}, 2, Action::kContinue},
                       {"third of six", {1, 2, 4, 5, 6}, 3, Action::kStop},
                       {"a tie", {1, 1, 1}, 1, Action::kContinue},
                       {"NaN among NaNs and a number", {1, kNaN, kNaN, kNaN, kNaN}, kNaN, Action::kStop}});
}

TEST(Asha, JudgesAtItsRungsAndFinishesAtMaxStep) {
  Stage stage("asha", R"({"max_step": 30})", maximizing());
  EXPECT_EQ(stage.scheduler().decision_steps().at, (std::vector<std::int64_t>{1, 3, 9, 27, 30}));
  const TrialId first = stage.start();
  EXPECT_EQ(stage.report(first, 10, 0.9).action, Action::kContinue);
  EXPECT_EQ(stage.report(first, 40, 0.95).action, Action::kFinish);
  EXPECT_EQ(stage.report(stage.start(), 10, 0.8).reason,
            "asha: at step 10, acc 0.8 ranks 2 of 2 trials at the rung of step 9, and only the best one continues "
            "(the cutoff is 0.9)");
}

TEST(Asha, RanksByTheBestValueWhenThatIsWhatCounts) {
  ScheduleProblem problem = minimizing();
  problem.objective.take = Objective::Take::kBest;
  Stage stage("asha", "{}", problem);
  stage.past({2, 2, 2});
  EXPECT_EQ(stage.run({1, 5, 5}).action, Action::kContinue);
}

}  // namespace
}  // namespace trimtab::schedule
