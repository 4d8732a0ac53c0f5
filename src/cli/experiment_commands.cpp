// The commands that read an experiment as a whole.
#include <fmt/core.h>

#include <cmath>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "cli/pipeline_commands.h"
#include "cli/priors_text.h"
#include "cli/verdict_text.h"
#include "core/error.h"
#include "exchange/tensorboard.h"
#include "exchange/trial_table.h"
#include "os/file.h"
#include "search/importance.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

std::string live_trials_table(const Summary& summary) {
  Table table;
  std::int64_t unshown = summary.live_runs();
  for (const Trial* trial : summary.first_live_runs()) {
    const Value view = summary.trial(*trial);
    table.add(
        {fmt::format("  trial {}", id_in_words(trial->id)), view["state"].as_string(), brief_seconds(view["duration"]),
         fmt::format("step {}", trial->result.step), brief_results(*trial, summary.spec()), view["reason"].as_string()},
        style_of(trial->state));
    --unshown;
  }
  return table.text() + (unshown > 0 ? fmt::format("  and {} more\n", unshown) : "");
}

void print_bars(const std::vector<Importance>& importances) {
  constexpr double kFullBar = 40;
  Table table({"parameter", "share", ""});
  for (const auto& [name, share, note] : importances) {
    const std::string bar(static_cast<std::size_t>(std::lround(kFullBar * share.value_or(0))), '#');
    table.add({name, share ? fmt::format("{:4.0f}%", 100 * *share) : "    -",
               fmt::format("{}{}{}", bar, bar.empty() || note.empty() ? "" : "  ", note)});
  }
  print(table.text());
}

int export_for_tensorboard(const Arguments& arguments, const std::string& folder) {
  if (folder.empty()) arguments.refuse("--format tensorboard writes a folder: name it with -o");
  ExperimentViews views(locate(arguments, target_alone(arguments)));
  write_tensorboard(views, folder);
  print_note(fmt::format("Wrote {0} to {1}; `tensorboard --logdir {1}` shows them",
                         count_of(views.experiment().next_id(), "trial"), folder));
  return kDone;
}

}  // namespace

int status_command(const Arguments& arguments) {
  const std::string state_dir = locate_state(arguments, target_alone(arguments));
  if (is_pipeline_folder(state_dir) && !arguments.has("step")) return show_pipeline_status(arguments, state_dir);
  const Summary summary(locate(arguments, target_alone(arguments)));
  const Value status = summary.status();
  if (arguments.wants_json()) return finish_with_json(status);
  const Spec& spec = summary.spec();
  const std::string reason = status["reason"].as_string();
  Table table;
  table.add({"Sweep", fmt::format("{} ({})", spec.name, display_path(summary.state_dir()))});
  const std::string state = summary.suspension().empty() ? status["state"].as_string() : "suspended";
  table.add({"State", state + (reason.empty() ? "" : ": " + reason)});
  table.add({"Objective", describe_objectives(spec)});
  table.add({"Search", status["search"].as_string()});
  if (!status["priors"].items().empty()) table.add({"Trust", describe_trust(status["priors"])});
  if (spec.scheduler.name != "none") table.add({"Scheduler", spec.scheduler.name});
  table.add({"Time",
             brief_seconds(status["elapsed"]) + (spec.limits.time ? " of " + format_duration(*spec.limits.time) : "")});
  for (const Value& accepted : status["accepted_changes"].items())
    table.add({"Accepted", join(accepted["changes"].strings(), "; ")});
  for (const Value& warning : status["warnings"].items()) table.add({"Warning", warning.as_string()}, Style::kYellow);
  table.add({"Trials", describe_counts(status["counts"]) +
                           (spec.limits.trials ? fmt::format(" (limit {})", *spec.limits.trials) : "")});
  if (spec.limits.runs || spec.repeat.is_set() || !summary.race().empty())
    table.add({"Runs", std::to_string(summary.runs_used()) +
                           (spec.limits.runs ? fmt::format(" (limit {})", *spec.limits.runs) : "")});
  if (!summary.race().empty() && !reason.ends_with(summary.race())) table.add({"Race", summary.race()});
  print(table.text() + live_trials_table(summary));
  print(status["best"].is_null() ? "Best: none, since " + summary.no_best_reason() + "\n"
                                 : describe_best(status["best"], spec, status["verdict"]));
  print(describe_verdict(status["verdict"], "Verdict", ProvenNoEffect::kLeftToWarnings));
  return kDone;
}

int list_command(const Arguments& arguments) {
  const std::string given = target_alone(arguments).experiment;
  const std::string folder = given.empty() ? "." : given;
  if (!os::is_directory(folder)) throw InputError("there is no folder " + folder);
  Value entries = Value::list();
  for (const std::string& state_dir : experiments_in(folder)) {
    entries.push(list_entry(state_dir, [&state_dir] { return Summary(state_dir).status_without_verdict(); }));
  }
  if (arguments.wants_json()) return finish_with_json(entries);
  Table table({"name", "state", "trials", "best", "reason"});
  for (const Value& entry : entries.items()) {
    std::int64_t trials = 0;
    for (const Member& count : entry["counts"].members()) trials += count.value.as_int();
    table.add({entry["name"].as_string(), entry["state"].as_string(),
               entry["steps"].is_list() ? count_of(trials, "step") : std::to_string(trials),
               brief(entry["best"]["value"]), entry["reason"].as_string()});
  }
  print(entries.items().empty() ? "There is no experiment here. `trimtab init` writes a starter config.\n"
                                : table.text());
  return kDone;
}

int checkpoints_command(const Arguments& arguments) {
  const ExperimentViews views(locate(arguments, target_alone(arguments)));
  const Value checkpoints = views.checkpoints();
  if (arguments.wants_json()) return finish_with_json(checkpoints);
  Table table({"trial", "step", views.spec().objectives.front().metric, "size", "path", "held because"});
  std::int64_t bytes = 0;
  for (const Value& checkpoint : checkpoints.items()) {
    bytes += checkpoint["size"].as_int();
    const std::string holders = join(checkpoint["holders"].strings(), "; ");
    table.add({id_in_words(run_id(checkpoint["trial"].as_int(), checkpoint["run"].as_int())), brief(checkpoint["step"]),
               brief(checkpoint["value"]), format_bytes(checkpoint["size"].as_int()),
               display_path(checkpoint["path"].as_string()),
               holders.empty() ? "nothing: it is about to be deleted" : holders});
  }
  if (!checkpoints.items().empty()) print(table.text());
  print(fmt::format("{}, {}\n", count_of(std::ssize(checkpoints.items()), "checkpoint"), format_bytes(bytes)));
  return kDone;
}

int importance_command(const Arguments& arguments) {
  const ExperimentViews views(locate(arguments, target_alone(arguments)));
  const std::vector<Importance> importances =
      parameter_importance(views.experiment(), objective_index(views.spec(), arguments.text("metric")));
  if (arguments.wants_json()) {
    print_json(importance_view(importances));
  } else if (!importances.empty()) {
    print_bars(importances);
  }
  if (!importances.empty()) return kDone;
  print_error(fmt::format("importance needs at least {} trials with a result in the present space, not all equal",
                          kLeastTrialsForImportance));
  return kNoResult;
}

int export_command(const Arguments& arguments) {
  const std::string output = arguments.text("output").value_or("");
  const std::string format =
      arguments.text("format").value_or(arguments.wants_json() || output.ends_with(".json") ? "json" : "csv");
  if (format == "tensorboard") return export_for_tensorboard(arguments, output);
  if (format != "csv" && format != "json")
    arguments.refuse(fmt::format("--format is csv, json or tensorboard (found '{}')", format));
  Summary summary(locate(arguments, target_alone(arguments)));
  const auto write_trials = [&](const TextSink& write) {
    if (format == "csv") return write_trials_as_csv(streamed_trials(summary), summary.spec(), write);
    write_trials_as_json(streamed_trials(summary), 2, write);
    write("\n");
  };
  if (output.empty()) {
    write_buffered(print_verbatim, write_trials);
  } else {
    if (os::absolute_path(output) == summary.configuration().file) {
      arguments.refuse(output + " is the sweep's config: name another file");
    }
    const os::File file = os::File::open_to_replace(output);
    write_buffered([&file](std::string_view text) { file.write(text); }, write_trials);
    print_note(fmt::format("Wrote {} to {}", count_of(summary.trial_count(), "trial"), output));
  }
  return kDone;
}

}  // namespace trimtab
