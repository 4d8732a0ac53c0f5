#include "session/steer.h"

#include "controller/controller.h"
#include "core/delivery.h"
#include "core/error.h"
#include "core/layout.h"
#include "engine/ask_and_tell.h"
#include "executors/executor.h"
#include "os/file.h"
#include "session/reconfigure.h"
#include "session/requests.h"

namespace trimtab {
namespace {

// Trials outlive their controller, and one that is canceled should not run on until the next one comes.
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

// Its trials ran in its own process, which has given up the folder.
void end_abandoned_study(Recorder& recorder) {
  const RunStatus status = recorder.experiment().status();
  requeue_open_evaluations(recorder, status.updated);
  if (status.state == RunState::kRunning)
    recorder.record_at(status.updated, kNoTrial,
                       RunEnded{RunState::kInterrupted, "its program ended without closing it"});
}

Value steer_here(const std::string& state_dir, const Value& request) {
  Journal journal = Journal::open_to_write(state_dir);
  Engine engine(journal.load());
  engine.set_time(os::now_ms());
  const Experiment& experiment = engine.experiment();
  const bool is_study = !has_command(experiment.spec());
  if (is_study) end_abandoned_study(engine.recorder());
  std::vector<Order> orders;
  const auto store = [&] {
    const Output output = engine.settle();
    journal.append(output.events, engine.experiment());
    orders.insert(orders.end(), output.orders.begin(), output.orders.end());
  };
  Value trials = carry_out(engine, request, store);
  if (is_stop_request(request) && !is_study &&
      (experiment.status().state == RunState::kRunning || experiment.count(TrialState::kRunning) > 0)) {
    os::EventLoop loop;
    Controller controller(loop, state_dir, journal, engine);
    controller.interrupt("stopped by `trimtab stop`");
    controller.run();
    return trials;
  }
  store();
  tell_agent(state_dir, engine.experiment().configuration(), orders);
  return trials;
}

}  // namespace

Value add_by_hand_request(const Spec& spec, const Params& given) {
  Random random(static_cast<std::uint64_t>(os::now_ms()));
  return add_request(spec.space.complete(as_stored(spec.space, given), &random));
}

std::vector<CheckpointId> missing_checkpoints(const Experiment& experiment, const std::string& state_dir) {
  std::vector<CheckpointId> missing;
  for (const Trial& trial : experiment.trials()) {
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

std::vector<PastTrial> past_trials(std::vector<ImportedTrial> imported) {
  std::vector<PastTrial> trials;
  trials.reserve(imported.size());
  for (ImportedTrial& trial : imported) trials.push_back(past_trial(std::move(trial)));
  return trials;
}

void create_experiment(const std::string& state_dir, const LoadedSpec& loaded, const std::string& experiment_id) {
  check_algorithms(loaded.spec);
  const FolderHold lock = hold_state_folder(state_dir, Holder::Role::kCommand);
  Journal journal = Journal::open_to_write(state_dir);
  Engine engine(journal.load());
  if (engine.experiment().is_configured()) return;
  engine.set_time(os::now_ms());
  take_up_config(engine, loaded, state_dir, {.experiment_id = experiment_id});
  journal.append(engine.settle().events, engine.experiment());
}

void end_all_trials(const std::string& state_dir) {
  try {
    const Experiment experiment = Journal::open_to_read(state_dir).load();
    if (experiment.count(TrialState::kRunning) > 0) steer_here(state_dir, stop_request());
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): a damaged journal is a reason to start anew
  }
  dismiss_agent(state_dir);
}

Steered steer_experiment(const std::string& state_dir, const Value& request) {
  while (true) {
    if (const auto lock = try_hold_state_folder(state_dir, Holder::Role::kCommand))
      return {steer_here(state_dir, request)};
    const auto holder = holder_of(state_dir);
    if (!holder) continue;
    if (holder->role == Holder::Role::kStudy) {
      throw InputError(state_dir + " is held by " + holder->describe() + ": steer it from that program");
    }
    auto reply = holder->role == Holder::Role::kController ? send_request(state_dir, *holder, request) : std::nullopt;
    if (!reply || is_stop_request(request)) await_departure(state_dir, *holder);
    if (reply) return {reply->at("trials"), reply->at("running").as_bool()};
  }
}

}  // namespace trimtab
