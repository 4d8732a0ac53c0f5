#include "views/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "command/invocation.h"
#include "core/config_keys.h"
#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "core/ranking.h"
#include "engine/races.h"
#include "executors/agent_watch.h"
#include "os/clock.h"
#include "os/file.h"

namespace trimtab {
namespace {

Value seconds(std::optional<Millis> millis) { return millis ? in_seconds(*millis) : Value(); }

// The command names params.json unless it holds the parameters itself, or the program would run with its defaults.
std::string command_to_repeat(Spec spec, const TrialContext& trial) {
  std::string command = display_command(spec, trial);
  const std::string file = trial.trial_dir + "/params.json";
  const bool names_all = std::ranges::all_of(trial.params.members(), [&command](const Member& parameter) {
    return command.find(to_text(parameter.value)) != std::string::npos;
  });
  for (const Protocol& protocol : all_protocols()) {
    const std::string own_file = trial.trial_dir + "/" + std::string(protocol.params_file);
    if (protocol.params_file.empty() || !spec.protocols.has(protocol.name) || !os::is_file(own_file)) continue;
    spec.env.push_back({std::string(protocol.params_variable), own_file});
    if (!names_all) spec.env.push_back({"TRIMTAB_PARAMS", file});
    return display_command(spec, trial);
  }
  if (names_all || spec.protocols.any(&ProtocolTraits::carries_params) || !os::is_file(file)) return command;
  spec.env.push_back({"TRIMTAB_PARAMS", file});
  return display_command(spec, trial);
}

// The start of the earliest attempt that the trial's result builds on.
Millis start_of_work(const Trial& trial) {
  const auto fresh = std::find_if(trial.attempts.rbegin(), trial.attempts.rend(),
                                  [](const Attempt& attempt) { return attempt.restore.empty(); });
  return fresh != trial.attempts.rend() ? fresh->started : trial.created;
}

}  // namespace

Summary::Summary(std::string state_dir)
    : state_dir_(std::move(state_dir)),
      holder_(holder_of(state_dir_)),
      journal_(Journal::open_to_read(state_dir_)),
      ledger_(experiment_, false) {
  Journal::Outline outline = journal_.load_outline();
  if (!outline.experiment.is_configured())
    throw InputError(state_dir_ + " holds no experiment yet: `trimtab run` starts one");
  experiment_ = outline.experiment;
  take(std::move(outline));
  if (!holder_) holder_ = holder_of(state_dir_);
}

void Summary::take(Journal::Outline outline) {
  revision_ = outline.revision;
  digest_ = std::move(outline.digest);
  named_trials_ = std::move(outline.trials);
  journal_.for_each_configuration({configured_at_, revision_}, [this](const Event& event, std::int64_t revision) {
    configured_at_ = revision;
    const std::vector<std::string>& changes = std::get<Configured>(event.body).accepted_changes;
    if (changes.empty()) return;
    accepted_changes_.push(Value::map({{"time", seconds(event.time)}, {"changes", Value::list_of(changes)}}));
  });
}

std::int64_t Summary::trial_count() const {
  return std::accumulate(digest_.by_state.begin(), digest_.by_state.end(), std::int64_t{0});
}

Trial Summary::load_trial(TrialId id) {
  if (id < 0 || id >= trial_count()) return journal_.load().trial(id);  // throws, naming the trials that exist
  return journal_.load_trial(id, spec());
}

bool Summary::is_running() const { return experiment_.status().state == RunState::kRunning && holder_; }

std::string Summary::suspension() const {
  if (!holder_ || !is_running()) return "";
  const std::string own = describe_suspended_holder(*holder_);
  return own.empty() ? agent_suspension(state_dir_) : own;
}

Millis Summary::elapsed() const {
  const RunStatus& status = experiment_.status();
  return status.elapsed + (is_running() ? std::max<Millis>(0, os::now_ms() - status.updated) : 0);
}

bool Summary::is_abandoned() const { return experiment_.status().state == RunState::kRunning && !holder_; }

std::string Summary::reason_for(const Trial& trial) const {
  const RunStatus& status = experiment_.status();
  const bool has_controller = is_running();
  if (const Trial& shown = shown_run(trial, spec()); &shown != &trial && trial.is_live() && shown.is_live())
    return fmt::format("run {}: {}", run_number(shown.id), reason_for(shown));
  if (const Attempt* attempt = trial.open_attempt()) {
    if (attempt->halt && !end_of(trial, *attempt))
      return "ending: " + attempt->halt->reason + (attempt->delay.empty() ? "" : "; " + attempt->delay);
    if (has_controller && !attempt->delay.empty()) return attempt->delay;
    if (!has_controller) return why_uncollected(trial);
  }
  if (trial.state == TrialState::kQueued) {
    const char* starter = has_command(spec()) ? "waiting for `trimtab run`" : "waiting for a Study to ask";
    const std::string wait = has_controller ? status.waiting : starter;
    return wait.empty() ? trial.reason : trial.reason + "; " + wait;
  }
  if (const Objective* unclear = ambiguous_objective(trial, spec()))
    return fmt::format("{}; the steps of its {} start over, and objective.passes is not set", trial.reason,
                       unclear->metric);
  if (const std::string rule = has_result(trial, spec()) ? spec().space.broken_rule(trial.params) : ""; !rule.empty())
    return fmt::format("{}; {}", trial.reason, rule);
  const Constraint* broken = has_result(trial, spec()) ? broken_constraint(trial.result, spec()) : nullptr;
  if (broken == nullptr) return trial.reason;
  const auto found = trial.result.value(*broken, spec().objectives.front());
  return fmt::format("{}; it breaks {} ({})", trial.reason, broken->text(),
                     found ? "found " + format_number(*found) : "never reported");
}

Value Summary::attempt(const Trial& trial, std::int64_t number) const {
  const Attempt& attempt = trial.attempts.at(static_cast<std::size_t>(number));
  const AttemptEnd end = attempt.end.value_or(AttemptEnd{.outcome = outcome_for(TrialState::kRunning)});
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
                     {"state", state_of(trial, attempt)},
                     {"reason", end.reason},
                     {"exit_code", end.exit_code},
                     {"host", attempt.placement.host},
                     {"node", text_or_null(attempt.node)},
                     {"gpus", Value::list_of(attempt.placement.gpus)},
                     {"pid", attempt.pid != 0 ? Value(attempt.pid) : Value()},
                     {"started", seconds(attempt.started)},
                     {"ended", seconds(end_of(trial, attempt))},
                     {"from_step", attempt.from_step},
                     {"restored", text_or_null(attempt.restore)},
                     {"stderr", text_or_null(end.stderr_tail)},
                     {"log", has_command(spec()) ? Value(layout::log_file(state_dir_, {trial.id, number})) : Value()},
                     {"workers", std::move(workers)}});
}

Value Summary::attempts(const Trial& run) const {
  Value all = Value::list();
  for (std::int64_t number = 0; number < std::ssize(run.attempts); ++number) all.push(attempt(run, number));
  return all;
}

Value Summary::dir_of(const Trial& run) const {
  return run.attempts.empty() || !has_command(spec()) ? Value() : Value(layout::trial_dir(state_dir_, run.id));
}

Value Summary::runs(const Trial& trial) const {
  Value all = Value::list();
  for (const Trial& run : runs_of(trial)) {
    if (run.attempts.empty() && (run.imported || run.source == TrialSource::kImported) && trial.runs.empty()) continue;
    Value view = Value::map({{"params", params_for_trial(spec().space, params_of_run(run))},
                             {"value", run.result.value(spec().objectives.front())},
                             {"state", name_of(run.state)},
                             {"reason", reason_for(run)},
                             {"purpose", name_of(run.role ? run.role->purpose : RunPurpose::kSearch)},
                             {"attempts", attempts(run)},
                             {"checkpoint", text_or_null(checkpoint_path(run))},
                             {"dir", dir_of(run)}});
    all.push(with_types_noted(std::move(view), "params"));
  }
  return all;
}

Value Summary::trial(const Trial& trial) const {
  const Trial& shown = shown_run(trial, spec());
  const Result& result = shown_result(trial, spec());
  const auto interval = interval_of(trial, experiment_);
  Value values = Value::list();
  for (const Objective& objective : spec().objectives) values.push(result.value(objective));
  const auto& predicted = trial.predicted_loss;
  Value view = Value::map({{"id", trial.id},
                           {"state", name_of(trial.state)},
                           {"reason", reason_for(trial)},
                           {"source", name_of(trial.source)},
                           {"parent", trial.origin ? Value(trial.origin->parent) : Value()},
                           {"params", params_for_trial(spec().space, trial.params)},
                           {"value", values.items().front()},
                           {"values", values},
                           {"interval", interval ? Value::list({interval->low, interval->high}) : Value()},
                           {"feasible", is_feasible(trial, spec())},
                           {"predicted", predicted ? Value(spec().objectives.front().value_of(*predicted)) : Value()},
                           {"step", step_shown(trial, spec())},
                           {"metrics", result.metrics.members()},
                           {"duration", seconds(duration(trial))},
                           {"attempts", attempts(shown)},
                           {"runs", runs(trial)},
                           {"warnings", Value::list_of(trial.remarks)},
                           {"dir", dir_of(shown)},
                           {"checkpoint", text_or_null(checkpoint_path(trial))}});
  if (!shown.attributes.is_null()) view.set("user_attrs", shown.attributes);
  return with_types_noted(std::move(view), "params");
}

std::string Summary::checkpoint_path(const Trial& trial) const {
  const Checkpoint* checkpoint = ledger_.primary_checkpoint(shown_run(trial, spec()));
  if (checkpoint == nullptr) return "";
  std::string path = layout::checkpoint_dir(state_dir_, checkpoint->id);
  return os::exists(path) ? path : "";
}

std::string Summary::missing_checkpoint(const Trial& trial) const {
  const Checkpoint* checkpoint = ledger_.primary_checkpoint(shown_run(trial, spec()));
  if (checkpoint == nullptr || !checkpoint_path(trial).empty()) return "";
  return checkpoint->uncollected ? "its checkpoint is still on " + join(checkpoint->hosts, ", ")
                                 : "its checkpoint's folder is gone";
}

std::vector<std::string> Summary::notes_on(const Trial& trial) const {
  std::vector<std::string> notes;
  if (spec().is_plain_step()) return notes;
  if (digest_.best == trial.id && trial.state != TrialState::kSucceeded) {
    const bool is_comparable = are_early_values_comparable(spec());
    notes.push_back(fmt::format("{}it {} at step {}",
                                is_comparable                        ? ""
                                : count(TrialState::kSucceeded) == 0 ? "no trial ran to its end: "
                                                                     : "no trial that ran to its end can win: ",
                                trial.state == TrialState::kStopped ? "was stopped" : "timed out",
                                step_shown(trial, spec())));
  }
  if (trial.source == TrialSource::kImported && has_command(spec()))
    notes.emplace_back("it was imported, and did not run here");
  const Objective& objective = spec().objectives.front();
  const Trial& shown = shown_run(trial, spec());
  const Checkpoint* checkpoint = ledger_.primary_checkpoint(shown);
  if (trial.runs.size() > 1 && (checkpoint != nullptr || shown.has_files || !spec().outputs.empty())) {
    notes.push_back(fmt::format("its files are those of its median run, run {}, where {} was {}", run_number(shown.id),
                                objective.metric, format_number(shown.result.value(objective).value_or(NAN))));
  }
  if (std::string missing = missing_checkpoint(trial); !missing.empty()) notes.push_back(std::move(missing));
  if (const auto scored = checkpoint != nullptr ? checkpoint->value(objective.metric) : std::nullopt;
      checkpoint != nullptr && scored != shown.result.value(objective) &&
      (scored || checkpoint->step != step_shown(trial, spec()))) {
    notes.push_back(fmt::format("its checkpoint is from step {}, where {} was {}", checkpoint->step, objective.metric,
                                scored ? format_number(*scored) : "not reported"));
  }
  const double began = in_seconds(start_of_work(runs_of(trial).front())).as_number();
  for (const Value& accepted : accepted_changes_.items()) {
    if (accepted["time"].as_number() > began)
      notes.push_back("it predates a change that was accepted: " + join(accepted["changes"].strings(), "; "));
  }
  if (const auto failed = std::ranges::count_if(trial.runs, &Trial::has_failed); failed > 0)
    notes.push_back(fmt::format("{} of its {} runs failed or timed out", failed, trial.runs.size()));
  if (shown.files_released && !trial.is_live() && spec().checkpoints.keep_trials)
    notes.emplace_back("checkpoints.keep_trials deleted its files while other trials ranked higher");
  if (trial.source == TrialSource::kDefaults) notes.emplace_back("it is the trial of the defaults");
  // A trial need not have asked for all that a learnt space takes to be active.
  const bool is_outside = spec().learns_space ? !shown.attempts.empty() &&
                                                    shown.attempts.back().started < configuration().space_since &&
                                                    !spec().space.encode(trial.params)
                                              : !spec().space.encode(trial.params);
  if (trial.source != TrialSource::kDefaults && is_outside) notes.emplace_back("it lies outside today's space");
  return notes;
}

Value Summary::best(const Trial& trial) const {
  Value view = this->trial(trial);
  view.set("objective", to_value(spec())["objective"]);
  view.set("notes", Value::list_of(notes_on(trial)));
  const Trial& run = shown_run(trial, spec());
  const AttemptKey key{run.id, std::max<std::int64_t>(0, run.key().attempt)};
  view.set("command", has_command(spec()) ? Value(command_to_repeat(
                                                spec(), {key, params_of_run(run), layout::trial_dir(state_dir_, run.id),
                                                         experiment_.configuration().folder}))
                                          : Value());
  return view;
}

const Trial* Summary::best_trial() const { return digest_.best ? &named_trials_.at(*digest_.best) : nullptr; }

std::vector<const Trial*> Summary::first_live_runs() const {
  std::vector<const Trial*> trials;
  trials.reserve(digest_.live.size());
  for (const TrialId id : digest_.live) trials.push_back(find_run(named_trials_.at(trial_of(id)), id));
  return trials;
}

std::string Summary::no_best_reason() const {
  if (spec().lacks_objective() && count(TrialState::kSucceeded) > 0) return "the sweep has no objective";
  if (digest_.ambiguous.count > 0) return "the trials' steps start over, and objective.passes is not set";
  if (!digest_.any_result) {
    const bool has_guides = count(TrialState::kSucceeded) + count(TrialState::kStopped) > 0;
    return has_guides
               ? "none of the sweep's own trials has ended with a result, and imported ones only guide the search"
               : "no trial has ended with a result";
  }
  if (digest_.any_feasible && spec().repeat.is_list())
    return "no trial has a number for the objective on every value of `repeat`";
  if (digest_.any_feasible) return "every result is NaN or lacks the objective";
  if (spec().space.rules().empty()) return "no result meets the constraints";
  return spec().constraints.empty() ? "no result meets the rules" : "no result meets the rules and the constraints";
}

Value Summary::warnings() const {
  const std::string& metric = spec().objectives.front().metric;
  Value lines = Value::list();
  if (spec().is_plain_step()) return lines;
  const auto warn = [&lines](const std::string& text, const Value& trial = {}) {
    lines.push(Value::map({{"text", text}, {"trial", trial}}));
  };
  const auto warn_of = [&warn](const Digest::Tally& tally, const std::string& what) {
    if (tally.count > 0) warn(count_of(tally.count, "trial") + " " + what, tally.first);
  };
  warn_of(digest_.without_objective, "ended without " + metric);
  warn_of(digest_.ambiguous, "cannot win until objective.passes is set");
  warn_of(digest_.with_nan, "ended with " + metric + " NaN");
  warn_of(digest_.with_remarks, "had warnings");
  if (const std::string agent = is_abandoned() ? agent_suspension(state_dir_) : ""; !agent.empty()) warn(agent);
  for (const std::string& line : describe_no_effect(digest_.no_effect, spec())) warn(line);
  for (const auto& [host, trouble] : experiment_.status().troubles) {
    if (experiment_.status().state != RunState::kFailed) warn(fmt::format("host {}: {}", host, trouble));
  }
  return lines;
}

std::string Summary::race() const { return describe_race(experiment_.status().race); }

Value Summary::status() const {
  Value status = status_without_verdict();
  status.set("verdict", verdict());
  status.set("priors", priors());
  return status;
}

Value Summary::status_without_verdict() const {
  const RunStatus& status = experiment_.status();
  std::string reason = is_running() ? status.waiting : status.reason;
  if (is_running() && reason.empty()) reason = "run by " + holder_->describe();
  if (std::string suspended = suspension(); !suspended.empty()) reason = std::move(suspended);
  if (is_abandoned()) {
    reason = has_command(spec()) ? "its controller died; trials that were running go on, and `trimtab run` continues"
                                 : "its program ended without closing it";
  }

  Value counts;
  for (const std::string_view name : kTrialStateNames) {
    counts.set(name, count(trial_state_named(name).value_or(TrialState::kQueued)));
  }
  const Value stored = to_value(spec());
  Value limits = stored["limits"];
  for (const ConfigKey& key : config_key("sweep.limits").keys) {
    if (key.kind == ConfigKey::Kind::kDuration) limits.set(key.name, seconds(limits[key.name].maybe_int()));
  }
  const Value details = warnings();
  Value lines = Value::list();
  for (const Value& warning : details.items()) {
    const Value& trial = warning["trial"];
    lines.push(warning["text"].as_string() + (trial.is_null() ? "" : " (see trial " + to_text(trial) + ")"));
  }
  const Trial* winner = best_trial();
  return Value::map(
      {{"name", spec().name},
       {"state", name_of(is_abandoned() ? RunState::kInterrupted : status.state)},
       {"reason", reason},
       {"counts", std::move(counts)},
       {"runs", runs_used()},
       {"race", text_or_null(race())},
       {"best", winner != nullptr ? best(*winner) : Value()},
       {"objective", stored["objective"]},
       {"search", status.searcher.empty() ? spec().search.name : status.searcher},
       {"scheduler", spec().scheduler.name},
       {"seed", experiment_.configuration().seed},
       {"limits", std::move(limits)},
       {"resources", stored["resources"]},
       {"elapsed", seconds(elapsed())},
       {"controller", is_running() ? Value::map({{"host", holder_->host}, {"pid", holder_->pid}}) : Value()},
       {"warnings", std::move(lines)},
       {"warning_details", details},
       {"accepted_changes", accepted_changes_},
       {"study", !has_command(spec())},
       {"set_aside", is_set_aside(state_dir_)},
       {"folder", has_command(spec()) ? Value(os::absolute_path(spec().workdir, configuration().folder)) : Value()},
       {"dir", state_dir_}});
}

bool is_set_aside(const std::string& state_dir) {
  const std::string home = os::parent_path(state_dir);
  return os::file_name(home) == "earlier" && is_state_folder(os::parent_path(home));
}

const Result& shown_result(const Trial& trial, const Spec& spec) {
  return trial.result.metrics.is_null() ? shown_run(trial, spec).result : trial.result;
}

Value in_seconds(Millis millis) { return static_cast<double>(millis) / 1000; }

}  // namespace trimtab
