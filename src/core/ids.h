#pragma once
#include <compare>
#include <cstdint>
#include <string>

namespace trimtab {

// Trials are numbered from 0 in the order of their creation, without gaps.
using TrialId = std::int64_t;

// One execution of a trial. Attempts are numbered from 0.
struct AttemptKey {
  TrialId trial = 0;
  std::int64_t attempt = 0;

  // "7.0": the stem of the attempt's files.
  [[nodiscard]] std::string text() const { return std::to_string(trial) + "." + std::to_string(attempt); }
  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
};

// "TRIAL.ATTEMPT.N", also the name of its folder. Chosen by the agent and never used twice.
using CheckpointId = std::string;

}  // namespace trimtab
