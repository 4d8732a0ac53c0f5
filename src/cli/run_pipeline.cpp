#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "cli/detach.h"
#include "cli/locate.h"
#include "cli/pipeline_commands.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/front_end.h"
#include "core/runs.h"
#include "pipeline/runner.h"
#include "pipeline/step_folder.h"
#include "session/reconfigure.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Output that cannot be written, as in `trimtab run | head`, never ends the run.
void print_if_possible(const std::string& text) {
  try {
    print(text);
  } catch (const os::Error&) {
    return;
  }
}

// Prints a line for each thing that happens to a step.
class StepLog {
 public:
  explicit StepLog(const Pipeline& pipeline) {
    for (const Step& step : pipeline.steps) width_ = std::max(width_, step.name().size());
  }

  void note(const StepRecord& step) {
    const bool is_new_state = std::exchange(states_[step.step], step.state) != step.state;
    std::string text = fmt::format("{}: {}", name_of(step.state), step.reason);
    Style style = Style::kPlain;
    if (step.state == StepState::kRunning) {
      text = is_new_state ? "runs: " + step.reason : step.reason;
    } else if (step.state == StepState::kSucceeded) {
      text = "succeeded in " + format_duration(step.duration.value_or(0)) + (step.is_sweep ? ": " + step.reason : "");
      style = Style::kGreen;
    } else if (step.state != StepState::kReused) {
      style = step.state == StepState::kFailed ? Style::kRed : Style::kYellow;
    }
    print_if_possible(fmt::format("{:<{}}  {}\n", step.step, width_, styled(printable(text), style)));
  }

 private:
  std::size_t width_ = 0;
  std::map<std::string, StepState> states_;
};

void explain_failure(const StepRecord& step, const std::string& state_dir) {
  std::string text = indented(fmt::format("Step {} failed: {}", step.step, step.reason), "");
  const auto experiment = step.trial ? StepFolder(step.folder).experiment() : std::nullopt;
  const Trial* run =
      experiment && step.trial ? &shown_run(experiment->trial(*step.trial), experiment->spec()) : nullptr;
  if (run != nullptr && !run->attempts.empty()) {
    const std::string tail = run->attempts.back().end.value_or(AttemptEnd{}).stderr_tail;
    if (!trim(tail).empty()) text += "The end of its stderr:\n" + indented(tail, "  | ");
    text += fmt::format("`trimtab logs {} --step {}` shows all that it printed.", display_path(state_dir), step.step);
  }
  print_note(trim(text));
}

void check_step(const Step& step, void (*check)(const Spec&)) try {
  check(step.spec);
} catch (const InputError& error) {
  throw InputError(fmt::format("in step '{}', {}", step.name(), error.what()));
}

}  // namespace

RunOptions run_options_in(const Arguments& arguments) {
  RunOptions options{.fresh = arguments.has("fresh"), .accept_changes = arguments.has("accept-changes")};
  for (const auto& [flag, text] : arguments.flags) {
    if (flag == "step") options.steps.insert(text);
    if (flag == "force") options.forced.insert(text);
  }
  return options;
}

void check_step_algorithms(const Step& step) {
  if (!step.spec.is_plain_step()) check_step(step, check_algorithms);
}

int run_pipeline(const Arguments& arguments, const LoadedPipeline& loaded, Serving& serving) {
  const Pipeline& pipeline = loaded.pipeline;
  const RunOptions options = run_options_in(arguments);
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  for (const std::size_t index : select_steps(pipeline, options)) {
    check_step_algorithms(pipeline.steps[index]);
    check_step(pipeline.steps[index], check_resources);
  }
  const std::string state_dir = state_dir_for(arguments, loaded.folder, pipeline.name);
  if (is_state_folder(state_dir)) {
    throw InputError(display_path(state_dir) + " holds a single sweep: give the pipeline another 'name', or another " +
                     std::string(dir_option()));
  }

  refuse_later_pipeline(state_dir);

  Detachment detachment;
  if (const auto code = arguments.has("detach") ? detachment.fork_child() : std::nullopt) return *code;
  serving.open_for_run(state_dir, pipeline.name);
  const StateFolderLock lock = lock_state_folder(state_dir, Holder::Role::kController);
  Workspace workspace(loaded, state_dir, Cache::Access::kUse);
  const bool as_json = arguments.wants_json() && !detachment.is_pending();
  os::EventLoop loop;
  StepLog log(pipeline);
  PipelineRunner runner(loop, workspace, options, [&](const StepRecord& step) {
    if (!as_json) log.note(step);
  });
  if (detachment.is_pending() || serving.is_open()) runner.save();
  serving.start();
  if (detachment.is_pending()) {
    arguments.wants_json() ? print_json(pipeline_status(state_dir, read_run_record(state_dir)))
                           : print_background_notice(pipeline.name, state_dir);
    detachment.complete(state_dir);
  }
  std::signal(SIGPIPE, SIG_IGN);
  bool was_interrupted = false;
  // One Ctrl-C ends the trials in good order. A second one exits, and leaves their ending to the agents.
  for (const int signal : {SIGINT, SIGTERM}) {
    loop.on_signal(signal, [&, signal] {
      serving.note_signal();
      const bool has_trials = runner.interrupt(signal == SIGINT ? "stopped by Ctrl-C" : "stopped by SIGTERM");
      // What a step is reading or storing can be cut short at any moment.
      if (!has_trials || std::exchange(was_interrupted, true)) std::_Exit(kWasInterrupted);
      if (!as_json) print_if_possible("Stopping the trials. The same command continues them.\n");
    });
  }

  const RunRecord& record = runner.run();
  for (const std::size_t index : select_steps(pipeline, options)) {
    if (record.steps[index].state == StepState::kFailed) explain_failure(record.steps[index], state_dir);
  }
  if (as_json) {
    print_json(pipeline_status(state_dir, record));
  } else {
    print_if_possible(indented(fmt::format("{} {}: {}.", record.name, name_of(record.state), record.reason), "") +
                      outputs_table(record) + describe_verdicts(record));
  }
  if (record.state == RunState::kInterrupted) return kWasInterrupted;
  return record.state == RunState::kFinished ? kDone : kNoResult;
}

}  // namespace trimtab
