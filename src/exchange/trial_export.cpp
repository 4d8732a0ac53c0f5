#include <unordered_map>

#include "core/json.h"
#include "core/param_shapes.h"
#include "exchange/csv.h"
#include "exchange/trial_table.h"

namespace trimtab {
namespace {

// The columns for one of a trial's maps, in the order in which their names were first added.
class ColumnGroup {
 public:
  void add(const std::string& name) {
    if (positions_.try_emplace(name, names_.size()).second) names_.push_back(name);
  }

  void add_keys_of(const Value& map) {
    for (const Member& member : map.members()) add(member.key);
  }

  void append_headings(std::vector<std::string>& cells, const std::string& prefix) const {
    for (const std::string& name : names_) cells.push_back(prefix + name);
  }

  void append_cells(std::vector<std::string>& cells, const Value& map, std::string (*show)(const Value&)) const {
    const std::size_t first = cells.size();
    cells.resize(first + names_.size());
    for (const Member& member : map.members()) cells[first + positions_.at(member.key)] = show(member.value);
  }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> positions_;
};

std::string cell_of(const Value& value) { return value.is_null() ? "" : to_text(value); }

}  // namespace

void write_trials_as_csv(const TrialViews& trials, const Spec& spec, const TextSink& write) {
  const std::vector<std::string> fields = {"id", "state", "value", "step", "source", "reason"};
  ColumnGroup params;
  ColumnGroup metrics;
  std::vector<std::size_t> further_bests;  // objectives whose value is neither `value` nor a last report
  for (const std::string& name : spec.space.names()) params.add(name);
  for (std::size_t index = 0; index < spec.objectives.size(); ++index) {
    const Objective& objective = spec.objectives[index];
    if (index > 0 && (objective.take != Objective::Take::kLast || objective.passes == Objective::Passes::kMean))
      further_bests.push_back(index);
    if (!spec.lacks_objective()) metrics.add(objective.metric);
  }
  bool has_repeats = false;
  trials([&](const Value& trial) {
    has_repeats = has_repeats || trial["runs"].items().size() > 1;
    params.add_keys_of(params_for_storage(spec.space, trial["params"]));
    metrics.add_keys_of(trial["metrics"]);
  });

  std::vector<std::string> cells = fields;
  params.append_headings(cells, "params.");
  metrics.append_headings(cells, "metrics.");
  for (const std::size_t index : further_bests) cells.push_back("values." + std::to_string(index));
  if (has_repeats) cells.insert(cells.end(), {"runs", "interval.low", "interval.high"});
  write(exchange::csv_line(cells));
  trials([&](const Value& trial) {
    cells.clear();
    for (const std::string& field : fields) cells.push_back(cell_of(trial[field]));
    params.append_cells(cells, params_for_storage(spec.space, trial["params"]), to_text);
    metrics.append_cells(cells, trial["metrics"], cell_of);
    const Value::List& values = trial["values"].items();
    for (const std::size_t index : further_bests) cells.push_back(index < values.size() ? cell_of(values[index]) : "");
    if (has_repeats) {
      const Value::List& interval = trial["interval"].items();
      cells.insert(cells.end(),
                   {std::to_string(trial["runs"].items().size()), interval.empty() ? "" : cell_of(interval.front()),
                    interval.empty() ? "" : cell_of(interval.back())});
    }
    write(exchange::csv_line(cells));
  });
}

void write_trials_as_json(const TrialViews& trials, int indent, const TextSink& write) {
  JsonListWriter list(write, indent);
  trials([&list](Value trial) { list.add(std::move(trial)); });
  list.close();
}

}  // namespace trimtab
