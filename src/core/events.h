#pragma once
// The facts that the journal stores. docs/storage.md describes their stored form.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/declaration.h"
#include "core/project_files.h"
#include "core/spec.h"
#include "core/trial.h"

namespace trimtab {

// A change made with `trimtab set`. It outlasts the run, until the config file gives that key a new value.
struct Setting {
  std::string assignment;  // KEY=VALUE
  Value in_file;           // the config file's value for the key when the change was made
};

// What an experiment runs with: its spec, and what was settled when the spec was loaded.
struct Configuration {
  std::string experiment_id;
  Spec spec;
  std::int64_t seed = 0;  // the spec's seed, or else one drawn when the experiment began
  Value meaning;          // all that decides what a result means, with files given by their content
  std::string code_dir;   // the copy of the code, relative to the state folder; empty for none
  std::string folder;     // the folder of the config file at the latest run
  std::string file;
  std::vector<Setting> settings;
  std::vector<std::string> overrides;       // the latest run's flags, as KEY=VALUE
  std::vector<Component> former_executors;  // executors that left the spec while trials were running on them
  bool hermetic = false;                    // trials see nothing of the project but `code_dir`
  Value::List sources;                      // what was learnt from earlier sweeps; see core/earlier_sweep.h
  Millis space_since = 0;  // a learnt space rests on the attempts from this time on, when the function last changed
};

// The state of an experiment's latest run. A run lasts from one start of the controller to its end.
enum class RunState : std::uint8_t { kCreated, kRunning, kFinished, kInterrupted, kFailed };
inline constexpr std::array<std::string_view, 5> kRunStateNames = {"created", "running", "finished", "interrupted",
                                                                   "failed"};
inline std::string_view name_of(RunState state) { return kRunStateNames.at(static_cast<std::size_t>(state)); }

// ---- About the experiment

// The experiment has got its first configuration, or a changed one.
struct Configured {
  std::shared_ptr<const Configuration> configuration;
  std::vector<std::string> accepted_changes;  // changes to what results mean, which the user has accepted
};

// A controller has begun to run the experiment.
struct RunStarted {};

// The run has ended in this state.
struct RunEnded {
  RunState state = RunState::kCreated;
  std::string reason;
};

// Keeps the running time correct across a kill, when trials are silent for long.
struct Heartbeat {};

// What keeps a further trial from starting.
enum class WaitKind : std::uint8_t {
  kOther,
  kSlots,       // the sweep's own trials take all slots
  kConnecting,  // a host is being connected to
  kHosts,       // all hosts are full or in trouble
  kBusyGpu,     // somebody else computes on a GPU that is needed
};

// Why no further trial starts. An empty reason says that the wait is over.
struct Waiting {
  std::string reason;
  WaitKind kind = WaitKind::kOther;  // for those who follow the run; it is not stored

  // Whether a run's log tells of the wait. Full slots and logins are routine, and a host's trouble has its own line.
  [[nodiscard]] bool is_worth_a_line() const {
    return !reason.empty() && (kind == WaitKind::kOther || kind == WaitKind::kBusyGpu);
  }
};

// The searcher's description of itself has changed, as when `auto` turns to another algorithm.
struct SearcherDescribed {
  std::string description;
};

// Why a standing host takes no trials. An empty `trouble` says that the host is back in use.
struct HostTroubled {
  std::string host;
  std::string trouble;
};

// Where the latest race among the leading trials stands. As an event it replaces the earlier state.
struct Race {
  // The first runs show whether there is any noise. Each heat then halves the field, and last the winner is measured.
  enum class Stage : std::uint8_t { kOver, kProbing, kHeats, kConfirming };

  Stage stage = Stage::kOver;
  std::string parameter;           // gets a new whole number in each round; may be empty
  bool is_requested = false;       // a user asked for the race, so the sweep's limits do not bound it
  std::int64_t runs_limit = 0;     // the race is over before the experiment has more runs than this
  std::int64_t confirmations = 0;  // how many rounds are set aside to measure the winner
  std::int64_t first_run = 0;      // how many runs the experiment had when the race began
  TrialId next_trial = 0;          // the trials from this one on came after the race began
  std::vector<TrialId> finalists;  // best first
  std::int64_t remaining = 0;      // how many of the finalists are still in the race
  bool runs_agree = false;         // repeated runs gave exactly the same results
  std::string outcome;             // for the user, once the race is over
  bool has_failed = false;

  [[nodiscard]] bool is_blank() const { return finalists.empty(); }
};

// ---- About one trial or run

// A trial has been added to the queue. The fields are as in Trial.
struct TrialCreated {
  TrialSource source = TrialSource::kSearch;
  Params params;
  std::optional<Origin> origin;
  std::string reason;
  std::optional<ImportedFrom> imported;
  bool comparable = false;
  Value offer;
};

// A trial has changed state between attempts. Only AttemptStarted makes a trial running.
struct StateChanged {
  TrialState state = TrialState::kQueued;
  std::string reason;
  std::int64_t retries_used = 0;
  std::optional<double> predicted_loss;
};

// A trial has been placed on hosts, and is now running. The fields are as in Attempt.
struct AttemptStarted {
  Placement placement;
  CheckpointId restore;
  std::int64_t from_step = 0;
  std::vector<Placement> peers;
  bool is_gang = false;
};

// Why the open attempt has not begun, or is not heard from. An empty reason says that the delay is over.
struct AttemptDelayed {
  std::string reason;
};

// The process of one worker of the open attempt has started.
struct AttemptSpawned {
  std::int64_t pid = 0;
  std::string node;
  std::int64_t rank = 0;
  std::string meeting_point;
};

// A report with its step settled. An imported trial has reports but no attempt.
struct Reported {
  std::int64_t attempt = 0;
  std::int64_t step = 0;
  Value metrics;
  CheckpointId checkpoint;
  std::int64_t checkpoint_bytes = 0;
  bool decisive = false;  // the report reached a decision step, so the scheduler is asked about it
  bool final = false;     // this flag and the next four are as in StepMark
  bool unnumbered = false;
  bool provisional = false;
  bool restored = false;
  bool new_pass = false;
  bool off_curve = false;  // the scheduler is not shown this value of the objective, as in a second fold
  bool surplus = false;    // the report has the objective, and came after the trial had passed its final step

  [[nodiscard]] StepMark mark() const { return {step, unnumbered, provisional, final, restored, new_pass}; }
};

// A decision step whose reports were provisional is over, so the scheduler is asked about it.
struct StepJudged {
  std::int64_t step = 0;
};

// A warning about a trial, for the user.
struct Remarked {
  std::string text;
  bool from_agent = false;  // the warning stands for one of rank 0's records
};

// A checkpoint is no longer needed, or is lost. Its copies are to be deleted.
struct CheckpointReleased {
  CheckpointId checkpoint;
};

// A checkpoint has been collected into the state folder, or is being sent to a host.
struct CheckpointCopied {
  CheckpointId checkpoint;
  std::string to;  // a host; empty for the state folder
};

// A trial has read or changed files of the project. The event holds only what is new to the experiment.
struct FilesUsed {
  FileUse use;
  bool from_agent = false;  // the event stands for one of rank 0's records
};

// What the trial wrote in its working folder is to be deleted.
struct FilesReleased {};

inline constexpr TrialId kNoTrial = -1;

// One entry of the journal. `trial` is the id of a trial or run, or kNoTrial for an event about the whole experiment.
struct Event {
  using Body = std::variant<Configured, RunStarted, RunEnded, Heartbeat, Waiting, SearcherDescribed, TrialCreated,
                            StateChanged, AttemptStarted, AttemptSpawned, Reported, Remarked, FinalStep, Halt,
                            AttemptEnd, CheckpointReleased, HostTroubled, AttemptDelayed, CheckpointCopied,
                            ProjectFiles, FilesUsed, FilesReleased, StepJudged, RunRole, Standing, Race, Declaration>;

  Millis time = 0;
  TrialId trial = kNoTrial;
  Body body;
};

}  // namespace trimtab
