#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "schedule/sweep.h"

namespace trimtab::schedule {
namespace {

using Kind = Parameter::Kind;
using Tally = std::map<std::int64_t, int>;

// How many of these trials ended at each step.
Tally last_steps(const Sweep& sweep, TrialId first, TrialId end) {
  Tally tally;
  for (TrialId id = first; id < end; ++id) ++tally[sweep.trials()[id].seen.step];
  return tally;
}

// 27x2, 9x6, 3x20, 1x60; then 12x6, 4x20, 1x60; then 6x20, 2x60; then 4x60: the brackets that NNI runs.
TEST(Hyperband, RunsTheBracketsOfThePaperOnAnyNumberOfSlots) {
  for (const std::int64_t slots : {1, 5}) {
    const Sweep sweep(
        {.name = "hyperband", .options = R"({"max_step": 60})", .trials = 76, .slots = slots, .length = 60});
    EXPECT_EQ(last_steps(sweep, 0, 27), (Tally{{2, 18}, {6, 6}, {20, 2}, {60, 1}}));
    EXPECT_EQ(last_steps(sweep, 27, 39), (Tally{{6, 8}, {20, 3}, {60, 1}}));
    EXPECT_EQ(last_steps(sweep, 39, 45), (Tally{{20, 4}, {60, 2}}));
    EXPECT_EQ(last_steps(sweep, 45, 49), (Tally{{60, 4}}));
    EXPECT_EQ(last_steps(sweep, 49, 76), last_steps(sweep, 0, 27));
  }
}

TEST(Hyperband, DoesNotWaitForAMemberThatFailed) {
  Stage stage("hyperband", R"({"max_step": 3})");
  const TrialId leader = stage.start();
  EXPECT_EQ(stage.report(leader, 1, 0.1).action, Action::kPause);
  stage.set(leader, Status::kPaused);
  EXPECT_EQ(stage.run({0.2}).action, Action::kStop);
  stage.set(1, Status::kStopped);
  const TrialId last = stage.start();
  EXPECT_TRUE(stage.scheduler().review({}).empty());
  stage.set(last, Status::kFailed);
  EXPECT_EQ(stage.scheduler().review({}).at(0).action, Action::kContinue);
}

TEST(AshaPromotion, ResumesATrialOnceEnoughWorseOnesHaveCome) {
  Stage stage("asha", R"({"max_step": 9, "promote": true})");
  for (const double loss : {0.2, 0.5, 0.4}) {
    EXPECT_TRUE(stage.scheduler().review({}).empty());
    const Decision decision = stage.run({loss});
    EXPECT_EQ(decision.action, Action::kPause);
    stage.set(decision.trial, Status::kPaused);
  }
  const std::vector<Decision> decisions = stage.scheduler().review({});
  ASSERT_EQ(decisions.size(), 1);
  EXPECT_EQ(decisions[0].trial, 0);
  EXPECT_EQ(decisions[0].reason,
            "asha: at step 1, loss 0.2 ranks 1 of 3 trials at the rung of step 1, so it is promoted");
}

TEST(AshaPromotion, FinishesOneTrialOfASweepTooSmallToFillTheRungs) {
  const Sweep sweep({.name = "asha", .options = R"({"max_step": 27, "promote": true})", .trials = 4});
  EXPECT_EQ(last_steps(sweep, 0, 4), (Tally{{1, 3}, {27, 1}}));
}

ScheduleProblem problem_over(std::vector<Parameter> parameters, std::uint64_t seed = 0) {
  return {.space = Space(std::move(parameters)), .objective = {.metric = "loss"}, .seed = seed, .slots = 8};
}

ScheduleProblem one_number() { return problem_over({{.name = "x", .low = 0, .high = 1}}); }
Params with_x(double x) { return Value::map({{"x", x}}); }

Params clone_of(const std::string& name, const std::string& options, const ScheduleProblem& problem,
                const Params& donor) {
  Stage stage(name, options, problem);
  const TrialId strong = stage.start(donor);
  const TrialId weak = stage.start(donor);
  stage.record(strong, 1, 0.1, "0.0.0");
  return stage.report(weak, 1, 0.9).clone.value().params;
}

// pbt-bounds
TEST(FieldCase, pbt_bounds) {
  const std::vector<Parameter> parameters = {
      {.name = "dropout", .low = 0, .high = 0.9},
      {.name = "lr", .low = 1e-5, .high = 1e-1, .log = true},
      {.name = "batch", .kind = Kind::kInt, .low = 16, .high = 250, .step = 16},
      {.name = "layers", .kind = Kind::kInt, .low = 1, .high = 4},
      {.name = "shift", .kind = Kind::kNormal, .step = 0.25},
      {.name = "optimizer", .kind = Kind::kChoice, .values = {"adam", "sgd"}},
      {.name = "momentum", .low = 0.9, .high = 0.99, .when = {{.parent = "optimizer", .any_of = {"sgd"}}}},
      {.name = "epochs", .kind = Kind::kConstant, .values = {30}}};
  const Params donor = parse_json(
      R"({"dropout": 0.9, "lr": 1e-5, "batch": 240, "layers": 1, "shift": 0.0, "optimizer": "adam", "epochs": 30})");
  std::set<std::string> changed;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const ScheduleProblem problem = problem_over(parameters, seed);
    const Params clone = clone_of("pbt", R"({"resample": 0})", problem, donor);
    // `complete` throws at a value out of bounds or off the grid, and at a missing or inactive parameter.
    EXPECT_EQ(to_json(problem.space.complete(clone)), to_json(clone));
    EXPECT_TRUE(clone["batch"].is_int());
    for (const auto& [name, value] : clone.members()) {
      if (donor[name] != value) changed.insert(name);
    }
  }
  EXPECT_EQ(changed.size(), parameters.size() - 1) << "even 0 and 1 move";
}

TEST(Pbt, KeepsFrozenParametersAndWhatTheyDependOn) {
  const std::vector<Parameter> parameters = {
      {.name = "lr", .low = 0.1, .high = 1},
      {.name = "model", .kind = Kind::kChoice, .values = {"mlp", "cnn"}},
      {.name = "width", .kind = Kind::kInt, .low = 8, .high = 64, .when = {{.parent = "model", .any_of = {"mlp"}}}}};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Params clone = clone_of("pbt", R"({"frozen": ["width"]})", problem_over(parameters, seed),
                                  parse_json(R"({"lr": 0.5, "model": "mlp", "width": 128})"));
    EXPECT_EQ(clone["model"], Value("mlp"));
    EXPECT_EQ(clone["width"], Value(128));
    EXPECT_NE(clone["lr"], Value(0.5));
  }
  EXPECT_THROW(Stage("pbt", R"({"frozen": ["width", "lr"]})", problem_over(parameters)), InputError);
}

TEST(Pbt, CopiesTheDonorsLatestDecisionEvenFromAnEarlierStep) {
  Stage stage("pbt", R"({"population": 2, "interval": 4, "resample": 0})", one_number());
  const TrialId weak = stage.start(with_x(0.1));
  const TrialId strong = stage.start(with_x(1));
  stage.record(strong, 8, 0.2, "at 8");
  stage.record(strong, 9, 0.2, "at 9");
  const Decision decision = stage.report(weak, 12, 0.7, "its own");
  EXPECT_EQ(decision.clone.value().checkpoint, "at 8");
  EXPECT_EQ(decision.reason,
            "pbt: at step 12, loss 0.7 ranks 2 of 2 members, so a copy of trial 1 (loss 0.2) replaces the trial, "
            "from step 8, with x 1 -> 0.8");
}

TEST(Pbt, NeverPutsAnOlderCheckpointInPlaceOfAMissingOne) {
  Stage stage("pbt", R"({"population": 2})", one_number());
  const TrialId weak = stage.start(with_x(0.1));
  const TrialId strong = stage.start(with_x(1));
  stage.record(strong, 1, 0.2, "older");
  stage.record(strong, 2, 0.2);
  EXPECT_EQ(stage.report(weak, 2, 0.7).clone.value().checkpoint, "");
}

// pbt-sync-dead
TEST(FieldCase, pbt_sync_dead) {
  Stage stage("pbt", R"({"population": 4, "synchronous": true})", one_number());
  for (int member = 0; member < 4; ++member) stage.start(with_x(0.5));
  for (TrialId id = 0; id < 3; ++id) {
    EXPECT_EQ(stage.report(id, 1, static_cast<double>(id), "saved").action, Action::kPause);
    stage.set(id, Status::kPaused);
  }
  const SweepState sweep_state{.more_trials = false, .slots = 4};
  EXPECT_TRUE(stage.scheduler().review(sweep_state).empty());
  stage.set(3, Status::kFailed);
  const std::vector<Decision> decisions = stage.scheduler().review(sweep_state);
  ASSERT_EQ(decisions.size(), 3);
  EXPECT_EQ(decisions[0].trial, 2);
  EXPECT_EQ(decisions[0].clone.value().donor, 0);
}

TEST(Pbt, ReplacesExactlyItsFractionInEachSynchronousRound) {
  const Sweep sweep({.name = "pbt",
                     .options = R"({"population": 8, "interval": 3, "max_step": 12, "synchronous": true})",
                     .slots = 3});
  EXPECT_EQ(last_steps(sweep, 0, std::ssize(sweep.trials())), (Tally{{3, 2}, {6, 2}, {9, 2}, {12, 8}}));
}

TEST(Pbt, LetsAPopulationLargerThanTheSlotsTakeTurns) {
  const Sweep sweep({.name = "pbt", .options = R"({"population": 8, "interval": 3, "max_step": 27})"});
  EXPECT_EQ(sweep.count(Status::kSucceeded), 8);
  EXPECT_LE(sweep.steps(), 8 * 27);
  // Had they run one after the other, the first would have finished before it met any rival.
  for (TrialId id = 0; id < 8; ++id) {
    const Observation& founder = sweep.trials()[id].seen;
    EXPECT_TRUE(founder.params["x"].as_number() < 0.5 || founder.status == Status::kStopped) << id;
  }
}

TEST(Pbt, WaitsForMostMembersBeforeItJudges) {
  ScheduleProblem problem = minimizing();
  problem.space = Space({{.name = "x", .low = 0, .high = 1}});
  problem.slots = 4;
  Stage stage("pbt", R"({"population": 4})", problem);
  for (int member = 0; member < 4; ++member) stage.start(Value::map({{"x", 0.5}}));
  for (const TrialId id : {0, 1})
    EXPECT_EQ(stage.report(id, 1, static_cast<double>(id), "saved").action, Action::kContinue);
  EXPECT_EQ(stage.report(2, 1, 2, "saved").action, Action::kReplace);
}

TEST(Pbt, PausesNobodyForACloneWhoseSlotIsBeingFreed) {
  ScheduleProblem problem = minimizing();
  problem.space = Space({{.name = "x", .low = 0, .high = 1}});
  problem.slots = 2;
  Stage stage("pbt", R"({"population": 2})", problem);
  for (int member = 0; member < 2; ++member) stage.start(Value::map({{"x", 0.5}}));
  stage.record(0, 1, 1, "saved");
  const Decision decision = stage.report(1, 1, 2, "saved");
  ASSERT_EQ(decision.action, Action::kReplace);
  stage.scheduler().observe({.id = 2, .params = decision.clone.value().params, .parent = 0, .replaces = 1});
  EXPECT_EQ(stage.report(0, 2, 0.5, "saved").action, Action::kContinue);
}

TEST(Schedulers, NameTheStepThatWasJudgedOfATrialThatRanOn) {
  for (const char* name : {"asha", "hyperband"}) {
    Stage stage(name, R"({"max_step": 9, "min_step": 3})");
    stage.past({1, 1, 1}, Status::kPaused);
    const TrialId id = stage.past({9, 8, 7, 6}, Status::kPending);
    const std::string reason = stage.scheduler().judge(id).reason;
    EXPECT_NE(reason.find("at step 3, loss 7 ranks 2"), std::string::npos) << reason;
  }
}

TEST(Pb2, GivesClonesTheParametersThatGainedMost) {
  ScheduleProblem problem = minimizing();
  problem.space = Space({{.name = "x", .low = 0, .high = 1}});
  problem.slots = 12;
  for (const double best_x : {0.2, 0.75}) {
    Stage stage("pb2", R"({"population": 12})", problem);
    for (int member = 0; member < 12; ++member) {
      const double x = member / 11.0;
      const TrialId id = stage.start(Value::map({{"x", x}}));
      for (int step = 1; step <= 4; ++step) stage.record(id, step, step * (std::abs(x - best_x) - 1), "saved");
    }
    const Decision decision = stage.scheduler().judge(best_x < 0.5 ? 11 : 0);
    ASSERT_TRUE(decision.clone.has_value());
    EXPECT_NEAR(decision.clone.value_or(Clone{}).params["x"].as_number(), best_x, 0.12);
  }
}

}  // namespace
}  // namespace trimtab::schedule
