#include "session/doctor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "core/layout.h"
#include "core/shell_words.h"
#include "fleet/fleet.h"
#include "os/file.h"
#include "session/gang_probe.h"
#include "session/reconfigure.h"
#include "store/meaning.h"

namespace trimtab {
namespace {

constexpr std::int64_t kNoSuchProgram = 127;

// Empty when the command does not begin with a plain name.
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

// It runs after the sweep's `setup`, in its code and environment.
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

struct Sound {
  HostId host;
  std::size_t examination = 0;
};

class Doctor {
 public:
  Doctor(std::string folder, const Experiment& experiment, std::string program,
         std::function<void(const std::string&)> on_wait)
      : folder_(std::move(folder)),
        experiment_(&experiment),
        program_(std::move(program)),
        on_wait_(std::move(on_wait)) {}

  std::vector<Examination> examine(Millis patience) {
    std::vector<fleet::Executor> executors = fleet::executors_of(*experiment_);
    std::erase_if(executors, [this](const fleet::Executor& executor) { return !passes_own_checks(executor); });
    Fleet fleet(loop_, folder_, *experiment_, executors, [this](const HostId& host, HostNews news) {
      loop_.post([this, host, news = std::move(news)] { take(host, news); });
    });
    fleet_ = &fleet;
    for (const fleet::Executor& executor : executors) admit(executor.terms);

    os::Timer limit(loop_);
    limit.start(patience, [this] { loop_.stop(); });
    for (const int signal : {SIGINT, SIGTERM}) {
      loop_.on_signal(signal, [this] {
        is_interrupted_ = true;
        loop_.stop();
      });
    }
    if (!patients_.empty()) loop_.run();
    limit.cancel();
    while (!patients_.empty()) {
      const Patient& patient = patients_.begin()->second;
      fail(patient, patient.step, "it did not get that far" + (patient.wait.empty() ? "" : ": " + patient.wait),
           "--wait allows more time");
    }
    for (const HostId& left : fleet.finish()) on_wait_(left + " could not be removed");
    return std::move(examinations_);
  }

  // After `examine`: for each executor, the hosts that passed every step. None if the user has interrupted it.
  [[nodiscard]] std::map<std::string, std::vector<Sound>> sound_hosts() const {
    return is_interrupted_ ? decltype(sound_hosts_)() : sound_hosts_;
  }

 private:
  struct Patient {
    HostId id;
    ExecutorTerms terms;
    std::size_t examination = 0;
    AttemptKey key;
    std::string step = "connect";  // the one under way
    std::string wait;
    std::int64_t records = 0;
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

  void admit(const ExecutorTerms& terms) {
    const auto add = [&](const HostId& id, const AttemptKey key) {
      patients_[id] = {.id = id, .terms = terms, .examination = examinations_.size(), .key = key};
      examinations_.push_back({.subject = id.empty() ? "this machine" : id});
    };
    for (const auto& host : terms.hosts) add(host.id, {std::ssize(patients_), 0});
    if (!terms.on_demand) return;
    const AttemptKey key{std::ssize(patients_), 0};
    const HostId id = host_name_for(experiment_->configuration().experiment_id, key);
    add(id, key);
    fleet_->carry_out({id, OpenHost{terms.key, experiment_->spec().resources}});
  }

  void pass(Patient& patient, std::string finding, std::string next) {
    examinations_[patient.examination].checks.push_back(
        {std::exchange(patient.step, std::move(next)), true, std::move(finding)});
  }

  void fail(const Patient& patient, std::string step, std::string finding, std::string advice = "") {
    examinations_[patient.examination].checks.push_back(
        {std::move(step), false, std::move(finding), std::move(advice)});
    discharge(patient);
  }

  void discharge(const Patient& patient) {
    patients_.erase(HostId(patient.id));
    if (patients_.empty()) loop_.stop();
  }

  void take(const HostId& id, const HostNews& news) {
    const auto found = patients_.find(id);
    if (found == patients_.end()) return;
    Patient& patient = found->second;
    if (const auto* welcome = std::get_if<Welcome>(&news)) return on_welcome(patient, *welcome);
    if (const auto* record = std::get_if<AttemptRecord>(&news)) return on_record(patient, *record);
    if (const auto* files = std::get_if<FilesCollected>(&news)) return on_files(patient, files->failure);
    if (const auto* lost = std::get_if<Unreachable>(&news)) return fail(patient, patient.step, lost->reason);
    if (const auto* doomed = std::get_if<Doomed>(&news)) return fail(patient, patient.step, doomed->verdict.detail);
    const auto* pending = std::get_if<Pending>(&news);
    if (pending != nullptr && std::exchange(patient.wait, pending->reason) != pending->reason &&
        !patient.wait.empty()) {
      on_wait_(patient.wait);
    }
  }

  void on_welcome(Patient& patient, const Welcome& welcome) {
    const Spec& spec = experiment_->spec();
    if (patient.step == "connect") {
      pass(patient, fmt::format("the agent runs on {}", welcome.host.name),
           spec.resources.gpus > 0 ? "GPUs" : "resources");
      const auto never = patient.terms.on_demand ? std::nullopt : never_fits(welcome.host, spec.resources);
      if (never) return fail(patient, patient.step, *never, "ask for less, or leave this host out");
      pass(patient,
           patient.terms.on_demand ? "the platform granted the request" : describe_offer(welcome.host, spec.resources),
           "ship");
    }
    Random random(0);
    Launch launch{.params = spec.space.decode(spec.space.sample(random)), .grace = spec.limits.grace};
    if (spec.resources.gpus > 0 && !welcome.host.gpus.empty()) {
      const std::string& gpu = welcome.host.gpus.back().id;  // a fixed value in `setup` is most often the first
      launch.env = {{"CUDA_VISIBLE_DEVICES", gpu}, {"TRIMTAB_PROBE_GPU", gpu}};
    }
    fleet_->carry_out({patient.id, StartAttempt{patient.key, patient.records, std::move(launch)}});
  }

  void on_record(Patient& patient, const AttemptRecord& record) {
    if (record.index != patient.records) return;
    ++patient.records;
    patient.reported = patient.reported || std::holds_alternative<Report>(record.body);
    if (std::holds_alternative<Spawned>(record.body)) {
      pass(patient, patient.terms.needs_transfer ? "the code and inputs are there" : "nothing has to travel", "probe");
    }
    const auto* exit = std::get_if<Exit>(&record.body);
    if (exit == nullptr) return;
    if (exit->cause != Exit::Cause::kExited) return fail(patient, patient.step, exit->detail);
    if (exit->code != 0) {
      return fail(patient, "probe", fmt::format("it exited with code {}: {}", exit->code, trim(exit->stderr_tail)),
                  exit->code == kNoSuchProgram ? "install it there, or put it on the PATH with `setup`"
                                               : "see to the lines of `setup`");
    }
    pass(patient, program_.empty() ? "it ran" : fmt::format("it ran, and found `{}`", program_), "report");
    if (!patient.reported)
      return fail(patient, "report", "the probe's report did not arrive",
                  "`setup` must leave TRIMTAB_METRICS as it is");
    pass(patient, "it arrived", "collect");
    patient.terms.needs_transfer ? fleet_->carry_out({patient.id, CollectFiles{patient.key}}) : on_files(patient, "");
  }

  void on_files(Patient& patient, const std::string& failure) {
    if (!failure.empty()) return fail(patient, "collect", failure);
    // A network file system may show it only later.
    if (patient.terms.needs_transfer && !os::exists(layout::trial_dir(folder_, patient.key.trial) + "/probe")) {
      return fail(patient, "collect", "the file that the probe wrote did not arrive");
    }
    pass(patient, patient.terms.needs_transfer ? "the trial's folder came back" : "the trial's folder is in place", "");
    sound_hosts_[patient.terms.key].push_back({patient.id, patient.examination});
    discharge(patient);
  }

  std::string folder_;
  const Experiment* experiment_;
  std::string program_;
  std::function<void(const std::string&)> on_wait_;
  os::EventLoop loop_;
  Fleet* fleet_ = nullptr;
  std::vector<Examination> examinations_;
  std::map<HostId, Patient> patients_;  // those whose examination is not over
  std::map<std::string, std::vector<Sound>> sound_hosts_;
  bool is_interrupted_ = false;
};

// The executor with room for one worker on each of the two, in this order.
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
void examine_gangs(const std::string& folder, const Experiment& experiment,
                   std::map<std::string, std::vector<Sound>> sound_hosts, Millis patience,
                   const std::function<void(const std::string&)>& on_wait, std::vector<Examination>& examinations) {
  const std::int64_t largest = experiment.spec().workers.most(experiment.spec().space);
  if (largest == 1) return;
  for (const fleet::Executor& executor : fleet::executors_of(experiment)) {
    const std::vector<Sound>& sound = sound_hosts[executor.terms.key];
    const bool on_demand = executor.terms.on_demand;
    if (!on_demand && sound.size() < 2) continue;
    for (std::size_t at = 0; at < sound.size(); ++at) {
      const Component tried =
          on_demand ? executor.component
                    : narrowed_to(executor.component, sound[at].host, sound[(at + 1) % sound.size()].host);
      const auto check =
          probe_gang(folder, experiment.configuration(), tried, on_demand ? largest : 2, patience, on_wait);
      examinations[sound[at].examination].checks.push_back(
          check.value_or(Check{"workers", false, "it was interrupted"}));
      if (!check) return;
    }
  }
}

std::vector<Examination> examine_in(const std::string& folder, const LoadedSpec& loaded, Millis patience,
                                    const std::function<void(const std::string&)>& on_wait,
                                    const std::vector<SourceFile>* code) {
  Engine engine{Experiment()};
  Meaning meaning;
  if (code != nullptr) meaning.working_dir_in_state = "code/" + os::file_name(make_snapshot(*code, folder));
  take_up_config(engine, loaded, folder, {.meaning = code != nullptr ? &meaning : nullptr});
  const std::string program = program_of(loaded.spec.command);
  const auto probing = std::make_shared<Configuration>(engine.experiment().configuration());
  probing->spec.command = {.line = probe_line(program)};
  engine.configure({probing});
  std::optional<Doctor> doctor(std::in_place, folder, engine.experiment(), program, on_wait);
  std::vector<Examination> examinations = doctor->examine(patience);
  auto sound_hosts = doctor->sound_hosts();
  doctor.reset();
  examine_gangs(folder, engine.experiment(), std::move(sound_hosts), patience, on_wait, examinations);
  return examinations;
}

}  // namespace

std::vector<Examination> examine_executors(const LoadedSpec& loaded, const std::string& state_dir, Millis patience,
                                           const std::function<void(const std::string&)>& on_wait,
                                           const std::vector<SourceFile>* code) {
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
