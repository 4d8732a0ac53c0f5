#include "views/experiment_views.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/layout.h"
#include "core/runs.h"
#include "engine/advisor.h"

namespace trimtab {
namespace {

bool scheduler_clones(const Experiment& experiment) {
  const bool has_checkpoints =
      std::ranges::any_of(experiment.trials(), [](const Trial& trial) { return !trial.checkpoints.empty(); });
  return has_checkpoints && scheduler_traits(experiment.configuration()).clones;
}

}  // namespace

ExperimentViews::ExperimentViews(std::string state_dir) : Summary(std::move(state_dir)) {
  const std::int64_t summarized = revision_;
  experiment_ = journal_.load(revision_);
  if (revision_ != summarized) advance();
  uncollected_ = read_uncollected();
}

bool ExperimentViews::catch_up() {
  const bool was_running = is_running();
  const std::int64_t before = revision_;
  holder_ = holder_of(state_dir_);
  journal_.follow_replacement();
  if (journal_.revision() != before) advance();
  if (!holder_) holder_ = holder_of(state_dir_);
  const std::string were_uncollected = std::exchange(uncollected_, read_uncollected());
  return revision_ != before || is_running() != was_running || uncollected_ != were_uncollected;
}

std::string ExperimentViews::read_uncollected() const {
  std::string states;
  if (is_running() || experiment_.count_runs(TrialState::kRunning) == 0) return states;
  for (const Trial& run : experiment_.runs()) {
    if (const Attempt* attempt = run.open_attempt()) states += state_of(run, *attempt);
  }
  return states;
}

// Brings the trials and their digest to one and the same revision.
void ExperimentViews::advance() {
  // Loading a trial costs as much as applying this many events.
  constexpr std::int64_t kEventsPerTrial = 8;
  if (journal_.revision() - revision_ > kEventsPerTrial * experiment_.next_id()) experiment_ = journal_.load(revision_);
  Journal::Outline outline = journal_.load_outline();
  journal_.for_each_event({revision_, outline.revision}, [this](const Event& event) { experiment_.apply(event); });
  take(std::move(outline));
}

TrialViews ExperimentViews::trials() const {
  return [this](const std::function<void(Value)>& visit) {
    for (const Trial& each : experiment_.trials()) visit(trial(each));
  };
}

Value ExperimentViews::checkpoints(const Trial* only) const {
  const CheckpointLedger ledger(experiment_, scheduler_clones(experiment_));
  Value all = Value::list();
  for (const Trial& trial : only != nullptr ? runs_of(*only) : experiment_.runs()) {
    for (const Checkpoint& checkpoint : trial.checkpoints) {
      all.push(Value::map({{"id", checkpoint.id},
                           {"trial", trial_of(trial.id)},
                           {"run", run_number(trial.id)},
                           {"step", checkpoint.step},
                           {"value", checkpoint.value(spec().objectives.front().metric)},
                           {"size", checkpoint.bytes},
                           {"path", layout::checkpoint_dir(state_dir_, checkpoint.id)},
                           {"collected", !checkpoint.uncollected},
                           {"hosts", Value::list_of(checkpoint.hosts)},
                           {"holders", Value::list_of(ledger.holders(trial, checkpoint))}}));
    }
  }
  return all;
}

Value ExperimentViews::lineage(const Trial& trial) const {
  Value::List stages;
  std::int64_t to_step = trial.result.step;
  for (const Trial* stage = &trial; stage != nullptr;) {
    const auto& origin = stage->origin;
    stages.push_back(stage_of(*stage, to_step));
    to_step = origin ? origin->step : 0;
    stage = origin ? &experiment_.trial(origin->parent) : nullptr;
  }
  std::ranges::reverse(stages);
  return stages;
}

TrialViews streamed_trials(Summary& summary) {
  const auto unsettled = std::make_shared<std::map<TrialId, Trial>>();
  return [&summary, unsettled](const std::function<void(Value)>& visit) {
    for (TrialId id = 0, count = summary.trial_count(); id < count; ++id) {
      const auto held = unsettled->find(id);
      Trial trial = held != unsettled->end() ? held->second : summary.load_trial(id);
      visit(summary.trial(trial));
      if (!trial.is_concluded()) unsettled->try_emplace(id, std::move(trial));
    }
  };
}

const Trial& chosen_run(const Trial& trial, std::optional<std::int64_t> number, const Spec& spec) {
  if (!number) return shown_run(trial, spec);
  const RunList runs = runs_of(trial);
  if (*number < std::ssize(runs)) return runs[static_cast<std::size_t>(*number)];
  throw InputError(fmt::format("trial {} has {}, numbered from 0", trial.id, count_of(std::ssize(runs), "run")));
}

void for_each_report(Summary& summary, const Trial& of, const std::function<void(Value)>& visit) {
  const Trial& trial = shown_run(of, summary.spec());
  constexpr std::int64_t kEventsAtOnce = 512;
  std::vector<Value> reports;
  const Journal::Visitor collect = [&](const Event& event) {
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr || report->metrics.members().empty()) return;
    reports.push_back(Value::map({{"step", report->step},
                                  {"attempt", report->attempt},
                                  {"metrics", report->metrics},
                                  {"time", in_seconds(event.time)},
                                  {"counts", counts(*report, trial, summary.spec())}}));
  };
  for (std::int64_t after = 0; after < summary.revision(); after += kEventsAtOnce) {
    summary.journal().for_each_event_of(trial.id, {after, std::min(after + kEventsAtOnce, summary.revision())},
                                        collect);
    for (Value& report : reports) visit(std::move(report));
    reports.clear();
  }
}

Value stage_of(const Trial& trial, std::int64_t to_step) {
  const auto& origin = trial.origin;
  const std::int64_t from_step = origin ? origin->step : 0;
  return Value::map({{"id", trial.id},
                     {"parent", origin ? Value(origin->parent) : Value()},
                     {"replaces", origin ? Value(origin->replaces) : Value()},
                     {"from_step", from_step},
                     {"to_step", std::max(from_step, to_step)},
                     {"params", trial.params}});
}

std::size_t objective_index(const Spec& spec, const std::optional<std::string>& metric) {
  std::vector<std::string> metrics;
  metrics.reserve(spec.objectives.size());
  for (const Objective& objective : spec.objectives) metrics.push_back(objective.metric);
  const auto found = std::ranges::find(metrics, metric.value_or(metrics.front()));
  if (found == metrics.end()) {
    throw InputError(fmt::format("the metric must name an objective: {} (found '{}')", join(metrics, ", "), *metric));
  }
  return static_cast<std::size_t>(found - metrics.begin());
}

Value importance_view(const std::vector<Importance>& importances) {
  Value rows = Value::list();
  for (const auto& [name, share, note] : importances)
    rows.push(Value::map({{"name", name}, {"share", share}, {"note", text_or_null(note)}}));
  return rows;
}

Value slice(Value list, std::int64_t offset, std::int64_t limit) {
  Value::List& items = list.as_list();
  items.erase(items.begin(), items.begin() + std::min(offset, std::ssize(items)));
  items.resize(std::min(limit, std::ssize(items)));
  return list;
}

}  // namespace trimtab
