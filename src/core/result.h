#pragma once
// What a trial's reports add up to. docs/steps.md has the rules as users see them.
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/objective.h"

namespace trimtab {

// The step of a report, and how the report relates to the trial's other reports.
struct StepMark {
  std::int64_t step = 0;
  bool unnumbered = false;   // the trial named no step
  bool provisional = false;  // the step may still get other values, as from a progress bar
  bool final = false;        // the report is the trial's result, and not a point of its curve
  bool restored = false;     // the program is known to have loaded the checkpoint that its attempt was given
  bool new_pass = false;     // the report begins a further fold, whatever its step
};

// A running summary of one metric's values before its latest, with as much as any objective needs. A step counts with
// its last value. A pass is a run of rising steps, such as a fold; the next pass begins where the steps go back and
// then rise again.
struct Series {
  // The sums of the ended passes' values, one for each way to take a pass's value.
  struct PassSums {
    double last = 0;
    double mean = 0;
    double lowest = 0;
    double highest = 0;
  };

  std::string metric;
  std::int64_t step = 0;  // this field and the next two describe the latest value
  bool provisional = false;
  bool final = false;
  std::optional<double> went_back_from;  // the value before the steps went back, until a higher step follows
  bool resumed = false;                  // the latest value is from an earlier attempt

  // These five fields describe the current pass. NaN is left out of the extremes.
  std::int64_t count = 0;
  double sum = 0;
  std::optional<double> lowest;
  std::optional<double> highest;
  std::int64_t unnumbered = 0;  // how many values have come since the last numbered one

  std::int64_t passes = 0;  // how many passes have ended
  std::optional<PassSums> pass_sums;
  std::int64_t resumed_passes = 0;    // how many of the passes ended because a new attempt began
  std::int64_t setbacks = 0;          // Result::setbacks when the latest value came
  std::int64_t furthest = 0;          // the highest step from which the metric has gone back
  std::int64_t usual_unnumbered = 0;  // how many unnumbered values the previous pass ended with

  // Takes in `previous`, because a new value has come at `mark`. `others_went_back` says that the steps of other
  // metrics have gone back since `previous`.
  void advance(double previous, const StepMark& mark, bool others_went_back);
  [[nodiscard]] double value(double latest, const Objective& objective) const;
  // Whether the latest value sums up the passes, and is not just the last of them.
  [[nodiscard]] bool is_closed() const { return final || unnumbered > usual_unnumbered; }

 private:
  void note_extremes(double value);
  void keep(double previous);
  void end_pass(double last);
};

// What a trial has reported so far, in summary. Only `at_best` depends on the objective, so the objective may change
// without the reports being read again.
struct Result {
  std::int64_t step = 0;           // the step of the latest report
  std::int64_t decision_step = 0;  // the last step at which the scheduler was asked
  std::int64_t setbacks = 0;       // how often a report's step was lower than the one before
  Value metrics;                   // the last value of each metric
  std::vector<Series> series;      // a metric that was reported once, at step 1, has no series
  bool final = false;              // the trial has named its result, so later reports change no metric that it has
  Value at_best;                   // under `take: best`: the objective and the constrained metrics at the best step

  void add(const StepMark& mark, const Value& report_metrics);
  // Fills `at_best` if this report, which is yet to be added, ends the objective's best step.
  void note_best_step(const StepMark& mark, const Value& report_metrics, const Objective& objective,
                      std::span<const Constraint> constraints);
  // For a report that does not count: adds only the metrics that the trial has not reported before.
  void add_new(const Value& report_metrics);
  // Call when a new attempt continues from this result.
  void resume();
  // A copy with only the objectives and the numbers that were reported at the first objective's step, for `revert_to`.
  [[nodiscard]] Result only(std::span<const Objective> objectives) const;
  // Takes back what has been reported since `earlier`, for the metrics that `earlier` has.
  void revert_to(const Result& earlier);

  [[nodiscard]] std::optional<double> value(const Objective& objective) const;
  // The constrained metric as it stands for the model that has the objective's value.
  [[nodiscard]] std::optional<double> value(const Constraint& constraint, const Objective& objective) const;
  [[nodiscard]] const Series* series_of(std::string_view metric) const;
  // The step of the metric's latest value; nullopt if the metric has never been a number.
  [[nodiscard]] std::optional<std::int64_t> step_of(std::string_view metric) const;
  // Whether the objective's steps started over, and neither the trial nor the objective says how to combine the passes.
  [[nodiscard]] bool is_ambiguous(const Objective& objective) const;
};

}  // namespace trimtab
