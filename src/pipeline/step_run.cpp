#include "pipeline/step_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/error.h"
#include "core/front_end.h"
#include "pipeline/input_watch.h"
#include "pipeline/staging.h"
#include "pipeline/step_folder.h"
#include "pipeline/step_progress.h"
#include "session/session.h"

namespace trimtab {
namespace {

const Trial* last_failed_trial(const Experiment& experiment) {
  const Trial* last = nullptr;
  for (const Trial& trial : experiment.trials()) {
    if (trial.has_failed() && (last == nullptr || trial.since >= last->since)) last = &trial;
  }
  return last;
}

std::string describe_no_result(const Experiment& experiment) {
  const Trial* failed = last_failed_trial(experiment);
  if (experiment.spec().is_plain_step()) {
    const Trial* only = experiment.trials().empty() ? nullptr : &experiment.trials().front();
    return only != nullptr && !only->is_live() ? only->reason : experiment.status().reason;
  }
  if (experiment.status().state == RunState::kFailed) return experiment.status().reason;
  if (experiment.count(TrialState::kSucceeded) > 0) {
    return "no trial that succeeded here has a result that is a number and meets the constraints";
  }
  return "no trial succeeded" + (failed != nullptr
                                     ? fmt::format("; trial {} failed last: {}", failed->id, failed->reason)
                                     : ": " + experiment.status().reason);
}

// The limits that were in force, or more where the sweep had gone further under earlier ones.
Budget budget_reached(const Experiment& experiment, Millis elapsed_before) {
  Budget budget = Budget::of(experiment.spec());
  if (budget.trials) budget.trials = std::max(*budget.trials, experiment.budget_used());
  if (budget.runs) budget.runs = std::max(*budget.runs, experiment.runs_used());
  if (budget.time) budget.time = std::max(*budget.time, elapsed_before);
  return budget;
}

// Has the watch verify attempts as they end, but spends only a small share of the time on that.
class InputChecker {
 public:
  InputChecker(InputWatch& watch, const Experiment& experiment) : watch_(watch), experiment_(experiment) {}

  bool finds_inputs_touched(std::span<const Event> events) {
    constexpr Millis kRestPerWork = 20;
    constexpr Millis kBurst = 60'000;  // how much rest may be owed before checks are skipped
    const auto is_end = [](const Event& event) { return std::holds_alternative<AttemptEnd>(event.body); };
    const Millis now = os::monotonic_ms();
    if (now < rested_at_ - kBurst || std::ranges::none_of(events, is_end)) return false;
    const bool is_touched = !watch_.verify_attempts(experiment_).empty();
    rested_at_ = std::max(rested_at_, now) + (kRestPerWork * (os::monotonic_ms() - now));
    return is_touched && experiment_.status().state == RunState::kRunning;
  }

 private:
  InputWatch& watch_;
  const Experiment& experiment_;
  Millis rested_at_ = 0;
};

}  // namespace

StepRun::StepRun(const Step& step, Results earlier, const RunOptions& options, Workspace& workspace, Listener listener)
    : step_(step),
      earlier_(std::move(earlier)),
      options_(options),
      workspace_(workspace),
      listener_(std::move(listener)),
      record_{.step = step.name(), .is_sweep = !step.spec.is_plain_step()} {}

StepRecord StepRun::run() {
  try {
    reuse_or_execute();
  } catch (const std::exception& error) {
    result_.reset();
    set_state(StepState::kFailed, error.what());
  }
  if (result_) record_.take_result(*result_);
  return record_;
}

bool StepRun::interrupt(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (interruption_.empty()) interruption_ = reason;
  if (loop_ != nullptr) loop_->post([session = session_, reason] { session->interrupt(reason); });
  return loop_ != nullptr;
}

std::string StepRun::interruption() {
  const std::scoped_lock lock(mutex_);
  return interruption_;
}

void StepRun::set_state(StepState state, std::string reason) {
  record_.state = state;
  record_.reason = std::move(reason);
  if (state == StepState::kWaiting || state == StepState::kRunning) listener_(record_);
}

void StepRun::reuse_or_execute() {
  // The claim is held until the result is stored, so that of all the runs that share the cache only one does the work.
  std::optional<CacheLocks> claim;
  std::string claimed;
  while (true) {
    const StepDecision decision = decide_step(step_, earlier_, options_, workspace_);
    record_.fingerprint = decision.recipe.fingerprint;
    record_.reasons = decision.reasons;
    if (decision.action == StepDecision::Action::kReuse && decision.entry) return reuse(*decision.entry);
    if (claimed == record_.fingerprint || !step_.reuse) return execute(decision);
    claimed = record_.fingerprint;
    if (!await_claim(claim.emplace(workspace_.cache().open_locks()), claimed)) {
      return set_state(StepState::kInterrupted, interruption());
    }
  }
}

bool StepRun::await_claim(const CacheLocks& locks, const std::string& fingerprint) {
  constexpr std::chrono::milliseconds kLookAgain(50);
  if (locks.try_claim(fingerprint)) return true;
  set_state(StepState::kWaiting, "another run that shares the cache is doing the same work");
  while (interruption().empty()) {
    std::this_thread::sleep_for(kLookAgain);
    if (!locks.try_claim(fingerprint)) continue;
    workspace_.forget_files();
    return true;
  }
  return false;
}

void StepRun::reuse(const Entry& entry) {
  workspace_.cache().note_use(entry);
  StepFolder folder = StepFolder::working(workspace_.state_dir(), step_.name(), entry.fingerprint);
  if (folder.note().entry != entry.id && record_.is_sweep && os::exists(folder.path())) {
    folder = StepFolder::spare(workspace_.state_dir(), step_.name(), entry.fingerprint);
  }
  if (folder.note().entry == entry.id || folder.restore(entry, workspace_)) {
    record_.folder = folder.path();
  }
  tidy_other_folders(folder.path());
  result_ = entry;
  set_state(StepState::kReused, join(record_.reasons, "; "));
}

// The cache has all that is worth keeping of a plain step, while a sweep's folder has its other trials and checkpoints.
void StepRun::tidy_other_folders(const std::string& kept) const {
  for (StepFolder& folder : StepFolder::all(workspace_.state_dir(), step_.name())) {
    if (folder.path() == kept || (record_.is_sweep && !folder.note().entry.empty())) continue;
    folder.stop_trials();
    const auto experiment = folder.experiment();
    const bool is_plain = experiment ? experiment->spec().is_plain_step() : !os::exists(folder.path() + "/earlier");
    if (is_plain && !folder.is_unfinished()) folder.clear();
  }
}

StepFolder StepRun::prepare_folder(const StepDecision& decision) {
  using enum StepDecision::Start;
  StepFolder folder(decision.folder);
  tidy_other_folders(folder.path());
  if (decision.forced) StepFolder::spare(workspace_.state_dir(), step_.name(), decision.recipe.fingerprint).clear();
  if (decision.start == kAnew) folder.clear();
  if (decision.start == kExtend && decision.entry && folder.note().entry != decision.entry->id &&
      !folder.restore(*decision.entry, workspace_)) {
    folder.clear();
  }
  if (decision.start == kCatchUp && decision.entry) folder.restore_keeping_settings(*decision.entry, workspace_);
  if (decision.start == kAnew || decision.start == kExtend) folder.write({.forced = decision.forced});
  if (decision.start == kContinue) repeat_if_outputs_are_lost(folder, workspace_);
  return folder;
}

void StepRun::execute(const StepDecision& decision) {
  if (const std::string reason = interruption(); !reason.empty()) return set_state(StepState::kInterrupted, reason);
  const Recipe& recipe = decision.recipe;
  StepFolder folder = prepare_folder(decision);
  record_.folder = folder.path();
  workspace_.save_hashes();
  InputWatch watch(recipe, folder.path());
  const Millis elapsed_before = begin_watch(watch, folder, recipe).status().elapsed;

  const Experiment experiment = run_trials(folder, recipe, watch);
  workspace_.forget_files();
  record_.duration = experiment.status().elapsed;
  try {
    const std::string problem = check_inputs_after_run(watch, folder, recipe, experiment);
    problem.empty() ? conclude(folder, recipe, experiment, elapsed_before) : set_state(StepState::kFailed, problem);
  } catch (const InputError&) {
    folder.write({.spent = true});
    unstage_step(folder);
    throw;
  }
  unstage_step(folder);
}

// Requeues the trials that may have read a touched input, and returns the experiment as it then stands.
Experiment StepRun::begin_watch(InputWatch& watch, const StepFolder& folder, const Recipe& recipe) {
  Experiment experiment = folder.experiment().value_or(Experiment());
  const std::string touched = watch.touched_input();
  if (!touched.empty() && !options_.accept_changes && !watch.unverified_trials(experiment).empty()) {
    folder.stop_trials();
    folder.amend([&](Engine& engine) { watch.repeat_unverified_trials(engine, touched); });
    experiment = folder.experiment().value_or(Experiment());
  }
  if (!touched.empty() || !watch.has_begun()) watch.begin(experiment);
  // The inputs were hashed before the watch began, perhaps long before.
  if (const std::vector<std::string> changes = changed_inputs(recipe, workspace_); !changes.empty()) {
    throw InputError("its inputs changed as it was about to start: " + join(changes, "; "));
  }
  return experiment;
}

std::string StepRun::check_inputs_after_run(InputWatch& watch, const StepFolder& folder, const Recipe& recipe,
                                            const Experiment& experiment) {
  const auto not_kept = [](const std::vector<std::string>& lines) {
    return "its inputs changed while it ran, so its result is not kept: " + join(lines, "; ");
  };
  if (const auto modified = modified_copies(recipe, folder); !modified.empty()) throw InputError(not_kept(modified));
  const std::vector<std::string> changes = changed_inputs(recipe, workspace_);
  const std::string touched = changes.empty() ? watch.verify_attempts(experiment) : watch.touched_input();
  if (!changes.empty()) {
    if (touched.empty()) throw InputError(not_kept(changes));
    // The trials from before the change are good again if the input is restored.
    folder.amend([&](Engine& engine) { watch.repeat_unverified_trials(engine, touched); });
    return not_kept(changes);
  }
  if (touched.empty()) return "";
  const std::vector<TrialId> unverified = watch.unverified_trials(experiment);
  if (options_.accept_changes || unverified.empty()) {
    watch.begin(experiment);
    return "";
  }
  return fmt::format(
      "{} was written to or touched while {} ran. It is as before now, but may have differed in between: the next run "
      "repeats that work, or with {} keeps it",
      touched, name_trials(unverified, recipe.spec), accept_changes_option());
}

Experiment StepRun::run_trials(const StepFolder& folder, const Recipe& recipe, InputWatch& watch) {
  const LoadedPipeline& loaded = workspace_.loaded();
  Session session(folder.path(), Holder::Role::kController);
  const StagedStep staged = stage_step(recipe, folder, session.experiment(), workspace_);
  const std::vector<std::string> notes = session.configure({staged.spec, loaded.format, loaded.folder, loaded.file},
                                                           {.overrides = step_.overrides, .meaning = &staged.meaning});

  os::EventLoop loop;
  StepProgress progress(session.experiment());
  InputChecker input_checker(watch, session.experiment());
  session.engine().set_steps_at_once(steps_at_once_);
  const auto on_stored = [&](std::span<const Event> events) {
    session.engine().set_steps_at_once(steps_at_once_);
    if (record_.state != StepState::kRunning) {
      set_state(StepState::kRunning, join(record_.reasons, "; "));
      for (const std::string& note : notes) set_state(StepState::kRunning, note);
    }
    if (!options_.accept_changes && input_checker.finds_inputs_touched(events)) {
      interrupt("its inputs were touched");
    }
    for (const Event& event : events) {
      if (std::string news = progress.line_for(event); !news.empty()) set_state(StepState::kRunning, std::move(news));
    }
  };
  const auto share_with_interrupt = [&](bool is_running) {
    const std::scoped_lock guard(mutex_);
    loop_ = is_running ? &loop : nullptr;
    session_ = is_running ? &session : nullptr;
    if (is_running && !interruption_.empty()) session.interrupt(interruption_);
  };
  share_with_interrupt(true);
  try {
    session.run(loop, on_stored);
  } catch (...) {
    share_with_interrupt(false);
    throw;
  }
  share_with_interrupt(false);
  return session.experiment();
}

void StepRun::conclude(StepFolder& folder, const Recipe& recipe, const Experiment& experiment, Millis elapsed_before) {
  const RunStatus& status = experiment.status();
  if (status.state == RunState::kInterrupted) return set_state(StepState::kInterrupted, status.reason);
  const Trial* trial = status.state == RunState::kFinished ? supplying_trial(experiment) : nullptr;
  if (trial == nullptr) {
    if (const Trial* failed = last_failed_trial(experiment)) record_.trial = failed->id;
    // A sweep that ended without a result starts anew, unless it was the disk or the searcher that failed.
    const bool may_continue = status.state == RunState::kFailed && experiment.count(TrialState::kSucceeded) > 0;
    if (record_.is_sweep && !may_continue) folder.write({.spent = true});
    return set_state(StepState::kFailed, describe_no_result(experiment));
  }
  result_ = store_result(recipe, folder, experiment, *trial, budget_reached(experiment, elapsed_before), workspace_);
  workspace_.save_hashes();
  set_state(StepState::kSucceeded, !record_.is_sweep
                                       ? trial->reason
                                       : fmt::format("trial {} is the best of {}, with {}", trial->id,
                                                     experiment.next_id(), describe_value(*trial, experiment.spec())));
}

}  // namespace trimtab
