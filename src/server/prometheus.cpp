#include <fmt/core.h>

#include <cmath>
#include <map>

#include "core/json.h"
#include "pipeline/run_record.h"
#include "server/api.h"
#include "views/summaries.h"

namespace trimtab::server {
namespace {

std::string label(std::string_view name, const std::string& text) {
  std::string escaped;
  for (const char letter : valid_utf8(text)) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped.push_back('\\');
    escaped.push_back(letter == '\n' ? 'n' : letter);
  }
  return fmt::format("{}=\"{}\"", name, escaped);
}

// A gauge's samples must stand together, whichever experiments they are of.
class Gauges {
 public:
  void add(const std::string& name, std::string_view help, const std::string& labels, const Value& value) {
    if (value.is_null()) return;
    const auto [family, is_new] = families_.try_emplace(name);
    if (is_new) family->second = fmt::format("# HELP trimtab_{0} {1}\n# TYPE trimtab_{0} gauge\n", name, help);
    const double number = value.as_number();
    const std::string text = std::isinf(number) ? std::string(number > 0 ? "+Inf" : "-Inf") : to_text(value);
    family->second += fmt::format("trimtab_{}{{{}}} {}\n", name, labels, text);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void add_state(Gauges& gauges, const std::string& labels, const Value& status) {
  for (const std::string_view state : kRunStateNames) {
    gauges.add("state", "1 for the state that the run is in, and 0 for the others.",
               labels + "," + label("state", std::string(state)), status["state"] == state ? 1 : 0);
  }
}

void add_sweep(Gauges& gauges, const std::string& labels, Views& views) {
  const Value status = views.status();
  const Value summary = overview(views);
  add_state(gauges, labels, status);
  for (const auto& [state, count] : status["counts"].members()) {
    gauges.add("trials", "Trials in each state.", labels + "," + label("state", state), count);
  }
  const auto& values = status["best"]["values"].items();
  for (std::size_t index = 0; index < values.size(); ++index) {
    gauges.add("best_value", "The best trial's value of each objective.",
               labels + "," + label("metric", views.spec().objectives[index].metric), values[index]);
  }
  std::size_t gpus = 0;
  for (const Value& host : summary["hosts"].items()) gpus += host["gpus"].items().size();
  gauges.add("gpus_in_use", "GPUs that running trials were given.", labels, gpus);
  gauges.add("trials_limit", "The value of limits.trials.", labels, status["limits"]["trials"]);
  gauges.add("warnings", "Warnings that the status shows.", labels, status["warnings"].items().size());
  gauges.add("elapsed_seconds", "The running time, over all runs.", labels, status["elapsed"]);
  gauges.add("time_left_seconds", "An estimate of the time to the run's end.", labels, summary["time_left"]);
  gauges.add("compute_spent_seconds", "The running time of all trials together.", labels, summary["compute"]["spent"]);
  gauges.add("compute_saved_seconds", "An estimate of what early stopping saved.", labels, summary["compute"]["saved"]);
}

void add_experiment(Gauges& gauges, Catalog& catalog, const Catalog::Entry& entry) {
  const auto read_sweep = [&](const std::string& state_dir, const std::string& labels) {
    catalog.follow(state_dir)->read([&](Followed::State& state) {
      add_sweep(gauges, labels, state.views);
      return Value();
    });
  };
  const std::string labels = label("experiment", entry.id);
  if (!is_pipeline_folder(entry.state_dir)) return read_sweep(entry.state_dir, labels);
  const RunRecord record = read_run_record(entry.state_dir);
  const Value status = pipeline_status(entry.state_dir, record);
  add_state(gauges, labels, status);
  for (const auto& [state, count] : status["counts"].members()) {
    gauges.add("steps", "A pipeline's steps in each state.", labels + "," + label("state", state), count);
  }
  for (const StepRecord& step : record.steps) {
    if (!step.is_sweep || !is_state_folder(step.folder)) continue;
    read_sweep(catalog.sweep_dir(entry.id, step.step), labels + "," + label("step", step.step));
  }
}

}  // namespace

std::string prometheus_metrics(Catalog& catalog) {
  Gauges gauges;
  for (const Catalog::Entry& entry : catalog.entries()) {
    int readable = 1;
    try {
      add_experiment(gauges, catalog, entry);
    } catch (const std::runtime_error&) {
      readable = 0;
    }
    gauges.add("readable", "1 if the experiment's state could be read.", label("experiment", entry.id), readable);
  }
  return gauges.text();
}

}  // namespace trimtab::server
