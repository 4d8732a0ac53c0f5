#pragma once
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/load.h"
#include "engine/engine.h"
#include "os/event_loop.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {

class Controller;
struct Meaning;

// How Session::configure treats a config.
struct ConfigChoices {
  std::vector<std::string> overrides;  // from flags; a new flag outranks an earlier `trimtab set`
  bool accept_changes = false;         // keep the results although their meaning may have changed
  const Meaning* meaning = nullptr;    // from a pipeline, which keeps a state folder for each meaning
  std::string experiment_id;           // for a new experiment, if the caller has drawn one
  std::optional<Value::List> sources;  // what the caller has learnt; without this, the config's sources are read
};

// An experiment that this process has open for writing: the lock on its state folder, its journal and its engine.
// Everything that changes an experiment goes through one. It serves one thread.
class Session {
 public:
  // What a run leaves for its caller to deal with.
  struct RunReport {
    std::vector<std::string> hosts_left;  // jobs and pods whose removal their platform has not confirmed
    bool was_steered_late = false;        // a request came while the run was ending, so only a new run acts on it
  };

  // Locks the folder as lock_state_folder does, and loads the experiment, which is not configured if it is new.
  Session(std::string state_dir, Holder::Role role);
  // For a caller that has the lock already, and keeps it for longer than the session lives.
  Session(std::string state_dir, const StateFolderLock& hold);
  // A new experiment that is not stored. Its trials, if any run, put their files in `work_dir`.
  static Session in_memory(std::string work_dir = "") { return Session(std::move(work_dir)); }

  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] const Experiment& experiment() const { return engine_.experiment(); }
  // Null for a session in memory, and after `close`.
  [[nodiscard]] Journal* journal() { return journal_ ? &*journal_ : nullptr; }

  // Applies a config, and returns notes for the user. Throws InputError, listing the differences, if the config would
  // change the meaning of existing results and `choices` does not accept that. Defined in reconfigure.cpp.
  std::vector<std::string> configure(const LoadedSpec& loaded, const ConfigChoices& choices);

  // Has the next `run` hold a race among the leading trials, under the stored configuration. Returns and throws as
  // `configure` does, since new runs of changed code could not be compared with the old.
  std::vector<std::string> request_race(const RaceRequest& request, bool accept_changes);

  // Stores the engine's changes, and returns the orders that follow from them. After a failure the next call stores
  // those changes too. It does nothing during `run`, when the controller does the storing.
  std::vector<Order> store();

  // Runs trials on the loop, as Controller::run does, and takes steering requests meanwhile. `on_stored` is given each
  // batch of events once that is in the journal. Defined, with `interrupt`, in run.cpp.
  RunReport run(os::EventLoop& loop, std::function<void(std::span<const Event>)> on_stored = nullptr);
  // Ends the run in good order. It may be called before `run`.
  void interrupt(const std::string& reason);

  // Throws if the journal was written over, as Journal::check_before_closing does.
  void check_journal();
  // Gives up the journal and the lock. The experiment can still be read.
  void close();

 private:
  explicit Session(std::string work_dir);

  std::string state_dir_;
  std::optional<StateFolderLock> hold_;
  std::optional<Journal> journal_;
  Engine engine_;
  std::vector<Event> unstored_;
  Controller* controller_ = nullptr;  // set during `run`
  std::string early_interrupt_;
};

// The seed of an experiment whose config names none.
std::int64_t default_seed(const std::string& experiment_id);

}  // namespace trimtab
