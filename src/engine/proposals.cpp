#include "engine/proposals.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace trimtab {
namespace {

bool agrees_with(const Params& params, const Params& entry, const Space& space) {
  return std::ranges::all_of(entry.members(), [&](const Member& given) {
    const auto index = space.index_of(given.key);
    return !index || space[*index].from_value(given.value) == space[*index].from_value(params[given.key]);
  });
}

}  // namespace

Proposals::Proposals(Recorder& recorder, std::optional<std::int64_t> population)
    : recorder_(&recorder), population_(population) {
  const Spec& spec = recorder.spec();
  unused_start_with_.assign(spec.start_with.begin(), spec.start_with.end());
  for (const Trial& trial : recorder.experiment().trials()) {
    if (trial.source != TrialSource::kStartWith) continue;
    const auto entry = std::ranges::find_if(
        unused_start_with_, [&](const Params& given) { return agrees_with(trial.params, given, spec.space); });
    if (entry != unused_start_with_.end()) unused_start_with_.erase(entry);
  }
}

std::optional<std::string> Proposals::end_reason() const {
  const std::int64_t used = recorder_->experiment().budget_used();
  const auto& limit = recorder_->spec().limits.trials;
  if (has_failed()) return failure_;
  const RunStatus& status = recorder_->experiment().status();
  if (const auto& time = recorder_->spec().limits.time;
      time && recorder_->spec().limits.drain && status.elapsed + recorder_->now() - status.updated >= *time) {
    return fmt::format("limits.time ({}) is reached", format_duration(*time));
  }
  if (limit && used >= *limit) return fmt::format("limits.trials ({}) is reached", *limit);
  if (population_ && used >= *population_)
    return fmt::format("the scheduler's population of {} trials is complete", *population_);
  if (exhausted_ && recorder_->spec().search.name == "list") return "every point of the list has been tried";
  if (exhausted_) return "space exhausted: every point has been tried";
  if (is_waiting() && recorder_->running().empty() && recorder_->next_in_queue() == nullptr) return waits_for_;
  return std::nullopt;
}

std::string Proposals::obstacle() const {
  if (has_failed()) return failure_;
  return is_waiting() ? waits_for_ : "";
}

void Proposals::fail(std::string cause) {
  if (!has_failed()) failure_ = std::move(cause);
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
  if (unused_start_with_.empty()) {
    asked_for_ = experiment.next_id();
    asked_at_revision_ = recorder_->revision();
    waits_for_.clear();
    recorder_->ask(AskSuggestion{experiment.next_id()});
    return false;
  }
  Random random(static_cast<std::uint64_t>(experiment.configuration().seed),
                static_cast<std::uint64_t>(experiment.next_id()));
  recorder_->create({.source = TrialSource::kStartWith,
                     .params = experiment.spec().space.complete(unused_start_with_.front(), &random),
                     .reason = "listed in start_with"});
  unused_start_with_.pop_front();
  return true;
}

void Proposals::take(Suggestion suggestion) {
  const Experiment& experiment = recorder_->experiment();
  const TrialId asked_for = std::exchange(asked_for_, std::nullopt).value_or(0);
  if (!suggestion.failure.empty()) fail("the searcher failed: " + suggestion.failure);
  if (suggestion.is_computing) return recorder_->record(kNoTrial, Waiting{suggestion.reason});
  if (!has_failed() && suggestion.searcher != experiment.status().searcher) {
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
