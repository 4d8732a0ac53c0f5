#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "exchange/trial_table.h"
#include "search/importance.h"
#include "views/summary.h"

namespace trimtab {

// A summary together with all of the trials.
class Views : public Summary {
 public:
  explicit Views(std::string state_dir);

  // Reads what was stored since, at a cost that depends on that alone. False when nothing has changed.
  bool catch_up();

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

  // For use while this object lives and does not catch up.
  [[nodiscard]] TrialViews trials() const;
  // Of one trial, or else of all.
  [[nodiscard]] Value checkpoints(const Trial* only = nullptr) const;
  // The trial's ancestors and itself, oldest first, each with the steps that it contributed.
  [[nodiscard]] Value lineage(const Trial& trial) const;

 private:
  void advance();
};

// As Views::trials, but only the trials that may still change are held. For use while `summary` lives.
TrialViews streamed_trials(Summary& summary);

// The trial's reports, oldest first. The journal is not held during `visit`, which may wait for a slow reader.
void for_each_report(Summary& summary, const Trial& trial, const std::function<void(Value)>& visit);

// One entry of a lineage.
Value stage_of(const Trial& trial, std::int64_t to_step);

// Of the objective with this metric, or else of the first. Throws InputError.
std::size_t objective_index(const Spec& spec, const std::optional<std::string>& metric);
Value importance_view(const std::vector<Importance>& importances);

}  // namespace trimtab
