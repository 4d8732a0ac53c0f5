#pragma once
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.h"
#include "core/objective.h"
#include "core/observation.h"
#include "core/result.h"
#include "core/space.h"
#include "core/spec.h"
#include "core/statistics.h"
#include "core/text.h"

namespace trimtab {

// Where a trial stands. The order matters: the first three states are live. docs/commands.md describes each.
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

// Who or what proposed a trial.
enum class TrialSource : std::uint8_t { kSearch, kStartWith, kManual, kImported, kClone, kDefaults };
inline constexpr std::array<std::string_view, 6> kTrialSourceNames = {"search",   "start_with", "manual",
                                                                      "imported", "clone",      "defaults"};

// How an attempt ended: with the state that it left its trial in, as `outcome_for` gives it, or in one of these ways,
// after which the trial is queued again.
enum class AttemptOutcome : std::uint8_t { kInterrupted = kTrialStateNames.size(), kLost, kPreempted };
constexpr AttemptOutcome outcome_for(TrialState state) { return std::bit_cast<AttemptOutcome>(state); }

// These give the enums their stored names; see field_list.h.
inline std::span<const std::string_view> names_of(TrialState /*any*/) { return kTrialStateNames; }
inline std::span<const std::string_view> names_of(TrialSource /*any*/) { return kTrialSourceNames; }
std::span<const std::string_view> names_of(AttemptOutcome any);

// Where a trial was imported from.
struct ImportedFrom {
  std::string origin;  // the file or experiment, as messages name it
  std::string label;   // the trial's id there; may be empty
};

inline std::string_view name_of(AttemptOutcome outcome) { return names_of(outcome)[static_cast<std::size_t>(outcome)]; }
inline std::string_view name_of(TrialState state) { return kTrialStateNames.at(static_cast<std::size_t>(state)); }
inline std::string_view name_of(TrialSource source) { return kTrialSourceNames.at(static_cast<std::size_t>(source)); }
std::optional<TrialState> trial_state_named(std::string_view name);

// A checkpoint that a trial saved and that has not been released.
struct Checkpoint {
  CheckpointId id;
  std::int64_t step = 0;
  std::int64_t bytes = 0;
  bool surplus = false;            // saved past the last step that counts, so nothing continues from it
  Result result;                   // the trial's result at this step, which counts again after a restore
  std::vector<std::string> hosts;  // the hosts with their own disks that have a copy; the first one made it
  bool uncollected = false;        // the checkpoint is not in the state folder yet

  // The metric's value at the checkpoint's step; nullopt if it was not reported there.
  [[nodiscard]] std::optional<double> value(std::string_view metric) const;
};

// Where a worker runs, and what it occupies there.
struct Placement {
  std::string host;
  std::vector<std::string> gpus;
  Resources resources;
  std::string executor;         // the key of the executor that gave the host; empty for this machine
  bool needs_transfer = false;  // what the attempt writes has to be collected from the host
};

// A request to end a running attempt, with the state that the trial then enters.
struct Halt {
  TrialState then = TrialState::kQueued;
  std::string reason;
  std::optional<double> predicted_loss;
  std::optional<std::int64_t> step;      // the step at which a gang's workers stop; none until that is settled
  bool starts_over = false;              // the attempt's work is discarded, even if it succeeds first
  std::shared_ptr<const Result> judged;  // the objectives as the scheduler saw them, if it asked for the halt
};

// The last step of an attempt that counts. The trial may finish its work after that step, but is halted if it reports
// the objective at a later one.
struct FinalStep {
  std::int64_t step = 0;
  std::string reason;
};

// How an attempt ended. It is both an event and a part of Attempt.
struct AttemptEnd {
  AttemptOutcome outcome = outcome_for(TrialState::kFailed);
  std::string reason;
  std::optional<std::int64_t> exit_code;
  std::string stderr_tail;
  std::vector<std::string> unread_params;  // active parameters that the program is known not to have read
  bool left_files = false;
};

// One run of the command on one host. An attempt with several workers, which start and end together, is a gang.
struct Worker {
  Placement placement;
  std::int64_t pid = 0;  // 0 until the process is spawned
  std::string node;      // the machine behind a job or a pod
};

// One execution of a trial; each retry or resumption is a new attempt. The Worker base is rank 0, which makes the
// reports and checkpoints.
struct Attempt : Worker {
  std::vector<Worker> peers;  // the workers from rank 1 on; those of one host have consecutive ranks
  bool is_gang = false;       // also true with one worker, if the number of workers is searched
  std::string meeting_point;  // ADDRESS:PORT at which the peers reach rank 0, once that is spawned
  CheckpointId restore;       // the checkpoint that the attempt starts from; empty for a fresh start
  std::int64_t from_step = 0;
  Millis started = 0;
  Millis ended = 0;
  std::int64_t next_record = 0;  // how many of rank 0's records are stored
  std::optional<FinalStep> final_step;
  std::optional<Halt> halt;
  std::optional<AttemptEnd> end;
  std::string delay;   // why the attempt has not begun, or is not heard from
  std::string pruned;  // as in Declaration

  [[nodiscard]] std::int64_t size() const { return std::ssize(peers) + 1; }
  [[nodiscard]] const Worker& worker(std::int64_t rank) const {
    return rank == 0 ? *this : peers.at(static_cast<std::size_t>(rank - 1));
  }
  // Whether some worker has yet to take its copy of this checkpoint.
  [[nodiscard]] bool is_loading(const CheckpointId& checkpoint) const;
};

// Where a clone came from: the trial and checkpoint that it starts from, and the trial whose place it takes.
struct Origin {
  TrialId parent = 0;
  TrialId replaces = 0;
  CheckpointId checkpoint;
  std::int64_t step = 0;
};

// Why a run is made: to search, to choose among the finalists of a race, or to measure a trial without choosing it.
enum class RunPurpose : std::uint8_t { kSearch, kRace, kConfirmation };
inline constexpr std::array<std::string_view, 3> kRunPurposeNames = {"search", "race", "confirmation"};
inline std::span<const std::string_view> names_of(RunPurpose /*any*/) { return kRunPurposeNames; }
inline std::string_view name_of(RunPurpose purpose) { return kRunPurposeNames.at(static_cast<std::size_t>(purpose)); }

// What sets one run of a repeated trial apart. As an event it adds that run, or gives an existing run this role.
struct RunRole {
  RunPurpose purpose = RunPurpose::kSearch;
  // The search's runs are round 0. A race adds rounds, each of one run or of one for each value in `repeat`'s list.
  std::int64_t round = 0;
  Params params;  // given to the program on top of the trial's
};

// What follows from winning a race.
struct Win {
  std::int64_t first_round = 0;  // the rounds from this one on did not choose the winner, and give its value
  // The winner ranks as if it had this loss, the lowest of any trial at the time. Its honest value would otherwise lose
  // to the lucky values of the trials that it beat.
  double ranks_as = 0;
  Scatter noise;  // what the race has shown of the noise, for the winner's interval
};

// What has been decided about a repeated trial as a whole. As an event it replaces the earlier standing.
struct Standing {
  std::string reason;
  bool skips_runs = false;       // the trial does not run on the rest of `repeat`'s list
  std::vector<double> expected;  // with `skips_runs`: the losses and then the violations that all runs would have given
  std::optional<Win> win;
};

// One set of parameters, with all that has happened in evaluating it. Only Experiment changes a trial.
//
// A repeated trial holds its runs, each of which is a Trial itself and is placed, retried and stopped as one. The
// repeated trial then has no attempts or checkpoints, and its state and result are pooled from the runs; see runs.h.
struct Trial {
  TrialId id = 0;
  TrialSource source = TrialSource::kSearch;
  Params params;
  std::optional<Origin> origin;
  std::optional<ImportedFrom> imported;
  bool comparable = false;  // the trial is imported, yet competes with the sweep's own

  // These three are null unless the space is learnt. `params` then holds only what the latest attempt has asked for.
  Value offer;   // the values that the function gets if it asks for them; see offer.h
  Value ranges;  // this member and the next are as in Declaration
  Value attributes;

  TrialState state = TrialState::kQueued;
  std::string reason;  // why the trial is in its state, for the user
  Millis created = 0;
  Millis since = 0;  // when the trial entered its state
  std::int64_t retries_used = 0;
  std::optional<double> predicted_loss;

  Result result;
  std::shared_ptr<const Result> judged;  // the objectives to go back to, if the scheduler's halt ends in a stop
  std::vector<Attempt> attempts;
  std::vector<Checkpoint> checkpoints;  // the checkpoints that are not yet released, oldest first
  std::vector<std::string> remarks;     // the latest few warnings; the journal has all
  bool has_files = false;               // files from the working folder are kept in the trial's folder
  bool files_released = false;          // stays set until the next spawn, since a host may still have a copy

  std::list<Trial> runs;                     // empty unless the trial is repeated
  std::shared_ptr<const RunRole> role;       // set only on a run of a repeated trial
  std::shared_ptr<const Standing> standing;  // stored with run 0

  // Whether the trial was imported, and has not been retried here since.
  [[nodiscard]] bool is_as_imported() const { return imported && attempts.empty() && runs.empty() && !is_live(); }
  // Whether the trial is queued, running or paused.
  [[nodiscard]] bool is_live() const { return state <= TrialState::kPaused; }
  // Whether the trial has succeeded or was stopped, and so does not run again.
  [[nodiscard]] bool is_concluded() const { return state == TrialState::kSucceeded || state == TrialState::kStopped; }
  [[nodiscard]] bool has_failed() const { return state == TrialState::kFailed || state == TrialState::kTimedOut; }

  // Null unless an attempt has started and not ended.
  [[nodiscard]] const Attempt* open_attempt() const;
  // The key of the latest attempt.
  [[nodiscard]] AttemptKey key() const { return {id, static_cast<std::int64_t>(attempts.size()) - 1}; }
  // The keys of the latest attempt's workers, by rank.
  [[nodiscard]] std::vector<AttemptKey> worker_keys() const;
  [[nodiscard]] const Checkpoint* latest_checkpoint() const;
  [[nodiscard]] const Checkpoint* find_checkpoint(const CheckpointId& checkpoint) const;
  // A point of the trial's curve, with the checkpoint from that step if there is one.
  [[nodiscard]] Progress progress_at(std::int64_t step, double loss) const;
  // Whether a later attempt started from before that step, so that this attempt's report of the step no longer counts.
  [[nodiscard]] bool is_superseded(std::int64_t attempt, std::int64_t step) const;
  [[nodiscard]] bool is_past_final_step(std::int64_t attempt, std::int64_t step) const;
};

using RunList = std::vector<std::reference_wrapper<const Trial>>;

// The time that all attempts of the trial's runs took. An imported trial has the duration that its source gave.
Millis duration_of(const Trial& trial, Millis now);

}  // namespace trimtab
