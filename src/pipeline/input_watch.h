#pragma once
#include <string>
#include <unordered_map>
#include <vector>

#include "core/experiment.h"
#include "pipeline/recipe.h"

namespace trimtab {

class Engine;

// Finds the trials that may have read a user's input while it was being changed. Such inputs are read in place, so
// equal content before and after a trial proves nothing, but unchanged change times do. An attempt that ended while
// those times stood is *verified*. A file in the step's folder keeps the times and the verified attempts past a kill.
class InputWatch {
 public:
  // `recipe` is borrowed.
  InputWatch(const Recipe& recipe, const std::string& step_folder);

  // The user's name for an input that was written to, moved or touched since `begin`; empty if there is none.
  [[nodiscard]] std::string touched_input() const;
  // The trials with an attempt that is not verified, and so may have read a touched input.
  [[nodiscard]] std::vector<TrialId> unverified_trials(const Experiment& experiment) const;
  // Queues those trials again, without the checkpoints of such attempts. Throws InputError while one still runs.
  void repeat_unverified_trials(Engine& engine, const std::string& touched) const;

  [[nodiscard]] bool has_begun() const { return marks_.is_map(); }
  // Records the inputs' present change times, and counts the attempts that have ended as verified.
  void begin(const Experiment& experiment);
  // Verifies the attempts that have ended, unless an input was touched. Returns what `touched_input` does.
  std::string verify_attempts(const Experiment& experiment);

 private:
  [[nodiscard]] std::size_t verified_attempts(TrialId trial) const;
  std::string take_ended_attempts(const Experiment& experiment);

  const Recipe* recipe_;
  std::string file_;
  Value marks_;                                        // by each input's path: the latest change time in it
  std::unordered_map<TrialId, std::size_t> verified_;  // by run: how many of its attempts are verified
};

// For messages: "trial 3", "trials 3, 4" or "12 trials", and for a plain step "it".
std::string name_trials(const std::vector<TrialId>& trials, const Spec& spec);

}  // namespace trimtab
