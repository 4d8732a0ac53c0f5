#pragma once
// What Slurm says of a job, and what that means for its trial.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executors/platform.h"

namespace trimtab::slurm {

// One job, as squeue, sacct or the job's own output shows it.
struct Job {
  std::string name;
  std::string id;
  std::string cluster;  // empty for the usual one
  std::string state;    // "PENDING"; empty once no source shows a state
  std::string reason;
  std::string partition;
  std::string nodes;
  std::string folder;
  std::int64_t restarts = 0;
  bool preempted = false;  // it was chosen for preemption, whatever state that ends in
  std::int64_t exit_code = 0;
  std::int64_t exit_signal = 0;
  std::string broken_limits;  // those that keep it from ever starting, if they have been looked up

  [[nodiscard]] bool is_over() const;
  // Whether it is pending for a limit, and the reason leaves open if it will ever start.
  [[nodiscard]] bool may_break_limits() const;
};

inline constexpr const char* kQueueFormat =
    "Name:|,JobID:|,State:|,RestartCnt:|,PreemptTime:|,exit_code:|,Partition:|,NodeList:|,Reason:|,WorkDir:|";
inline constexpr const char* kAccountingFormat = "JobName,JobID,State,ExitCode,NodeList";

// Both pass over lines that are not in their format.
std::vector<Job> parse_queue(std::string_view squeue_output, std::string cluster = "");
std::vector<Job> parse_accounting(std::string_view sacct_output);

// The line with which a job writes its id into its output.
std::string announcement_command();
// What a job's output tells: its id, and the state that Slurm's last notice there stands for.
Job job_from_output(std::string_view output);

// Follows one job through its requeues.
class RequeueTracker {
 public:
  // Without this call, requeues before the first `observe` are not reported.
  void mark_just_submitted() { restarts_ = 0; }

  // A job with the same resources has run before, so a limit that blocks this one is treated as temporary.
  void note_precedent() { has_precedent_ = true; }

  // Returns the current status, preceded by kRequeued if the job was requeued since the last call. `read_output` is
  // called only when needed.
  std::vector<HostStatus> observe(Job job, const std::function<std::string()>& read_output);

 private:
  std::optional<std::int64_t> restarts_;
  bool preempted_ = false;  // Slurm shows that only until the run has ended
  bool has_precedent_ = false;
  std::size_t output_of_past_runs_ = 0;
};

}  // namespace trimtab::slurm
