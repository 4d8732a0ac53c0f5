#include "engine/repeats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/front_end.h"
#include "core/ranking.h"
#include "core/region.h"
#include "core/runs.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostRivals = 32;

// Whether the sweep is set to go through its whole space. `repeat` must be a list.
bool tries_every_point(const Spec& spec) {
  if (spec.search.name == "list") return true;
  const bool is_grid = spec.search.name == "grid";
  const Limits& limits = spec.limits;
  if (!limits.trials && !limits.runs) return is_grid;
  const auto points = spec.learns_space ? std::nullopt : spec.space.region().count();
  const std::int64_t room =
      std::min(limits.trials.value_or(INT64_MAX), limits.runs.value_or(INT64_MAX) / std::ssize(spec.repeat.values));
  return points ? std::cmp_less_equal(*points, room) : is_grid;
}

// Why the rival beats the trial; empty unless the trial is surely worse in one objective, and better in none.
std::string defeat_by(const Trial& rival, const Trial& trial, Caution caution, const Experiment& experiment) {
  const std::vector<Objective>& objectives = experiment.spec().objectives;
  std::string defeat;
  for (std::size_t index = 0; index < objectives.size(); ++index) {
    const PairedEstimate estimate = estimate_from_pairs(trial, rival, index, caution, experiment);
    if (!estimate.margin || estimate.gap < *estimate.margin) return "";
    if (estimate.gap == 0 || !defeat.empty()) continue;
    defeat =
        fmt::format("its {} is heading for {} worse than trial {}'s, and the rest is unlikely to make up more than {}",
                    objectives[index].metric, format_number(estimate.gap), rival.id, format_number(*estimate.margin));
  }
  return defeat;
}

// Whether the run has ended without success, or is being canceled.
bool ends_badly(const Trial& run) {
  const Attempt* attempt = run.open_attempt();
  if (attempt != nullptr) return attempt->halt && attempt->halt->then == TrialState::kCanceled;
  return !run.is_live() && run.state != TrialState::kSucceeded;
}

}  // namespace

RunRole search_role(TrialId run, const Repeat& repeat) {
  if (!repeat.is_set()) return {};
  const auto index = static_cast<std::size_t>(run_number(run));
  return {.params =
              Value::map({{repeat.name, repeat.is_list() ? repeat.values[index % repeat.values.size()] : Value(run)}})};
}

void add_search_run(Recorder& recorder, const Trial& trial) {
  const TrialId id = run_id(trial.id, std::ssize(trial.runs));
  recorder.record(id, search_role(id, recorder.spec().repeat));
}

void cancel_next_run(Recorder& recorder, const Trial& trial, const std::string& reason) {
  if (trial.runs.empty() || !trial.is_live() || std::ranges::any_of(trial.runs, &Trial::is_live)) return;
  add_search_run(recorder, trial);
  recorder.change_state(trial.runs.back(), TrialState::kCanceled, reason);
}

void renew_search_roles(Recorder& recorder) {
  const Spec& spec = recorder.spec();
  for (const Trial& run : recorder.experiment().runs()) {
    const bool is_waiting = run.open_attempt() == nullptr && !run_has_result(run, spec) && run.checkpoints.empty();
    if (!is_waiting || run.imported || (run.role ? run.role->round > 0 : !spec.repeat.is_set())) continue;
    RunRole role = search_role(run.id, spec.repeat);
    if (!run.role || !identical(run.role->params, role.params)) recorder.record(run.id, std::move(role));
  }
}

void check_change_of_repeat(const Experiment& experiment, const Repeat& next) {
  const Repeat& before = experiment.spec().repeat;
  const bool is_extended = before.is_list() && before.name == next.name && before.values.size() <= next.values.size() &&
                           std::equal(before.values.begin(), before.values.end(), next.values.begin());
  const bool was_raced =
      !experiment.status().race.is_blank() ||
      std::ranges::any_of(experiment.runs(), [](const Trial& run) { return run.role && run.role->round > 0; });
  if ((!before.is_list() && !next.is_list()) || (is_extended && (!was_raced || before.values == next.values))) return;
  const auto has_work = [&experiment](const Trial& run) {
    return !run.attempts.empty() &&
           (run_has_result(run, experiment.spec()) || run.open_attempt() != nullptr || !run.checkpoints.empty());
  };
  if (std::ranges::none_of(experiment.runs(), has_work)) return;
  throw InputError(fmt::format(
      "'repeat' has changed, so the results so far could not be compared with new ones. Its list can only grow at its "
      "end, and only before a race. Undo the change, or start anew{}",
      has_command(experiment.spec()) ? fmt::format(" with {}", fresh_option()) : " in another dir"));
}

Repeats::Repeats(Recorder& recorder) : recorder_(&recorder) {
  if (!recorder.spec().repeat.is_list()) return;
  if (tries_every_point(recorder.spec())) caution_ = Caution::kForWholeSpace;
  for (const Trial& trial : recorder.experiment().trials()) note_change(trial);
}

void Repeats::note_change(const Trial& trial) {
  const Spec& spec = recorder_->spec();
  if (!spec.repeat.is_list() || trial.runs.empty()) return;
  std::erase(rivals_, &trial);
  if (complete_ == &trial) complete_ = nullptr;
  if (const auto known = unfinished_.extract(trial.id)) runs_owed_ -= known.mapped();
  between_runs_.erase(trial.id);
  const bool is_skipped = trial.standing && trial.standing->skips_runs;
  if (lacks_runs(trial, spec) && !is_skipped && (trial.is_live() || trial.state == TrialState::kStopped)) {
    const std::int64_t missing = std::max<std::int64_t>(0, std::ssize(spec.repeat.values) - std::ssize(trial.runs));
    runs_owed_ += unfinished_[trial.id] = trial.is_live() ? missing : 0;
    if (std::ranges::none_of(trial.runs, &Trial::is_live)) between_runs_.insert(trial.id);
    return;
  }
  if (trial.state == TrialState::kSucceeded && !trial.imported && trial.source != TrialSource::kImported)
    note_complete(trial);
}

void Repeats::note_complete(const Trial& trial) {
  const Spec& spec = recorder_->spec();
  if (std::isfinite(first_loss(trial.result, spec))) complete_ = &trial;
  if (!can_be_best(trial, spec)) return;
  const auto beats = [&spec](const Trial& one, const Trial& other) {
    return dominates(losses_of(one.result, spec), losses_of(other.result, spec));
  };
  if (std::ranges::any_of(rivals_, [&](const Trial* rival) { return beats(*rival, trial); })) return;
  std::erase_if(rivals_, [&](const Trial* rival) { return beats(trial, *rival); });
  if (rivals_.size() == kMostRivals) rivals_.erase(rivals_.begin());
  rivals_.push_back(&trial);
}

std::optional<Standing> Repeats::reason_to_skip(const Trial& trial) const {
  const Experiment& experiment = recorder_->experiment();
  const Spec& spec = experiment.spec();
  if (trial.source == TrialSource::kDefaults && trial.state != TrialState::kStopped) return std::nullopt;
  std::string why;
  if (std::isnan(first_loss(trial.result, spec)))
    why = fmt::format("its {} is not a number", spec.objectives.front().metric);
  Standing standing{.skips_runs = true,
                    .expected = std::vector<double>(spec.objectives.size() + spec.constraints.size(), NAN)};
  const Trial* reference = rivals_.empty() ? complete_ : rivals_.back();
  for (std::size_t index = 0; reference != nullptr && index < standing.expected.size(); ++index) {
    const PairedEstimate estimate = estimate_from_pairs(trial, *reference, index, caution_, experiment);
    standing.expected[index] = estimate.mean();
    if (index >= spec.objectives.size() && estimate.margin && estimate.mean() > *estimate.margin && why.empty())
      why = "it breaks " + spec.constraints[index - spec.objectives.size()].text() +
            " by more than the rest is likely to make up";
  }
  for (auto rival = rivals_.begin(); why.empty() && rival != rivals_.end(); ++rival)
    why = defeat_by(**rival, trial, caution_, experiment);
  if (why.empty() && (trial.state != TrialState::kStopped || reference == nullptr)) return std::nullopt;
  standing.reason = fmt::format("skipped {} of its {} runs: {}",
                                spec.repeat.values.size() - std::min(trial.runs.size(), spec.repeat.values.size()),
                                spec.repeat.values.size(), why);
  return standing;
}

bool Repeats::has_budget() const {
  const auto& limit = recorder_->spec().limits.runs;
  return !recorder_->holds_back_search() && (!limit || recorder_->experiment().runs_used() < *limit);
}

bool Repeats::tend() {
  bool has_queued = false;
  for (const TrialId id : std::set(between_runs_)) {
    const Trial& trial = recorder_->experiment().trial(id);
    if (auto standing = reason_to_skip(trial)) {
      recorder_->record(id, std::move(*standing));
      note_change(trial);
    } else if (trial.is_live() && has_budget()) {
      add_search_run(*recorder_, trial);
      note_change(trial);
      has_queued = true;
    }
  }
  return has_queued;
}

const Trial* Repeats::trial_for_spare_slot(bool has_more_trials) const {
  if (!has_budget()) return nullptr;
  const Spec& spec = recorder_->spec();
  const Trial* chosen = nullptr;
  for (const auto& [id, owed] : unfinished_) {
    const Trial& trial = recorder_->experiment().trial(id);
    const bool is_baseline = trial.source == TrialSource::kDefaults;
    const bool may_be_stopped = spec.scheduler.name != "none" && trial.runs.front().is_live() && !is_baseline;
    const bool runs_all = is_baseline || (complete_ == nullptr && id == unfinished_.begin()->first);
    if (trial.runs.size() >= spec.repeat.values.size() || may_be_stopped || (has_more_trials && !runs_all) ||
        std::ranges::any_of(trial.runs, ends_badly))
      continue;
    // The trial that has come furthest is the most likely to need all its runs.
    if (chosen == nullptr || trial.runs.size() > chosen->runs.size()) chosen = &trial;
  }
  return chosen;
}

}  // namespace trimtab
