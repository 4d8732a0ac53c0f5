#pragma once
#include <map>
#include <string>

#include "views/experiment_views.h"

namespace trimtab {

// Collects the state of experiments as gauges in Prometheus's text format. `labels` are `label`s, joined by commas.
class Gauges {
 public:
  static std::string label(std::string_view name, std::string_view text);

  // Adds a sample of the gauge trimtab_NAME, unless the value is null.
  void add(const std::string& name, std::string_view help, const std::string& labels, const Value& value);
  void add_sweep(const std::string& labels, const ExperimentViews& views);
  // `status` is what `trimtab status --json` prints for the pipeline.
  void add_pipeline(const std::string& labels, const Value& status);

  [[nodiscard]] std::string text() const;

 private:
  void add_run_state(const std::string& labels, const Value& status);

  std::map<std::string, std::string> families_;  // the format wants all samples of one gauge together
};

}  // namespace trimtab
