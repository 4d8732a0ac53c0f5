#pragma once
// The engine's side of a function that asks for its values: what it is offered, and what is kept of its declarations.
#include <cstdint>

#include "engine/recorder.h"

namespace trimtab {

// The file that tells the function what to take. docs/protocol.md describes it.
NamedText offer_file(const Trial& run, const Configuration& configuration, bool has_scheduler);

// The declaration without the parts that are unsound or past a limit, which a trial may write like any other line.
Declaration checked_declaration(Declaration declared, const Trial& run);

// Keeps the space and the constraints of a sweep that learns them in step with its trials.
class SpaceLearner {
 public:
  explicit SpaceLearner(Recorder& recorder) : recorder_(&recorder) {}

  // Stores what is new since the last call and tells the advisors. Returns whether anything was.
  bool tend();

 private:
  [[nodiscard]] bool calls_for_learning(const Trial& run) const;

  Recorder* recorder_;
  std::optional<TrialId> trials_at_learning_;  // how many trials there were when the space was last learnt
};

}  // namespace trimtab
