#include "session/steer.h"

#include "controller/inbox.h"
#include "core/error.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "document/words.h"
#include "executors/executor.h"
#include "os/file.h"

namespace trimtab {
namespace {

// Trials outlive their controller, and a canceled trial should not run on until the next controller comes.
void tell_agent(const std::string& state_dir, const Configuration& configuration, const std::vector<Order>& orders) {
  if (orders.empty() || !agent_is_alive(state_dir)) return;
  os::EventLoop loop;
  const auto link = connect_agent(loop, {state_dir, configuration.experiment_id, {.name = "local"}},
                                  {.on_welcome = [&loop](const Welcome& /*welcome*/) { loop.stop(); },
                                   .on_host = [](const HostFacts& /*host*/) {},
                                   .on_records = [](const std::vector<AttemptRecord>& /*records*/) {},
                                   .on_closed = [&loop](const std::string& /*reason*/) { loop.stop(); }});
  for (const Order& order : orders) {
    const auto* command = std::get_if<AgentCommand>(&order.what);
    if (order.host.empty() && command != nullptr) link->send(*command);
  }
  loop.run();
}

// Carries out a request in this process, because no controller runs.
std::vector<TrialId> steer_here(const std::string& state_dir, const StateFolderLock& hold,
                                const SteeringRequest& request) {
  Session session(state_dir, hold);
  const Experiment& experiment = session.experiment();
  const bool is_study = !has_command(experiment.spec());
  if (is_study) session.engine().end_abandoned_study();
  std::vector<TrialId> trials = carry_out(session, request);
  if (std::holds_alternative<StopRequest>(request) && !is_study &&
      (experiment.status().state == RunState::kRunning || experiment.count_runs(TrialState::kRunning) > 0)) {
    os::EventLoop loop;
    session.interrupt(StopRequest::kReason);
    session.run(loop);
  } else {
    tell_agent(state_dir, experiment.configuration(), session.store());
  }
  return trials;
}

}  // namespace

AddRequest add_by_hand_request(const Spec& spec, const Params& given) {
  Random random(static_cast<std::uint64_t>(os::now_ms()));
  // Only the function knows whether a value fits its range, and which other values it needs.
  if (spec.learns_space) return {given};
  return {spec.space.complete(params_for_storage(spec.space, given), &random)};
}

std::vector<CheckpointId> missing_checkpoints(const Experiment& experiment, const std::string& state_dir) {
  std::vector<CheckpointId> missing;
  for (const Trial& trial : experiment.runs()) {
    for (const Checkpoint& checkpoint : trial.checkpoints) {
      if (!checkpoint.uncollected && !os::exists(layout::checkpoint_dir(state_dir, checkpoint.id)))
        missing.push_back(checkpoint.id);
    }
  }
  return missing;
}

PastTrial past_trial(ImportedTrial imported) {
  return {std::move(imported.params), std::move(imported.metrics),
          trial_state_named(imported.state).value_or(TrialState::kFailed), imported.step, std::move(imported.history)};
}

std::string name_trials(const std::vector<TrialId>& ids) {
  const auto numbers = names_by(ids, [](TrialId id) { return std::to_string(id); });
  return (ids.size() == 1 ? "trial " : "trials ") + join(numbers, ", ");
}

void create_experiment(const std::string& state_dir, const LoadedSpec& loaded, const std::string& experiment_id) {
  check_algorithms(loaded.spec);
  Session session(state_dir, Holder::Role::kCommand);
  if (session.experiment().is_configured()) return;
  session.configure(loaded, {.experiment_id = experiment_id});
  session.store();
}

void end_all_trials(const std::string& state_dir, const StateFolderLock& hold) {
  try {
    const Experiment experiment = Journal::open_to_read(state_dir).load();
    if (experiment.count_runs(TrialState::kRunning) > 0) steer_here(state_dir, hold, StopRequest{});
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): a damaged journal is a reason to start anew
  }
  dismiss_agent(state_dir);
}

SteeringResult steer_experiment(const std::string& state_dir, const SteeringRequest& request) {
  while (true) {
    if (const auto lock = try_lock_state_folder(state_dir, Holder::Role::kCommand))
      return {steer_here(state_dir, *lock, request)};
    const auto holder = holder_of(state_dir);
    if (!holder) continue;
    if (holder->role == Holder::Role::kStudy) {
      throw InputError(state_dir + " is held by " + holder->describe() + ": steer it from that program");
    }
    auto reply = holder->role == Holder::Role::kController ? send_request(state_dir, *holder, request_to_value(request))
                                                           : std::nullopt;
    if (!reply || std::holds_alternative<StopRequest>(request)) await_departure(state_dir, *holder);
    if (reply) return read_as<SteeringResult>(*reply);
  }
}

}  // namespace trimtab
