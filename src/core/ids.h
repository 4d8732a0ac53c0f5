#pragma once
#include <compare>
#include <cstdint>
#include <string>

namespace trimtab {

// Trials are numbered from 0 in the order of their creation, without gaps.
using TrialId = std::int64_t;

// One execution of a trial, or one worker's part in it: an agent runs each worker as an attempt of its own. Attempts
// and ranks are numbered from 0.
struct AttemptKey {
  TrialId trial = 0;
  std::int64_t attempt = 0;
  std::int64_t rank = 0;

  [[nodiscard]] AttemptKey of_rank(std::int64_t other) const { return {trial, attempt, other}; }
  // "7.0", and "7.0r1" for rank 1: the stem of its files.
  [[nodiscard]] std::string text() const {
    return std::to_string(trial) + "." + std::to_string(attempt) + (rank == 0 ? "" : "r" + std::to_string(rank));
  }
  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
};

// "TRIAL.ATTEMPT.N", also the name of its folder. Chosen by the agent and never used twice.
using CheckpointId = std::string;

}  // namespace trimtab
