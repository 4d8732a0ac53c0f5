#pragma once
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/objective.h"
#include "core/observation.h"

namespace trimtab::schedule {

inline constexpr std::int64_t kNoStep = std::numeric_limits<std::int64_t>::min();

// One trial's learning curve: its reports in order of step, less those that a restart replaced.
class Curve {
 public:
  // One reported loss, with running statistics up to it.
  struct Report {
    std::int64_t step = 0;
    double loss = 0;
    double best = 0;    // the lowest loss so far; NaN only if all losses were NaN
    double mean = 0;    // of the finite losses so far; NaN if there are none
    double weight = 0;  // the total weight of the losses in `mean`

    [[nodiscard]] double taken(Objective::Take take) const {
      if (take == Objective::Take::kBest) return best;
      return take == Objective::Take::kMean && std::isfinite(loss) ? mean : loss;
    }
  };

  // Appends a report, after dropping any at this step or later.
  void add(std::int64_t step, double loss, double weight = 1);

  [[nodiscard]] bool empty() const { return reports_.empty(); }
  [[nodiscard]] std::span<const Report> reports() const { return reports_; }
  [[nodiscard]] const Report& last() const { return reports_.back(); }
  [[nodiscard]] std::int64_t last_step() const { return empty() ? kNoStep : last().step; }
  // The last report at or before the step, or null.
  [[nodiscard]] const Report* as_of(std::int64_t step) const;
  // The first report at or after the step, or null.
  [[nodiscard]] const Report* reaching(std::int64_t step) const;

 private:
  std::vector<Report> reports_;
};

// What a scheduler knows of one trial.
struct TrialHistory {
  TrialId id = 0;
  Observation::Status status = Observation::Status::kCanceled;
  std::optional<TrialId> parent;
  std::optional<TrialId> replaces;
  bool feasible = true;  // false once the trial is known to break a constraint
  Curve curve;
  // The trial's last step when it was last resumed. It is not judged while it repeats steps up to here, or a trial
  // without checkpoints would never get further. A rebuilt scheduler loses this, which costs one more pause.
  std::int64_t resumed_at = kNoStep;

  [[nodiscard]] bool pending() const { return status == Observation::Status::kPending; }
  [[nodiscard]] bool paused() const { return status == Observation::Status::kPaused; }
  [[nodiscard]] bool succeeded() const { return status == Observation::Status::kSucceeded; }
  [[nodiscard]] bool live() const { return pending() || paused(); }
  [[nodiscard]] bool catching_up() const { return curve.last_step() <= resumed_at; }
};

// All trials that a scheduler has been told of, indexed by status.
class History {
 public:
  void observe(const Observation& trial);
  void record(const Progress& report);

  // A trial that was never observed reads as canceled, without reports.
  [[nodiscard]] const TrialHistory& operator[](TrialId id) const;
  // All trials, in order of id.
  [[nodiscard]] std::span<const TrialHistory> trials() const { return trials_; }
  [[nodiscard]] const std::set<TrialId>& pending() const { return pending_; }
  [[nodiscard]] const std::set<TrialId>& paused() const { return paused_; }
  // The succeeded trials that have reports, which leaves out imported ones.
  [[nodiscard]] const std::set<TrialId>& succeeded() const { return succeeded_; }

 private:
  TrialHistory& entry(TrialId id);
  void index(const TrialHistory& trial);

  std::vector<TrialHistory> trials_;
  std::set<TrialId> pending_;
  std::set<TrialId> paused_;
  std::set<TrialId> succeeded_;
};

}  // namespace trimtab::schedule
