#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent.h"
#include "core/json.h"
#include "executors/harness.h"

namespace trimtab {
namespace {

using Steps = std::vector<std::int64_t>;
using Trials = AgentTest;
using Stopping = AgentTest;
using Checkpoints = AgentTest;
using Sdk = AgentTest;
using FullDisk = AgentTest;

TEST_F(Trials, GetTheirFilesAndVariables) {
  const ScopedVariable inherited("FROM_CONTROLLER", "\xff-bytes");
  const ScopedVariable outer_restore("TRIMTAB_RESTORE", "/of/an/outer/trial");
  Launch launch = shell(R"(cat "$TRIMTAB_PARAMS" "$TRIMTAB_TRIAL_DIR/config.yaml"; pwd; cat
    echo $TRIMTAB_TRIAL_ID $TRIMTAB_ATTEMPT $TRIMTAB_STEP ${TRIMTAB_RESTORE-unset} $FROM_CONTROLLER $A $B)");
  launch.params = Value::map({{"lr", 0.5}});
  launch.files = {{"config.yaml", "a: 1\n"}};
  launch.env = {{"A", "set"}};
  launch.env_defaults = {{"A", "no"}, {"FROM_CONTROLLER", "no"}, {"B", "default"}};
  EXPECT_EQ(run(7, launch).code, 0);
  EXPECT_EQ(log_of(7), "{\"lr\":0.5}\na: 1\n" + work + "\n7 0 0 unset \xff-bytes set default\n");
  EXPECT_TRUE(std::holds_alternative<Spawned>(records[7].front().body));
}

TEST_F(Trials, StartCleanInTheirOwnProcessGroup) {
  run(0, shell(R"(ls /proc/$$/fd; [ $(cut -d' ' -f5 /proc/$$/stat) = $$ ] && echo leader)"));
  EXPECT_EQ(log_of(0), "0\n1\n2\nleader\n");
  run(1, {.argv = {"grep", "-E", "SigBlk|SigIgn", "/proc/self/status"}});
  EXPECT_EQ(log_of(1), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_F(Trials, EveryEndIsExplained) {
  const Exit failed = run(0, shell("echo out; seq 5000 >&2; exit 3"));
  EXPECT_EQ(failed.cause, Cause::kExited);
  EXPECT_EQ(failed.code, 3);
  EXPECT_TRUE(failed.stderr_tail.ends_with("4999\n5000\n") && failed.stderr_tail.size() <= 4096);

  const Exit crashed = run(1, shell("kill -USR1 $$"));
  EXPECT_EQ(crashed.cause, Cause::kSignaled);
  EXPECT_EQ(crashed.detail, "it was killed by SIGUSR1");

  const Exit missing = run(2, {.argv = {"no-such-program"}});
  EXPECT_EQ(missing.cause, Cause::kNotStarted);
  EXPECT_EQ(missing.detail, "cannot run 'no-such-program': no such file or directory");
  EXPECT_TRUE(has(run(3, {.argv = {"true"}, .working_dir = dir / "gone"}).detail, "working directory"));
  EXPECT_TRUE(has(run(4, {.argv = {"echo", std::string("a\0b", 3)}}).detail, "NUL"));
  EXPECT_EQ(run(5, {.argv = {"true"}, .metric_patterns = {{"a", "("}}}).cause, Cause::kNotStarted);
}

TEST_F(Trials, ReportsArriveWhileTheyRunAndAtTheVeryEnd) {
  start(0, shell(R"(say '{"step": 1, "a": 1}'; await go; printf '{"step": 2, "a": NaN}' >> $TRIMTAB_METRICS)"));
  await_reports(0, 1);
  touch("go");
  exit_of(0);
  EXPECT_EQ(steps(0), (Steps{1, 2}));
  EXPECT_EQ(to_json(bodies<Report>(0)[1].metrics), R"({"a":"NaN"})");
}

TEST_F(Trials, RemarksAreBounded) {
  run(0, shell(R"(seq 500 >> $TRIMTAB_METRICS; say '{"a": 1}')"));
  EXPECT_EQ(bodies<Remark>(0).size(), 10);
  EXPECT_EQ(bodies<Report>(0).size(), 1);
}

TEST_F(Trials, ReleaseKillsAndLeavesNoFiles) {
  start(0, shell("trap '' TERM; echo $$ > pids; say '{\"a\": 1}'; exec sleep 600"));
  await_reports(0, 1);
  link->send(ReleaseAttempt{});
  until([&] { return !os::exists(local.state_dir + "/agent/0.0.spool"); });
  EXPECT_TRUE(still_alive("pids").empty());
  EXPECT_TRUE(os::list_directory(local.state_dir + "/agent/metrics").empty());
}

// orphan-workers
TEST_F(Stopping, orphan_workers) {
  Launch launch = shell(R"(
    sh -c 'trap "touch polite; exit" TERM; echo $$ >> pids; while :; do sleep 0.01; done' &
    setsid sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 600' &
    (env -i setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
    sh -c 'echo $$ >> pids; kill -STOP $$' &
    until [ $(cat pids | wc -l) = 4 ]; do sleep 0.005; done
    trap 'await polite; exit' TERM; say '{"a": 1}'; wait)");
  start(0, launch);
  await_reports(0, 1);
  link->send(StopAttempt{});
  until([&] { return os::exists(work + "/polite") && still_alive("pids").size() == 1; });
  EXPECT_TRUE(bodies<Exit>(0).empty()) << "the slot was freed while a worker lived";
  kill(still_alive("pids").at(0), SIGKILL);
  EXPECT_EQ(exit_of(0).cause, Cause::kStopped);
}

TEST_F(Stopping, WhatOutlivesANormalExitIsKilledAfterTheGrace) {
  Launch launch = shell(R"(setsid sh -c 'trap "" TERM; echo $$ > new; mv new pids; exec sleep 600' & await pids)");
  launch.grace = 30;
  const Exit exit = run(0, launch);
  EXPECT_EQ(exit.cause, Cause::kExited);
  EXPECT_EQ(exit.code, 0);
  EXPECT_TRUE(still_alive("pids").empty());
}

TEST_F(Stopping, TheTimeLimitHoldsWithoutAController) {
  Launch launch = shell("trap '' TERM; sleep 600");
  launch.time_limit = 200;
  launch.grace = 20;
  start(0, launch);
  until([&] { return !records[0].empty(); });
  link.reset();
  until([&] { return !agent_is_alive(local.state_dir); });
  EXPECT_EQ(run(0, launch).cause, Cause::kTimedOut);
}

TEST_F(Stopping, ATrialThatHasExitedIsNotStopped) {
  start(
      0,
      shell(R"(sh -c 'trap "touch orphaned" TERM; touch ready; until [ -e go ]; do sleep 0.005; done' & await ready)"));
  await_file("orphaned");
  link->send(StopAttempt{});
  run(1, shell("touch go"));
  EXPECT_EQ(exit_of(0).cause, Cause::kExited);
}

TEST_F(Checkpoints, AreMovedAwayRestoredPrivatelyAndDropped) {
  run(0, shell(
             R"(ck=$TRIMTAB_TRIAL_DIR/ck; mkdir $ck; echo 12345 > $ck/w
          for step in 1 2; do say "{\"step\": $step, \"checkpoint\": \"$ck\"}"; done)"));
  const std::vector<Report> reports = bodies<Report>(0);
  ASSERT_EQ(reports.size(), 2);
  const SavedCheckpoint saved = reports[0].checkpoint.value();
  EXPECT_EQ(saved.bytes, 6);
  EXPECT_FALSE(reports[1].checkpoint);
  EXPECT_TRUE(has(bodies<Remark>(0).at(0).text, "nothing at that path"));
  EXPECT_FALSE(os::exists(layout::trial_dir(local.state_dir, 0) + "/ck"));

  Launch resume = shell("echo $TRIMTAB_STEP; cat $TRIMTAB_RESTORE/w; echo spoiled > $TRIMTAB_RESTORE/w");
  resume.restore = saved.id;
  resume.restore_step = 1;
  run(1, resume);
  EXPECT_EQ(log_of(1), "1\n12345\n");
  const std::string stored = layout::checkpoint_dir(local.state_dir, saved.id);
  EXPECT_EQ(os::read_file(stored + "/w"), "12345\n");
  EXPECT_TRUE(os::list_directory(local.state_dir + "/agent/work").empty());

  link->send(DropCheckpoint{saved.id});
  link->send(DropCheckpoint{saved.id});
  const Exit missing = run(2, resume);
  EXPECT_EQ(missing.cause, Cause::kNoCheckpoint);
  EXPECT_TRUE(has(missing.detail, stored));
  until([&] { return os::list_directory(local.state_dir + "/agent/trash").empty(); });
}

TEST_F(Checkpoints, NeverTakeTheUsersProjectOrTheExperiment) {
  run(0, shell(R"(for path in . .. "$TRIMTAB_TRIAL_DIR" ../state/logs; do say "{\"checkpoint\": \"$path\"}"; done)"));
  EXPECT_EQ(bodies<Remark>(0).size(), 4);
  EXPECT_EQ(bodies<Report>(0).size(), 4);
  EXPECT_FALSE(os::exists(layout::checkpoints_dir(local.state_dir)));
}

TEST_F(Checkpoints, ComeFromAnotherFileSystem) {
  const ScopedVariable in_memory("TMPDIR", "/dev/shm");
  const TempDir elsewhere;
  ASSERT_EQ(symlink(elsewhere.path().c_str(), (local.state_dir + "/trials").c_str()), 0);
  run(0, shell(R"(cd $TRIMTAB_TRIAL_DIR; mkdir ck; echo 1 > ck/w; say "{\"checkpoint\": \"$PWD/ck\"}")"));
  EXPECT_EQ(
      os::read_file(layout::checkpoint_dir(local.state_dir, bodies<Report>(0).at(0).checkpoint.value().id) + "/w"),
      "1\n");
  EXPECT_FALSE(os::exists(elsewhere / "0/ck"));
}

TEST_F(Checkpoints, AreCopiedFromWhereOthersMayWrite) {
  run(0, shell(R"(mkdir ck; echo 1 > ck/w; say '{"checkpoint": "ck"}')"));
  EXPECT_EQ(bodies<Report>(0).at(0).checkpoint.value().bytes, 2);
  EXPECT_TRUE(os::exists(work + "/ck/w"));
}

TEST_F(Sdk, WaitsOnlyAtDecisionStepsAndLeavesByItself) {
  Launch launch = python(R"(
try:
    for step in range(1, 9):
        with trimtab.checkpoint() as path:
            open(path + "/w", "w").close()
        trimtab.report(step=step, loss=1 / step)
finally:
    print("left at", step))");
  launch.decision_steps = {.first = 2, .every = 3};
  start(0, launch);
  await_reports(0, 2);
  EXPECT_FALSE(bodies<Report>(0)[0].awaits_verdict);
  EXPECT_TRUE(bodies<Report>(0)[1].awaits_verdict && bodies<Report>(0)[1].checkpoint);
  link->send(Proceed{.index = records[0].back().index});
  await_reports(0, 5);
  link->send(StopAttempt{});
  EXPECT_EQ(exit_of(0).cause, Cause::kStopped);
  EXPECT_EQ(steps(0), (Steps{1, 2, 3, 4, 5}));
  EXPECT_EQ(log_of(0), "left at 5\n");
}

TEST_F(Sdk, GoesOnWhenTheControllerIsGone) {
  Launch launch = python("for step in (1, 2, 3): trimtab.report(step=step, loss=1)");
  launch.decision_steps = {.at = {1, 2}};
  start(0, launch);
  await_reports(0, 1);
  link.reset();
  until([&] { return !agent_is_alive(local.state_dir); });
  EXPECT_EQ(run(0, launch).cause, Cause::kExited);
  EXPECT_EQ(steps(0), (Steps{1, 2, 3}));
}

TEST_F(Sdk, ATrialThatNeverLooksAgainIsStillStopped) {
  Launch launch = python("trimtab.report(loss=1, exit=False); time.sleep(600)");
  launch.grace = 40;
  start(0, launch);
  await_reports(0, 1);
  link->send(StopAttempt{});
  EXPECT_EQ(exit_of(0).cause, Cause::kStopped);
}

TEST_F(Sdk, NeverHidesAnInstalledPackage) {
  os::make_directories(dir / "site/trimtab");
  os::write_file(dir / "site/trimtab/__init__.py", "installed = True");
  const ScopedVariable users_path("PYTHONPATH", "/the/users/own");
  run(0, {.argv = {"python3", "-S", "-c",
                   "import sys; sys.path.append(sys.argv[1]); from trimtab import installed; print(sys.path[1])",
                   dir / "site"}});
  EXPECT_EQ(log_of(0), "/the/users/own\n");
}

TEST_F(FullDisk, ALogThatCannotBeWrittenEndsTheAttempt) {
  connect();
  ASSERT_EQ(symlink("/dev/full", layout::log_file(local.state_dir, {}).c_str()), 0);
  const Exit exit = run(0, shell("echo text; exec sleep 600"));
  EXPECT_EQ(exit.cause, Cause::kDiskFull);
  EXPECT_TRUE(has(exit.detail, "the disk is full"));
}

TEST_F(FullDisk, RecordsThatCannotBeSpooledAreSentFromMemory) {
  start(
      0,
      shell(
          R"(say '{"step": 1}'; await go; seq 2 200 | sed 's/.*/{"step": &}/' > all; cat all >> $TRIMTAB_METRICS; exec sleep 600)"));
  await_reports(0, 1);
  const rlimit tiny{.rlim_cur = 10, .rlim_max = RLIM_INFINITY};
  ASSERT_EQ(prlimit(agent_pid(), RLIMIT_FSIZE, &tiny, nullptr), 0);
  touch("go");
  EXPECT_EQ(exit_of(0).cause, Cause::kDiskFull);
  EXPECT_EQ(steps(0).size(), 200);
  EXPECT_EQ(run(1, shell("touch started")).cause, Cause::kDiskFull);
  EXPECT_FALSE(os::exists(work + "/started"));

  const rlimit none{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ASSERT_EQ(prlimit(agent_pid(), RLIMIT_FSIZE, &none, nullptr), 0);
  EXPECT_EQ(run(2, shell("true")).cause, Cause::kExited);
}

}  // namespace
}  // namespace trimtab

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "agent") return trimtab::run_agent({argv + 2, argv + argc});
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
