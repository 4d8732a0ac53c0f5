#include "views/gauges.h"

#include <fmt/core.h>

#include <cmath>

#include "core/json.h"
#include "views/charts.h"

namespace trimtab {

std::string Gauges::label(std::string_view name, std::string_view text) {
  std::string escaped;
  for (const char letter : valid_utf8(text)) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped.push_back('\\');
    escaped.push_back(letter == '\n' ? 'n' : letter);
  }
  return fmt::format("{}=\"{}\"", name, escaped);
}

void Gauges::add(const std::string& name, std::string_view help, const std::string& labels, const Value& value) {
  if (value.is_null()) return;
  const auto [family, is_new] = families_.try_emplace(name);
  if (is_new) family->second = fmt::format("# HELP trimtab_{0} {1}\n# TYPE trimtab_{0} gauge\n", name, help);
  const double number = value.as_number();
  const std::string text = std::isinf(number) ? std::string(number > 0 ? "+Inf" : "-Inf") : to_text(value);
  family->second += fmt::format("trimtab_{}{{{}}} {}\n", name, labels, text);
}

std::string Gauges::text() const {
  std::string all;
  for (const auto& [name, family] : families_) all += family;
  return all;
}

void Gauges::add_run_state(const std::string& labels, const Value& status) {
  for (const std::string_view state : kRunStateNames) {
    add("state", "1 for the state that the run is in, and 0 for the others.", labels + "," + label("state", state),
        status["state"] == state ? 1 : 0);
  }
}

void Gauges::add_sweep(const std::string& labels, const ExperimentViews& views) {
  const Value status = views.status_without_verdict();
  const Value overview = overview_view(views);
  add_run_state(labels, status);
  for (const auto& [state, count] : status["counts"].members()) {
    add("trials", "Trials in each state.", labels + "," + label("state", state), count);
  }
  const auto& values = status["best"]["values"].items();
  for (std::size_t index = 0; index < values.size(); ++index) {
    add("best_value", "The best trial's value of each objective.",
        labels + "," + label("metric", views.spec().objectives[index].metric), values[index]);
  }
  std::size_t gpus = 0;
  for (const Value& host : overview["hosts"].items()) gpus += host["gpus"].items().size();
  add("gpus_in_use", "GPUs that running trials were given.", labels, gpus);
  add("trials_limit", "The value of limits.trials.", labels, status["limits"]["trials"]);
  add("warnings", "Warnings that the status shows.", labels, status["warnings"].items().size());
  add("elapsed_seconds", "The running time, over all runs.", labels, status["elapsed"]);
  add("time_left_seconds", "An estimate of the time to the run's end.", labels, overview["time_left"]);
  add("compute_spent_seconds", "The running time of all trials together.", labels, overview["compute"]["spent"]);
  add("compute_saved_seconds", "An estimate of what early stopping saved.", labels, overview["compute"]["saved"]);
}

void Gauges::add_pipeline(const std::string& labels, const Value& status) {
  add_run_state(labels, status);
  for (const auto& [state, count] : status["counts"].members()) {
    add("steps", "A pipeline's steps in each state.", labels + "," + label("state", state), count);
  }
}

}  // namespace trimtab
