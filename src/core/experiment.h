#pragma once
#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "core/events.h"
#include "core/trial.h"

namespace trimtab {

// The state of the latest run, as `trimtab status` shows it.
struct RunStatus {
  RunState state = RunState::kCreated;
  std::string reason;    // why the run ended
  std::string waiting;   // why no further trial starts
  std::string searcher;  // the searcher's description of itself
  Millis elapsed = 0;    // the running time, summed over all runs
  Millis updated = 0;
  std::vector<HostTroubled> troubles;  // the hosts that take no trials at present
  Race race;
};

// Whether the report is a part of the trial's result. Past the final step, only reports without the objective count,
// and a result that the trial names itself.
bool counts(const Reported& report, const Trial& trial, const Spec& spec);

// The state of an experiment: a fold over its events, and nothing else. It decides nothing.
class Experiment {
 public:
  Experiment() = default;
  // Restores an experiment from a stored copy of its state.
  Experiment(std::shared_ptr<const Configuration> configuration, RunStatus status, std::deque<Trial> trials,
             ProjectFiles files = {});

  // The first event must be Configured. References to trials and runs stay valid.
  void apply(const Event& event);

  [[nodiscard]] bool is_configured() const { return configuration_ != nullptr; }
  [[nodiscard]] const Configuration& configuration() const { return *configuration_; }
  [[nodiscard]] const Spec& spec() const { return configuration_->spec; }
  [[nodiscard]] const RunStatus& status() const { return status_; }
  [[nodiscard]] const ProjectFiles& project_files() const { return project_files_; }

  [[nodiscard]] const std::deque<Trial>& trials() const { return trials_; }
  // Throws InputError when there is no such trial.
  [[nodiscard]] const Trial& trial(TrialId id) const;
  [[nodiscard]] TrialId next_id() const { return static_cast<TrialId>(trials_.size()); }
  [[nodiscard]] std::int64_t count(TrialState state) const { return by_state_.at(static_cast<std::size_t>(state)); }
  [[nodiscard]] std::int64_t count(TrialSource source) const { return by_source_.at(static_cast<std::size_t>(source)); }
  // The number of trials that count towards limits.trials.
  [[nodiscard]] std::int64_t budget_used() const;

  // Whatever concerns processes, hosts or files goes by runs. A trial that is not repeated is its own only run.
  [[nodiscard]] RunList runs() const;
  // Throws InputError when there is no such run.
  [[nodiscard]] const Trial& run(TrialId id) const;
  [[nodiscard]] bool has_run(TrialId id) const;
  [[nodiscard]] std::int64_t count_runs(TrialState state) const {
    return runs_by_state_.at(static_cast<std::size_t>(state));
  }
  // The number of runs that count towards limits.runs.
  [[nodiscard]] std::int64_t runs_used() const { return budget_used() + further_runs_; }

 private:
  struct Applier;

  void tally(const Trial& trial);
  void pool(Trial& trial);

  std::shared_ptr<const Configuration> configuration_;
  // The engine may reconfigure while its callers hold a reference to the spec.
  std::shared_ptr<const Configuration> former_configuration_;
  RunStatus status_;
  ProjectFiles project_files_;
  std::deque<Trial> trials_;
  std::array<std::int64_t, kTrialStateNames.size()> by_state_{};
  std::array<std::int64_t, kTrialStateNames.size()> runs_by_state_{};
  std::int64_t further_runs_ = 0;  // those after each trial's first
  std::array<std::int64_t, kTrialSourceNames.size()> by_source_{};
};

}  // namespace trimtab
