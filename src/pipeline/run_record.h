#pragma once
// How a pipeline's latest run stands, as its state folder keeps it for the commands that read. Nothing is decided by
// it.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/events.h"
#include "pipeline/entry.h"

namespace trimtab {

enum class StepState : std::uint8_t {
  kSkipped,
  kWaiting,
  kRunning,
  kSucceeded,
  kReused,
  kFailed,
  kBlocked,
  kInterrupted
};
std::string_view name_of(StepState state);

struct StepRecord {
  std::string step;
  bool is_sweep = false;
  StepState state = StepState::kWaiting;
  std::string reason;                // for the state
  std::vector<std::string> reasons;  // for running it or reusing it
  std::string fingerprint;
  std::string folder;            // its experiment's state folder; empty while it has none
  std::optional<TrialId> trial;  // that supplied the result, or failed last
  std::optional<Millis> duration;
  std::vector<NamedText> outputs;  // with their digests
  Value best;

  [[nodiscard]] bool has_result() const { return state == StepState::kSucceeded || state == StepState::kReused; }
  void take_result(const Entry& entry);
};

struct RunRecord {
  std::string name;
  RunState state = RunState::kRunning;
  std::string reason;
  std::string cache;  // the root
  std::vector<StepRecord> steps;
  std::vector<NamedText> outputs;  // the pipeline's own, each as STEP.NAME or STEP.NAME/PATH

  // Throws InputError, suggesting a name, when there is no such step.
  [[nodiscard]] const StepRecord& step(std::string_view step_name) const;
};

bool is_pipeline_folder(const std::string& path);
void write_run_record(const std::string& state_dir, const RunRecord& record);
// A run whose process has died is read as interrupted. Throws InputError when the record cannot be read.
RunRecord read_run_record(const std::string& state_dir);

// What `status --json` prints.
Value pipeline_status(const std::string& state_dir, const RunRecord& record);

}  // namespace trimtab
