#pragma once
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/experiment.h"

namespace trimtab {

// Follows a sweep's results for `limits.target` and `limits.patience`, at a constant cost for each trial.
class Goals {
 public:
  // `experiment` must outlive this object. A new spec needs new Goals.
  explicit Goals(const Experiment& experiment);

  // Call after a run of the trial has changed state.
  void note_change(const Trial& trial);

  // Whether some trial can be the best.
  [[nodiscard]] bool has_best() const;
  // The limit that says that the search is over; nullopt if neither does.
  [[nodiscard]] std::optional<std::string> end_reason() const;

 private:
  void note_end(const Trial& trial);
  // The least improvement in one objective that counts as a gain.
  [[nodiscard]] double least_gain(std::size_t objective, double loss) const;

  const Experiment* experiment_;
  const Trial* first_ = nullptr;  // the trial that ranks first
  std::set<TrialId> ended_;
  std::vector<std::vector<double>> gains_;  // the losses of the trials that were gains, and that are not yet beaten
  std::deque<std::vector<double>> latest_;  // the losses of the latest results
  std::int64_t without_gain_ = 0;
  TrialId last_gain_ = 0;
};

}  // namespace trimtab
