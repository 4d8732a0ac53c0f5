#pragma once
// The facts that the journal stores. docs/storage.md describes their stored form.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/project_files.h"
#include "core/spec.h"
#include "core/trial.h"

namespace trimtab {

// A change made with `trimtab set`. It outlasts the run, until the config file says something new on that key.
struct Setting {
  std::string assignment;
  Value in_file;
};

struct Configuration {
  std::string experiment_id;
  Spec spec;
  std::int64_t seed = 0;  // the spec's, or else one drawn when the experiment began
  Value meaning;          // all that decides what a result means, by content
  std::string code_dir;   // the copy of the code, relative to the state folder; empty for none
  std::string folder;     // where the config was at the latest run
  std::string file;
  std::vector<Setting> settings;
  std::vector<std::string> overrides;       // the latest run's flags, as KEY=VALUE
  std::vector<Component> former_executors;  // no longer in the spec, but trials were running there
  bool hermetic = false;                    // trials see nothing of the project but `code_dir`
};

enum class RunState : std::uint8_t { kCreated, kRunning, kFinished, kInterrupted, kFailed };
inline constexpr std::array<std::string_view, 5> kRunStateNames = {"created", "running", "finished", "interrupted",
                                                                   "failed"};
inline std::string_view name_of(RunState state) { return kRunStateNames.at(static_cast<std::size_t>(state)); }

// ---- About the experiment

struct Configured {
  std::shared_ptr<const Configuration> configuration;
  std::vector<std::string> accepted_changes;  // to what results mean
};

struct RunStarted {};

struct RunEnded {
  RunState state = RunState::kCreated;
  std::string reason;
};

// Keeps the running time correct across a kill, when trials are silent for long.
struct Heartbeat {};

// Why no further trial starts. Empty when nothing is held up.
struct Waiting {
  std::string reason;
};

struct SearcherDescribed {
  std::string description;
};

// Why a standing host takes no trials. Empty when it does again.
struct HostTroubled {
  std::string host;
  std::string trouble;
};

// ---- About one trial

struct TrialCreated {
  TrialSource source = TrialSource::kSearch;
  Params params;
  std::optional<Origin> origin;
  std::string reason;
  bool comparable = false;
};

struct StateChanged {
  TrialState state = TrialState::kQueued;
  std::string reason;
  std::int64_t retries_used = 0;
  std::optional<double> predicted_loss;
};

struct AttemptStarted {
  Placement placement;
  CheckpointId restore;
  std::int64_t from_step = 0;
  std::vector<Placement> peers;
  bool is_gang = false;
};

// Empty when the delay is over.
struct AttemptDelayed {
  std::string reason;
};

struct AttemptSpawned {
  std::int64_t pid = 0;
  std::string node;
  std::int64_t rank = 0;
  std::string meeting_point;
};

// Needs no attempt: imported trials have none.
struct Reported {
  std::int64_t attempt = 0;
  std::int64_t step = 0;
  Value metrics;
  CheckpointId checkpoint;
  std::int64_t checkpoint_bytes = 0;
  bool decisive = false;  // it reached a decision step
  bool final = false;     // as in StepMark, like the next four
  bool unnumbered = false;
  bool provisional = false;
  bool restored = false;
  bool new_pass = false;
  bool off_curve = false;  // its objective is not the scheduler's to see, as that of a second fold
  bool surplus = false;    // it has the objective, and came after the trial had gone past its final step

  [[nodiscard]] StepMark mark() const { return {step, unnumbered, provisional, final, restored, new_pass}; }
};

// A step whose reports were provisional is over, and is a decision step.
struct StepJudged {
  std::int64_t step = 0;
};

struct Remarked {
  std::string text;
  bool from_agent = false;
};

struct CheckpointReleased {
  CheckpointId checkpoint;
};

struct CheckpointCopied {
  CheckpointId checkpoint;
  std::string to;  // a host; empty for the state folder
};

// Holds only what is new to the experiment.
struct FilesUsed {
  FileUse use;
  bool from_agent = false;  // it stands for one of rank 0's records
};

// What the trial wrote in its working folder is to be deleted.
struct FilesReleased {};

inline constexpr TrialId kNoTrial = -1;

struct Event {
  using Body =
      std::variant<Configured, RunStarted, RunEnded, Heartbeat, Waiting, SearcherDescribed, TrialCreated, StateChanged,
                   AttemptStarted, AttemptSpawned, Reported, Remarked, FinalStep, Halt, AttemptEnd, CheckpointReleased,
                   HostTroubled, AttemptDelayed, CheckpointCopied, ProjectFiles, FilesUsed, FilesReleased, StepJudged>;

  Millis time = 0;
  TrialId trial = kNoTrial;
  Body body;
};

}  // namespace trimtab
