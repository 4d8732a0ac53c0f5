#include "session/source_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "core/ranking.h"
#include "document/words.h"
#include "exchange/foreign_database.h"
#include "os/file.h"
#include "schedule/curve_lesson.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

constexpr std::string_view kDatabaseScheme = "sqlite:///";
constexpr const char* kLongFormHint = "{path: ..., metric: NAME, goal: minimize}";

std::vector<std::string> sweeps_in(const std::string& folder) {
  const std::string home = os::file_name(folder) == ".trimtab" ? folder : folder + "/.trimtab";
  std::vector<std::string> found;
  for (const std::string& name : os::is_directory(home) ? os::list_directory(home) : std::vector<std::string>()) {
    if (std::string path = os::absolute_path(name, home); is_state_folder(path)) found.push_back(std::move(path));
  }
  return found;
}

// The experiment beside the file that last ran with it as its config. Empty for a file that is no config.
std::string experiment_of_config(const std::string& file) {
  const bool is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
  if (!is_yaml && !file.ends_with(".json")) return "";
  std::string latest;
  Millis latest_time = 0;
  for (const std::string& state_dir : sweeps_in(os::parent_path(file))) {
    try {
      const Experiment outline = Journal::open_to_read(state_dir).load_without_trials();
      if (!outline.is_configured() || os::file_name(outline.configuration().file) != os::file_name(file) ||
          outline.status().updated < latest_time)
        continue;
      latest = state_dir;
      latest_time = outline.status().updated;
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): another sweep's trouble must not hide this one
    }
  }
  if (is_yaml && latest.empty())
    throw InputError("no sweep of that config is in .trimtab beside it; run it first, or name its state folder");
  return latest;
}

Objective::Goal goal_in(const Value& entry, Objective::Goal otherwise) {
  if (entry["goal"].is_null()) return otherwise;
  return entry["goal"] == "maximize" ? Objective::Goal::kMaximize : Objective::Goal::kMinimize;
}

// The objective that the entry's `metric` names. Its goal is the entry's, or else the source's or the sweep's.
Objective named_objective(const Value& entry, const std::vector<Objective>& of_source, const Spec& spec) {
  const std::string& metric = entry["metric"].as_string();
  for (const auto* objectives : {&of_source, &spec.objectives}) {
    const auto found = std::ranges::find(*objectives, metric, &Objective::metric);
    if (found == objectives->end()) continue;
    Objective objective = *found;
    objective.goal = goal_in(entry, objective.goal);
    return objective;
  }
  if (entry["goal"].is_null())
    throw InputError(fmt::format("it does not say which way '{}' is better; add goal: minimize or maximize", metric));
  return {.metric = metric, .goal = goal_in(entry, {})};
}

// The source's objectives that the sweep has too. If there are none, as many as the sweep has, from the first on.
std::vector<Objective> objectives_to_learn(const Value& entry, const std::vector<Objective>& of_source,
                                           const Spec& spec) {
  if (!entry["metric"].is_null()) return {named_objective(entry, of_source, spec)};
  std::vector<Objective> chosen = of_source;
  std::erase_if(chosen, [&spec](const Objective& objective) {
    return std::ranges::count(spec.objectives, objective.metric, &Objective::metric) == 0;
  });
  if (chosen.empty())
    chosen.assign(of_source.begin(), of_source.begin() + std::min(std::ssize(of_source), std::ssize(spec.objectives)));
  chosen.front().goal = goal_in(entry, chosen.front().goal);
  return chosen;
}

// The trial's comparable value of one of its own sweep's objectives, or else its value of any other metric.
double loss_in(const Trial& trial, const Observation& seen, const Objective& wanted, const Spec& own) {
  const auto found = std::ranges::find(own.objectives, wanted.metric, &Objective::metric);
  if (found == own.objectives.end()) return wanted.loss_of(trial.result.value(wanted).value_or(NAN));
  const auto index = static_cast<std::size_t>(found - own.objectives.begin());
  const bool is_predicted = index == 0 && seen.status == Observation::Status::kStopped && seen.predicted_loss &&
                            std::isfinite(*seen.predicted_loss);
  return wanted.loss_of(found->value_of(is_predicted ? *seen.predicted_loss : seen.losses.at(index)));
}

// The position of the source's objective that stands for the one that the sweep's scheduler watches.
std::size_t watched_objective(const SourceResults& results, const Spec& spec) {
  const auto found = std::ranges::find(results.objectives, spec.objectives.front().metric, &Objective::metric);
  return found == results.objectives.end() ? 0 : static_cast<std::size_t>(found - results.objectives.begin());
}

// The curves of an experiment's trials, by id.
std::map<TrialId, schedule::Curve> curves_in(Journal& journal, const Experiment& experiment,
                                             const Objective& objective) {
  std::map<TrialId, schedule::Curve> curves;
  for (const Progress& report : journal.learning_curves(experiment, objective))
    curves[report.trial].add(report.step, report.loss);
  return curves;
}

schedule::Curve imported_curve(const Value& history, const Objective& objective) {
  schedule::Curve curve;
  for (const Value& report : history["curve"].items()) {
    const auto step = report["step"].maybe_int();
    const auto value = metric_number(report["metrics"][objective.metric]);
    if (step && value) curve.add(*step, objective.loss_of(*value));
  }
  return curve;
}

void add_imported(SourceResults& results, schedule::SourceCurves& curves, ImportedTrial trial, const Spec& spec) {
  if (trial.state == "canceled") return;
  SourceResults::Trial& added = results.trials.emplace_back(std::move(trial.params));
  added.was_stopped = trial.state == "stopped" || trial.state == "timed_out";
  const auto is_broken = [&trial](const Constraint& constraint) {
    const auto value = metric_number(trial.metrics[constraint.metric]);
    return value && constraint.violation(value) > 0;
  };
  if (trial.state == "failed" || std::ranges::any_of(spec.constraints, is_broken)) return;
  for (const Objective& objective : results.objectives)
    added.losses.push_back(objective.loss_of(metric_number(trial.metrics[objective.metric]).value_or(NAN)));
  const std::size_t watched = watched_objective(results, spec);
  curves.add(imported_curve(trial.history, results.objectives[watched]), added.losses[watched], added.was_stopped);
}

}  // namespace

std::string experiment_named(const std::string& path, const std::string& folder) {
  if (path.starts_with(kDatabaseScheme)) return "";
  std::string whole = os::absolute_path(path, folder);
  if (is_state_folder(whole)) return whole;
  if (std::string named = os::absolute_path(".trimtab/" + path, folder); is_state_folder(named)) return named;
  if (os::is_file(whole))
    return whole == journal_path(os::parent_path(whole)) ? os::parent_path(whole) : experiment_of_config(whole);
  if (!os::exists(whole)) {
    const std::vector<std::string> names = names_by(sweeps_in(folder), os::file_name);
    throw InputError(fmt::format("there is no such sweep, config, folder or file in {}{}", folder,
                                 names.empty() ? "" : "; " + suggest_name(path, names, "its sweeps are")));
  }
  const std::vector<std::string> found = sweeps_in(whole);
  if (found.size() > 1) {
    throw InputError(fmt::format("that folder has several sweeps, so name one of them, as in {}", found.front()));
  }
  return found.empty() ? "" : found.front();
}

SourceResults read_experiment_source(const std::string& state_dir, const Value& entry, const Spec& spec) {
  if (!entry["study"].is_null())
    throw InputError("'study' is for a database, and this is one of trimtab's experiments");
  Journal journal = Journal::open_to_read(state_dir);
  const Experiment experiment = journal.load();
  if (!experiment.is_configured()) return {};
  const Spec& own = experiment.spec();
  SourceResults results{.objectives = objectives_to_learn(entry, own.objectives, spec)};
  const std::size_t watched = watched_objective(results, spec);
  std::map<TrialId, schedule::Curve> curve_of = curves_in(journal, experiment, results.objectives[watched]);
  schedule::SourceCurves curves;
  // Trials that were imported as guides may be on another scale than the experiment's own.
  const bool has_own = std::ranges::any_of(
      experiment.trials(), [&own](const Trial& trial) { return !is_guide(trial) && has_result(trial, own); });
  for (const Trial& trial : experiment.trials()) {
    using enum Observation::Status;
    const Observation seen = observation_of(trial, own);
    if ((has_own && is_guide(trial)) || (seen.status != kFailed && seen.losses.empty())) continue;
    SourceResults::Trial& added = results.trials.emplace_back(trial.params);
    added.runs = seen.runs;
    added.was_stopped = seen.status == kStopped || seen.status == kPaused;
    const auto is_broken = [&trial, &own](const Constraint& constraint) {
      const bool was_own = std::ranges::count(own.constraints, constraint.metric, &Constraint::metric) > 0;
      const auto value = metric_number(trial.result.metrics[constraint.metric]);
      return (was_own || value) && constraint.violation(value) > 0;
    };
    if (seen.status == kFailed || std::ranges::any_of(spec.constraints, is_broken)) continue;
    for (const Objective& objective : results.objectives) added.losses.push_back(loss_in(trial, seen, objective, own));
    // A clone's curve lacks its beginning.
    if (!seen.parent) curves.add(curve_of[trial.id], added.losses[watched], added.was_stopped);
  }
  results.curves = curves.lesson();
  return results;
}

SourceResults read_file_source(const std::string& folder, const Value& entry, const Spec& spec) {
  const std::string& given = entry.at("path").as_string();
  const std::string path =
      os::absolute_path(given.starts_with(kDatabaseScheme) ? given.substr(kDatabaseScheme.size()) : given, folder);
  const auto study = entry["study"].is_null() ? std::nullopt : std::optional(entry["study"].as_string());
  // The file is read against this sweep's space, so that its values get their types.
  Spec reading{.space = spec.space};
  SourceResults results;
  schedule::SourceCurves curves;
  if (const auto database = ForeignDatabase::open(path, study)) {
    const Spec own = database->outline();
    reading.objectives = own.objectives;
    reading.constraints = own.constraints;
    results.objectives = objectives_to_learn(entry, own.objectives, spec);
    for (ImportedTrial& trial : database->trials(reading).trials) add_imported(results, curves, std::move(trial), spec);
    results.curves = curves.lesson();
    return results;
  }
  if (study) throw InputError("'study' is for a database, and this is a table");
  results.objectives = reading.objectives = objectives_to_learn(entry, spec.objectives, spec);
  results.is_goal_assumed = entry["goal"].is_null();
  try {
    read_trials(path, reading, [&](ImportedTrial trial) { add_imported(results, curves, std::move(trial), spec); });
  } catch (const InputError& error) {
    if (!entry["metric"].is_null()) throw;
    throw InputError(fmt::format("{}\nFor a table with another metric, write {}.", error.what(), kLongFormHint));
  }
  results.curves = curves.lesson();
  return results;
}

}  // namespace trimtab
