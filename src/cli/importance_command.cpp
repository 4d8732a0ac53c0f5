#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "controller/views.h"
#include "core/text.h"
#include "search/importance.h"

namespace trimtab {
namespace {

std::size_t chosen_objective(const Arguments& arguments, const Spec& spec) {
  std::vector<std::string> metrics;
  metrics.reserve(spec.objectives.size());
  for (const Objective& objective : spec.objectives) metrics.push_back(objective.metric);
  const std::string wanted = arguments.text("metric").value_or(metrics.front());
  const auto found = std::ranges::find(metrics, wanted);
  if (found == metrics.end()) {
    arguments.refuse(fmt::format("--metric must name an objective: {} (found '{}')", join(metrics, ", "), wanted));
  }
  return static_cast<std::size_t>(found - metrics.begin());
}

void print_bars(const std::vector<Importance>& importances) {
  constexpr double kFullBar = 40;
  Table table({"parameter", "share", ""});
  for (const auto& [name, share] : importances) {
    const auto length = static_cast<std::size_t>(std::lround(kFullBar * share));
    table.add({name, fmt::format("{:4.0f}%", 100 * share), std::string(length, '#')});
  }
  print(table.text());
}

}  // namespace

int importance_command(const Arguments& arguments) {
  const Views views(locate(arguments, target_alone(arguments)));
  const std::vector<Importance> importances =
      parameter_importance(views.experiment(), chosen_objective(arguments, views.spec()));
  if (arguments.wants_json()) {
    Value rows = Value::list();
    for (const auto& [name, share] : importances) rows.push(Value::map({{"name", name}, {"share", share}}));
    print_json(rows);
  } else if (!importances.empty()) {
    print_bars(importances);
  }
  if (!importances.empty()) return kDone;
  print_error(fmt::format("importance needs at least {} trials with a result in the present space, not all equal",
                          kLeastTrialsForImportance));
  return kNoResult;
}

}  // namespace trimtab
