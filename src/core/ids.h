#pragma once
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trimtab {

// Trials are numbered from 0 in the order of their creation, without gaps.
using TrialId = std::int64_t;

// The runs of a repeated trial are numbered from 0, and each has an id. Run 0 has its trial's id.
inline constexpr TrialId kRunStride = 100'000'000;
constexpr TrialId run_id(TrialId trial, std::int64_t run) { return (run * kRunStride) + trial; }
constexpr TrialId trial_of(TrialId id) { return id % kRunStride; }
constexpr std::int64_t run_number(TrialId id) { return id / kRunStride; }

// "7" for trial 7, and "7-run2" for its run 2. A run's folders are named so.
std::string id_in_names(TrialId id);
std::optional<TrialId> id_from_name(std::string_view name);
// "7" or "7 run 2", to follow the word "trial" in a message.
std::string id_in_words(TrialId id);

// One execution of a trial, or one worker's part in it: an agent runs each worker as an attempt of its own. Attempts
// and ranks are numbered from 0.
struct AttemptKey {
  TrialId trial = 0;
  std::int64_t attempt = 0;
  std::int64_t rank = 0;

  [[nodiscard]] AttemptKey of_rank(std::int64_t other) const { return {trial, attempt, other}; }
  // "7.0" for attempt 0 of trial 7, and "7.0r1" for its rank 1. The attempt's files are named after this text.
  [[nodiscard]] std::string text() const {
    return id_in_names(trial) + "." + std::to_string(attempt) + (rank == 0 ? "" : "r" + std::to_string(rank));
  }
  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
};

// "TRIAL.ATTEMPT.N", which is also the name of the checkpoint's folder. The agent chooses it, and never uses it twice.
using CheckpointId = std::string;

}  // namespace trimtab
