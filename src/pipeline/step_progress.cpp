#include "pipeline/step_progress.h"

#include <fmt/core.h>

#include "core/ranking.h"
#include "pipeline/staging.h"

namespace trimtab {

StepProgress::StepProgress(const Experiment& experiment)
    : experiment_(experiment),
      best_(supplying_trial(experiment)),
      retries_used_(experiment.trials().empty() ? 0 : experiment.trials().front().retries_used) {}

std::string StepProgress::line_for(const Event& event) {
  constexpr int kMostRemarks = 5;
  const std::string who = experiment_.spec().is_plain_step() ? "" : fmt::format("trial {}: ", id_in_words(event.trial));
  if (const auto* waiting = std::get_if<Waiting>(&event.body)) {
    const bool is_news = waiting->is_worth_a_line() && std::exchange(last_wait_, waiting->reason) != waiting->reason;
    return is_news ? waiting->reason : "";
  }
  if (const auto* troubled = std::get_if<HostTroubled>(&event.body)) {
    return fmt::format("host {}: {}", troubled->host, troubled->trouble.empty() ? "it is back" : troubled->trouble);
  }
  if (const auto* delayed = std::get_if<AttemptDelayed>(&event.body)) {
    return delayed->reason.empty() ? "" : who + delayed->reason;
  }
  if (const auto* remarked = std::get_if<Remarked>(&event.body)) {
    return ++remarks_ <= kMostRemarks ? who + remarked->text : "";
  }
  if (const auto* race = std::get_if<Race>(&event.body)) return race->outcome;
  const auto* changed = std::get_if<StateChanged>(&event.body);
  return changed != nullptr ? line_for_state(experiment_.trial(trial_of(event.trial)), *changed) : "";
}

std::string StepProgress::line_for_state(const Trial& trial, const StateChanged& changed) {
  const Spec& spec = experiment_.spec();
  if (spec.is_plain_step())
    return std::exchange(retries_used_, changed.retries_used) < changed.retries_used ? changed.reason : "";
  if (trial.state != changed.state || experiment_.status().race.stage != Race::Stage::kOver) return "";
  if (trial.has_failed()) return fmt::format("trial {} {}: {}", trial.id, name_of(trial.state), trial.reason);
  if (!can_supply(trial, spec) || (best_ != nullptr && !ranks_before(trial, *best_, spec))) return "";
  best_ = &trial;
  return fmt::format("trial {} is the best so far, with {}", trial.id, describe_value(trial, spec));
}

std::string describe_value(const Trial& trial, const Spec& spec) {
  const Objective& objective = spec.objectives.front();
  return objective.metric + "=" + format_number(trial.result.value(objective).value_or(0));
}

}  // namespace trimtab
