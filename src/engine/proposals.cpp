#include "engine/proposals.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/offer.h"
#include "core/ranking.h"
#include "engine/race_budget.h"

namespace trimtab {
namespace {

bool agrees_with(const Params& params, const Params& entry, const Space& space) {
  return std::ranges::all_of(entry.members(), [&](const Member& given) {
    const auto index = space.index_of(given.key);
    return !index || space[*index].from_value(given.value) == space[*index].from_value(params[given.key]);
  });
}

}  // namespace

Proposals::Proposals(Recorder& recorder, std::optional<std::int64_t> population, bool uses_all_runs)
    : recorder_(&recorder),
      population_(population),
      uses_all_runs_(uses_all_runs),
      repeats_(recorder),
      races_(recorder),
      goals_(recorder.experiment()),
      owes_defaults_(!recorder.spec().defaults.is_null()) {
  recorder.take_moved();
  const Spec& spec = recorder.spec();
  unused_start_with_.assign(spec.start_with.begin(), spec.start_with.end());
  for (const Trial& trial : recorder.experiment().trials()) {
    if (trial.source == TrialSource::kDefaults && given_params(trial) == params_of_defaults(spec))
      owes_defaults_ = false;
    if (trial.source != TrialSource::kStartWith) continue;
    const auto entry = std::ranges::find_if(unused_start_with_, [&](const Params& given) {
      return spec.learns_space ? given_params(trial) == given : agrees_with(trial.params, given, spec.space);
    });
    if (entry != unused_start_with_.end()) unused_start_with_.erase(entry);
  }
}

bool Proposals::tend(bool must_not_wait) {
  const std::int64_t before = recorder_->experiment().runs_used();
  const auto take_changes = [this] {
    const std::set<TrialId> moved = recorder_->take_moved();
    for (const TrialId id : moved) {
      races_.keep_winner_ahead_of(recorder_->experiment().trial(id));
      repeats_.note_change(recorder_->experiment().trial(id));
      goals_.note_change(recorder_->experiment().trial(id));
    }
    return !moved.empty();
  };
  take_changes();
  repeats_.tend();
  take_changes();
  const bool has_queue = recorder_->next_in_queue() != nullptr;
  const bool is_idle = !has_queue && (must_not_wait || (recorder_->running().empty() && recorder_->paused().empty()));
  if (!has_raced_ && !recorder_->holds_back_search()) has_raced_ = races_.reopen_failed();
  if (!races_.is_open() && is_idle && is_race_due())
    has_raced_ = races_.open(runs_for_race(*recorder_, goals_.end_reason().has_value())) || has_raced_;
  if (races_.is_open()) {
    has_raced_ = true;
    if (!races_.is_waiting() || (must_not_wait && recorder_->next_in_queue() == nullptr))
      races_.advance(is_time_short(*recorder_));
    take_changes();
  }
  return recorder_->experiment().runs_used() > before;
}

bool Proposals::is_race_due() const {
  const Experiment& experiment = recorder_->experiment();
  const Race& race = experiment.status().race;
  const bool has_news = experiment.next_id() > race.next_trial || (race.has_failed && !has_raced_);
  return experiment.spec().repeat.is_auto() && !race.runs_agree && has_news && failure_.empty() &&
         !recorder_->holds_back_search() && goals_.has_best() && end_of_search();
}

bool Proposals::has_failed() const {
  return !failure_.empty() || (has_raced_ && recorder_->experiment().status().race.has_failed);
}

std::optional<std::string> Proposals::end_reason() const {
  const Race& race = recorder_->experiment().status().race;
  if (!failure_.empty()) return failure_;
  if (races_.is_open()) return "the race is under way";
  if (recorder_->holds_back_search() || (has_raced_ && race.has_failed && !uses_all_runs_)) return race.outcome;
  const auto reason = end_of_search();
  return reason && has_raced_ ? *reason + "; " + race.outcome : reason;
}

std::optional<std::string> Proposals::lack_of_runs() const {
  const Experiment& experiment = recorder_->experiment();
  const Spec& spec = experiment.spec();
  const auto& limit = spec.limits.runs;
  if (limit && experiment.runs_used() >= *limit) return fmt::format("limits.runs ({}) is reached", *limit);
  if (spec.repeat.is_auto() && !experiment.status().race.runs_agree && goals_.has_best())
    return reason_to_begin_race(*recorder_);
  const std::int64_t needed = uses_all_runs_ ? 1 : std::ssize(spec.repeat.values);
  if (!limit || !spec.repeat.is_list() || experiment.runs_used() + repeats_.runs_owed() + needed <= *limit)
    return std::nullopt;
  return fmt::format("limits.runs ({}) has no room for another trial's {} runs", *limit, spec.repeat.values.size());
}

std::optional<std::string> Proposals::end_of_search() const {
  const std::int64_t used = recorder_->experiment().budget_used();
  const auto& limit = recorder_->spec().limits.trials;
  if (auto reason = goals_.end_reason()) return reason;
  if (const auto& time = recorder_->spec().limits.time;
      time && recorder_->spec().limits.drain && recorder_->elapsed() >= *time)
    return fmt::format("limits.time ({}) is reached", format_duration(*time));
  if (limit && used >= *limit) return fmt::format("limits.trials ({}) is reached", *limit);
  if (auto reason = lack_of_runs()) return reason;
  if (population_ && used >= *population_)
    return fmt::format("the scheduler's population of {} trials is complete", *population_);
  if (exhausted_ && recorder_->spec().search.name == "list") return "every point of the list has been tried";
  if (exhausted_) return "space exhausted: every point has been tried";
  if (is_waiting() && recorder_->running().empty() && recorder_->next_in_queue() == nullptr) return waits_for_;
  return std::nullopt;
}

std::string Proposals::obstacle() const {
  if (!failure_.empty()) return failure_;
  return is_waiting() ? waits_for_ : "";
}

void Proposals::fail(std::string cause) {
  if (failure_.empty()) failure_ = std::move(cause);
}

std::optional<Origin> Proposals::origin_of(const Suggestion& suggestion) const {
  if (!suggestion.parent) return std::nullopt;
  Origin origin{.parent = *suggestion.parent, .replaces = suggestion.replaces};
  if (const Checkpoint* checkpoint = recorder_->experiment().trial(origin.parent).latest_checkpoint()) {
    origin.checkpoint = checkpoint->id;
    origin.step = checkpoint->step;
  }
  return origin;
}

bool Proposals::propose() {
  const Experiment& experiment = recorder_->experiment();
  if (const Trial* unfinished = repeats_.trial_for_spare_slot(!end_reason())) {
    add_search_run(*recorder_, *unfinished);
    return true;
  }
  if (std::exchange(owes_defaults_, false)) {
    repeats_.note_change(recorder_->create({.source = TrialSource::kDefaults,
                                            .params = params_of_defaults(experiment.spec()),
                                            .reason = "the defaults, which are the baseline"}));
    return true;
  }
  if (unused_start_with_.empty()) {
    asked_for_ = experiment.next_id();
    asked_at_revision_ = recorder_->revision();
    waits_for_.clear();
    recorder_->ask(AskSuggestion{experiment.next_id()});
    return false;
  }
  Random random(static_cast<std::uint64_t>(experiment.configuration().seed),
                static_cast<std::uint64_t>(experiment.next_id()));
  repeats_.note_change(recorder_->create(
      {.source = TrialSource::kStartWith,
       .params = experiment.spec().learns_space ? unused_start_with_.front()
                                                : experiment.spec().space.complete(unused_start_with_.front(), &random),
       .reason = "listed in start_with"}));
  unused_start_with_.pop_front();
  return true;
}

void Proposals::take(Suggestion suggestion) {
  const Experiment& experiment = recorder_->experiment();
  const TrialId asked_for = std::exchange(asked_for_, std::nullopt).value_or(0);
  if (!suggestion.failure.empty()) fail("the searcher failed: " + suggestion.failure);
  if (std::exchange(is_asked_in_old_space_, false)) return;
  if (suggestion.is_computing) return recorder_->record(kNoTrial, Waiting{suggestion.reason});
  if (failure_.empty() && suggestion.searcher != experiment.status().searcher) {
    recorder_->record(kNoTrial, SearcherDescribed{suggestion.searcher});
  }
  if (!suggestion.params) waits_for_ = suggestion.reason;
  exhausted_ = !suggestion.params && waits_for_.empty();
  if (!suggestion.params || end_reason()) return;
  // The searcher has not seen the trials that were added while it was thinking.
  const auto same = [&suggestion](const Trial& trial) { return identical(trial.params, *suggestion.params); };
  if (std::any_of(experiment.trials().begin() + asked_for, experiment.trials().end(), same)) return;
  recorder_->create({.params = std::move(*suggestion.params),
                     .origin = origin_of(suggestion),
                     .reason = suggestion.reason.empty() ? "suggested by " + suggestion.searcher : suggestion.reason});
}

}  // namespace trimtab
