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

// Where a report stands among a trial's others.
struct StepMark {
  std::int64_t step = 0;
  bool unnumbered = false;   // the trial named no step
  bool provisional = false;  // the step may still get other values, as from a progress bar
  bool final = false;        // the trial's result, as against a point of its curve
  bool restored = false;     // the program is known to have loaded the checkpoint that its attempt was given
  bool new_pass = false;     // it begins a further fold, whatever its step
};

// One metric's values before its latest, as far as any objective needs them. A step counts with its last value. A pass
// is a run of rising steps, such as a fold; the next begins where the steps go back and then rise again.
struct Series {
  // The sums of the ended passes' values, for each way to take one.
  struct PassSums {
    double last = 0;
    double mean = 0;
    double lowest = 0;
    double highest = 0;
  };

  std::string metric;
  std::int64_t step = 0;  // of the latest value, like the next two
  bool provisional = false;
  bool final = false;
  std::optional<double> went_back_from;  // the value before, while no step has followed one that went back
  bool resumed = false;                  // the latest value is an earlier attempt's

  // Of the present pass. NaN is left out of the extremes.
  std::int64_t count = 0;
  double sum = 0;
  std::optional<double> lowest;
  std::optional<double> highest;
  std::int64_t unnumbered = 0;  // values since the last numbered one

  std::int64_t passes = 0;  // that have ended
  std::optional<PassSums> pass_sums;
  std::int64_t resumed_passes = 0;    // those of them that an attempt's end divides from the next
  std::int64_t setbacks = 0;          // the result's, when the latest value came
  std::int64_t furthest = 0;          // the highest step from which it has gone back
  std::int64_t usual_unnumbered = 0;  // with which the pass before ended

  // A value follows `previous`. `others_went_back`: since that one, other metrics' steps have.
  void advance(double previous, const StepMark& mark, bool others_went_back);
  [[nodiscard]] double value(double latest, const Objective& objective) const;
  // Whether the latest value sums up the passes, and is not just the last of them.
  [[nodiscard]] bool is_closed() const { return final || unnumbered > usual_unnumbered; }

 private:
  void note_extremes(double value);
  void keep(double previous);
  void end_pass(double last);
};

// But for `at_best`, it does not depend on the objective, which may change.
struct Result {
  std::int64_t step = 0;           // of the latest report
  std::int64_t decision_step = 0;  // the last at which the scheduler was asked
  std::int64_t setbacks = 0;       // how often a report's step was lower than the one before
  Value metrics;                   // the last value of each
  std::vector<Series> series;      // none for a number that was reported once, at step 1
  bool final = false;              // the trial has named its result, so the metrics that it has stay as they are
  Value at_best;                   // under `take: best`: the objective and the constrained metrics at its best step

  void add(const StepMark& mark, const Value& report_metrics);
  // Fills `at_best` if this report, which is yet to be added, ends the objective's best step.
  void note_best_step(const StepMark& mark, const Value& report_metrics, const Objective& objective,
                      std::span<const Constraint> constraints);
  // Of a report that does not count, takes the metrics that the trial has not reported before.
  void add_new(const Value& report_metrics);
  // For an attempt that goes on from here.
  void resume();
  // With nothing but the objectives and the numbers reported at the first one's step, for `revert_to`.
  [[nodiscard]] Result only(std::span<const Objective> objectives) const;
  // Takes back what has been reported since `earlier`, for the metrics that it has.
  void revert_to(const Result& earlier);

  [[nodiscard]] std::optional<double> value(const Objective& objective) const;
  // The constrained metric as it stands for the model that has the objective's value.
  [[nodiscard]] std::optional<double> value(const Constraint& constraint, const Objective& objective) const;
  [[nodiscard]] const Series* series_of(std::string_view metric) const;
  // Of the metric's latest value; nullopt if it has never been a number.
  [[nodiscard]] std::optional<std::int64_t> step_of(std::string_view metric) const;
  // The objective's steps started over, and neither the trial nor the objective says what the passes come to.
  [[nodiscard]] bool is_ambiguous(const Objective& objective) const;
};

}  // namespace trimtab
