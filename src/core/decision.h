#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "core/ids.h"
#include "core/space.h"

namespace trimtab {

// A new trial that starts from another's checkpoint.
struct Clone {
  TrialId donor = 0;
  CheckpointId checkpoint;  // the one from the donor's latest decision step; empty if it saved none there
  Params params;
};

// A scheduler's verdict on one trial.
struct Decision {
  enum class Action : std::uint8_t {
    kContinue,  // for a paused trial: resume it
    kStop,
    kFinish,   // it has reached the scheduler's last step: end it, as succeeded
    kPause,    // free its slot; it continues from its latest checkpoint if resumed
    kReplace,  // stop it and start `clone`. Without the checkpoint, the copy is recorded as skipped and it continues
  };

  TrialId trial = 0;
  Action action = Action::kContinue;
  std::string reason;  // the rule and the values compared, with the user's sign; empty for an ordinary kContinue
  std::optional<double> predicted_loss;  // at the last step
  std::optional<Clone> clone;
};

}  // namespace trimtab
