#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "pipeline/recipe.h"

namespace trimtab {

class Engine;

// The user's own inputs are read in place, so their content before and after a trial does not show what it read. Their
// change times do. A file in the step's folder keeps those, and the attempts that ended while they stood, past a kill.
class InputWatch {
 public:
  // `recipe` is borrowed.
  InputWatch(const Recipe& recipe, const std::string& step_folder);

  // Something that has been written to, moved or touched since `begin`, as the user knows it. Empty for nothing.
  [[nodiscard]] std::string disturbance() const;
  // Those with an attempt that was not vouched for, and so may have seen a disturbance.
  [[nodiscard]] std::vector<TrialId> exposed_trials(const Experiment& experiment) const;
  // Queues them again, without the checkpoints of those attempts. Throws InputError while one still runs.
  void repeat_exposed_trials(Engine& engine, const std::string& disturbance) const;

  [[nodiscard]] bool has_begun() const { return marks_.is_map(); }
  // Takes the inputs as they are now, and vouches for the attempts that have ended.
  void begin(const Experiment& experiment);
  // Vouches for the attempts that have ended, unless there is a disturbance. Returns that.
  std::string vouch(const Experiment& experiment);

 private:
  [[nodiscard]] std::size_t vouched_attempts(TrialId trial) const;
  std::string take_ended_attempts(const Experiment& experiment);

  const Recipe* recipe_;
  std::string file_;
  Value marks_;                       // by each input's path: the latest change time in it
  std::vector<std::size_t> vouched_;  // by trial: a count of attempts
};

// "it", "trial 3" or "trials 3, 4"
std::string name_trials(const std::vector<TrialId>& trials, const Spec& spec);

}  // namespace trimtab
