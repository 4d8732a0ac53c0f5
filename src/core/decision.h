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
  CheckpointId checkpoint;  // saved at the donor's latest decision step; empty if the donor saved none there
  Params params;
};

// A scheduler's verdict on one trial.
struct Decision {
  enum class Action : std::uint8_t {
    kContinue,  // resumes the trial if it is paused
    kStop,
    kFinish,   // ends the trial as succeeded, since it has reached the scheduler's last step
    kPause,    // frees the trial's slot; if resumed, the trial continues from its latest checkpoint
    kReplace,  // stops the trial and starts `clone`. If the donor's checkpoint is missing, the trial continues
  };

  TrialId trial = 0;
  Action action = Action::kContinue;
  std::string reason;  // the rule and the values compared, with the user's sign; empty for an ordinary kContinue
  std::optional<double> predicted_loss;  // the scheduler's estimate of the loss at the last step
  std::optional<Clone> clone;
};

}  // namespace trimtab
