// The commands that read trials.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "core/error.h"
#include "core/ranking.h"
#include "document/words.h"
#include "pipeline/run_record.h"
#include "views/trial_query.h"

namespace trimtab {
namespace {

// The parameters of all rows, in the order of their first appearance.
std::vector<std::string> parameters_in(const Value& rows) {
  std::vector<std::string> names;
  for (const Value& row : rows.items()) {
    for (const Member& member : row["params"].members()) {
      if (std::ranges::find(names, member.key) == names.end()) names.push_back(member.key);
    }
  }
  return names;
}

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string> parameter_cells(const Value& row, const std::vector<std::string>& names) {
  return names_by(names, [&row](const std::string& name) { return brief_parameter(row["params"][name]); });
}

std::string brief_interval(const Value& interval) {
  return interval.is_null() ? "-" : join(names_by(interval.items(), brief), " to ");
}

void print_runs(const Value& view) {
  Table table({"run", "state", "value", "purpose", "parameters", "reason"});
  for (std::int64_t number = 0; const Value& run : view["runs"].items()) {
    Value own = run["params"];
    std::erase_if(own.as_map(), [&view](const Member& one) { return view["params"][one.key] == one.value; });
    table.add({std::to_string(number++), brief(run["state"]), brief(run["value"]), brief(run["purpose"]),
               brief_params(own), brief(run["reason"])});
  }
  print(table.text());
}

// The metrics that a table shows where no objective says which matter.
std::vector<std::string> first_metrics(const Value& rows) {
  constexpr std::size_t kMostColumns = 4;
  std::vector<std::string> names;
  for (const Value& row : rows.items()) {
    for (const Member& metric : row["metrics"].members()) {
      if (names.size() < kMostColumns && std::ranges::count(names, metric.key) == 0) names.push_back(metric.key);
    }
  }
  return names;
}

void print_trials(const Arguments& arguments, const ExperimentViews& views, const std::vector<const Trial*>& trials) {
  Value rows = Value::list();
  for (const Trial* trial : trials) rows.push(views.trial(*trial));
  if (arguments.wants_json()) return print_json(rows);

  const std::vector<std::string> parameters = parameters_in(rows);
  const bool lacks_objective = views.spec().lacks_objective();
  const auto metrics = lacks_objective ? first_metrics(rows) : names_by(views.spec().objectives, &Objective::metric);
  auto header = joined({"id", "state"}, metrics);
  const bool has_repeats = std::ranges::any_of(trials, [](const Trial* trial) { return trial->runs.size() > 1; });
  if (has_repeats) header = joined(header, {"90% interval", "runs"});
  Table table(joined(joined(joined(header, {"step", "time"}), parameters), {"reason"}));
  const Trial* best = best_trial(views.experiment());
  for (const Value& row : rows.items()) {
    const Trial& trial = views.experiment().trial(row["id"].as_int());
    const auto reported = [&row](const std::string& name) { return brief(row["metrics"][name]); };
    auto cells = joined({brief(row["id"]), brief(row["state"])},
                        lacks_objective ? names_by(metrics, reported) : names_by(row["values"].items(), brief));
    if (has_repeats)
      cells = joined(cells, {brief_interval(row["interval"]), std::to_string(row["runs"].items().size())});
    cells =
        joined(joined(cells, {brief(row["step"]), brief_seconds(row["duration"])}), parameter_cells(row, parameters));
    table.add(joined(cells, {brief(row["reason"]) + (&trial == best ? " (best)" : "")}),
              &trial == best ? Style::kGreen : style_of(trial.state));
  }
  print(table.text());
}

void print_trial(const Value& view) {
  Table table;
  table.add({"Trial", fmt::format("{} ({})", brief(view["id"]), brief(view["source"]))});
  table.add({"State", brief(view["state"]) + ": " + brief(view["reason"])});
  table.add({"Parameters", brief_params(view["params"])});
  table.add({"Metrics", fmt::format("{} (step {})", brief_pairs(view["metrics"]), brief(view["step"]))});
  if (!view["interval"].is_null()) table.add({"90% interval", brief_interval(view["interval"])});
  if (view["dir"].is_string()) table.add({"Folder", display_path(view["dir"].as_string())});
  if (view["checkpoint"].is_string()) table.add({"Checkpoint", display_path(view["checkpoint"].as_string())});
  for (const Value& warning : view["warnings"].items()) table.add({"Warning", warning.as_string()}, Style::kYellow);
  for (const Value& attempt : view["attempts"].items()) {
    const std::string gpus = join(attempt["gpus"].strings(), ",");
    table.add({"Attempt " + brief(attempt["attempt"]),
               fmt::format("{} on {}{}, from step {}{}", brief(attempt["state"]), brief(attempt["host"]),
                           gpus.empty() ? "" : " GPU " + gpus, brief(attempt["from_step"]),
                           attempt["ended"].is_null() ? "" : ": " + brief(attempt["reason"]))});
    for (const Value& worker : attempt["workers"].items()) {
      const std::string own = join(worker["gpus"].strings(), ",");
      table.add({"  Rank " + brief(worker["rank"]), brief(worker["host"]) + (own.empty() ? "" : " GPU " + own)});
    }
  }
  print(table.text());
  if (view["runs"].items().size() > 1) print_runs(view);
  const auto& attempts = view["attempts"].items();
  if (!attempts.empty() && attempts.back()["stderr"].is_string())
    print(indented(attempts.back()["stderr"].as_string(), "  | "));
}

TrialQuery trial_query_in(const Arguments& arguments) {
  TrialQuery query{.search = arguments.text("search"),
                   .sort = arguments.text("sort").value_or(arguments.has("top") ? "rank" : "id"),
                   .limit = arguments.count("top").value_or(INT64_MAX)};
  for (const auto& [flag, text] : arguments.flags) {
    if (flag == "filter") query.filters.push_back(text);
  }
  if (const auto states = arguments.text("state")) query.states = split(*states, ',');
  for (const std::string& state : query.states.value_or(std::vector<std::string>())) {
    if (trial_state_named(state)) continue;
    const std::vector<std::string> names(kTrialStateNames.begin(), kTrialStateNames.end());
    arguments.refuse(fmt::format("--state is one of {} (found '{}')", join(names, ", "), state));
  }
  return query;
}

int say_no_best(const Arguments& arguments, const Summary& summary) {
  if (arguments.wants_json()) print_json(arguments.has("pareto") ? Value::list() : Value());
  print_error("there is no best trial: " + summary.no_best_reason());
  return kNoResult;
}

}  // namespace

int trials_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 0, 1);
  const ExperimentViews views(locate(arguments, target));
  if (target.rest.empty()) {
    print_trials(arguments, views, query_trials(views, trial_query_in(arguments)).trials);
  } else {
    const Value view = views.trial(views.experiment().trial(ids_of(target).front()));
    arguments.wants_json() ? print_json(view) : print_trial(view);
  }
  return kDone;
}

int best_command(const Arguments& arguments) {
  const Summary summary(locate(arguments, target_alone(arguments)));
  if (summary.best_trial() == nullptr) return say_no_best(arguments, summary);
  const Value view = summary.best(*summary.best_trial());
  if (arguments.has("pareto")) {
    const ExperimentViews views(summary.state_dir());
    print_trials(arguments, views, pareto_front(views.experiment()));
  } else if (arguments.wants_json()) {
    print_json(view);
  } else {
    print(describe_best(view, summary.spec(), summary.verdict()));
    if (view["command"].is_string()) print("Command:\n" + indented(view["command"].as_string(), "  "));
  }
  // A pipeline's result is its outputs, and a sweep that it takes from the cache comes without checkpoints.
  const std::string missing = summary.missing_checkpoint(*summary.best_trial());
  if (missing.empty() || is_pipeline_folder(locate_state(arguments, target_alone(arguments)))) return kDone;
  print_error(fmt::format("trial {} is the best, but {}", summary.best_trial()->id, missing));
  return kNoResult;
}

int lineage_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 0, 1);
  const ExperimentViews views(locate(arguments, target));
  const Trial* trial =
      target.rest.empty() ? best_trial(views.experiment()) : &views.experiment().trial(ids_of(target).front());
  if (trial == nullptr) return say_no_best(arguments, views);
  const Value stages = views.lineage(*trial);
  if (arguments.wants_json()) return finish_with_json(stages);
  const std::vector<std::string> names = parameters_in(stages);
  Table table(joined({"steps", "trial"}, names));
  for (const Value& stage : stages.items()) {
    const std::string steps = fmt::format("{}-{}", stage["from_step"].as_int() + 1, stage["to_step"].as_int());
    table.add(joined({stage["from_step"] == stage["to_step"] ? "none" : steps, brief(stage["id"])},
                     parameter_cells(stage, names)));
  }
  print(table.text());
  return kDone;
}

}  // namespace trimtab
