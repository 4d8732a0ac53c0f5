#include "controller/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/invocation.h"
#include "core/delivery.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/ranking.h"
#include "engine/advisor.h"
#include "engine/steering.h"
#include "os/clock.h"
#include "os/file.h"

namespace trimtab {
namespace {

Value seconds(std::optional<Millis> millis) { return millis ? in_seconds(*millis) : Value(); }
Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

Experiment load_configured(Journal& journal, const std::string& state_dir, std::int64_t& revision) {
  Experiment experiment = journal.load(revision);
  if (!experiment.is_configured()) throw InputError(state_dir + " holds no experiment yet: `trimtab run` starts one");
  return experiment;
}

bool scheduler_clones(const Experiment& experiment) {
  const bool has_checkpoints =
      std::ranges::any_of(experiment.trials(), [](const Trial& trial) { return !trial.checkpoints.empty(); });
  return has_checkpoints && scheduler_traits(experiment.configuration()).clones;
}

// A program that reads its parameters from the file would otherwise run with its defaults.
std::string command_to_repeat(Spec spec, const TrialContext& trial) {
  std::string command = display_command(spec, trial);
  const std::string file = trial.trial_dir + "/params.json";
  const bool names_all = std::ranges::all_of(trial.params.members(), [&command](const Member& parameter) {
    return command.find(to_text(parameter.value)) != std::string::npos;
  });
  if (names_all || spec.nni || !os::is_file(file)) return command;
  spec.env.push_back({"TRIMTAB_PARAMS", file});
  return display_command(spec, trial);
}

}  // namespace

Views::Views(std::string state_dir)
    : state_dir_(std::move(state_dir)),
      holder_(holder_of(state_dir_)),
      journal_(Journal::open_to_read(state_dir_)),
      experiment_(load_configured(journal_, state_dir_, revision_)),
      ledger_(experiment_, false) {
  read_configurations();
  if (!holder_) holder_ = holder_of(state_dir_);
}

void Views::read_configurations() {
  accepted_changes_ = Value::list();
  journal_.for_each_configuration(revision_, [this](const Event& event, std::int64_t revision) {
    configured_at_ = revision;
    const std::vector<std::string>& changes = std::get<Configured>(event.body).accepted_changes;
    if (changes.empty()) return;
    accepted_changes_.push(Value::map({{"time", seconds(event.time)}, {"changes", Value::list_of(changes)}}));
  });
}

bool Views::catch_up() {
  // Loading a trial costs as much as applying this many events.
  constexpr std::int64_t kEventsPerTrial = 8;
  const bool was_running = is_running();
  const std::int64_t before = revision_;
  holder_ = holder_of(state_dir_);
  const std::int64_t latest = journal_.revision();
  if (latest - before > kEventsPerTrial * experiment_.next_id()) {
    experiment_ = load_configured(journal_, state_dir_, revision_);
    read_configurations();
  } else if (latest != before) {
    bool is_reconfigured = false;
    journal_.for_each_event({before, latest}, [&](const Event& event) {
      experiment_.apply(event);
      is_reconfigured = is_reconfigured || std::holds_alternative<Configured>(event.body);
    });
    revision_ = latest;
    if (is_reconfigured) read_configurations();
  }
  if (!holder_) holder_ = holder_of(state_dir_);
  return revision_ != before || is_running() != was_running;
}

bool Views::is_running() const { return experiment_.status().state == RunState::kRunning && holder_; }

Millis Views::elapsed() const {
  const RunStatus& status = experiment_.status();
  return status.elapsed + (is_running() ? std::max<Millis>(0, os::now_ms() - status.updated) : 0);
}

bool Views::is_abandoned() const { return experiment_.status().state == RunState::kRunning && !holder_; }

std::string Views::reason_for(const Trial& trial) const {
  const RunStatus& status = experiment_.status();
  const bool has_controller = is_running();
  if (const Attempt* attempt = trial.open_attempt()) {
    if (attempt->halt)
      return "ending: " + attempt->halt->reason + (attempt->delay.empty() ? "" : "; " + attempt->delay);
    if (has_controller && !attempt->delay.empty()) return attempt->delay;
    if (!has_controller) return "it outlived its controller; `trimtab run` collects it";
  }
  if (trial.state == TrialState::kQueued) {
    const std::string wait = has_controller ? status.waiting : "waiting for `trimtab run`";
    return wait.empty() ? trial.reason : trial.reason + "; " + wait;
  }
  const Constraint* broken = trial.is_concluded() ? broken_constraint(trial.result, spec()) : nullptr;
  if (broken == nullptr) return trial.reason;
  const auto found = metric_number(trial.result.metrics[broken->metric]);
  return fmt::format("{}; it breaks {} ({})", trial.reason, broken->text(),
                     found ? "found " + format_number(*found) : "never reported");
}

Value Views::attempt(const Trial& trial, std::int64_t number) const {
  const Attempt& attempt = trial.attempts.at(static_cast<std::size_t>(number));
  const AttemptEnd end = attempt.end.value_or(AttemptEnd{.outcome = "running"});
  Value workers = Value::list();
  for (std::int64_t rank = 0; attempt.is_gang && rank < attempt.size(); ++rank) {
    const Worker& worker = attempt.worker(rank);
    workers.push(Value::map({{"rank", rank},
                             {"host", worker.placement.host},
                             {"node", text_or_null(worker.node)},
                             {"gpus", Value::list_of(worker.placement.gpus)},
                             {"pid", worker.pid != 0 ? Value(worker.pid) : Value()},
                             {"log", layout::log_file(state_dir_, {trial.id, number, rank})}}));
  }
  return Value::map({{"attempt", number},
                     {"state", end.outcome},
                     {"reason", end.reason},
                     {"exit_code", end.exit_code},
                     {"host", attempt.placement.host},
                     {"node", text_or_null(attempt.node)},
                     {"gpus", Value::list_of(attempt.placement.gpus)},
                     {"pid", attempt.pid != 0 ? Value(attempt.pid) : Value()},
                     {"started", seconds(attempt.started)},
                     {"ended", attempt.end ? Value(seconds(attempt.ended)) : Value()},
                     {"from_step", attempt.from_step},
                     {"restored", text_or_null(attempt.restore)},
                     {"stderr", text_or_null(end.stderr_tail)},
                     {"log", layout::log_file(state_dir_, {trial.id, number})},
                     {"workers", std::move(workers)}});
}

Value Views::trial(const Trial& trial) const {
  Value values = Value::list();
  for (const Objective& objective : spec().objectives) values.push(trial.result.value(objective));
  Value attempts = Value::list();
  for (std::int64_t number = 0; number < std::ssize(trial.attempts); ++number) attempts.push(attempt(trial, number));
  const Checkpoint* checkpoint = ledger_.foremost(trial);
  const auto& predicted = trial.predicted_loss;
  return Value::map(
      {{"id", trial.id},
       {"state", name_of(trial.state)},
       {"reason", reason_for(trial)},
       {"source", name_of(trial.source)},
       {"parent", trial.origin ? Value(trial.origin->parent) : Value()},
       {"params", as_delivered(spec().space, trial.params)},
       {"value", values.items().front()},
       {"values", values},
       {"feasible", broken_constraint(trial.result, spec()) == nullptr},
       {"predicted", predicted ? Value(spec().objectives.front().value_of(*predicted)) : Value()},
       {"step", trial.result.step},
       {"metrics", trial.result.metrics.members()},
       {"duration", seconds(duration_of(trial))},
       {"attempts", std::move(attempts)},
       {"warnings", Value::list_of(trial.remarks)},
       {"dir", trial.attempts.empty() ? Value() : Value(layout::trial_dir(state_dir_, trial.id))},
       {"checkpoint", checkpoint != nullptr ? Value(layout::checkpoint_dir(state_dir_, checkpoint->id)) : Value()}});
}

Value Views::trials() const {
  Value all = Value::list();
  for (const Trial& each : experiment_.trials()) all.push(trial(each));
  return all;
}

Value Views::best(const Trial& trial) const {
  Value view = this->trial(trial);
  view.set("objective", to_value(spec())["objective"]);
  const AttemptKey key{trial.id, std::max<std::int64_t>(0, trial.key().attempt)};
  view.set("command", has_command(spec())
                          ? Value(command_to_repeat(spec(), {key, trial.params, layout::trial_dir(state_dir_, trial.id),
                                                             experiment_.configuration().folder}))
                          : Value());
  return view;
}

std::string Views::no_best_reason() const {
  const auto concluded = experiment_.count(TrialState::kSucceeded) + experiment_.count(TrialState::kStopped);
  if (concluded == 0) return "no trial has ended with a result";
  const bool any_feasible = std::ranges::any_of(experiment_.trials(), [this](const Trial& trial) {
    return trial.is_concluded() && broken_constraint(trial.result, spec()) == nullptr;
  });
  return any_feasible ? "every result is NaN or lacks the objective" : "no result meets the constraints";
}

Value Views::warnings() const {
  const Objective& objective = spec().objectives.front();
  Value lines = Value::list();
  if (spec().is_plain_step()) return lines;
  const auto warn_of = [&](const auto& applies, const std::string& what) {
    const auto& all = experiment_.trials();
    const auto count = std::ranges::count_if(all, applies);
    if (count == 0) return;
    lines.push(
        fmt::format("{} {} (see trial {})", count_of(count, "trial"), what, std::ranges::find_if(all, applies)->id));
  };
  warn_of(
      [&](const Trial& trial) {
        if (trial.is_concluded()) return !spec().is_plain_step() && !trial.result.value(objective);
        const bool failed_itself = trial.state == TrialState::kFailed && !trial.attempts.empty();
        return failed_itself && trial.attempts.back().end.value_or(AttemptEnd{}).exit_code == 0;
      },
      "ended without " + objective.metric);
  warn_of(
      [&](const Trial& trial) { return trial.is_concluded() && std::isnan(trial.result.value(objective).value_or(0)); },
      "ended with " + objective.metric + " NaN");
  warn_of([](const Trial& trial) { return !trial.remarks.empty(); }, "had warnings");
  for (const auto& [host, trouble] : experiment_.status().troubles) {
    if (experiment_.status().state != RunState::kFailed) lines.push(fmt::format("host {}: {}", host, trouble));
  }
  return lines;
}

Value Views::status() const {
  const RunStatus& status = experiment_.status();
  std::string reason = is_running() ? status.waiting : status.reason;
  if (is_running() && reason.empty()) reason = "run by " + holder_->describe();
  if (is_abandoned()) reason = "its controller died; trials that were running go on, and `trimtab run` continues";

  Value counts;
  for (const std::string_view name : kTrialStateNames) {
    counts.set(name, experiment_.count(trial_state_named(name).value_or(TrialState::kQueued)));
  }
  const Value stored = to_value(spec());
  Value limits = stored["limits"];
  limits.set("time", seconds(spec().limits.time));
  limits.set("trial_time", seconds(spec().limits.trial_time));
  limits.set("grace", seconds(spec().limits.grace));
  const Trial* winner = best_trial(experiment_);
  return Value::map(
      {{"name", spec().name},
       {"state", name_of(is_abandoned() ? RunState::kInterrupted : status.state)},
       {"reason", reason},
       {"counts", std::move(counts)},
       {"best", winner != nullptr ? best(*winner) : Value()},
       {"objective", stored["objective"]},
       {"search", status.searcher.empty() ? spec().search.name : status.searcher},
       {"scheduler", spec().scheduler.name},
       {"seed", experiment_.configuration().seed},
       {"limits", std::move(limits)},
       {"resources", stored["resources"]},
       {"elapsed", seconds(elapsed())},
       {"controller", is_running() ? Value::map({{"host", holder_->host}, {"pid", holder_->pid}}) : Value()},
       {"warnings", warnings()},
       {"accepted_changes", accepted_changes_},
       {"dir", state_dir_}});
}

Value Views::metrics(const Trial& trial) {
  Value reports = Value::list();
  journal_.for_each_event_of(trial.id, {0, revision_}, [&](const Event& event) {
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr || report->metrics.members().empty()) return;
    reports.push(Value::map({{"step", report->step},
                             {"attempt", report->attempt},
                             {"metrics", report->metrics},
                             {"time", seconds(event.time)},
                             {"counts", trial.counts(report->attempt, report->step)}}));
  });
  return reports;
}

Value Views::checkpoints(const Trial* only) const {
  const Ledger ledger(experiment_, scheduler_clones(experiment_));
  Value all = Value::list();
  Objective at_that_step = spec().objectives.front();
  at_that_step.take = Objective::Take::kLast;
  for (const Trial& trial : experiment_.trials()) {
    if (only != nullptr && only != &trial) continue;
    for (const Checkpoint& checkpoint : trial.checkpoints) {
      all.push(Value::map({{"id", checkpoint.id},
                           {"trial", trial.id},
                           {"step", checkpoint.step},
                           {"value", checkpoint.result.value(at_that_step)},
                           {"size", checkpoint.bytes},
                           {"path", layout::checkpoint_dir(state_dir_, checkpoint.id)},
                           {"collected", !checkpoint.uncollected},
                           {"hosts", Value::list_of(checkpoint.hosts)},
                           {"holders", Value::list_of(ledger.holders(trial, checkpoint))}}));
    }
  }
  return all;
}

Value Views::lineage(const Trial& trial) const {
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

Value in_seconds(Millis millis) { return static_cast<double>(millis) / 1000; }

Millis duration_of(const Trial& trial) {
  if (trial.attempts.empty() && !former_name(trial).empty()) return trial.since - trial.created;
  Millis duration = 0;
  for (const Attempt& attempt : trial.attempts) {
    duration += std::max<Millis>(0, (attempt.end ? attempt.ended : os::now_ms()) - attempt.started);
  }
  return duration;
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
  for (const auto& [name, share] : importances) rows.push(Value::map({{"name", name}, {"share", share}}));
  return rows;
}

}  // namespace trimtab
