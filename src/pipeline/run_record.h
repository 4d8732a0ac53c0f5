#pragma once
// The state of a pipeline's latest run, kept in pipeline.json for the commands that read. No decision depends on it.
#include <cstdint>
#include <functional>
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

// How one step stands in the run.
struct StepRecord {
  std::string step;
  bool is_sweep = false;
  std::vector<std::string> needs;
  StepState state = StepState::kWaiting;
  std::string reason;                // why the step is in this state
  std::vector<std::string> reasons;  // why the step is run or reused
  std::string fingerprint;
  std::string folder;            // its experiment's state folder; empty while it has none
  std::optional<TrialId> trial;  // the trial that supplied the result, or failed last
  std::optional<Millis> duration;
  NamedTexts outputs;  // with their digests
  Value best;
  Value verdict;

  [[nodiscard]] bool has_result() const { return state == StepState::kSucceeded || state == StepState::kReused; }
  void take_result(const Entry& entry);
};

// How the whole run stands.
struct RunRecord {
  std::string name;
  RunState state = RunState::kRunning;
  std::string reason;
  std::string cache;  // the cache's root
  std::vector<StepRecord> steps;
  NamedTexts outputs;  // the pipeline's own, each as STEP.NAME or STEP.NAME/PATH

  // Throws InputError, suggesting a name, when there is no such step.
  [[nodiscard]] const StepRecord& step(std::string_view step_name) const;
  // The step of this name, or else the only sweep or the only step. Throws InputError.
  [[nodiscard]] const StepRecord& select_step(const std::optional<std::string>& step_name) const;
};

// The step's state folder. Throws InputError while the step has no experiment.
std::string folder_of_step(const StepRecord& step);

bool is_pipeline_folder(const std::string& path);
void write_run_record(const std::string& state_dir, const RunRecord& record);
// Throws InputError if a later release wrote the folder, which is then to be left alone.
void refuse_later_pipeline(const std::string& state_dir);
// A run whose process has died is read as interrupted. Throws InputError when the record cannot be read.
RunRecord read_run_record(const std::string& state_dir);

// What `status --json` prints.
Value pipeline_status(const std::string& state_dir, const RunRecord& record);
// An entry of `list --json`: the status of a pipeline, or a sweep's from `sweep_status`, or why there is none.
Value list_entry(const std::string& state_dir, const std::function<Value()>& sweep_status);

}  // namespace trimtab
