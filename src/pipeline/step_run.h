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

  // The references are borrowed. The listener is called, on the thread of `run`, for each change but the last.
  StepRun(const Step& step, Results earlier, const RunOptions& options, Workspace& workspace, Listener listener);

  // A fault fails the step, and is not thrown.
  StepRecord run();
  // The result for later steps, once `run` has returned; nullopt unless the step succeeded or was reused.
  [[nodiscard]] const std::optional<Entry>& result() const { return result_; }

  // Ends the step's trials in good order. Returns false when it has none; it then starts none either.
  bool interrupt(const std::string& reason);
  // The trials that start from now on share their host's cores with those of so many steps. Thread-safe.
  void set_steps_at_once(std::int64_t count) { steps_at_once_ = count; }

 private:
  void reuse_or_execute();
  bool await_claim(const CacheLocks& locks, const std::string& fingerprint);
  void reuse(const Entry& entry);
  void execute(const StepDecision& decision);
  StepFolder prepare_folder(const StepDecision& decision);
  Experiment begin_watch(InputWatch& watch, const StepFolder& folder, const Recipe& recipe);
  Experiment run_trials(const StepFolder& folder, const Recipe& recipe, InputWatch& watch);
  // Why the results cannot be kept yet; empty if they can. Throws InputError when none of them ever can.
  std::string check_inputs_after_run(InputWatch& watch, const StepFolder& folder, const Recipe& recipe,
                                     const Experiment& experiment);
  void conclude(StepFolder& folder, const Recipe& recipe, const Experiment& experiment, Millis elapsed_before);
  void tidy_other_folders(const std::string& kept) const;
  void set_state(StepState state, std::string reason);
  std::string interruption();

  const Step& step_;
  Results earlier_;
  const RunOptions& options_;
  Workspace& workspace_;
  Listener listener_;
  StepRecord record_;
  std::optional<Entry> result_;
  std::atomic<std::int64_t> steps_at_once_ = 1;

  std::mutex mutex_;  // guards the three members below
  std::string interruption_;
  os::EventLoop* loop_ = nullptr;
  Session* session_ = nullptr;
};

}  // namespace trimtab
