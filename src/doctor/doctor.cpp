#include "doctor/doctor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "core/layout.h"
#include "core/shell_words.h"
#include "doctor/gang_probe.h"
#include "fleet/fleet.h"
#include "os/file.h"
#include "session/session.h"
#include "store/meaning.h"

namespace trimtab {
namespace {

constexpr std::int64_t kNoSuchProgram = 127;

// The program that the command starts; empty when the command does not begin with a plain name.
std::string program_of(const Command& command) {
  const std::string_view line = trim(command.words.empty() ? command.line : command.words.front());
  const std::string first(command.words.empty() ? line.substr(0, line.find_first_of(" \t\n")) : line);
  return is_plain_word(first) && first.find('=') == std::string::npos ? first : "";
}

// Fails if `setup` has replaced the card that the probe was given, which would put all trials on the same one.
constexpr std::string_view kCheckOwnGpu = R"(if [ -n "${TRIMTAB_PROBE_GPU-}" ]; then
  for seen in "CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-}" "HIP_VISIBLE_DEVICES=${HIP_VISIBLE_DEVICES:-$TRIMTAB_PROBE_GPU}"; do
    [ "${seen#*=}" = "$TRIMTAB_PROBE_GPU" ] || { echo "it was given GPU $TRIMTAB_PROBE_GPU, but has $seen" >&2; exit 1; }
  done
fi
)";

// The probe's shell line. It runs after the sweep's `setup`, in its code and environment.
std::string probe_line(const std::string& program) {
  std::string line(kCheckOwnGpu);
  line += R"(echo '{"probe": 1}' >>"$TRIMTAB_METRICS" && : >"$TRIMTAB_TRIAL_DIR/probe")";
  if (program.empty()) return line;
  return fmt::format("{0} && {{ command -v {1} || {{ echo '{1}: not found' >&2; exit {2}; }}; }}", line, program,
                     kNoSuchProgram);
}

std::string describe_offer(const HostFacts& host, const Resources& wanted) {
  std::string text = fmt::format("{} CPUs, {}", format_number(host.cpus), format_bytes(host.memory_bytes));
  if (wanted.gpus == 0) return text;
  for (const Gpu& gpu : host.gpus)
    text += ", GPU " + gpu.id + (gpu.used_by.empty() ? "" : " (used by " + gpu.used_by + ")");
  text += "; " + host.gpu_note;
  if (static_cast<double>(std::ranges::count(host.gpus, "", &Gpu::used_by)) < wanted.gpus) {
    text += "; too few are free now, so trials would wait (executor.use_busy_gpus shares them)";
  }
  return text;
}

// A host that passed every step, with the index of its examination.
struct WorkingHost {
  HostId host;
  std::size_t examination = 0;
};
using WorkingHosts = std::map<std::string, std::vector<WorkingHost>>;  // by executor

// Runs the probe on all hosts at once, through a fleet of its own, and notes how far each gets.
class Doctor {
 public:
  Doctor(std::string folder, const Experiment& experiment, std::string program, WaitListener on_wait)
      : folder_(std::move(folder)),
        experiment_(&experiment),
        program_(std::move(program)),
        on_wait_(std::move(on_wait)) {}

  struct Findings {
    std::vector<Examination> examinations;
    WorkingHosts working_hosts;  // empty if the user interrupted the doctor
  };

  Findings examine(Millis patience) {
    std::vector<fleet::Executor> executors = fleet::executors_of(*experiment_);
    std::erase_if(executors, [this](const fleet::Executor& executor) { return !passes_own_checks(executor); });
    Fleet fleet(loop_, folder_, *experiment_, executors, [this](const HostId& host, HostUpdate update) {
      loop_.post([this, host, update = std::move(update)] { on_update(host, update); });
    });
    fleet_ = &fleet;
    for (const fleet::Executor& executor : executors) start_probes(executor.terms);

    os::Timer limit(loop_);
    limit.start(patience, [this] { loop_.stop(); });
    for (const int signal : {SIGINT, SIGTERM}) {
      loop_.on_signal(signal, [this] {
        is_interrupted_ = true;
        loop_.stop();
      });
    }
    if (!probes_.empty()) loop_.run();
    limit.cancel();
    while (!probes_.empty()) {
      const HostProbe& probe = probes_.begin()->second;
      fail(probe, probe.step, "the probe did not get that far" + (probe.wait.empty() ? "" : ": " + probe.wait),
           "--wait allows more time");
    }
    for (const HostId& left : fleet.finish()) on_wait_(left + " could not be removed");
    if (is_interrupted_) working_hosts_.clear();
    return {std::move(examinations_), std::move(working_hosts_)};
  }

 private:
  // The progress of the probe on one host.
  struct HostProbe {
    HostId id;
    ExecutorInfo terms;
    std::size_t examination = 0;
    AttemptKey key;
    std::string step = "connect";  // the step under way, as the report names it
    std::string wait;
    std::int64_t records = 0;
    bool is_connected = false;
    bool reported = false;
  };

  bool passes_own_checks(const fleet::Executor& executor) {
    if (executor.kind == nullptr) return true;
    const Configuration& configuration = experiment_->configuration();
    const auto platform = executor.kind->make({.loop = &loop_,
                                               .experiment_id = configuration.experiment_id,
                                               .experiment_name = configuration.spec.name,
                                               .state_dir = folder_,
                                               .options = executor.options,
                                               .resources = experiment_->spec().resources});
    return std::ranges::all_of(examinations_.emplace_back(Examination{executor.terms.label, platform->checks()}).checks,
                               &Check::passed);
  }

  void start_probes(const ExecutorInfo& terms) {
    const auto add = [&](const HostId& id, const AttemptKey key) {
      probes_[id] = {.id = id, .terms = terms, .examination = examinations_.size(), .key = key};
      examinations_.push_back({.subject = id.empty() ? "this machine" : id});
    };
    for (const auto& host : terms.hosts) add(host.id, {std::ssize(probes_), 0});
    if (!terms.on_demand) return;
    const AttemptKey key{std::ssize(probes_), 0};
    const HostId id = host_name_for(experiment_->configuration().experiment_id, key);
    add(id, key);
    fleet_->carry_out({id, OpenHost{terms.key, experiment_->spec().resources}});
  }

  void pass(HostProbe& probe, std::string finding, std::string next) {
    examinations_[probe.examination].checks.push_back(
        {std::exchange(probe.step, std::move(next)), true, std::move(finding)});
  }

  void fail(const HostProbe& probe, std::string step, std::string finding, std::string advice = "") {
    examinations_[probe.examination].checks.push_back({std::move(step), false, std::move(finding), std::move(advice)});
    finish(probe);
  }

  void finish(const HostProbe& probe) {
    probes_.erase(HostId(probe.id));
    if (probes_.empty()) loop_.stop();
  }

  void on_update(const HostId& id, const HostUpdate& update) {
    const auto found = probes_.find(id);
    if (found == probes_.end()) return;
    HostProbe& probe = found->second;
    if (const auto* welcome = std::get_if<Welcome>(&update)) return on_welcome(probe, *welcome);
    if (const auto* record = std::get_if<AttemptRecord>(&update)) return on_record(probe, *record);
    if (const auto* files = std::get_if<FilesCollected>(&update)) return on_files(probe, files->failure);
    if (const auto* lost = std::get_if<HostUnreachable>(&update)) return fail(probe, probe.step, lost->reason);
    if (const auto* doomed = std::get_if<HostTerminating>(&update))
      return fail(probe, probe.step, doomed->verdict.detail);
    const auto* pending = std::get_if<HostPending>(&update);
    if (pending != nullptr && std::exchange(probe.wait, pending->reason) != pending->reason && !probe.wait.empty()) {
      on_wait_(probe.wait);
    }
  }

  void on_welcome(HostProbe& probe, const Welcome& welcome) {
    const Spec& spec = experiment_->spec();
    if (!std::exchange(probe.is_connected, true)) {
      pass(probe, fmt::format("the agent runs on {}", welcome.host.name),
           spec.resources.gpus > 0 ? "GPUs" : "resources");
      const auto never = probe.terms.on_demand ? std::nullopt : never_fits(welcome.host, spec.resources);
      if (never) return fail(probe, probe.step, *never, "ask for less, or leave this host out");
      pass(probe,
           probe.terms.on_demand ? "the platform granted the request" : describe_offer(welcome.host, spec.resources),
           "ship");
    }
    Random random(0);
    Launch launch{.params = spec.space.decode(spec.space.sample(random)), .grace = spec.limits.grace};
    if (spec.resources.gpus > 0 && !welcome.host.gpus.empty()) {
      const std::string& gpu = welcome.host.gpus.back().id;  // a fixed value in `setup` is most often the first
      launch.env = {{"CUDA_VISIBLE_DEVICES", gpu}, {"TRIMTAB_PROBE_GPU", gpu}};
    }
    fleet_->carry_out({probe.id, StartAttempt{probe.key, probe.records, std::move(launch)}});
  }

  void on_record(HostProbe& probe, const AttemptRecord& record) {
    if (record.index != probe.records) return;
    ++probe.records;
    probe.reported = probe.reported || std::holds_alternative<Report>(record.body);
    if (std::holds_alternative<Spawned>(record.body)) {
      pass(probe, probe.terms.needs_transfer ? "the code and inputs are there" : "no files have to be sent", "probe");
    }
    const auto* exit = std::get_if<Exit>(&record.body);
    if (exit == nullptr) return;
    if (exit->cause != Exit::Cause::kExited) return fail(probe, probe.step, exit->detail);
    if (exit->code != 0) {
      return fail(probe, "probe", fmt::format("the probe exited with code {}: {}", exit->code, trim(exit->stderr_tail)),
                  exit->code == kNoSuchProgram ? "install the program there, or put it on the PATH with `setup`"
                                               : "check the lines of `setup`");
    }
    pass(probe, program_.empty() ? "the probe ran" : fmt::format("the probe ran, and found `{}`", program_), "report");
    if (!probe.reported)
      return fail(probe, "report", "the probe's report did not arrive", "`setup` must leave TRIMTAB_METRICS as it is");
    pass(probe, "the probe's report arrived", "collect");
    probe.terms.needs_transfer ? fleet_->carry_out({probe.id, CollectFiles{probe.key}}) : on_files(probe, "");
  }

  void on_files(HostProbe& probe, const std::string& failure) {
    if (!failure.empty()) return fail(probe, "collect", failure);
    // Without a transfer the file is not looked for, since a network file system may show it only later.
    if (probe.terms.needs_transfer && !os::exists(layout::trial_dir(folder_, probe.key.trial) + "/probe")) {
      return fail(probe, "collect", "the file that the probe wrote did not arrive");
    }
    pass(probe, probe.terms.needs_transfer ? "the trial's folder came back" : "the trial's folder is in place", "");
    working_hosts_[probe.terms.key].push_back({probe.id, probe.examination});
    finish(probe);
  }

  std::string folder_;
  const Experiment* experiment_;
  std::string program_;
  WaitListener on_wait_;
  os::EventLoop loop_;
  Fleet* fleet_ = nullptr;
  std::vector<Examination> examinations_;
  std::map<HostId, HostProbe> probes_;  // those that have neither passed nor failed yet
  WorkingHosts working_hosts_;
  bool is_interrupted_ = false;
};

// The executor, limited to these two hosts in this order, with one slot on each.
Component narrowed_to(Component executor, const HostId& first, const HostId& second) {
  Value hosts = Value::list();
  for (const HostId& name : {first, second}) {
    Value host = *std::ranges::find(executor.options["hosts"].items(), Value(name),
                                    [](const Value& one) { return one["name"]; });
    host.set("slots", 1);
    hosts.push(std::move(host));
  }
  executor.options.set("hosts", std::move(hosts));
  return executor;
}

// A platform is asked for the largest gang. Each standing host is rank 0 once, and is called by the next.
void examine_gangs(const std::string& folder, const Experiment& experiment, WorkingHosts working_hosts, Millis patience,
                   const WaitListener& on_wait, std::vector<Examination>& examinations) {
  const std::int64_t largest = experiment.spec().workers.most(experiment.spec().space);
  if (largest == 1) return;
  for (const fleet::Executor& executor : fleet::executors_of(experiment)) {
    const std::vector<WorkingHost>& working = working_hosts[executor.terms.key];
    const bool on_demand = executor.terms.on_demand;
    if (!on_demand && working.size() < 2) continue;
    for (std::size_t at = 0; at < working.size(); ++at) {
      const Component tried =
          on_demand ? executor.component
                    : narrowed_to(executor.component, working[at].host, working[(at + 1) % working.size()].host);
      const auto check =
          probe_gang(folder, experiment.configuration(), tried, on_demand ? largest : 2, patience, on_wait);
      examinations[working[at].examination].checks.push_back(
          check.value_or(Check{"workers", false, "the probe was interrupted"}));
      if (!check) return;
    }
  }
}

std::vector<Examination> examine_in(const std::string& folder, const LoadedSpec& loaded, Millis patience,
                                    const WaitListener& on_wait, const std::vector<SourceFile>* code) {
  Session session = Session::in_memory(folder);
  Meaning meaning;
  if (code != nullptr) meaning.working_dir_in_state = "code/" + os::file_name(make_snapshot(*code, folder));
  session.configure(loaded, {.meaning = code != nullptr ? &meaning : nullptr, .sources = Value::List()});
  const std::string program = program_of(loaded.spec.command);
  const auto probing = std::make_shared<Configuration>(session.experiment().configuration());
  probing->spec.command = {.line = probe_line(program)};
  session.engine().configure({probing});
  // The doctor's event loop must be gone before a gang's takes the signals.
  auto [examinations, working_hosts] = Doctor(folder, session.experiment(), program, on_wait).examine(patience);
  examine_gangs(folder, session.experiment(), std::move(working_hosts), patience, on_wait, examinations);
  return std::move(examinations);
}

}  // namespace

std::vector<Examination> examine_executors(const LoadedSpec& loaded, const std::string& state_dir, Millis patience,
                                           const WaitListener& on_wait, const std::vector<SourceFile>* code) {
  const std::string folder = fmt::format("{}.doctor-{}", state_dir, os::own_pid());
  const auto clear = [&folder] {
    os::remove_tree(folder);
    rmdir(os::parent_path(folder).c_str());
  };
  os::make_directories(folder);
  try {
    std::vector<Examination> examinations = examine_in(folder, loaded, patience, on_wait, code);
    clear();
    return examinations;
  } catch (...) {
    clear();
    throw;
  }
}

}  // namespace trimtab
