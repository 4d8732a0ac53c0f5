// The engine's decisions about gangs, with hosts that do only what a test tells them to.
#include <gtest/gtest.h>

#include <algorithm>

#include "engine/engine.h"
#include "engine/steering.h"

namespace trimtab {
namespace {

using enum TrialState;
using Cause = Exit::Cause;

constexpr Millis kLostAfter = 60'000;

ExecutorInfo three_hosts() {
  return {.key = "ssh", .label = "ssh", .hosts = {{"a", 1}, {"b", 1}, {"c", 1}}, .lost_after = kLostAfter};
}

ExecutorInfo pods() {
  return {.key = "pods", .label = "pods", .on_demand = true, .lost_after = kLostAfter, .workers_per_host = 1};
}

ExecutorInfo jobs() {
  ExecutorInfo terms{.key = "jobs", .label = "jobs", .on_demand = true, .lost_after = kLostAfter};
  terms.nodes = {2, HostFacts{.cpus = 4, .gpus = {{}, {}}}};
  terms.grants_groups = true;
  return terms;
}

class Gangs : public testing::Test {
 protected:
  // The trials have these numbers of workers, and are all that the sweep has.
  void begin(const ExecutorInfo& terms, const std::vector<std::int64_t>& sizes, Resources resources = {}) {
    Spec spec{.objectives = {{.metric = "loss"}},
              .space = Space({{.name = "n", .kind = Parameter::Kind::kInt, .low = 1, .high = 8}}),
              .search = {"random"},
              .limits = {.trials = std::ssize(sizes), .concurrency = 3},
              .resources = resources,
              .workers = {.parameter = "n"}};
    engine_.set_time(now_);
    engine_.configure({std::make_shared<Configuration>(Configuration{.experiment_id = "x", .spec = spec})});
    for (const std::int64_t size : sizes) add(size);
    engine_.begin_run({terms});
    engine_.brief_advisors({});
    settle();
  }

  void add(std::int64_t size) { engine_.add_trial(Value::map({{"n", size}})); }
  void settle() { std::ranges::move(engine_.settle().orders, std::back_inserter(orders_)); }

  void pass(Millis time) {
    engine_.set_time(now_ += time);
    settle();
  }

  void tell(const HostId& host, HostUpdate news) {
    engine_.receive(host, std::move(news));
    settle();
  }

  void welcome(const HostId& host) { tell(host, Welcome{.host = {.name = host, .cpus = 4, .gpus = {{"0"}}}}); }
  const Trial& trial(TrialId id) { return engine_.experiment().trial(id); }
  HostId host(TrialId id, std::int64_t rank) { return trial(id).attempts.back().worker(rank).placement.host; }
  const std::string& waiting() { return engine_.experiment().status().waiting; }

  void spawn(TrialId id) {
    for (const AttemptKey key : trial(id).worker_keys()) {
      if (!host(id, key.rank).starts_with("tt")) continue;
      if (key.rank == 0 || host(id, key.rank) != host(id, key.rank - 1)) welcome(host(id, key.rank));
    }
    for (const AttemptKey key : trial(id).worker_keys())
      tell(host(id, key.rank), AttemptRecord{key, 0, now_, Spawned{7, "here:1"}});
  }

  void end(TrialId id, std::int64_t rank, const Exit& exit = {}) {
    tell(host(id, rank), AttemptRecord{trial(id).key().of_rank(rank), 1, now_, exit});
  }

  template <typename Command>
  std::vector<Command> commands() {
    std::vector<Command> found;
    for (const Order& order : orders_) {
      const auto* command = std::get_if<AgentCommand>(&order.what);
      if (command != nullptr && std::holds_alternative<Command>(*command)) found.push_back(std::get<Command>(*command));
    }
    return found;
  }

  std::optional<std::string> objection_to(const WorkerCount& workers, Resources resources) {
    Spec changed = engine_.experiment().spec();
    changed.workers = workers;
    changed.resources = resources;
    return engine_.objection_to(changed);
  }

  Millis now_ = 1'000'000;
  Engine engine_{Experiment()};
  std::vector<Order> orders_;
};

#define EXPECT_SAYS(text, words) EXPECT_NE(std::string(text).find(words), std::string::npos) << (text)

TEST_F(Gangs, SmallerTrialsPassOneOnlyWhileItCannotBePlaced) {
  begin(three_hosts(), {3, 1, 1, 1});
  welcome("a");
  welcome("b");
  EXPECT_EQ(engine_.experiment().count(kRunning), 0) << "the third host may yet come";
  tell("c", HostUnreachable{"no route"});
  EXPECT_EQ(trial(0).state, kQueued);
  EXPECT_EQ(engine_.experiment().count(kRunning), 2);
  EXPECT_SAYS(waiting(),
              "trial 0 waits for room for 3 workers, and smaller trials pass it meanwhile: the hosts have room for "
              "only 2; c: no route");

  welcome("c");
  for (const TrialId id : {1, 2}) {
    EXPECT_EQ(trial(3).state, kQueued);
    spawn(id);
    end(id, 0);
  }
  EXPECT_EQ(trial(0).state, kRunning);
  EXPECT_EQ(trial(3).state, kQueued);
}

TEST_F(Gangs, OneThatGetsNoPodsRestsEverLongerWhileSmallerTrialsRun) {
  begin(pods(), {3, 3, 1});
  welcome(host(0, 0));
  tell(host(0, 1), HostPending{"no node has room"});
  EXPECT_EQ(trial(2).state, kQueued);
  pass(kLostAfter);
  EXPECT_EQ(trial(0).state, kQueued);
  EXPECT_TRUE(trial(1).attempts.empty());
  EXPECT_EQ(trial(2).state, kRunning);
  EXPECT_SAYS(waiting(), "pods: it did not grant hosts for 3 workers, and is asked again after 1m (no node has room)");
  EXPECT_LE(engine_.next_deadline(), now_ + kLostAfter);

  spawn(2);
  end(2, 0);
  pass(kLostAfter);
  EXPECT_EQ(trial(1).state, kRunning);
  pass(kLostAfter);
  EXPECT_SAYS(waiting(), "asked again after 2m");
  pass(kLostAfter);
  EXPECT_EQ(engine_.experiment().count(kRunning), 0);
  pass(kLostAfter);
  EXPECT_EQ(trial(0).state, kRunning);
}

TEST_F(Gangs, NothingPassesOneWhosePodsTheSweepsOwnTrialsMayHold) {
  begin(pods(), {1, 2});
  spawn(0);
  welcome(host(1, 0));
  pass(kLostAfter);
  add(1);
  settle();
  EXPECT_EQ(trial(1).attempts.size(), 2);
  EXPECT_EQ(trial(2).state, kQueued);
}

TEST_F(Gangs, AllRanksAreSignaledWhenOnesPodIsDoomed) {
  begin(pods(), {2});
  spawn(0);
  tell(host(0, 1), HostTerminating{{.cause = Cause::kPreempted, .detail = "its pod was deleted"}});
  const auto stops = commands<StopAttempt>();
  EXPECT_EQ(std::ranges::count(stops, StopAttempt::When::kWithSignal, &StopAttempt::when), 2);
  end(0, 0, {.cause = Cause::kStopped});
  end(0, 1, {.cause = Cause::kStopped});
  EXPECT_EQ(trial(0).attempts[0].end->outcome, AttemptOutcome::kPreempted);
  EXPECT_EQ(trial(0).attempts[0].end->reason, "rank 1 on ttxt0a0w1: its pod was deleted");
}

TEST_F(Gangs, TheLastStepIsNamedOnlyOnceNoRankCanRunPastIt) {
  begin(pods(), {3});
  spawn(0);
  const AttemptKey leader = trial(0).key();
  end(0, 2);
  engine_.cancel_trials({0});
  tell(host(0, 0), StopAcknowledged{leader});
  const Report report{.step = 14, .metrics = Value::map({{"loss", 1}}), .awaits_verdict = true};
  tell(host(0, 0), AttemptRecord{leader, 1, now_, report});
  EXPECT_EQ(commands<StopAttempt>().back().when, StopAttempt::When::kUndecided);

  tell(host(0, 1), StopAcknowledged{leader.of_rank(1)});
  EXPECT_EQ(commands<StopAttempt>().back().when, StopAttempt::When::kAtStep);
  EXPECT_EQ(commands<StopAttempt>().back().step, 15);
}

TEST_F(Gangs, TheLossOfAPodWhoseRankHasFinishedStopsNoOther) {
  begin(pods(), {2});
  spawn(0);
  end(0, 1);
  tell(host(0, 1), HostTerminating{{.cause = Cause::kPreempted, .detail = "its pod was deleted"}});
  EXPECT_TRUE(commands<StopAttempt>().empty());
}

TEST_F(Gangs, WhatBefallsTheWholeJobBlamesNoRank) {
  begin(jobs(), {2}, {.gpus = 2});
  spawn(0);
  for (const std::int64_t rank : {0, 1})
    tell(host(0, rank), HostTerminating{{.cause = Cause::kPreempted, .detail = "job 7 was preempted"}});
  end(0, 1, {.cause = Cause::kLost});
  end(0, 0, {.cause = Cause::kStopped});
  EXPECT_EQ(trial(0).attempts[0].end->reason, "job 7 was preempted");
}

TEST_F(Gangs, AFailureMentionsARankThatLeftEarly) {
  begin(pods(), {2});
  spawn(0);
  end(0, 1);
  end(0, 0, {.code = 1, .stderr_tail = "connection reset"});
  EXPECT_SAYS(trial(0).reason, "the command exited with code 1: connection reset (rank 1 had exited with code 0)");
}

TEST_F(Gangs, OnlyALongWaitForTheLastRankIsGivenAsAReason) {
  begin(pods(), {2});
  spawn(0);
  end(0, 0);
  EXPECT_EQ(trial(0).attempts[0].delay, "");
  pass(10'000);
  EXPECT_EQ(trial(0).attempts[0].delay, "rank 0 has ended, and rank 1 has not yet");
}

TEST_F(Gangs, AJobIsDividedByWhatSlurmIsReallyAskedFor) {
  begin(jobs(), {8});
  EXPECT_EQ(ranks_by_host(trial(0).attempts[0]).size(), 2) << "each worker takes a CPU";
}

TEST_F(Gangs, GpusThatOnlyTheExecutorAsksForDivideAJobToo) {
  ExecutorInfo terms = jobs();
  terms.from_options.gpus = 1;
  begin(terms, {4});
  EXPECT_EQ(ranks_by_host(trial(0).attempts[0]).size(), 2);
}

TEST_F(Gangs, AFractionOfAGpuDoesNotSpanTwoCards) {
  ExecutorInfo terms = pods();
  terms.workers_per_host.reset();
  begin(terms, {5}, {.gpus = 0.4});
  spawn(0);
  EXPECT_EQ(commands<StartAttempt>().at(0).launch.shared_cards, 3);
}

TEST_F(Gangs, ResourcesBeyondTheHostsAreRefused) {
  begin(three_hosts(), {1}, {.gpus = 1});
  EXPECT_EQ(objection_to({.fixed = 4}, {.gpus = 1}), std::nullopt) << "nothing is known of them yet";
  for (const char* name : {"a", "b", "c"}) welcome(name);
  EXPECT_EQ(objection_to({.fixed = 3}, {.gpus = 1}), std::nullopt);
  EXPECT_SAYS(objection_to({.fixed = 4}, {.gpus = 1}).value_or(""), "room for more than 3");
  EXPECT_SAYS(objection_to({}, {.gpus = 2}).value_or(""), "a has 1 GPU");
}

TEST_F(Gangs, ResourcesBeyondThePartitionAreRefused) {
  begin(jobs(), {1});
  EXPECT_EQ(objection_to({.fixed = 4}, {.gpus = 1}), std::nullopt);
  EXPECT_SAYS(objection_to({.fixed = 5}, {.gpus = 1}).value_or(""), "room for more than 4");
  EXPECT_SAYS(objection_to({}, {.gpus = 3}).value_or(""), "no node");
}

TEST_F(Gangs, TrialsWaitWhereChangedResourcesTurnOutToBeTooMuch) {
  begin(three_hosts(), {2, 1});
  auto changed = std::make_shared<Configuration>(engine_.experiment().configuration());
  changed->spec.resources.gpus = 2;
  engine_.configure({changed});
  for (const char* name : {"a", "b", "c"}) welcome(name);
  EXPECT_TRUE(engine_.is_running());
  EXPECT_EQ(engine_.experiment().count(kQueued), 2);
  EXPECT_SAYS(waiting(), "resources.gpus is 2, but a has 1 GPU");
}

}  // namespace
}  // namespace trimtab
