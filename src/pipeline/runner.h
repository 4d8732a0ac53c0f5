#pragma once
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "os/event_loop.h"
#include "pipeline/step_run.h"

namespace trimtab {

// Runs a pipeline: each step on a thread of its own, once all that it needs has a result. The runner and its observer
// are used only on the loop's thread.
class PipelineRunner {
 public:
  using Observer = std::function<void(const StepRecord& changed)>;

  // The references are borrowed. This process must hold the workspace's state folder. Throws InputError as select_steps
  // does.
  PipelineRunner(os::EventLoop& loop, Workspace& workspace, const RunOptions& options, Observer observer);
  PipelineRunner(const PipelineRunner&) = delete;
  PipelineRunner& operator=(const PipelineRunner&) = delete;
  ~PipelineRunner();

  // Returns when every step has ended, and answers `trimtab stop` meanwhile.
  const RunRecord& run();
  // Ends the trials in good order, and starts no more. Returns false when no trial was running: steps may then
  // still be reading files, but the process can exit at once.
  bool interrupt(const std::string& reason);
  // Writes the record for readers now. `run` does that by itself.
  void save();

 private:
  struct Active {
    std::unique_ptr<StepRun> run;
    std::jthread thread;
  };

  void advance();
  void start_if_ready(std::size_t index);
  [[nodiscard]] std::string obstacle_for(const Step& step) const;
  void start(std::size_t index);
  void finish(std::size_t index, const StepRecord& record);
  void update_step(std::size_t index, StepRecord record);
  bool halt(RunState state, const std::string& reason);
  void summarize();

  os::EventLoop* loop_;
  Workspace* workspace_;
  const RunOptions* options_;
  Observer observer_;
  RunRecord record_;
  std::vector<std::size_t> selected_;
  std::vector<std::size_t> pending_;
  Results results_;
  std::optional<RunEnded> halt_;
  os::Timer save_timer_;
  std::map<std::size_t, Active> active_;
};

// Ends a pipeline's run in good order, or the trials that a killed run left going. Returns false if there was neither.
bool stop_pipeline(const std::string& state_dir);

}  // namespace trimtab
