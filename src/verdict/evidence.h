#pragma once
// A sweep's trials, reduced to a table of points with the losses of their runs in the first objective.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "search/cube.h"
#include "verdict/compute.h"
#include "verdict/verdict.h"

namespace trimtab::verdict {

// A run that ended with a finite loss which can be compared with the best trial's.
struct RunLoss {
  Value repeat_value;  // the run's own parameters, such as its seed or fold; null if it has none
  double loss = 0;
  bool confirms = false;  // the run had no part in choosing the winner
};

// All trials with the same parameters.
struct PointResults {
  // kFailed includes results that are not finite.
  enum class Outcome : std::uint8_t { kFailed, kStoppedEarly, kCompleted };

  TrialId id = 0;  // the best trial if that is one of them, and else the first
  Row row;         // empty outside the space
  Outcome outcome = Outcome::kFailed;
  bool feasible = true;
  bool has_failed_run = false;  // beside runs with a result
  std::int64_t step = 0;        // of the loss
  // The mean of the runs, or else the loss at the early stop. Where runs are paired, it allows for those not made.
  double loss = 0;
  std::vector<RunLoss> runs;

  [[nodiscard]] bool competes() const { return outcome == Outcome::kCompleted && feasible; }
  // The runs that give the point's value: those that confirm it, or else all.
  [[nodiscard]] std::vector<RunLoss> counted_runs() const;
  [[nodiscard]] double stated_loss() const;
  [[nodiscard]] bool is_confirmed() const;
};

// What the verdict knows of a sweep. Clones and trials that are live or canceled are no points. Nor are guides, unless
// one of them is the best trial.
struct Evidence {
  const Spec* spec = nullptr;
  Cube cube;
  std::vector<PointResults> points;  // in the order of their first trials
  std::optional<std::size_t> best_index;
  std::optional<std::size_t> defaults_index;
  std::string caveats;   // see caveats_about
  double best_loss = 0;  // of the best trial alone
  std::int64_t trials = 0;
  std::int64_t trials_read = 0;
  bool is_sample = false;      // some trials were not read
  bool is_paired = false;      // all points run on the same seeds or folds
  bool is_population = false;  // trials continue each other's work, so parameters alone do not give a result
  // How far a typical point of the space lies behind the best. Effects and progress are judged against it.
  double scale = 0;
  Compute compute;

  // Null without a best trial, or if its value is not finite.
  [[nodiscard]] const PointResults* best() const { return best_index ? &points[*best_index] : nullptr; }
  [[nodiscard]] const PointResults* defaults() const { return defaults_index ? &points[*defaults_index] : nullptr; }
  [[nodiscard]] const Objective& objective() const { return spec->objectives.front(); }
  // The points that compete, from the lowest loss up.
  [[nodiscard]] std::vector<const PointResults*> leaders() const;
  [[nodiscard]] const Parameter& parameter(std::size_t axis) const { return spec->space[cube.parameter_index(axis)]; }
};

Evidence gather_evidence(const SweepReader& sweep);

double mean_loss(const std::vector<RunLoss>& runs);
// The upper of the two middle values if their number is even. There must be a value.
double median_of(std::vector<double> values);

}  // namespace trimtab::verdict
