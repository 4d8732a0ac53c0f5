#pragma once
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "core/experiment.h"
#include "os/event_loop.h"
#include "pipeline/planner.h"
#include "pipeline/run_record.h"

namespace trimtab {

class InputWatch;
class Session;
class StepFolder;

// Takes one step from its decision to its result. `run` blocks; `interrupt` is for another thread.
class StepRun {
 public:
  using Listener = std::function<void(const StepRecord&)>;

  // All but `earlier` are borrowed. The listener hears of each change but the last, on the thread of `run`.
  StepRun(const Step& step, Results earlier, const RunOptions& wishes, Workspace& workspace, Listener listener);

  // A fault fails the step, and is not thrown.
  StepRecord run();
  // What it hands on, once `run` has returned; nullopt unless it succeeded or was reused.
  [[nodiscard]] const std::optional<Entry>& result() const { return result_; }

  // Ends its trials in good order. False when it has none, and then it will start none.
  bool interrupt(const std::string& reason);
  // The trials that start from now on share their host's cores with those of so many steps. For any thread.
  void set_steps_at_once(std::int64_t count) { steps_at_once_ = count; }

 private:
  void take_turn();
  bool await_claim(const CacheLocks& locks, const std::string& fingerprint);
  void reuse(const Entry& entry);
  void execute(const StepDecision& decision);
  StepFolder prepare_folder(const StepDecision& decision);
  Experiment begin_watch(InputWatch& watch, const StepFolder& folder, const Recipe& recipe);
  Experiment run_trials(const StepFolder& folder, const Recipe& recipe, InputWatch& watch);
  // Why the results cannot be kept yet; empty if they can. Throws InputError when none of them ever can.
  std::string doubt_inputs(InputWatch& watch, const StepFolder& folder, const Recipe& recipe,
                           const Experiment& experiment);
  void conclude(StepFolder& folder, const Recipe& recipe, const Experiment& experiment, Millis elapsed_before);
  void tidy_other_folders(const std::string& kept) const;
  void enter(StepState state, std::string reason);
  std::string interruption();

  const Step& step_;
  Results earlier_;
  const RunOptions& wishes_;
  Workspace& workspace_;
  Listener listener_;
  StepRecord record_;
  std::optional<Entry> result_;
  std::atomic<std::int64_t> steps_at_once_ = 1;

  std::mutex mutex_;  // for the three below
  std::string interruption_;
  os::EventLoop* loop_ = nullptr;
  Session* session_ = nullptr;
};

}  // namespace trimtab
