#pragma once
// The line that a trial's shell writes to stderr when it ends with a failure:
//
//   trimtab: line 2 failed with exit code 1: python train.py | tee log
//   trimtab: setup failed with exit code 3: module load cuda
#include <string_view>

namespace trimtab {

inline constexpr std::string_view kShellFailureStart = "trimtab: ";
inline constexpr std::string_view kShellFailureMiddle = " failed with exit code ";
inline constexpr std::string_view kSetupPlace = "setup";

// A shell reports its program's death by a signal as an exit code: this number plus the signal's.
inline constexpr int kShellSignalBase = 128;

}  // namespace trimtab
