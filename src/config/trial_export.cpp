#include <set>

#include "config/csv.h"
#include "config/trial_table.h"
#include "core/delivery.h"
#include "core/json.h"

namespace trimtab {
namespace {

// `names`, and after them whatever else the trials have under `group`.
std::vector<std::string> with_others(std::vector<std::string> names, const Value& trials, std::string_view group) {
  std::set<std::string> known(names.begin(), names.end());
  for (const Value& trial : trials.items()) {
    for (const Member& member : trial[group].members()) {
      if (known.insert(member.key).second) names.push_back(member.key);
    }
  }
  return names;
}

std::string cell_of(const Value& value) { return value.is_null() ? "" : to_text(value); }

}  // namespace

std::string trials_to_csv(const Value& views, const Spec& spec) {
  Value trials = views;
  for (Value& trial : trials.as_list()) trial.set("params", as_stored(spec.space, trial["params"]));
  const std::vector<std::string> fields = {"id", "state", "value", "step", "source", "reason"};
  std::vector<std::string> metrics;
  std::vector<std::size_t> further_bests;  // objectives whose value is neither `value` nor a last report
  for (const Objective& objective : spec.objectives) {
    if (!metrics.empty() && (objective.take != Objective::Take::kLast || objective.passes == Objective::Passes::kMean))
      further_bests.push_back(metrics.size());
    metrics.push_back(objective.metric);
  }
  metrics = with_others(std::move(metrics), trials, "metrics");
  const std::vector<std::string> params = with_others(spec.space.names(), trials, "params");

  std::vector<std::string> cells = fields;
  for (const std::string& name : params) cells.push_back("params." + name);
  for (const std::string& name : metrics) cells.push_back("metrics." + name);
  for (const std::size_t index : further_bests) cells.push_back("values." + std::to_string(index));
  std::string csv = config::csv_line(cells);
  for (const Value& trial : trials.items()) {
    cells.clear();
    for (const std::string& field : fields) cells.push_back(cell_of(trial[field]));
    for (const std::string& name : params) {
      const Value* value = trial["params"].find(name);
      cells.push_back(value != nullptr ? to_text(*value) : "");
    }
    for (const std::string& name : metrics) cells.push_back(cell_of(trial["metrics"][name]));
    const Value::List& values = trial["values"].items();
    for (const std::size_t index : further_bests) cells.push_back(index < values.size() ? cell_of(values[index]) : "");
    csv += config::csv_line(cells);
  }
  return csv;
}

}  // namespace trimtab
