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

}  // namespace trimtab
