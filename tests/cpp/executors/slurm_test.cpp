// What Slurm's answers mean. tests/clusters runs the executor against a real Slurm.
#include <gtest/gtest.h>

#include "executors/client_calls.h"
#include "executors/slurm/allocation.h"
#include "executors/slurm/commands.h"
#include "executors/slurm/jobs.h"
#include "executors/slurm/nodes.h"
#include "executors/slurm/options.h"

namespace trimtab::slurm {
namespace {

using enum Exit::Cause;
using enum HostStatus::Phase;

constexpr const char* kBegan = "trimtab: this is job 7\n";

// `fields` are State, RestartCnt, PreemptTime, exit_code, Partition, NodeList and Reason.
std::vector<HostStatus> observe(RequeueTracker& runs, const std::string& fields, const std::string& output = kBegan) {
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
    RequeueTracker runs;
    const HostStatus status = observe(runs, c.fields).at(0);
    ASSERT_EQ(status.phase, kEnded);
    EXPECT_EQ(status.verdict->cause, c.cause);
    EXPECT_TRUE(mentions(status.verdict->detail, {c.words})) << status.verdict->detail;
  }
}

TEST(SlurmJobs, AFailedJobIsExplainedByItsOutputOrTheLackOfIt) {
  RequeueTracker runs;
  const std::string failed = "FAILED|0|N/A|256|main|n1|NonZeroExitCode";
  EXPECT_EQ(observe(runs, failed, kBegan + std::string("no room\n")).at(0).verdict->detail,
            "Slurm job 7 failed: no room");
  EXPECT_TRUE(mentions(observe(runs, failed, "").at(0).verdict->detail, {"that the nodes share"}));
}

TEST(SlurmJobs, AJobThatRanAndIsNotLaunchedAgainIsLost) {
  const std::string failed = "FAILED|1|N/A|256|main|n1|NonZeroExitCode";
  const std::string first_run = notice(" DUE TO PREEMPTION");
  for (const bool requeue_was_seen : {false, true}) {
    RequeueTracker runs;
    runs.mark_just_submitted();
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
  RequeueTracker runs;
  EXPECT_EQ(observe(runs, "PENDING|0|N/A|0|main||Priority").at(0).reason,
            "Slurm job 7 is pending (Priority: other jobs come first)");
  EXPECT_EQ(observe(runs, "PENDING|0|N/A|0|short,long||PartitionTimeLimit").at(0).phase, kPending);
  EXPECT_EQ(observe(runs, "SUSPENDED|0|N/A|0|main|n1|None").at(0).reason, "Slurm job 7 is in the state SUSPENDED");
  EXPECT_EQ(observe(runs, "A_LATER_STATE|0|N/A|0|main|n1|None").at(0).phase, kPending);
}

TEST(SlurmJobs, slurm_never_starts) {
  const auto status_for = [](const std::string& reason, bool has_precedent) {
    RequeueTracker runs;
    if (has_precedent) runs.note_precedent();
    return observe(runs, "PENDING|0|N/A|0|main||" + reason).at(0);
  };
  for (const char* reason : {"QOSMinGRES", "QOSMinCpuNotSatisfied", "AssocMaxCpuPerNode", "QOSMaxMemoryPerNode",
                             "MaxMemPerLimit", "InvalidAccount", "AccountNotAllowed", "QOSNotAllowed",
                             "PartitionConfig", "Job's_QOS_not_permitted_to_use_this_partition_(a_allows_b_not_c)"}) {
    SCOPED_TRACE(reason);
    EXPECT_EQ(status_for(reason, false).verdict.value().cause, kNotStarted);
    EXPECT_EQ(status_for(reason, true).phase, kPending);
  }
  for (const char* reason : {"BadConstraints", "ReservationDeleted", "Reservation lab was deleted"}) {
    SCOPED_TRACE(reason);
    EXPECT_EQ(status_for(reason, false).verdict.value().cause, kNotStarted);
    EXPECT_EQ(status_for(reason, true).verdict.value().cause, kLost);
  }
  for (const char* reason : {"QOSMaxGRESPerUser", "AssocGrpCpuLimit", "PartitionDown", "Reservation", "Licenses"})
    EXPECT_EQ(status_for(reason, false).phase, kPending) << reason;
  EXPECT_EQ(status_for("DependencyNeverSatisfied", true).verdict.value().cause, kNotStarted);
  RequeueTracker runs;
  EXPECT_EQ(observe(runs, "PENDING|0|N/A|0|short,long||InvalidAccount").at(0).phase, kEnded);
  EXPECT_EQ(observe(runs, "REVOKED|0|N/A|0|main||None").at(0).verdict.value().cause, kLost);
}

TEST(SlurmJobs, EachRequeueIsReportedOnceWithItsOwnCause) {
  RequeueTracker runs;
  runs.mark_just_submitted();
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

TEST(SlurmCommands, slurm_exclusive_options) {
  const Resources all{.gpus = 2, .cpus = 4, .memory_bytes = 1 << 20};
  const struct {
    Value options;
    HostRequest request;
    const char* flags;
  } cases[] = {
      {Value::list({"--cpus-per-gpu", 2, "--mem-per-gpu=1G"}),
       {.resources = all},
       "--nodes=1 --ntasks=1 --gres=gpu:2 --cpus-per-gpu=2 --mem-per-gpu=1G"},
      {Value::list({"--tres-per-task=cpu=2,gres/gpu=1", "--mem-per-c=1G"}),
       {.resources = all, .workers = 2},
       "--nodes=1 --ntasks=1 --tres-per-task=cpu=4,gres/gpu=2 --mem-per-cpu=1G"},
      {Value::list({"--gres=tmp:9G"}), {.resources = {.gpus = 1}}, "--nodes=1 --ntasks=1 --gres=gpu:1,tmp:9G"},
      {Value::list({"--gres=shard:1"}), {.resources = {.gpus = 0.5}}, "--nodes=1 --ntasks=1 --gres=shard:1"},
      {Value::list({"-G2", "--ntasks-per-gpu=1"}), {.resources = {.gpus = 2}}, "--nodes=1 --gpus=2 --ntasks-per-gpu=1"},
      {Value::list({"-N", 2}), {}, "--ntasks-per-node=1 --nodes=2"},
      {Value::list({"--time-min=60", "-W", "--array=1-4"}), {.trial_time = 1000}, "--nodes=1 --ntasks=1 --time-min=60"},
      {Value::list({"--gpus-per-task=1"}), {.workers = 2}, "--nodes=1 --ntasks-per-node=2 --gpus-per-node=2"},
      {Value::list(), {.workers = 2}, "--nodes=1 --ntasks=1 --cpus-per-task=2"},
  };
  for (const auto& c : cases)
    EXPECT_EQ(join(allocation_flags(Value::map({{"options", c.options}}), c.request), " "), c.flags);
}

TEST(SlurmCommands, slurm_drained) {
  const auto passes = [](const std::string& words) {
    return sbatch_may_succeed_later(
        {.status = {.code = 1}, .errors = "sbatch: error: Batch job submission failed: " + words + "\n"});
  };
  for (const char* words : {"Required partition not available (inactive or drain)", "System submissions disabled",
                            "I/O error writing script/environment to file", "MaxJobCount limit reached",
                            "Rate limit exceeded, please retry later", "Requested nodes are busy"})
    EXPECT_TRUE(passes(words)) << words;
  for (const char* words : {"Invalid partition name specified", "Requested node configuration is not available",
                            "Invalid account or account/partition combination specified", "Access/permission denied"})
    EXPECT_FALSE(passes(words)) << words;
}

TEST(SlurmCommands, slurm_clusters) {
  EXPECT_EQ(clusters_in(Value::map({{"options", Value::list({"--cluster", "a,b"})}})),
            (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(submitted_cluster("a greeting\n41;b\n"), "b");
  EXPECT_EQ(submitted_cluster("41\n"), "");
  const std::string row = "tt1|7|RUNNING|0|N/A|0|main|n1|None|/|\n";
  EXPECT_EQ(parse_queue(row, "a").at(0).cluster, "a");
  EXPECT_EQ(parse_queue("CLUSTER: a\n" + row + "\nCLUSTER: b\n" + row, "all").at(1).cluster, "b");
}

TEST(SlurmNodes, AreThoseOfThePartitionWithTheGpusThatAreAskedFor) {
  const std::string sinfo = "main*|4|4000|gpu:a100:2(S:0),gpu:t4:4|3\nspare|8|4000|(null)|1\n";
  ExecutorInfo typed;
  describe_nodes(sinfo, Value::map({{"gres", "gpu:a100:1"}}), typed);
  ASSERT_EQ(typed.nodes.size(), 3);
  EXPECT_EQ(typed.nodes[0].gpus.size(), 2);
  EXPECT_EQ(typed.from_options.gpus, 1);

  const Value options = Value::map({{"partition", "main"}, {"options", Value::list({"-p", "main,spare", "-c2"})}});
  EXPECT_EQ(partition_in(options), "main,spare");
  ExecutorInfo plain;
  describe_nodes(sinfo, options, plain);
  ASSERT_EQ(plain.nodes.size(), 4);
  EXPECT_EQ(plain.nodes[0].gpus.size(), 6);
  EXPECT_EQ(plain.from_options.cpus, 2);
}

}  // namespace
}  // namespace trimtab::slurm
