// create, resume, view and stop. An experiment's process serves it until it is stopped, also after its last trial.
#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "agent/reporting/nni_ids.h"
#include "cli/detach.h"
#include "cli/nnictl/nnictl.h"
#include "cli/nnictl/registry.h"
#include "cli/progress.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "controller/inbox.h"
#include "core/error.h"
#include "core/json.h"
#include "dialects/nni/nni.h"
#include "exchange/foreign_database.h"
#include "os/process.h"
#include "os/waiting.h"
#include "server/dashboard.h"
#include "server/nni/routes.h"
#include "server/nni/views.h"
#include "session/steer.h"

namespace trimtab::nnictl {
namespace {

// The flags of nnictl, as the server takes them.
Arguments server_flags(const Arguments& arguments, bool is_viewing) {
  Arguments flags{.usage = arguments.usage, .flags = {{"port", arguments.text("port").value_or("8080")}}};
  if (const auto prefix = arguments.text("url_prefix")) flags.flags.push_back({"prefix", *prefix});
  if (is_viewing) flags.flags.push_back({"read-only", ""});
  return flags;
}

// The process goes through several event loops, and a signal that came between two of them must not be lost.
std::atomic<int> stop_signals = 0;

// Calls `poll` ten times a second.
class Poller {
 public:
  Poller(os::EventLoop& loop, std::function<void()> poll) : timer_(loop), poll_(std::move(poll)) { wait(); }

 private:
  void wait() {
    constexpr Millis kInterval = 100;
    timer_.start(kInterval, [this] {
      poll_();
      wait();
    });
  }

  os::Timer timer_;
  std::function<void()> poll_;
};

// The process behind one experiment. It serves the dashboard and NNI's API, and runs the sweep whenever that has work.
class Daemon {
 public:
  // Takes the port, so that nothing is created for a server that cannot start.
  Daemon(const Arguments& arguments, Registered experiment, bool is_viewing, Detachment& detachment)
      : flags_(server_flags(arguments, is_viewing)),
        experiment_(std::move(experiment)),
        detachment_(detachment),
        serving_(flags_) {
    serving_.open(
        [entry = server::Catalog::Entry{experiment_.id, experiment_.state_dir}] { return std::vector{entry}; });
    server::nni::mount(serving_.site(), serving_.catalog(), {experiment_.state_dir, !is_viewing});
    lock_ = experiment_.hold(
        {os::own_pid(), os::host_name(), serving_.site().port(), server::dashboard_link(serving_.site()), is_viewing});
    std::signal(SIGPIPE, SIG_IGN);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*number*/) { ++stop_signals; });
  }

  int run(std::optional<LoadedSpec> loaded, const ConfigChoices& choices) {
    do {
      await_change(run_sweep(std::exchange(loaded, std::nullopt), choices));
    } while (stop_signals == 0);
    serving_.site().linger();
    return kDone;
  }

  int show() {
    announce();
    await_change(std::nullopt);
    serving_.site().linger();
    return kDone;
  }

 private:
  void announce() {
    if (std::exchange(has_announced_, true)) return;
    add_to_registry(experiment_);
    print(fmt::format("Experiment ID: {}\n", experiment_.id));
    serving_.start();
    print(fmt::format("NNI's API: {}/api/v1/nni\nTo stop it, run `nnictl stop {}`.\n", serving_.site().base_url(),
                      experiment_.id));
    if (detachment_.is_pending()) detachment_.complete(experiment_.state_dir);
  }

  // Runs the sweep to its end. Returns a revision of the journal up to which the run has acted on everything.
  std::int64_t run_sweep(const std::optional<LoadedSpec>& loaded, const ConfigChoices& choices) {
    os::EventLoop loop;
    Session session(experiment_.state_dir, Holder::Role::kController);
    if (loaded) session.configure(*loaded, choices);
    ProgressView view(loop, session.experiment(), false);
    // As under `trimtab run`, a second signal leaves the ending of the trials to the agent.
    const Poller poller(loop, [&] {
      if (stop_signals > 0 && !session.engine().is_ending()) session.interrupt("stopped by `nnictl stop`");
      if (stop_signals > 1) loop.stop();
    });
    const Session::RunReport report = session.run(loop, [&](std::span<const Event> events) {
      announce();
      view.note(events);
    });
    const RunStatus& status = session.experiment().status();
    if (status.state == RunState::kInterrupted) ++stop_signals;
    view.say(fmt::format("{}: {}", name_of(status.state), status.reason));
    return report.was_steered_late ? 0 : session.journal()->revision();
  }

  // Waits for a signal, or for the journal to move past `revision`: steering may have given an ended sweep more to do.
  void await_change(std::optional<std::int64_t> revision) const {
    if (stop_signals > 0) return;
    os::EventLoop loop;
    Journal journal = Journal::open_to_read(experiment_.state_dir);
    const Poller poller(loop, [&] {
      if (stop_signals > 0 || (revision && journal.revision() != revision)) loop.stop();
    });
    loop.run();
  }

  Arguments flags_;
  Registered experiment_;
  Detachment& detachment_;
  std::optional<os::FileLock> lock_;  // declared before serving_, so that it outlasts the port
  Serving serving_;
  bool has_announced_ = false;
};

LoadedSpec checked(LoadedSpec loaded) {
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  check_resources(loaded.spec);
  return loaded;
}

int serve_run(const Arguments& arguments, const Registered& experiment, LoadedSpec loaded,
              const ConfigChoices& choices) {
  Detachment detachment;
  if (const auto code = arguments.has("foreground") ? std::nullopt : detachment.fork_child()) return *code;
  return Daemon(arguments, experiment, false, detachment).run(std::move(loaded), choices);
}

Configuration configuration_of(const Registered& experiment) {
  return Journal::open_to_read(experiment.state_dir).load_without_trials().configuration();
}

Registered stopped_experiment(const Arguments& arguments) {
  if (arguments.words.size() != 1) arguments.refuse("give the experiment's id");
  const std::string& id = arguments.words.front();
  const std::string parent =
      arguments.has("experiment_dir") ? expand_path(arguments.text("experiment_dir").value_or("")) : "";
  auto found = find_experiment(id);
  if (!found && !parent.empty() && is_state_folder(parent + "/" + id)) found = {id, parent + "/" + id};
  if (const auto folder = found ? std::nullopt : find_native_nni_folder(id, parent))
    return take_over(*folder, std::nullopt);
  if (!found) return select_experiment(arguments);
  if (found->server()) throw InputError(fmt::format("experiment {0} is running: `nnictl stop {0}` ends it", found->id));
  // NNI may have run the experiment further since it was viewed here.
  const std::string former = found->notes()["taken_from"].string_or_empty();
  return !has_command(configuration_of(*found).spec) && os::is_directory(former) ? take_over(former, found) : *found;
}

LoadedSpec config_of_former(const Registered& experiment) {
  const Value profile = ForeignDatabase::open(experiment.notes().at("taken_from").as_string(), std::nullopt)->profile();
  Value config = profile["params"].members();
  if (config["searchSpace"].is_map()) config.erase("searchSpaceFile");
  if (const Value code = experiment.notes()["code_dir"]; code.is_string()) {
    config.set("trialCodeDirectory", code);
    if (Value* service = config.find("trainingService")) service->erase("trialCodeDirectory");
  }
  const std::string path = experiment.former_config_path();
  make_private_file(path);
  os::write_file(path, to_json(config, 2) + "\n");
  LoadedSpec loaded = load_spec(path, all_schemas());
  if (auto& time = loaded.spec.limits.time)
    *time = std::max<Millis>(1, *time - (profile["execDuration"].maybe_int().value_or(0) * 1000));
  return loaded;
}

void stop_one(const Registered& experiment) {
  bool is_signaled = false;
  os::WaitNotice notice;
  while (const auto server = experiment.server()) {
    // The server writes its pid a moment after it has taken the lock. While it holds the lock, the pid is not reused.
    if (server->pid > 0 && !std::exchange(is_signaled, true)) {
      if (server->host != os::host_name())
        throw InputError(
            printable(fmt::format("experiment {} runs on {}: stop it there", experiment.id, server->host)));
      kill(static_cast<pid_t>(server->pid), SIGTERM);
    }
    if (is_signaled)
      explain_wait(notice, experiment.state_dir, {Holder::Role::kController, os::host_name(), server->pid});
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  // Trials outlive a process that was killed.
  steer_experiment(experiment.state_dir, StopRequest{});
  print(fmt::format("Stopped experiment {}. `nnictl resume {}` continues it.\n", experiment.id, experiment.id));
}

}  // namespace

Registered take_over(const std::string& folder, std::optional<Registered> earlier) {
  const auto database = ForeignDatabase::open(folder, std::nullopt);
  const Spec outline = database->outline();
  ImportRequest own{{"NNI's experiment " + os::file_name(folder), TrialSource::kSearch}};
  ImportRequest imported{{server::nni::kImportOrigin}};  // NNI imported these, so they do not count towards the limit
  for (ImportedTrial& trial : database->trials(outline).trials) {
    ImportRequest& request = trial.history["label"].is_null() ? imported : own;
    request.add(past_trial(std::move(trial)));
  }
  if (!earlier) {
    const std::string id = new_experiment_id();
    earlier = {nni_experiment_id(id), os::parent_path(folder) + "/" + nni_experiment_id(id)};
    create_experiment(earlier->state_dir, {.spec = outline, .folder = earlier->state_dir}, id);
    earlier->note("taken_from", folder);
    add_to_registry(*earlier);
    print_note(fmt::format("NNI's experiment {} goes on as {}; its own files stay as they are.", os::file_name(folder),
                           earlier->id));
  }
  steer_experiment(earlier->state_dir, std::move(own));
  if (!imported.trials.empty()) steer_experiment(earlier->state_dir, std::move(imported));
  return *earlier;
}

int create(const Arguments& arguments) {
  const auto file = arguments.text("config");
  if (!file || !arguments.words.empty()) arguments.refuse("name the config with --config");
  LoadedSpec loaded = checked(load_spec(expand_path(*file), all_schemas()));
  const std::string named = config::nni_working_directory(loaded.file);
  const std::string id = new_experiment_id();
  const Registered experiment{
      nni_experiment_id(id),
      (named.empty() ? home_folder() : expand_path(named, loaded.folder)) + "/" + nni_experiment_id(id)};
  return serve_run(arguments, experiment, std::move(loaded), {.experiment_id = id});
}

int resume(const Arguments& arguments) {
  const Registered experiment = stopped_experiment(arguments);
  const Configuration stored = configuration_of(experiment);
  LoadedSpec loaded{.spec = stored.spec, .folder = stored.folder, .file = stored.file};
  if (!has_command(stored.spec)) {
    loaded = config_of_former(experiment);
  } else if (const Value code = experiment.notes()["code_dir"]; code.is_string() && !loaded.spec.workdir_shared) {
    loaded.folder = code.as_string();
    loaded.spec.workdir.clear();
  }
  return serve_run(arguments, experiment, checked(std::move(loaded)), {.accept_changes = true});
}

int view(const Arguments& arguments) {
  const Registered experiment = stopped_experiment(arguments);
  Detachment detachment;
  if (const auto code = detachment.fork_child()) return *code;
  return Daemon(arguments, experiment, true, detachment).show();
}

int stop(const Arguments& arguments) {
  const auto port = arguments.count("port");
  if (!port && !arguments.has("all")) {
    stop_one(select_experiment(arguments));
    return kDone;
  }
  bool found = false;
  for (const Registered& experiment : registered_experiments()) {
    const auto server = experiment.server();
    if (!server || (port && server->port != *port)) continue;
    stop_one(experiment);
    found = true;
  }
  if (!found && port) throw InputError(fmt::format("no experiment is running on port {}", *port));
  if (!found) print("No experiment is running.\n");
  return kDone;
}

}  // namespace trimtab::nnictl
