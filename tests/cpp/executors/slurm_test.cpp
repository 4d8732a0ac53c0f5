// What Slurm's answers mean. tests/clusters runs the executor against a real Slurm.
#include <gtest/gtest.h>

#include "executors/client_calls.h"
#include "executors/slurm/commands.h"
#include "executors/slurm/jobs.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/slurm.h"

namespace trimtab::slurm {
namespace {

using enum Exit::Cause;
using enum HostStatus::Phase;

constexpr const char* kBegan = "trimtab: this is job 7\n";

// `fields` are State, RestartCnt, PreemptTime, exit_code, Partition, NodeList and Reason.
std::vector<HostStatus> observe(JobRuns& runs, const std::string& fields, const std::string& output = kBegan) {
  return runs.observe(parse_queue("tt1|7|" + fields + "|/state|\n").at(0), [&] { return output; });
}

std::string notice(const std::string& cause) {
  return kBegan + ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2030-01-01T00:00:00" + cause + " ***\n");
}

TEST(SlurmJobs, TheStateDecidesHowATrialEnds) {
  const struct {
    const char* fields;
    Exit::Cause cause;
    const char* words;
  } cases[] = {
      {"PREEMPTED|0|2030-01-01|0|main|n1|None", kPreempted, "Slurm job 7 was preempted"},
      {"TIMEOUT|0|2030-01-01|0|main|n1|TimeLimit", kPreempted, "was preempted"},
      {"CANCELLED|0|2030-01-01|15|main|n1|None", kPreempted, "was preempted"},
      {"TIMEOUT|0|N/A|15|main|n1|TimeLimit", kTimedOut, "its time limit"},
      {"DEADLINE|0|N/A|0|main||DeadLine", kTimedOut, "its deadline"},
      {"NODE_FAIL|0|N/A|0|main|n1|NodeDown", kLost, "the node of Slurm job 7 failed (n1)"},
      {"OUT_OF_MEMORY|0|N/A|0:125|main|n1|OutOfMemory", kSignaled, "out of memory"},
      {"CANCELLED|0|N/A|15|main|n1|None", kSignaled, "canceled from outside"},
      {"FAILED|0|N/A|36608|main|n1|NonZeroExitCode", kPreempted, "SIGTERM"},
      {"FAILED|0|N/A|143:0|main|n1|NonZeroExitCode", kPreempted, "SIGTERM"},
      {"FAILED|0|N/A|9|main|n1|JobLaunchFailure", kLost, "was killed"},
      {"COMPLETED|0|N/A|0|main|n1|None", kLost, "no controller"},
      {"PENDING|0|N/A|0|main||PartitionTimeLimit", kNotStarted, "more than the partition allows"},
      {"PENDING|0|N/A|0|main||QOSMaxGRESPerJob", kNotStarted, "can never start"},
      {"PENDING|0|N/A|0|main||launch failed requeued held", kLost, "could not be launched"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.fields);
    JobRuns runs;
    const HostStatus status = observe(runs, c.fields).at(0);
    ASSERT_EQ(status.phase, kEnded);
    EXPECT_EQ(status.verdict->cause, c.cause);
    EXPECT_TRUE(mentions(status.verdict->detail, {c.words})) << status.verdict->detail;
  }
}

TEST(SlurmJobs, AFailedJobIsExplainedByItsOutputOrTheLackOfIt) {
  JobRuns runs;
  const std::string failed = "FAILED|0|N/A|256|main|n1|NonZeroExitCode";
  EXPECT_EQ(observe(runs, failed, kBegan + std::string("no room\n")).at(0).verdict->detail,
            "Slurm job 7 failed: no room");
  EXPECT_TRUE(mentions(observe(runs, failed, "").at(0).verdict->detail, {"that the nodes share"}));
}

TEST(SlurmJobs, AJobThatRanAndIsNotLaunchedAgainIsLost) {
  const std::string failed = "FAILED|1|N/A|256|main|n1|NonZeroExitCode";
  const std::string first_run = notice(" DUE TO PREEMPTION");
  for (const bool requeue_was_seen : {false, true}) {
    JobRuns runs;
    runs.begin_with_first();
    if (requeue_was_seen) observe(runs, "PENDING|1|N/A|0|main||BeginTime", first_run);
    const Exit verdict = observe(runs, failed, first_run).at(0).verdict.value();
    EXPECT_EQ(verdict.cause, kLost);
    EXPECT_EQ(verdict.detail, "Slurm job 7 was requeued, and then could not be launched on n1 (NonZeroExitCode)");
    EXPECT_EQ(observe(runs, failed, first_run + kBegan + "no room\n").at(0).verdict->detail,
              "Slurm job 7 failed: no room");
    EXPECT_EQ(observe(runs, failed, "").at(0).verdict->cause, kNotStarted);
  }
}

TEST(SlurmJobs, AJobThatMayYetRunIsPendingWithItsReason) {
  JobRuns runs;
  EXPECT_EQ(observe(runs, "PENDING|0|N/A|0|main||Priority").at(0).reason,
            "Slurm job 7 is pending (Priority: other jobs come first)");
  EXPECT_EQ(observe(runs, "PENDING|0|N/A|0|short,long||PartitionTimeLimit").at(0).phase, kPending);
  EXPECT_EQ(observe(runs, "SUSPENDED|0|N/A|0|main|n1|None").at(0).reason, "Slurm job 7 is in the state SUSPENDED");
  EXPECT_EQ(observe(runs, "A_LATER_STATE|0|N/A|0|main|n1|None").at(0).phase, kPending);
}

TEST(SlurmJobs, EachRequeueIsReportedOnceWithItsOwnCause) {
  JobRuns runs;
  runs.begin_with_first();
  EXPECT_TRUE(observe(runs, "COMPLETING|1|2030-01-01|0|main|n1|None").at(0).returns);
  std::string output = notice(" DUE TO PREEMPTION");
  auto news = observe(runs, "PENDING|1|N/A|0|main||BeginTime", output);
  ASSERT_EQ(news.size(), 2);
  EXPECT_EQ(news[0].phase, kRequeued);
  EXPECT_EQ(news[0].verdict->cause, kPreempted);
  EXPECT_EQ(observe(runs, "RUNNING|1|N/A|0|main|n1|None", output).size(), 1);

  // A node that dies writes nothing, and the earlier notice must not stand in for it.
  output += kBegan;
  EXPECT_EQ(observe(runs, "PENDING|2|N/A|0|main||BeginTime", output).at(0).verdict->cause, kLost);
  // This one was over and the next run under way before Slurm was asked.
  output += notice(" DUE TO PREEMPTION") + kBegan;
  news = observe(runs, "RUNNING|3|N/A|0|main|n1|None", output);
  EXPECT_EQ(news.at(0).verdict->cause, kPreempted);
  EXPECT_EQ(news.at(1).phase, kRunning);
}

TEST(SlurmJobs, AForgottenJobIsReadFromAccountingOrItsOutput) {
  const Job counted = parse_accounting("tt1|7|CANCELLED by 1000|0:15|n1\n").at(0);
  EXPECT_EQ(counted.state, "CANCELLED");
  EXPECT_EQ(counted.exit_signal, 15);
  EXPECT_EQ(job_from_output(notice(" DUE TO TIME LIMIT")).state, "TIMEOUT");
  EXPECT_EQ(job_from_output(notice("")).state, "CANCELLED");
  const Job restarted = job_from_output(notice(" DUE TO PREEMPTION") + kBegan);
  EXPECT_EQ(restarted.id, "7");
  EXPECT_EQ(restarted.state, "");
  EXPECT_TRUE(parse_queue("CLUSTER: a\nodd|name|7|RUNNING|0|N/A|0|main|n1|None|/|\n").empty());
}

TEST(SlurmCommands, AskForWhatATrialNeeds) {
  const auto flags = [](const Value& options) {
    const HostRequest request{.name = "tt1",
                              .resources = {.gpus = 0.5, .cpus = 1.5, .memory_bytes = std::int64_t{1} << 30},
                              .trial_time = 600'000,
                              .output_file = "/a 100%j/out"};
    return join(sbatch_call({.options = slurm_kind().schema.with_defaults(options)}, request).program.argv, " ");
  };
  const std::string plain = flags(Value::map());
  EXPECT_TRUE(mentions(plain, {"--cpus-per-task=2 --mem=1024M --gres=gpu:1 --time=12 "})) << plain;
  EXPECT_TRUE(mentions(plain, {"--output=/a 100%%j/out"})) << plain;
  const std::string own = flags(Value::map({{"reuse", true}, {"options", Value::list({"--gpus=a100:1", "-J", "x"})}}));
  EXPECT_TRUE(mentions(own, {"--mem=1024M --gpus=a100:1 -J x --job-name=tt1"})) << own;
  EXPECT_EQ(submitted_job_id("a greeting\n41;cluster\n"), "41");
}

TEST(SlurmCommands, ATaskInTheOptionsIsAWorkerAndAGangDecidesItsNodes) {
  const Value own = Value::list({"--gpus-per-task=a100:1", "-c", 3, "-N1", "--ntasks", "4", "--nodelist=n1"});
  const auto flags = [&own](const HostRequest& request) {
    const Value options = slurm_kind().schema.with_defaults(Value::map({{"options", own}}));
    return join(sbatch_call({.options = options}, request).program.argv, " ");
  };
  const std::string gang = flags({.name = "a", .workers = 2, .group = {"a", "b"}});
  EXPECT_TRUE(mentions(gang, {"--nodes=2 --ntasks=2 "})) << gang;
  EXPECT_TRUE(mentions(gang, {"--gpus-per-task=a100:2 --cpus-per-task=6 --nodelist=n1 "})) << gang;
  const std::string single = flags({.name = "a"});
  EXPECT_TRUE(mentions(single, {"--gpus-per-task=a100:1 --cpus-per-task=3 --nodes=1 --ntasks=4 "})) << single;
}

TEST(SlurmNodes, AreThoseOfThePartitionWithTheGpusThatAreAskedFor) {
  const std::string sinfo = "main*|4|4000|gpu:a100:2(S:0),gpu:t4:4|3\nspare|8|4000|(null)|1\n";
  ExecutorTerms typed;
  describe_nodes(sinfo, Value::map({{"gres", "gpu:a100:1"}}), typed);
  ASSERT_EQ(typed.nodes.size(), 3);
  EXPECT_EQ(typed.nodes[0].gpus.size(), 2);
  EXPECT_EQ(typed.from_options.gpus, 1);

  const Value options = Value::map({{"partition", "main"}, {"options", Value::list({"-p", "main,spare", "-c2"})}});
  EXPECT_EQ(partition_in(options), "main,spare");
  ExecutorTerms plain;
  describe_nodes(sinfo, options, plain);
  ASSERT_EQ(plain.nodes.size(), 4);
  EXPECT_EQ(plain.nodes[0].gpus.size(), 6);
  EXPECT_EQ(plain.from_options.cpus, 2);
}

}  // namespace
}  // namespace trimtab::slurm
