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
  // "7.0" for attempt 0 of trial 7, and "7.0r1" for its rank 1. The attempt's files are named after this text.
  [[nodiscard]] std::string text() const {
    return std::to_string(trial) + "." + std::to_string(attempt) + (rank == 0 ? "" : "r" + std::to_string(rank));
  }
  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
};

// "TRIAL.ATTEMPT.N", which is also the name of the checkpoint's folder. The agent chooses it, and never uses it twice.
using CheckpointId = std::string;

}  // namespace trimtab
