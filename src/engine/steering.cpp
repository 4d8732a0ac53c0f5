#include "engine/steering.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/json.h"

namespace trimtab {
namespace {

std::string identity(Params params, const Result& result, const Spec& spec) {
  std::ranges::sort(params.as_map(), {}, &Member::key);
  Value parts = Value::list({std::move(params)});
  for (const Objective& objective : spec.objectives) parts.push(result.value(objective));
  return to_json(parts);
}

void make_distinct(std::vector<TrialId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

const Trial& add_trial(Recorder& recorder, const Params& given) {
  return recorder.create(
      {.source = TrialSource::kManual, .params = recorder.spec().space.complete(given), .reason = "added by hand"});
}

std::vector<TrialId> cancel_trials(Recorder& recorder, std::vector<TrialId> ids) {
  constexpr const char* kReason = "canceled by the user";
  make_distinct(ids);
  for (const TrialId id : ids) {
    const Trial& trial = recorder.experiment().trial(id);
    if (!trial.is_live()) throw InputError(fmt::format("trial {} has ended already ({})", id, name_of(trial.state)));
  }
  for (const TrialId id : ids) {
    const Trial& trial = recorder.experiment().trial(id);
    if (trial.open_attempt() != nullptr) {
      recorder.halt(trial, {.then = TrialState::kCanceled, .reason = kReason});
    } else {
      recorder.change_state(trial, TrialState::kCanceled, kReason);
    }
  }
  return ids;
}

std::vector<TrialId> retry_trials(Recorder& recorder, std::vector<TrialId> ids) {
  const Experiment& experiment = recorder.experiment();
  for (const TrialId id : ids) {
    const Trial& trial = experiment.trial(id);
    if (!trial.has_failed() && trial.state != TrialState::kCanceled) {
      throw InputError(
          fmt::format("trial {} is {}: only failed, timed-out and canceled trials can be retried. "
                      "`trimtab add` runs the same parameters as a new trial",
                      id, name_of(trial.state)));
    }
  }
  if (ids.empty()) {
    for (const Trial& trial : experiment.trials()) {
      if (trial.has_failed() && trial.source != TrialSource::kImported) ids.push_back(trial.id);
    }
  }
  make_distinct(ids);
  for (const TrialId id : ids) {
    recorder.record(id, StateChanged{.state = TrialState::kQueued, .reason = "retried by the user"});
  }
  return ids;
}

std::vector<TrialId> import_trials(Recorder& recorder, const std::vector<PastTrial>& trials,
                                   const std::string& origin) {
  const Spec& spec = recorder.spec();
  std::map<std::string, std::int64_t> known;
  for (const Trial& trial : recorder.experiment().trials()) {
    if (!trial.is_live()) ++known[identity(trial.params, trial.result, spec)];
  }
  const std::string reason = "imported from " + origin;
  std::vector<TrialId> ids;
  for (const PastTrial& past : trials) {
    const Value metrics = flatten_metrics(past.metrics);
    if (known[identity(past.params, {.metrics = metrics}, spec)]-- > 0) continue;
    const Trial& trial = recorder.create({.source = TrialSource::kImported, .params = past.params, .reason = reason});
    if (!metrics.members().empty()) recorder.record(trial.id, Reported{.step = past.step, .metrics = metrics});
    recorder.change_state(trial, past.state, reason);
    ids.push_back(trial.id);
  }
  return ids;
}

}  // namespace trimtab
