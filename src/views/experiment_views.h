#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "search/importance.h"
#include "views/summary.h"

namespace trimtab {

// Visits the items of the list that `trials --json` prints, the same ones each time.
using TrialViews = std::function<void(const std::function<void(Value)>& visit)>;

// An experiment for reading, with all of its trials in memory. Where a Summary is enough, that is cheaper to load.
class ExperimentViews : public Summary {
 public:
  explicit ExperimentViews(std::string state_dir);

  // Reads what the journal has gained since it was last read, and no more. Returns whether anything has changed.
  bool catch_up();

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

  // A text that changes when an attempt ends while no controller runs, which the journal does not record.
  [[nodiscard]] const std::string& uncollected() const { return uncollected_; }

  // The result is valid until this object catches up or is destroyed.
  [[nodiscard]] TrialViews trials() const;
  // The checkpoints of one trial, or else of all trials.
  [[nodiscard]] Value checkpoints(const Trial* only = nullptr) const;
  // The trial's ancestors and itself, oldest first, each with the steps that it contributed.
  [[nodiscard]] Value lineage(const Trial& trial) const;

 private:
  void advance();
  [[nodiscard]] std::string read_uncollected() const;

  std::string uncollected_;
};

// As ExperimentViews::trials, but keeps only the trials that may still change. `summary` must outlive the result.
TrialViews streamed_trials(Summary& summary);

// The run with this number, or else the one that stands for the trial. Throws InputError if there is no such run.
const Trial& chosen_run(const Trial& trial, std::optional<std::int64_t> number, const Spec& spec);

// The reports of a run, or of the one that stands for a trial, oldest first. The journal is not held during `visit`,
// which may wait for a slow reader.
void for_each_report(Summary& summary, const Trial& of, const std::function<void(Value)>& visit);

// One entry of a lineage: the trial, its parent, and the steps that it contributed.
Value stage_of(const Trial& trial, std::int64_t to_step);

// The index of the objective with this metric, or 0 without a metric. Throws InputError if no objective has it.
std::size_t objective_index(const Spec& spec, const std::optional<std::string>& metric);
Value importance_view(const std::vector<Importance>& importances);

// At most `limit` items of a list, from `offset` on.
Value slice(Value list, std::int64_t offset, std::int64_t limit);

}  // namespace trimtab
