#include "pipeline/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/inbox.h"
#include "core/error.h"
#include "document/words.h"
#include "pipeline/step_folder.h"
#include "session/requests.h"

namespace trimtab {
namespace {

// The previous run's records, which stay for the steps that this run leaves alone.
std::vector<StepRecord> earlier_records(const std::string& state_dir) {
  try {
    return is_pipeline_folder(state_dir) ? read_run_record(state_dir).steps : std::vector<StepRecord>();
  } catch (const InputError&) {
    return {};
  }
}

// Each step places its own trials, so two of them could take the same card. A cluster's scheduler sees to that itself.
bool would_share_gpus(const Spec& one, const Spec& other) {
  if (one.resources.gpus == 0 || other.resources.gpus == 0) return false;
  return std::ranges::any_of(one.executors, [&other](const Component& executor) {
    return (executor.name == "local" || executor.name == "ssh") &&
           std::ranges::count(other.executors, executor.name, &Component::name) > 0;
  });
}

}  // namespace

PipelineRunner::PipelineRunner(os::EventLoop& loop, Workspace& workspace, const RunOptions& options, Observer observer)
    : loop_(&loop),
      workspace_(&workspace),
      options_(&options),
      observer_(std::move(observer)),
      record_{.name = workspace.pipeline().name, .cache = workspace.cache().root()},
      selected_(select_steps(workspace.pipeline(), options)),
      pending_(selected_),
      save_timer_(loop) {
  const Pipeline& pipeline = workspace.pipeline();
  const auto earlier = options.steps.empty() ? std::vector<StepRecord>() : earlier_records(workspace.state_dir());
  for (const Step& step : pipeline.steps) {
    const auto kept = std::ranges::find(earlier, step.name(), &StepRecord::step);
    StepRecord record{.step = step.name(), .is_sweep = !step.spec.is_plain_step()};
    if (!std::ranges::binary_search(selected_, record_.steps.size())) {
      record.state = StepState::kSkipped;
      record.reason = "--step did not need it";
      if (kept != earlier.end()) record = *kept;
    }
    record.needs = step.needs();
    record_.steps.push_back(std::move(record));
  }
  for (const auto& [name, source] : pipeline.outputs) {
    record_.outputs.push_back(
        {name, source.step + "." + source.name + (source.within.empty() ? "" : "/" + source.within)});
  }
}

PipelineRunner::~PipelineRunner() {
  for (auto& [index, active] : active_) active.run->interrupt("the pipeline's run failed");
}

const RunRecord& PipelineRunner::run() {
  const Inbox inbox(*loop_, workspace_->state_dir(), [this](const Value& request) {
    if (!std::holds_alternative<StopRequest>(request_from_value(request)))
      throw InputError("this is a pipeline: name one of its steps with --step");
    interrupt(StopRequest::kReason);
    return SteeringResult{.is_running = true}.json();
  });
  if (!is_pipeline_folder(workspace_->state_dir())) save();
  for (const std::size_t index : selected_) {
    const std::string& step = workspace_->pipeline().steps[index].name();
    if (!options_->forces(step)) continue;
    const std::string mark = force_marker_path(workspace_->state_dir(), step);
    os::make_directories(os::parent_path(mark));
    os::write_file(mark, "");
  }
  workspace_->read_ahead(selected_);
  loop_->post([this] { advance(); });
  loop_->run();
  summarize();
  workspace_->save_hashes();
  save();
  return record_;
}

bool PipelineRunner::interrupt(const std::string& reason) {
  const bool has_trials = halt(RunState::kInterrupted, reason);
  if (!has_trials) workspace_->save_hashes();
  return has_trials;
}

bool PipelineRunner::halt(RunState state, const std::string& reason) {
  if (!halt_) halt_ = RunEnded{state, reason};
  bool has_trials = false;
  for (auto& [index, active] : active_) has_trials = active.run->interrupt(reason) || has_trials;
  return has_trials;
}

void PipelineRunner::advance() {
  for (const std::size_t index : std::exchange(pending_, {})) start_if_ready(index);
  if (active_.empty()) loop_->stop();
  const auto executor_of = [this](const auto& entry) -> const std::string& {
    return workspace_->pipeline().steps[entry.first].spec.executors.front().name;
  };
  for (const auto& entry : active_)
    entry.second.run->set_steps_at_once(std::ranges::count(active_, executor_of(entry), executor_of));
}

void PipelineRunner::start_if_ready(std::size_t index) {
  const Step& step = workspace_->pipeline().steps[index];
  StepRecord record = record_.steps[index];
  std::vector<std::string> awaited;
  for (const std::string& name : step.needs()) {
    const StepState state = record_.step(name).state;
    if (state == StepState::kWaiting || state == StepState::kRunning) {
      awaited.push_back(name);
    } else if (!results_.contains(name)) {
      record.state = StepState::kBlocked;
      record.reason =
          fmt::format("it needs {}, which {}{}", name, state == StepState::kFailed ? "" : "was ", name_of(state));
      return update_step(index, std::move(record));
    }
  }
  if (halt_) {
    record.state = StepState::kInterrupted;
    record.reason = halt_->reason;
    return update_step(index, std::move(record));
  }
  const std::string obstacle = awaited.empty() ? obstacle_for(step) : "it needs " + join(awaited, " and ");
  record_.steps[index].reason = obstacle.empty() ? "its files are being read" : obstacle;
  if (obstacle.empty()) return start(index);
  pending_.push_back(index);
}

std::string PipelineRunner::obstacle_for(const Step& step) const {
  const Pipeline& pipeline = workspace_->pipeline();
  if (std::ssize(active_) >= pipeline.parallel)
    return fmt::format("no more steps run at once: 'parallel' is {}", pipeline.parallel);
  for (const auto& [index, active] : active_) {
    const Step& other = pipeline.steps[index];
    if (would_share_gpus(step.spec, other.spec)) return fmt::format("{} has the GPUs", other.name());
  }
  return "";
}

void PipelineRunner::start(std::size_t index) {
  const Step& step = workspace_->pipeline().steps[index];
  Results earlier;
  for (const std::string& name : step.needs()) earlier.emplace(name, results_.at(name));
  const auto listener = [this, index](const StepRecord& record) {
    loop_->post([this, index, record] { update_step(index, record); });
  };
  Active& active = active_[index];
  active.run = std::make_unique<StepRun>(step, std::move(earlier), *options_, *workspace_, listener);
  active.thread = std::jthread([this, index, run = active.run.get()] {
    loop_->post([this, index, record = run->run()] { finish(index, record); });
  });
}

void PipelineRunner::finish(std::size_t index, const StepRecord& record) {
  if (const auto& result = active_.at(index).run->result()) results_.emplace(record.step, *result);
  active_.erase(index);
  update_step(index, record);
  if (record.state == StepState::kFailed && workspace_->pipeline().stops_on_failure) {
    halt(RunState::kFailed, record.step + " failed, and 'on_failure' is stop");
  }
  advance();
}

void PipelineRunner::update_step(std::size_t index, StepRecord record) {
  constexpr Millis kSaveDelay = 100;
  // Readers must find a step's folder as soon as it runs. Other changes can wait, and share a write.
  const bool is_urgent = record.state == StepState::kRunning && record_.steps[index].state != record.state;
  record.needs = std::move(record_.steps[index].needs);
  record_.steps[index] = std::move(record);
  if (is_urgent) {
    save();
  } else if (!save_timer_.pending()) {
    save_timer_.start(kSaveDelay, [this] { save(); });
  }
  observer_(record_.steps[index]);
}

void PipelineRunner::summarize() {
  std::map<StepState, std::int64_t> counts;
  for (const std::size_t index : selected_) ++counts[record_.steps[index].state];
  const auto describe = [](const auto& count) { return fmt::format("{} {}", count.second, name_of(count.first)); };
  record_.reason = join(names_by(counts, describe), ", ");
  const bool was_cut_short =
      counts.contains(StepState::kInterrupted) && (!halt_ || halt_->state == RunState::kInterrupted);
  record_.state = counts.contains(StepState::kFailed) ? RunState::kFailed : RunState::kFinished;
  if (was_cut_short) record_.state = RunState::kInterrupted;
}

void PipelineRunner::save() {
  save_timer_.cancel();
  try {
    write_run_record(workspace_->state_dir(), record_);
  } catch (const os::Error& error) {
    // The steps meet a full disk themselves, and end in good order.
    if (!error.disk_full()) throw;
  }
}

bool stop_pipeline(const std::string& state_dir) {
  bool was_running = false;
  while (true) {
    if (const auto lock = try_lock_state_folder(state_dir, Holder::Role::kCommand)) {
      const std::string steps = state_dir + "/steps";
      for (const std::string& step : os::is_directory(steps) ? os::list_directory(steps) : std::vector<std::string>()) {
        for (const StepFolder& folder : StepFolder::all(state_dir, step))
          was_running = folder.stop_trials() || was_running;
      }
      return was_running;
    }
    const auto holder = holder_of(state_dir);
    if (!holder) continue;
    if (holder->role == Holder::Role::kController && send_request(state_dir, *holder, request_to_value(StopRequest{})))
      was_running = true;
    await_departure(state_dir, *holder);
  }
}

}  // namespace trimtab
