#include <sys/stat.h>

#include <numeric>

#include "agent/protocol/wire.h"
#include "core/error.h"
#include "core/random.h"
#include "executors/harness.h"
#include "os/channel.h"
#include "os/socket.h"

namespace trimtab {
namespace {

using Steps = std::vector<std::int64_t>;
using Recovery = AgentTest;

Steps one_to(std::size_t last) {
  Steps steps(last);
  std::iota(steps.begin(), steps.end(), 1);
  return steps;
}

// resume-live-trials
TEST_F(Recovery, resume_live_trials) {
  const auto trial = [&](const std::string& gate) {
    return shell(R"(echo x >> starts; say '{"step": 1}'; await away; say '{"step": 2}'; await )" + gate);
  };
  start(0, trial("away"));
  start(1, trial("back"));
  await_reports(0, 1);
  await_reports(1, 1);
  link.reset();
  touch("away");
  const ScopedVariable changed("AFTER_CONTINUE", "new");
  connect();
  EXPECT_EQ(welcome.value().held.size(), 2);
  start(0, trial("away"));
  start(1, trial("back"));
  await_reports(1, 2);
  run(2, shell("echo $AFTER_CONTINUE; touch back"));
  for (const TrialId id : {0, 1}) {
    EXPECT_EQ(exit_of(id).cause, Cause::kExited);
    EXPECT_EQ(steps(id), one_to(2));
  }
  EXPECT_EQ(os::read_file(work + "/starts"), "x\nx\n");
  EXPECT_EQ(log_of(2), "new\n");
}

TEST_F(Recovery, ALongSpoolIsReplayedFromAnyIndexByTheNextAgent) {
  const Launch launch = shell(R"(echo x >> starts; seq 8000 | sed 's/.*/{"step": &}/' >> $TRIMTAB_METRICS)");
  run(0, launch);
  kill_agent();
  records[0].resize(1234);
  EXPECT_EQ(run(0, launch).cause, Cause::kExited);
  EXPECT_EQ(steps(0), one_to(8000));
  EXPECT_EQ(os::read_file(work + "/starts"), "x\n");
}

TEST_F(Recovery, AKilledAgentsTrialsAreEndedAndTheirLastReportsKept) {
  const Launch launch = shell(R"(
    (env -i setsid sh -c 'echo $$ > new; mv new pids; exec sleep 600' &); await pids; echo $$ >> pids
    trap 'echo dying; say "{\"step\": 2}"; exit 0' TERM; say '{"step": 1}'; while :; do sleep 0.01; done)");
  start(0, launch);
  await_reports(0, 1);
  kill_agent();
  until([&] { return still_alive("pids").empty(); });
  os::File::open_to_append(local.state_dir + "/agent/0.0.spool").write(R"({"type":"report","tri)");
  EXPECT_EQ(run(0, launch).cause, Cause::kLost);
  EXPECT_EQ(steps(0), one_to(2));
}

TEST_F(Recovery, ATrialThatFinishedUnseenByItsAgentIsNotLost) {
  const Launch launch =
      shell(R"(echo $$ > pids; say '{"step": 1}'; await go; mkdir ck; say '{"step": 2, "checkpoint": "ck"}'; exit 4)");
  start(0, launch);
  await_reports(0, 1);
  kill(agent_pid(), SIGSTOP);
  touch("go");
  until([&] { return still_alive("pids").empty(); });
  kill_agent();
  const Exit exit = run(0, launch);
  EXPECT_EQ(exit.cause, Cause::kExited);
  EXPECT_EQ(exit.code, 4);
  EXPECT_TRUE(bodies<Report>(0).at(1).checkpoint);
}

TEST_F(Recovery, LeftoversOfKilledKeepersAreFoundByTheirMark) {
  Launch launch = shell(R"(
    rm -f pids; setsid sh -c 'trap "" TERM; echo $$ > new; mv new pids; exec sleep 600' & await pids
    echo $PPID > keeper; say '{"step": 1}'; wait)");
  launch.grace = 20;
  for (const TrialId trial : {0, 1}) {
    const bool with_agent = trial == 1;
    start(trial, launch);
    await_reports(trial, 1);
    if (with_agent) kill(agent_pid(), SIGSTOP);
    kill(still_alive("keeper").at(0), SIGKILL);
    if (with_agent) kill_agent();
    EXPECT_EQ((with_agent ? run(trial, launch) : exit_of(trial)).cause, Cause::kLost);
    EXPECT_TRUE(still_alive("pids").empty());
  }
}

TEST_F(Recovery, RandomKillsLoseNoReportAndNoCheckpoint) {
  const Launch launch = shell(R"(for i in $(seq 1000); do
    mkdir $TRIMTAB_TRIAL_DIR/$i && echo $i > $TRIMTAB_TRIAL_DIR/$i/w || exit
    say "{\"step\": $i, \"checkpoint\": \"$TRIMTAB_TRIAL_DIR/$i\"}"; echo $i >> said$TRIMTAB_TRIAL_ID; done; sleep 600)");
  Random random(1);
  for (TrialId trial = 0; trial < 12; ++trial) {
    start(trial, launch);
    await_reports(trial, 2 + (random.bits() % 6));
    kill_agent();
    EXPECT_EQ(run(trial, launch).cause, Cause::kLost);
    const std::size_t said = split(trim(os::read_file(work + "/said" + std::to_string(trial))), '\n').size();
    EXPECT_GE(steps(trial).size(), said);
    EXPECT_EQ(steps(trial), one_to(steps(trial).size()));
    for (const Report& report : bodies<Report>(trial)) {
      const std::string weights = layout::checkpoint_dir(local.state_dir, report.checkpoint.value().id) + "/w";
      EXPECT_EQ(os::read_file(weights), std::to_string(report.step.value()) + "\n");
    }
  }
}

TEST_F(Recovery, ACopyOfTheFolderLeavesTheOriginalsTrialsAlone) {
  const Launch launch = shell(R"(echo $$ > pids; say '{"step": 1}'; await go)");
  start(0, launch);
  await_reports(0, 1);
  link.reset();
  os::copy_tree(local.state_dir, dir / "copy");
  dismiss_agent(dir / "copy");
  EXPECT_EQ(still_alive("pids").size(), 1);

  os::rename_path(local.state_dir, dir / "moved");
  local.state_dir = dir / "moved";
  touch("go");
  EXPECT_EQ(run(0, launch).cause, Cause::kExited);
}

TEST_F(Recovery, AnUnknownAttemptThatHadBegunIsLostNotStarted) {
  records[0].resize(3);
  EXPECT_EQ(run(0, shell("touch started")).cause, Cause::kLost);
  EXPECT_FALSE(os::exists(work + "/started"));
}

TEST_F(Recovery, AnotherExperimentOrVersionIsRefusedAndDisturbsNothing) {
  start(0, shell(R"(say '{"step": 1}'; await go)"));
  await_reports(0, 1);
  {
    const auto other = connect_agent(loop, {.state_dir = local.state_dir, .experiment_id = "two"}, {});
    EXPECT_THROW(until([] { return false; }), InputError);
  }
  std::string answer;
  os::Channel newer(loop, os::try_connect(os::socket_path(local.state_dir, "agent")).value(),
                    {.on_line = [&](std::string_view line) { answer = line; }});
  newer.send(R"({"type": "hello", "version": 99})");
  until([&] { return !answer.empty(); });
  EXPECT_TRUE(has(std::get<wire::Refusal>(wire::decode_from_agent(answer)).reason, "speaks protocol 4, not 99"));
  touch("go");
  EXPECT_EQ(exit_of(0).cause, Cause::kExited);
}

TEST_F(Recovery, DismissingKeepsWhatWasNotCollected) {
  const Launch launch = shell(R"(trap 'say "{\"step\": 2}"; exit' TERM; say '{"step": 1}'; await never)");
  start(0, launch);
  await_reports(0, 1);
  link.reset();
  dismiss_agent(local.state_dir);
  EXPECT_FALSE(agent_is_alive(local.state_dir));
  EXPECT_EQ(run(0, launch).cause, Cause::kLost);
  EXPECT_EQ(steps(0), one_to(2));
}

// Against a stand-in nvidia-smi, which prints the files "cards", "apps" and "list".
class Gpus : public AgentTest {
 protected:
  Gpus() {
    os::write_file(dir / "nvidia-smi", R"sh(#!/bin/sh
      cd "${0%/*}"; touch asked
      case "$*" in
        "--query-gpu=index,uuid,memory.used,memory.total,utilization.gpu,name --format=csv,noheader,nounits") cat cards;;
        "--query-compute-apps=gpu_uuid,pid,process_name,used_memory --format=csv,noheader,nounits") cat apps;;
        -L) cat list;;
      esac)sh");
    chmod((dir / "nvidia-smi").c_str(), 0755);
    os::write_file(dir / "cards", "0, GPU-aaaa-1, 3, 40960\n1, GPU-bbbb-2, 3, 40960\n2, GPU-cccc-3, [N/A], [N/A]\n");
  }

  static std::string summary(const HostFacts& facts) {
    std::vector<std::string> parts;
    parts.reserve(facts.gpus.size());
    for (const Gpu& gpu : facts.gpus) parts.push_back(gpu.id + (gpu.used_by.empty() ? "" : ": " + gpu.used_by));
    return join(parts, ", ");
  }
  static std::string probe(Value options = Value::map()) {
    return summary(probe_host({.name = "local", .options = std::move(options)}, true));
  }

  ScopedVariable path{"PATH", dir.path() + ":" + os::environment_variable("PATH").value_or("")};
  ScopedVariable visible{"CUDA_VISIBLE_DEVICES", std::nullopt};
};

TEST_F(Gpus, AreNotLookedForUnlessWanted) {
  connect();
  EXPECT_GE(welcome.value().host.cpus, 1);
  EXPECT_EQ(probe_host({.name = "local", .options = Value::map({{"cpus", 64}})}, false).cpus, 64);
  EXPECT_FALSE(os::exists(dir / "asked"));
}

TEST_F(Gpus, FollowTheOptionsAndOtherUsers) {
  EXPECT_EQ(probe(), "0, 1, 2");
  EXPECT_EQ(probe(Value::map({{"gpus", Value::list({2, "GPU-aaaa", "7"})}})), "2, 0");
  os::write_file(dir / "apps", "GPU-bbbb-2, 4999999, /usr/bin/python3, 9000\n");
  EXPECT_EQ(probe(), "0, 1: process 4999999 (python3), which holds over 2 GB, 2");
  EXPECT_EQ(probe(Value::map({{"use_busy_gpus", true}})), "0, 1, 2");
  os::write_file(dir / "cards", "0, GPU-aaaa-1, 30000, 40960\n");
  EXPECT_TRUE(has(probe(), "0: a process that is not listed"));
  os::write_file(dir / "cards", "0, GPU-aaaa-1, 3, 40960\n");
  os::write_file(dir / "list",
                 "GPU 0: NVIDIA A100 (UUID: GPU-aaaa-1)\n  MIG 3g.20gb     Device  0: (UUID: MIG-x)\n"
                 "  MIG 3g.20gb     Device  1: (UUID: MIG-y)\n");
  EXPECT_EQ(probe(), "MIG-x, MIG-y");
}

// gpu-visible-ids
TEST_F(Gpus, gpu_visible_ids) {
  os::write_file(dir / "apps", "GPU-cccc-3, 4999999, [Not Found]\n");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"GPU-cccc,GPU-aaaa-1", "GPU-cccc: process 4999999, GPU-aaaa-1"},
      {"MIG-1/2/0, 1,1", "MIG-1/2/0, 1"},
      {"1,-1,0", "1"},
      {"NoDevFiles", ""},
      {"", ""}};
  for (const auto& [variable, expected] : cases) {
    const ScopedVariable set("CUDA_VISIBLE_DEVICES", variable);
    EXPECT_EQ(probe(), expected);
  }
}

// gpu-wait-silent
TEST_F(Gpus, gpu_wait_silent) {
  os::write_file(dir / "nvidia-smi", "#!/bin/sh\necho Failed to initialize NVML; exit 18");
  EXPECT_TRUE(has(probe_host({}, true).gpu_note, "Failed to initialize NVML"));
  const ScopedVariable nowhere("PATH", work);
  EXPECT_TRUE(has(probe_host({}, true).gpu_note, "not on the PATH"));
}

TEST_F(Gpus, OurOwnTrialsAreNotOtherUsers) {
  local.want_gpus = true;
  // One trial's pid is known here. The other's is the host's, as in a container.
  Launch launch =
      shell(R"(printf 'GPU-aaaa-1, %s, sh\nGPU-bbbb-2, 4999998, sh\nGPU-cccc-3, 4999999, blender\n' $$ > ../new
    mv ../new ../apps; await never)");
  launch.env = {{"CUDA_VISIBLE_DEVICES", "1"}};
  start(0, launch);
  EXPECT_EQ(summary(welcome.value().host), "0, 1, 2");
  until([&] { return host.has_value(); });
  EXPECT_EQ(summary(host.value()), "0, 1, 2: process 4999999 (blender)");
}

}  // namespace
}  // namespace trimtab
