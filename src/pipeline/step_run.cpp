#include "pipeline/step_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "controller/controller.h"
#include "controller/reconfigure.h"
#include "core/error.h"
#include "core/ranking.h"
#include "pipeline/handover.h"
#include "pipeline/step_folder.h"
#include "store/state_folder.h"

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

std::string describe_value(const Trial& trial, const Spec& spec) {
  const Objective& objective = spec.objectives.front();
  return objective.metric + "=" + format_number(trial.result.value(objective).value_or(0));
}

// What is worth a line while a step runs: a new best trial, a failed one, a wait, or a warning.
class ProgressTeller {
 public:
  explicit ProgressTeller(const Experiment& experiment) : experiment_(experiment), best_(supplying_trial(experiment)) {}

  std::string news_in(const Event& event) {
    const Spec& spec = experiment_.spec();
    if (const auto* waiting = std::get_if<Waiting>(&event.body)) return waiting->reason;
    const auto* changed = std::get_if<StateChanged>(&event.body);
    const auto* remarked = std::get_if<Remarked>(&event.body);
    const std::string who = spec.is_plain_step() ? "" : fmt::format("trial {}: ", event.trial);
    if (remarked != nullptr) return ++remarks_ <= kMostRemarks ? who + remarked->text : "";
    if (changed == nullptr) return "";
    if (spec.is_plain_step()) return changed->reason.starts_with("retry") ? changed->reason : "";
    const Trial& trial = experiment_.trial(event.trial);
    if (trial.state != changed->state) return "";
    if (trial.has_failed()) return fmt::format("trial {} {}: {}", trial.id, name_of(trial.state), trial.reason);
    if (!can_supply(trial, spec) || (best_ != nullptr && !ranks_before(trial, *best_, spec))) return "";
    best_ = &trial;
    return fmt::format("trial {} is the best so far, with {}", trial.id, describe_value(trial, spec));
  }

 private:
  static constexpr int kMostRemarks = 5;

  const Experiment& experiment_;
  const Trial* best_;
  int remarks_ = 0;
};

}  // namespace

StepRun::StepRun(const Step& step, Results earlier, const Wishes& wishes, Workspace& workspace, Listener listener)
    : step_(step),
      earlier_(std::move(earlier)),
      wishes_(wishes),
      workspace_(workspace),
      listener_(std::move(listener)),
      record_{.step = step.name(), .is_sweep = !step.spec.is_plain_step()} {}

StepRecord StepRun::run() {
  try {
    take_turn();
  } catch (const std::exception& error) {
    result_.reset();
    enter(StepState::kFailed, error.what());
  }
  if (result_) record_.take_result(*result_);
  return record_;
}

bool StepRun::interrupt(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (interruption_.empty()) interruption_ = reason;
  if (loop_ != nullptr) loop_->post([controller = controller_, reason] { controller->interrupt(reason); });
  return loop_ != nullptr;
}

std::string StepRun::interruption() {
  const std::scoped_lock lock(mutex_);
  return interruption_;
}

void StepRun::enter(StepState state, std::string reason) {
  record_.state = state;
  record_.reason = std::move(reason);
  if (state == StepState::kWaiting || state == StepState::kRunning) listener_(record_);
}

void StepRun::take_turn() {
  // Held until the result is stored, so that of all the runs that share the cache only one does the work.
  std::optional<CacheLocks> claim;
  std::string claimed;
  while (true) {
    const StepDecision decision = decide_step(step_, earlier_, wishes_, workspace_);
    record_.fingerprint = decision.recipe.fingerprint;
    record_.reasons = decision.reasons;
    if (decision.action == StepDecision::Action::kReuse && decision.entry) return reuse(*decision.entry);
    if (claimed == record_.fingerprint || !step_.reuse) return execute(decision);
    claimed = record_.fingerprint;
    if (!await_claim(claim.emplace(workspace_.cache().open_locks()), claimed)) {
      return enter(StepState::kInterrupted, interruption());
    }
  }
}

bool StepRun::await_claim(const CacheLocks& locks, const std::string& fingerprint) {
  constexpr std::chrono::milliseconds kLookAgain(50);
  if (locks.try_claim(fingerprint)) return true;
  enter(StepState::kWaiting, "another run that shares the cache is doing the same work");
  while (interruption().empty()) {
    std::this_thread::sleep_for(kLookAgain);
    if (!locks.try_claim(fingerprint)) continue;
    workspace_.forget();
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
  if (folder.note().entry == entry.id || folder.restore(entry, workspace_.cache(), workspace_.hashes())) {
    record_.folder = folder.path();
  }
  tidy_other_folders(folder.path());
  result_ = entry;
  enter(StepState::kReused, join(record_.reasons, "; "));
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

void StepRun::execute(const StepDecision& decision) {
  using enum StepDecision::Start;
  if (const std::string reason = interruption(); !reason.empty()) return enter(StepState::kInterrupted, reason);
  StepFolder folder(decision.folder);
  tidy_other_folders(folder.path());
  if (decision.start == kAnew) folder.clear();
  if (decision.start == kExtend && decision.entry && folder.note().entry != decision.entry->id &&
      !folder.restore(*decision.entry, workspace_.cache(), workspace_.hashes())) {
    folder.clear();
  }
  if (decision.start != kContinue) folder.write({.forced = decision.forced});
  record_.folder = folder.path();
  workspace_.save_hashes();

  const Experiment experiment = run_trials(folder, decision.recipe);
  workspace_.forget();
  record_.duration = experiment.status().elapsed;
  try {
    conclude(folder, decision.recipe, experiment);
  } catch (const InputError&) {
    folder.write({.spent = true});
    unstage_step(folder);
    throw;
  }
  unstage_step(folder);
}

Experiment StepRun::run_trials(const StepFolder& folder, const Recipe& recipe) {
  const LoadedPipeline& loaded = workspace_.loaded();
  const os::FileLock lock = hold_state_folder(folder.path(), Holder::Role::kController);
  Journal journal = Journal::open_to_write(folder.path());
  Engine engine(journal.load());
  const StagedStep staged = stage_step(recipe, folder, engine.experiment(), workspace_);
  engine.set_time(os::now_ms());
  take_up_config(engine, {staged.spec, loaded.format, loaded.folder, loaded.file}, folder.path(),
                 {.meaning = &staged.meaning});

  os::EventLoop loop;
  ProgressTeller teller(engine.experiment());
  Controller controller(loop, folder.path(), journal, engine, [&](std::span<const Event> events) {
    if (record_.state != StepState::kRunning) enter(StepState::kRunning, join(record_.reasons, "; "));
    for (const Event& event : events) {
      if (std::string news = teller.news_in(event); !news.empty()) enter(StepState::kRunning, std::move(news));
    }
  });
  const auto expose = [&](bool is_running) {
    const std::scoped_lock guard(mutex_);
    loop_ = is_running ? &loop : nullptr;
    controller_ = is_running ? &controller : nullptr;
    if (is_running && !interruption_.empty()) controller.interrupt(interruption_);
  };
  expose(true);
  try {
    controller.run();
  } catch (...) {
    expose(false);
    throw;
  }
  expose(false);
  return engine.experiment();
}

void StepRun::conclude(StepFolder& folder, const Recipe& recipe, const Experiment& experiment) {
  check_inputs(recipe, folder, workspace_);
  const RunStatus& status = experiment.status();
  if (status.state == RunState::kInterrupted) return enter(StepState::kInterrupted, status.reason);
  const Trial* trial = status.state == RunState::kFinished ? supplying_trial(experiment) : nullptr;
  if (trial == nullptr) {
    if (const Trial* failed = last_failed_trial(experiment)) record_.trial = failed->id;
    // A sweep that ended without a result starts anew, unless it was the disk or the searcher that failed.
    const bool may_continue = status.state == RunState::kFailed && experiment.count(TrialState::kSucceeded) > 0;
    if (record_.is_sweep && !may_continue) folder.write({.spent = true});
    return enter(StepState::kFailed, describe_no_result(experiment));
  }
  result_ = store_result(recipe, folder, experiment, *trial, workspace_);
  workspace_.save_hashes();
  enter(StepState::kSucceeded, !record_.is_sweep
                                   ? trial->reason
                                   : fmt::format("trial {} is the best of {}, with {}", trial->id, experiment.next_id(),
                                                 describe_value(*trial, experiment.spec())));
}

}  // namespace trimtab
