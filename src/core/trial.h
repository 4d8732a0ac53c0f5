#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.h"
#include "core/objective.h"
#include "core/observation.h"
#include "core/result.h"
#include "core/space.h"
#include "core/spec.h"
#include "core/text.h"

namespace trimtab {

enum class TrialState : std::uint8_t {
  kQueued,
  kRunning,
  kPaused,
  kSucceeded,
  kStopped,
  kFailed,
  kTimedOut,
  kCanceled
};
inline constexpr std::array<std::string_view, 8> kTrialStateNames = {"queued",  "running", "paused",    "succeeded",
                                                                     "stopped", "failed",  "timed_out", "canceled"};

enum class TrialSource : std::uint8_t { kSearch, kStartWith, kManual, kImported, kClone };
inline constexpr std::array<std::string_view, 5> kTrialSourceNames = {"search", "start_with", "manual", "imported",
                                                                      "clone"};

// How the reason of a trial that came from a file begins.
inline constexpr std::string_view kImportedFrom = "imported from ";

inline std::string_view name_of(TrialState state) { return kTrialStateNames.at(static_cast<std::size_t>(state)); }
inline std::string_view name_of(TrialSource source) { return kTrialSourceNames.at(static_cast<std::size_t>(source)); }
std::optional<TrialState> trial_state_named(std::string_view name);

struct Checkpoint {
  CheckpointId id;
  std::int64_t step = 0;
  std::int64_t bytes = 0;
  bool surplus = false;            // from past the trial's last step, so of no use
  Result result;                   // what counts again after a restore
  std::vector<std::string> hosts;  // those with disks of their own that were given a copy; the first made it
  bool uncollected = false;        // it is not in the state folder yet

  // What the metric was at its step; nullopt if it was not reported there.
  [[nodiscard]] std::optional<double> value(std::string_view metric) const;
};

// Where a worker runs, and what it occupies there.
struct Placement {
  std::string host;
  std::vector<std::string> gpus;
  Resources resources;
  std::string executor;         // which of them gave the host; empty for this machine
  bool needs_transfer = false;  // what the attempt writes has to be collected from there
};

// A request to end a running attempt, and what becomes of the trial once it has.
struct Halt {
  TrialState then = TrialState::kQueued;
  std::string reason;
  std::optional<double> predicted_loss;
  std::optional<std::int64_t> step;      // at which a gang's workers stop; none until that is settled
  bool starts_over = false;              // nothing of the attempt stands, even if it succeeds first
  std::shared_ptr<const Result> judged;  // the objectives as the scheduler saw them, if this is its doing
};

// The last step that counts. A trial may finish its work after it, and is halted if it reports the objective later.
struct FinalStep {
  std::int64_t step = 0;
  std::string reason;
};

struct AttemptEnd {
  std::string outcome;  // the name of a trial state, or "interrupted", "lost" or "preempted"
  std::string reason;
  std::optional<std::int64_t> exit_code;
  std::string stderr_tail;
  std::vector<std::string> unread_params;  // active parameters that the program is known not to have read
  bool left_files = false;
};

// One run of the command. An attempt has several if it is a gang's.
struct Worker {
  Placement placement;
  std::int64_t pid = 0;  // 0 until it is spawned
  std::string node;      // the machine behind a job or a pod
};

// The worker that it is itself has rank 0, and makes the reports and checkpoints.
struct Attempt : Worker {
  std::vector<Worker> peers;  // from rank 1 on; those of one host are neighbours
  bool is_gang = false;       // also with one worker, if their number is searched
  std::string meeting_point;  // ADDRESS:PORT, once rank 0 is spawned
  CheckpointId restore;
  std::int64_t from_step = 0;
  Millis started = 0;
  Millis ended = 0;
  std::int64_t next_record = 0;  // how many of rank 0's records are stored
  std::optional<FinalStep> final_step;
  std::optional<Halt> halt;
  std::optional<AttemptEnd> end;
  std::string delay;  // why it has not begun, or is not heard from

  [[nodiscard]] std::int64_t size() const { return std::ssize(peers) + 1; }
  [[nodiscard]] const Worker& worker(std::int64_t rank) const {
    return rank == 0 ? *this : peers.at(static_cast<std::size_t>(rank - 1));
  }
  // Whether some worker has yet to take its copy of this checkpoint.
  [[nodiscard]] bool is_loading(const CheckpointId& checkpoint) const;
};

// How a clone came about.
struct Origin {
  TrialId parent = 0;
  TrialId replaces = 0;
  CheckpointId checkpoint;
  std::int64_t step = 0;
};

struct Trial {
  TrialId id = 0;
  TrialSource source = TrialSource::kSearch;
  Params params;
  std::optional<Origin> origin;
  bool comparable = false;  // it is imported, and competes with the sweep's own all the same

  TrialState state = TrialState::kQueued;
  std::string reason;
  Millis created = 0;
  Millis since = 0;  // when it entered its state
  std::int64_t retries_used = 0;
  std::optional<double> predicted_loss;

  Result result;
  std::shared_ptr<const Result> judged;  // its objectives once more, should the scheduler's halt end in a stop
  std::vector<Attempt> attempts;
  std::vector<Checkpoint> checkpoints;  // those not yet released, oldest first
  std::vector<std::string> remarks;     // the latest few; the journal has all
  bool has_files = false;               // from its working folder
  bool files_released = false;          // until it is next spawned, since a copy may be left somewhere

  // Queued, running or paused.
  [[nodiscard]] bool is_live() const { return state <= TrialState::kPaused; }
  // Succeeded or stopped: it does not run again.
  [[nodiscard]] bool is_concluded() const { return state == TrialState::kSucceeded || state == TrialState::kStopped; }
  [[nodiscard]] bool has_failed() const { return state == TrialState::kFailed || state == TrialState::kTimedOut; }

  // Null unless an attempt has started and not ended.
  [[nodiscard]] const Attempt* open_attempt() const;
  // The key of the latest attempt.
  [[nodiscard]] AttemptKey key() const { return {id, static_cast<std::int64_t>(attempts.size()) - 1}; }
  // The keys of its workers, by rank.
  [[nodiscard]] std::vector<AttemptKey> worker_keys() const;
  [[nodiscard]] const Checkpoint* latest_checkpoint() const;
  [[nodiscard]] const Checkpoint* find_checkpoint(const CheckpointId& checkpoint) const;
  // With the checkpoint from that step, if there is one.
  [[nodiscard]] Progress progress_at(std::int64_t step, double loss) const;
  // Whether a later attempt went back behind that step.
  [[nodiscard]] bool is_superseded(std::int64_t attempt, std::int64_t step) const;
  [[nodiscard]] bool is_past_final_step(std::int64_t attempt, std::int64_t step) const;
};

// Of all its attempts; of an imported trial, as its source had it.
Millis duration_of(const Trial& trial, Millis now);

}  // namespace trimtab
