// `trimtab compare`: sweeps side by side.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "core/error.h"
#include "document/words.h"
#include "os/file.h"
#include "pipeline/run_record.h"
#include "session/sources.h"
#include "verdict/digits.h"
#include "views/comparison.h"

namespace trimtab {
namespace {

// --step applies to those of the experiments that are pipelines.
std::string sweep_named(const Arguments& arguments, const std::string& name) {
  const std::string state_dir = locate_state(arguments, {.experiment = name});
  return is_pipeline_folder(state_dir) ? locate(arguments, {.experiment = name}) : state_dir;
}

std::string latest_set_aside(const std::string& state_dir) {
  const std::string home = state_dir + "/" + kEarlier;
  std::int64_t latest = -1;
  for (const std::string& name : os::is_directory(home) ? os::list_directory(home) : std::vector<std::string>()) {
    if (is_state_folder(fmt::format("{}/{}", home, name))) latest = std::max(latest, parse_integer(name).value_or(-1));
  }
  if (latest < 0) {
    throw InputError(fmt::format("{} has set no earlier results aside, so name a second sweep to compare it with",
                                 display_path(state_dir)));
  }
  return fmt::format("{}/{}", home, latest);
}

// The labels are the words that the user typed, since sweeps in different folders often have the same name.
std::vector<std::pair<std::string, std::string>> labelled_folders(const Arguments& arguments) {
  std::vector<std::pair<std::string, std::string>> folders;
  if (arguments.words.size() < 2) {
    const std::string now = sweep_named(arguments, arguments.words.empty() ? "" : arguments.words.front());
    const std::string earlier = latest_set_aside(now);
    return {{fmt::format("{}/{}", kEarlier, os::file_name(earlier)), earlier}, {os::file_name(now), now}};
  }
  for (const std::string& word : arguments.words) {
    std::string state_dir = sweep_named(arguments, word);
    for (const auto& [label, known] : folders) {
      if (os::real_path(known) == os::real_path(state_dir))
        throw InputError(fmt::format("'{}' and '{}' are the same sweep", label, word));
    }
    folders.emplace_back(word, std::move(state_dir));
  }
  return folders;
}

// "-" where the verdict lacks the finding or the figure.
std::string figure_in(const Value& sweep, std::string_view kind, std::string_view key,
                      const std::function<std::string(const Value&)>& format) {
  for (const Value& finding : sweep["verdict"].items()) {
    if (finding["kind"].as_string() == kind && !finding[key].is_null()) return format(finding[key]);
  }
  return "-";
}

std::string interval_text(const Value& sweep) {
  const Value& interval = sweep["best"]["interval"];
  return interval.is_list() ? fmt::format("{} to {}", brief(interval.items().front()), brief(interval.items().back()))
                            : "-";
}

std::string region_text(const Value& region) {
  if (region.is_null()) return "";
  if (region["values"].is_list()) {
    const auto values = region["values"].items();
    return values.size() < 2 ? "" : " (" + join(names_by(values, brief_parameter), ", ") + ")";
  }
  const auto text = [](const Value& end) {
    return end.type() == Value::Type::kFloat ? fmt::format("{:.3g}", end.as_number()) : brief(end);
  };
  return text(region["low"]) == text(region["high"])
             ? ""
             : fmt::format(" ({} to {})", text(region["low"]), text(region["high"]));
}

// A share is the part of a map that its name's last word gives.
std::string best_value_text(const Value& params, const std::string& name) {
  if (const Value* value = params.find(name)) return brief_parameter(*value);
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "-" : brief(params[name.substr(0, dot)][name.substr(dot + 1)]);
}

std::string side_by_side(const Value& comparison, std::span<const ComparedSweep> sweeps) {
  const auto facts = comparison["sweeps"].items();
  std::vector<std::string> header = {""};
  for (const ComparedSweep& sweep : sweeps) header.push_back(sweep.label);
  Table table(header);
  const auto add = [&](const std::string& title, const std::function<std::string(std::size_t)>& cell) {
    std::vector<std::string> cells = {title};
    for (std::size_t index = 0; index < facts.size(); ++index) cells.push_back(cell(index));
    if (std::cmp_less(std::ranges::count(cells, "-"), facts.size())) table.add(std::move(cells));
  };
  const auto add_figure = [&](const std::string& title, const char* kind, const char* key, const auto& format) {
    add(title, [&](std::size_t index) { return figure_in(facts[index], kind, key, format); });
  };
  const auto estimate_if_any = [](const Value& figure) {
    return figure.as_number() > 0 ? verdict::format_estimate(figure.as_number()) : "-";
  };
  const auto time_if_any = [](const Value& time) { return time.as_number() > 0 ? brief_seconds(time) : "-"; };
  add("State", [&](std::size_t index) { return facts[index]["state"].as_string(); });
  add("Objective", [&](std::size_t index) { return describe_objectives(sweeps[index].summary->spec()); });
  add("Best", [&](std::size_t index) {
    const Value& best = facts[index]["best"];
    if (best.is_null()) return std::string("none");
    return fmt::format("{} (trial {})", join(names_by(best["values"].items(), brief), ", "), best["id"].as_int());
  });
  add("90% interval", [&](std::size_t index) { return interval_text(facts[index]); });
  add_figure("May be luck", "noise", "luck", estimate_if_any);
  add("Trials", [&](std::size_t index) { return describe_counts(facts[index]["counts"]); });
  add("Runs", [&](std::size_t index) {
    const Summary& summary = *sweeps[index].summary;
    return summary.runs_used() > summary.trial_count() ? std::to_string(summary.runs_used()) : "-";
  });
  add_figure("Compute", "cost", "spent", brief_seconds);
  add_figure("GPU time", "cost", "gpu_spent", time_if_any);
  add("Time", [&](std::size_t index) { return brief_seconds(facts[index]["elapsed"]); });
  for (const Value& parameter : comparison["parameters"].items()) {
    const std::string& name = parameter["parameter"].as_string();
    add("  " + name, [&](std::size_t index) {
      return best_value_text(facts[index]["best"]["params"], name) + region_text(parameter["regions"].items()[index]);
    });
  }
  return table.text() + "Each parameter has its best value, and in brackets those of the leading trials.\n";
}

std::string contrast_text(const Value& comparison, const Value& contrast) {
  const std::string& label = contrast["sweep"].as_string();
  std::string text = "\n" + indented(contrast["gap"]["text"].as_string(), "");
  const auto add_lines = [&text](const std::string& title, const Value& lines) {
    if (!lines.items().empty()) text += indented(title, "") + indented(join(lines.strings(), "\n"), "  ");
  };
  const Value& differences = contrast["differences"];
  add_lines(fmt::format("What trials run differs in {}:", label), differences["results"]);
  add_lines("The search differs:", differences["search"]);
  add_lines("Both read these, which are too large to have been compared:", differences["unchecked"]);
  if (differences["results"].items().empty() && differences["search"].items().empty())
    text += "No difference in their set-up was found.\n";
  std::string moves;
  for (const Value& parameter : comparison["parameters"].items()) {
    for (const Value& move : parameter["moves"].items()) {
      if (move["sweep"].as_string() == label) moves += indented(move["text"].as_string(), "");
    }
  }
  return text + (moves.empty() ? "The results do not show that the best region has moved.\n" : moves);
}

}  // namespace

int compare_command(const Arguments& arguments) {
  std::deque<Summary> summaries;
  std::vector<ComparedSweep> sweeps;
  for (const auto& [label, state_dir] : labelled_folders(arguments)) {
    sweeps.push_back({label, &summaries.emplace_back(state_dir)});
    if (const Spec& spec = summaries.back().spec(); spec.lacks_objective() && !spec.is_plain_step())
      throw InputError("the sweep '" + spec.name + "' has no objective to compare by");
    if (summaries.back().spec().is_plain_step())
      throw InputError(fmt::format("'{}' is a step without a space, so it has no search to compare", label));
  }
  const Value comparison = comparison_view(sweeps);
  if (arguments.wants_json()) return finish_with_json(comparison);
  print(side_by_side(comparison, sweeps));
  for (const Value& contrast : comparison["contrasts"].items()) print(contrast_text(comparison, contrast));
  return kDone;
}

}  // namespace trimtab
