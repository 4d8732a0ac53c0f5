#include "cli/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/locate.h"
#include "cli/verdict_text.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/runs.h"
#include "core/shell_words.h"
#include "document/words.h"
#include "os/file.h"

namespace trimtab {

std::string brief(const Value& value) {
  if (value.is_null()) return "-";
  return value.type() == Value::Type::kFloat ? format_number(value.as_number()) : to_text(value);
}

std::string brief_pairs(const Value& map) {
  return join(names_by(map.members(), [](const Member& one) { return one.key + "=" + brief(one.value); }), " ");
}

std::string brief_parameter(const Value& value) {
  const auto is_float = [](const Member& member) { return member.value.type() == Value::Type::kFloat; };
  if (value.is_map() && !value.as_map().empty() && std::ranges::all_of(value.as_map(), is_float)) {
    const auto pair = [](const Member& one) { return to_json(one.key) + ":" + brief_parameter(one.value); };
    return "{" + join(names_by(value.as_map(), pair), ",") + "}";
  }
  const std::string text = brief(value);
  return value.type() == Value::Type::kFloat && parse_integer(text) ? text + ".0" : text;
}

std::string brief_params(const Value& params) {
  const auto pair = [](const Member& one) { return one.key + "=" + brief_parameter(one.value); };
  return join(names_by(params.members(), pair), " ");
}

std::string brief_seconds(const Value& seconds) { return format_duration(std::llround(seconds.as_number() * 1000)); }

std::string brief_results(const Trial& trial, const Spec& spec) {
  Value results;
  for (const Objective& objective : spec.objectives) {
    if (const auto value = trial.result.value(objective)) results.set(objective.metric, *value);
  }
  return brief_pairs(results);
}

std::string describe_objectives(const Spec& spec) {
  if (spec.is_plain_step()) return "none: the step is no sweep";
  if (spec.lacks_objective()) return "no objective";
  std::vector<std::string> parts = names_by(spec.objectives, [](const Objective& objective) {
    return fmt::format("{} {} (its {} value{})", objective.goal == Objective::Goal::kMaximize ? "maximize" : "minimize",
                       objective.metric, name_of(objective.take),
                       objective.passes == Objective::Passes::kMean ? ", averaged over its passes" : "");
  });
  for (const Constraint& constraint : spec.constraints) parts.push_back("with " + constraint.text());
  if (spec.repeat.is_list())
    parts.push_back(
        fmt::format("averaged over {} of {}", count_of(std::ssize(spec.repeat.values), "value"), spec.repeat.name));
  return join(parts, ", ");
}

std::string describe_counts(const Experiment& experiment) {
  Value counts;
  for (std::size_t state = 0; state < kTrialStateNames.size(); ++state)
    counts.set(kTrialStateNames.at(state), experiment.count(static_cast<TrialState>(state)));
  return describe_counts(counts);
}

std::string describe_counts(const Value& counts) {
  using enum TrialState;
  std::vector<std::string> parts;
  for (const TrialState state : {kSucceeded, kStopped, kFailed, kTimedOut, kCanceled, kRunning, kPaused, kQueued}) {
    const std::int64_t count = counts[name_of(state)].as_int();
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return parts.empty() ? "none yet" : join(parts, ", ");
}

Style style_of(TrialState state) {
  switch (state) {
    case TrialState::kFailed:
    case TrialState::kTimedOut: return Style::kRed;
    case TrialState::kRunning: return Style::kCyan;
    case TrialState::kQueued:
    case TrialState::kPaused: return Style::kYellow;
    case TrialState::kStopped:
    case TrialState::kCanceled: return Style::kDim;
    case TrialState::kSucceeded: break;
  }
  return Style::kPlain;
}

std::string describe_best(const Value& best, const Spec& spec, const Value& verdict) {
  if (spec.is_plain_step())
    return best["metrics"].members().empty() ? "" : indented(brief_pairs(best["metrics"]), "Reported: ");
  const RoundedBest rounded = rounded_best(best, verdict);
  const std::string which = spec.objectives.size() > 1 ? " of " + spec.objectives.front().metric : "";
  const std::string interval =
      rounded.interval.empty() ? "" : fmt::format("90% interval{}: {}; ", which, rounded.interval);
  Value results;
  for (std::size_t index = 0; index < spec.objectives.size(); ++index) {
    results.set(spec.objectives[index].metric, index == 0 ? Value(rounded.value) : best["values"].items().at(index));
  }
  std::string text =
      styled(printable(fmt::format("Best: trial {}, {}", best["id"].as_int(), brief_pairs(results))), Style::kGreen);
  text += printable(fmt::format(" ({}{} value; {} at step {})", interval,
                                best["objective"].items().front()["take"].as_string(), best["state"].as_string(),
                                best["step"].as_int())) +
          "\n";
  Table table;
  for (const auto& [name, value] : best["params"].members()) table.add({"", name, to_text(value)});
  text += table.text();
  for (const Value& note : best["notes"].items()) text += indented(note.as_string() + ".", "Note: ");
  if (spec.objectives.size() > 1)
    text += "That is by the first objective; `trimtab best --pareto` shows the trade-offs.\n";
  if (best["checkpoint"].is_string()) text += indented(display_path(best["checkpoint"].as_string()), "Checkpoint: ");
  const std::string dir = best["dir"].string_or_empty();
  for (const std::string& files : {layout::written_files(dir), layout::written_above(dir)}) {
    if (!dir.empty() && os::is_directory(files)) text += indented(display_path(files), "Files: ");
  }
  return text;
}

std::string describe_last_failure(const Experiment& experiment, const std::string& state_dir) {
  const Trial* last = nullptr;
  for (const Trial& trial : experiment.runs()) {
    if (trial.has_failed() && !trial.attempts.empty() && (last == nullptr || trial.since >= last->since)) last = &trial;
  }
  if (last == nullptr) return "";
  std::string text =
      indented(fmt::format("Trial {} {}: {}", id_in_words(last->id), name_of(last->state), last->reason), "");
  const std::string tail = last->attempts.back().end.value_or(AttemptEnd{}).stderr_tail;
  if (!trim(tail).empty()) text += "The end of its stderr:\n" + indented(tail, "  | ");
  return text +
         fmt::format(
             "`trimtab logs {} {}` shows all that it printed{}.\n", printable(shell_quote(display_path(state_dir))),
             std::to_string(trial_of(last->id)) + (last->role ? fmt::format(" --run {}", run_number(last->id)) : ""),
             last->attempts.back().peers.empty() ? "" : ", with `--rank N` for a worker other than 0");
}

}  // namespace trimtab
