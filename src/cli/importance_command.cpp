#include <fmt/core.h>

#include <cmath>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "search/importance.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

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

}  // namespace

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

}  // namespace trimtab
