#include "engine/steering.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "core/ranking.h"
#include "core/runs.h"
#include "engine/engine.h"

namespace trimtab {
namespace {

std::string identity(Params params, const Result& result, const Spec& spec) {
  std::ranges::sort(params.as_map(), {}, &Member::key);
  Value parts = Value::list({std::move(params)});
  for (const Objective& objective : spec.objectives) parts.push(result.value(objective));
  return to_json(parts);
}

bool lies_within(const Params& params, const Space& space) {
  const auto point = space.encode(params);
  return point && space.allows(*point) && space.decode(*point) == params;
}

void make_distinct(std::vector<TrialId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

TrialId Engine::add_trial(const Params& given, Bounds bounds) {
  TrialCreated created{.source = TrialSource::kManual, .params = given, .reason = "added by hand"};
  std::string objection;
  try {
    if (!recorder_.spec().learns_space) created.params = recorder_.spec().space.complete(given);
  } catch (const InputError& error) {
    if (bounds == Bounds::kChecked || !recorder_.spec().space.broken_rule(given).empty()) throw;
    objection = error.what();
  }
  const Trial& trial = recorder_.create(std::move(created));
  if (!objection.empty() && !recorder_.spec().space.encode(given))
    recorder_.record(trial.id,
                     Remarked{"the trial lies outside the space, so the searcher cannot learn from it: " + objection});
  return trial.id;
}

std::vector<TrialId> Engine::cancel_trials(std::vector<TrialId> ids) {
  constexpr const char* kReason = "canceled by the user";
  make_distinct(ids);
  for (const TrialId id : ids) {
    const Trial& trial = experiment().trial(id);
    if (!trial.is_live() && std::ranges::none_of(trial.runs, &Trial::is_live))
      throw InputError(fmt::format("trial {} has ended already ({})", id, name_of(trial.state)));
  }
  for (const TrialId id : ids) {
    const Trial& trial = experiment().trial(id);
    cancel_next_run(recorder_, trial, kReason);
    for (const Trial& run : runs_of(trial)) {
      if (run.open_attempt() != nullptr) {
        recorder_.halt(run, {.then = TrialState::kCanceled, .reason = kReason});
      } else if (run.is_live()) {
        recorder_.change_state(run, TrialState::kCanceled, kReason);
      }
    }
  }
  return ids;
}

std::vector<TrialId> Engine::retry_trials(std::vector<TrialId> ids, const std::vector<CheckpointId>& missing) {
  for (const TrialId id : ids) {
    const Trial& trial = experiment().trial(id);
    if (!trial.has_failed() && trial.state != TrialState::kCanceled) {
      throw InputError(
          fmt::format("trial {} is {}: only failed, timed-out and canceled trials can be retried. "
                      "`trimtab add` runs the same parameters as a new trial",
                      id, name_of(trial.state)));
    }
    if (const std::string broken = recorder_.spec().space.broken_rule(trial.params); !broken.empty())
      throw InputError(fmt::format("trial {} cannot be retried: {}", id, broken));
    if (trial.imported && trial.runs.empty() && experiment().spec().repeat.is_set()) {
      throw InputError(
          fmt::format("trial {} was imported, and so has no runs for `repeat`. `trimtab add` runs the same parameters "
                      "as a new trial",
                      id));
    }
  }
  if (ids.empty()) {
    for (const Trial& trial : experiment().trials()) {
      if (trial.has_failed() && trial.source != TrialSource::kImported && former_name(trial).empty() &&
          recorder_.spec().space.broken_rule(trial.params).empty())
        ids.push_back(trial.id);
    }
  }
  make_distinct(ids);
  std::vector<TrialId> runs;
  for (const TrialId id : ids) {
    for (const Trial& run : runs_of(experiment().trial(id))) {
      if (run.has_failed() || run.state == TrialState::kCanceled) runs.push_back(run.id);
    }
  }
  for (const TrialId id : runs) {
    recorder_.record(id, StateChanged{.state = TrialState::kQueued, .reason = "retried by the user"});
  }
  for (const TrialId id : runs) {
    const auto next_start = [&] { return restore_point(experiment(), experiment().run(id)); };
    for (auto from = next_start(); from.checkpoint != nullptr && std::ranges::count(missing, from.checkpoint->id) > 0;
         from = next_start()) {
      recorder_.record(
          id, Remarked{fmt::format("the trial is retried without the checkpoint from step {}, whose folder is gone",
                                   from.checkpoint->step)});
      recorder_.release(experiment().run(from.owner), *from.checkpoint);
    }
  }
  return ids;
}

std::int64_t Engine::requeue_failed_trials(const std::string& reason) {
  std::int64_t requeued = 0;
  for (const Trial& trial : experiment().runs()) {
    if (trial.has_files && (trial.is_live() || trial.has_failed())) recorder_.release_files(trial);
    const Spec& spec = recorder_.spec();
    if (!trial.has_failed() || trial.attempts.empty()) continue;
    if (spec.learns_space ? trial.offer.is_null() : !lies_within(trial.params, spec.space)) continue;
    recorder_.record(trial.id, StateChanged{.state = TrialState::kQueued, .reason = reason});
    ++requeued;
  }
  return requeued;
}

void Engine::repeat_from_start(TrialId id, std::string reason) {
  const Trial& trial = experiment().run(id);
  for (const Checkpoint& checkpoint : std::vector(trial.checkpoints)) recorder_.release(trial, checkpoint);
  recorder_.change_state(trial, TrialState::kQueued, std::move(reason));
}

void Engine::repeat_after_step(TrialId id, std::int64_t step, std::string reason) {
  recorder_.discard_work_after(experiment().run(id), step);
  recorder_.change_state(experiment().run(id), TrialState::kQueued, std::move(reason));
}

TrialImport::TrialImport(Recorder& recorder, ImportOptions options)
    : recorder_(&recorder), options_(std::move(options)) {
  for (const Trial& trial : recorder.experiment().trials()) {
    if (!trial.is_live() && !(options_.comparable && is_guide(trial)))
      ++unmatched_[identity(trial.params, trial.result, recorder.spec())];
  }
}

std::optional<TrialId> TrialImport::add(const PastTrial& past) {
  const Value metrics = flatten_metrics(past.metrics);
  if (!unmatched_.empty()) {
    const auto same = unmatched_.find(identity(past.params, {.metrics = metrics}, recorder_->spec()));
    if (same != unmatched_.end() && same->second-- > 0) return std::nullopt;
  }
  const Millis now = recorder_->now();
  const TrialId id = replay(past, metrics);
  recorder_->set_time(now);
  return id;
}

// Records the trial's events at their original times, and so moves the recorder's clock.
TrialId TrialImport::replay(const PastTrial& past, const Value& metrics) {
  Recorder& recorder = *recorder_;
  const auto& [origin, source, comparable] = options_;
  const auto move_to = [&recorder](const Value& time) {
    if (time.maybe_int() > 0) recorder.set_time(time.as_int());
  };
  const std::string label = past.history["label"].string_or_empty();
  const std::string reason = "imported from " + origin + (label.empty() ? "" : ", where it was trial " + label);
  move_to(past.history["started"]);
  const Trial& trial = recorder.create({.source = source,
                                        .params = past.params,
                                        .reason = reason,
                                        .imported = ImportedFrom{origin, label},
                                        .comparable = comparable});
  for (const Value& report : past.history["curve"].items()) {
    move_to(report["time"]);
    recorder.record(trial.id, Reported{.step = report.at("step").as_int(), .metrics = report.at("metrics")});
  }
  move_to(past.history["ended"]);
  const bool is_final = past.history["final"].is_true();
  if (!metrics.members().empty() && (is_final || metrics != trial.result.metrics))
    recorder.record(trial.id, Reported{.step = past.step, .metrics = metrics, .final = is_final});
  if (const Value& remark = past.history["remark"]; remark.is_string())
    recorder.record(trial.id, Remarked{remark.as_string()});
  recorder.change_state(trial, past.state, reason);
  return trial.id;
}

std::string_view former_name(const Trial& trial) {
  return trial.is_as_imported() ? std::string_view(trial.imported->label) : "";
}

}  // namespace trimtab
