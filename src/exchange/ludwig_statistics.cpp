#include "exchange/ludwig_statistics.h"

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "core/python_json.h"
#include "core/ranking.h"
#include "os/file.h"

namespace trimtab {
namespace {

// What python/trimtab/ludwig/_training.py has left in the trial's folder. Null for any other trial.
Value statistics_of(const Trial& trial, const std::string& state_dir) {
  const auto text = os::try_read_file(layout::trial_dir(state_dir, trial.id) + "/statistics.json");
  try {
    return text ? parse_json(*text) : Value();
  } catch (const FormatError&) {
    return {};
  }
}

Value result_entry(const Trial& trial, const Spec& spec, const std::string& state_dir) {
  const Value statistics = statistics_of(trial, state_dir);
  Value entry = Value::map({{"parameters", params_for_trial(spec.space, trial.params)},
                            {"metric_score", trial.result.value(spec.objectives.front())}});
  for (const char* key : {"training_stats", "eval_stats"})
    entry.set(key, statistics[key].is_map() ? statistics[key] : Value::map());
  return entry;
}

}  // namespace

std::string ludwig_statistics(const Experiment& experiment, const std::string& state_dir) {
  const Spec& spec = experiment.spec();
  std::vector<const Trial*> ranked;
  for (const Trial& trial : experiment.trials()) {
    if (has_result(trial, spec) && trial.result.value(spec.objectives.front())) ranked.push_back(&trial);
  }
  std::ranges::sort(ranked, [&spec](const Trial* one, const Trial* other) { return ranks_before(*one, *other, spec); });
  // Python's spelling keeps NaN a number. Each entry has a line of its own.
  std::string text = "{\n";
  for (const auto& [key, value] : spec.results_file.header.members()) {
    if (key != "hyperopt_results") text += "  " + to_python_json(key) + ": " + to_python_json(value) + ",\n";
  }
  text += R"(  "hyperopt_results": [)";
  for (const Trial* trial : ranked)
    text += (trial == ranked.front() ? "\n    " : ",\n    ") + to_python_json(result_entry(*trial, spec, state_dir));
  return text + "\n  ]\n}\n";
}

}  // namespace trimtab
