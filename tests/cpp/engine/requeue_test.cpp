// What becomes of trials whose attempts end through no fault of theirs.
#include <gtest/gtest.h>

#include "engine/engine.h"
#include "engine/steering.h"

namespace trimtab {
namespace {

class Requeueing : public testing::Test {
 protected:
  void begin(const ExecutorInfo& terms, int trials = 1) {
    const Spec spec{.objectives = {{.metric = "loss"}},
                    .space = Space({{.name = "x", .low = 0, .high = 1}}),
                    .search = {"random"},
                    .limits = {.trials = trials, .concurrency = 1},
                    .executors = {{terms.label}}};
    engine_.set_time(now_);
    engine_.configure({std::make_shared<Configuration>(Configuration{.experiment_id = "x", .spec = spec})});
    for (int number = 0; number < trials; ++number) engine_.add_trial(Value::map({{"x", 0.5}}));
    engine_.begin_run({terms});
    engine_.brief_advisors({});
    for (const auto& standing : terms.hosts) engine_.receive(standing.id, Welcome{.host = {.cpus = 1}});
    engine_.settle();
  }

  void begin_on_hosts(const std::vector<HostId>& ids, int trials = 1) {
    ExecutorInfo terms{.key = "ssh", .label = "ssh"};
    for (const HostId& id : ids) terms.hosts.push_back({id, 1});
    begin(terms, trials);
  }

  void begin_on_jobs() { begin({.key = "slurm", .label = "slurm", .on_demand = true, .reuse = true}); }

  void pass(Millis time) {
    engine_.set_time(now_ += time);
    engine_.settle();
  }

  // The running attempt's agent sends these.
  void send(std::initializer_list<decltype(AttemptRecord::body)> bodies, TrialId id = 0) {
    ASSERT_EQ(trial(id).state, TrialState::kRunning) << trial(id).reason;
    const AttemptKey key = trial(id).key();
    const HostId host = host_of(id);
    std::int64_t index = trial(id).attempts.back().next_record;
    engine_.receive(host, Welcome{.host = {.cpus = 1}});
    for (const auto& body : bodies) engine_.receive(host, AttemptRecord{key, index++, now_, body});
    engine_.settle();
  }

  void cut_off_after(Millis time) {
    send({Spawned{7}});
    pass(time);
    send({Exit{.cause = Exit::Cause::kPreempted, .detail = "it was preempted"}});
  }

  void fail_to_start() { send({Exit{.cause = Exit::Cause::kHostTrouble, .detail = "no folder"}}); }

  void expect_end_after_a_second_try() {
    fail_to_start();
    EXPECT_NE(status().waiting.find("no folder"), std::string::npos) << status().waiting;
    pass(30'000);
    fail_to_start();
    EXPECT_EQ(status().state, RunState::kFailed);
    EXPECT_TRUE(status().reason.ends_with("a trial could not start there: no folder")) << status().reason;
    EXPECT_EQ(trial().state, TrialState::kQueued);
  }

  static Report report_at(std::int64_t step) {
    return {.step = step, .metrics = Value::map({{"loss", 1}}), .checkpoint = {{"0.0." + std::to_string(step), 1}}};
  }

  const Trial& trial(TrialId id = 0) { return engine_.experiment().trial(id); }
  HostId host_of(TrialId id = 0) { return trial(id).attempts.back().placement.host; }
  const RunStatus& status() { return engine_.experiment().status(); }

  Millis now_ = 1'000'000;
  Engine engine_{Experiment()};
};

TEST_F(Requeueing, ATrialThatIsPreemptedAtOnceFailsAtTheTenthTime) {
  begin_on_hosts({"a"});
  for (int times = 0; times < 10; ++times) cut_off_after(1000);
  EXPECT_EQ(trial().state, TrialState::kFailed);
  EXPECT_TRUE(trial().reason.starts_with("the trial was cut off 10 times in a row")) << trial().reason;
}

TEST_F(Requeueing, LongAttemptsAreGivenThirty) {
  begin_on_hosts({"a"});
  for (int times = 0; times < 30; ++times) cut_off_after(3'600'000);
  EXPECT_EQ(trial().state, TrialState::kFailed);
}

TEST_F(Requeueing, ShortLossesAreGivenAHundred) {
  begin_on_hosts({"a"});
  for (int times = 0; times < 100; ++times) send({Spawned{7}, Exit{.cause = Exit::Cause::kLost}});
  EXPECT_EQ(trial().state, TrialState::kFailed);
}

TEST_F(Requeueing, ATrialThatSavesLaterStepsGoesOnForEver) {
  begin_on_hosts({"a"});
  for (int times = 0; times < 200; ++times) {
    send({Spawned{7}, report_at(1 + (times / 5)), Exit{.cause = Exit::Cause::kPreempted}});
  }
  EXPECT_EQ(trial().state, TrialState::kRunning);
  EXPECT_EQ(trial().retries_used, 0);
}

TEST_F(Requeueing, AHostInTroubleIsSetAsideAndSpendsNothing) {
  begin_on_hosts({"a", "b"});
  ASSERT_EQ(host_of(), "a");
  fail_to_start();
  EXPECT_EQ(host_of(), "b");
  send({Spawned{7}, report_at(1), Exit{}});
  EXPECT_EQ(trial().state, TrialState::kSucceeded);
}

TEST_F(Requeueing, TheRunEndsWhereNoHostHasEverStartedATrial) {
  begin_on_hosts({"a"});
  expect_end_after_a_second_try();
}

TEST_F(Requeueing, AndWhereNoJobHas) {
  begin_on_jobs();
  expect_end_after_a_second_try();
}

TEST_F(Requeueing, AHostThatHasWorkedIsWaitedFor) {
  begin_on_hosts({"a"});
  cut_off_after(1000);
  for (int times = 0; times < 99; ++times) {
    fail_to_start();
    pass(3'600'000);
  }
  EXPECT_TRUE(engine_.is_running());
  fail_to_start();
  EXPECT_TRUE(status().reason.starts_with("trial 0 was placed 100 times and never started")) << status().reason;
  EXPECT_EQ(trial().state, TrialState::kQueued);
}

TEST_F(Requeueing, AJobInTroubleIsNotUsedAgain) {
  begin_on_jobs();
  const HostId first = host_of();
  fail_to_start();
  pass(30'000);
  EXPECT_NE(host_of(), first);
}

TEST_F(Requeueing, ATrialGoesOnWithoutACheckpointThatIsGone) {
  begin_on_hosts({"a"});
  send({Spawned{7}, report_at(1), Exit{.cause = Exit::Cause::kLost}});
  EXPECT_EQ(trial().attempts.back().from_step, 1);
  send({Exit{.cause = Exit::Cause::kNoCheckpoint}});
  EXPECT_EQ(trial().state, TrialState::kRunning);
  EXPECT_EQ(trial().attempts.back().from_step, 0);
}

}  // namespace
}  // namespace trimtab
