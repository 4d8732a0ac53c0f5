#include "controller/controller.h"

#include <algorithm>
#include <utility>

#include "config/invocation.h"
#include "controller/requests.h"
#include "core/layout.h"
#include "os/file.h"

namespace trimtab {
namespace {

// Events that nothing waits for share a commit for this long. Until then the agent's spool has them.
constexpr Millis kCommitDelay = 20;
constexpr int kMostFailedConnections = 20;

// Freeing a spool can wait for the next commit.
bool is_urgent(const AgentCommand& command) { return !std::holds_alternative<ReleaseAttempt>(command); }

void add_command_line(StartAttempt& start, const Configuration& configuration, const std::string& state_dir) {
  Launch& launch = start.launch;
  Invocation invocation = render_invocation(
      configuration.spec,
      {start.key, launch.params, layout::trial_dir(state_dir, start.key.trial), configuration.folder});
  launch.argv = std::move(invocation.argv);
  launch.files = std::move(invocation.files);
  // What placement has set comes last, and so prevails.
  launch.env.insert(launch.env.begin(), invocation.env.begin(), invocation.env.end());
  launch.working_dir = configuration.code_dir.empty() ? configuration.folder : state_dir + "/" + configuration.code_dir;
}

}  // namespace

Controller::Controller(os::EventLoop& loop, std::string state_dir, Journal& journal, Engine& engine, Observer observer)
    : loop_(&loop),
      state_dir_(std::move(state_dir)),
      journal_(&journal),
      engine_(&engine),
      observer_(std::move(observer)),
      commit_timer_(loop),
      deadline_timer_(loop) {}

void Controller::run() {
  connect();
  wake_engine().begin_run();
  if (!early_interrupt_.empty()) interrupt(early_interrupt_);
  replace_advisors();
  const Inbox inbox(*loop_, state_dir_, [this](const Value& request) { return steer(request); });
  settle(true);
  loop_->run();
  if (engine_->is_running()) return;
  sweep_checkpoints();
  settle(true);
  if (agent_) agent_->dismiss();
}

void Controller::interrupt(const std::string& reason) {
  early_interrupt_ = reason;
  wake_engine().end_run(RunState::kInterrupted, reason);
}

// The journal must be up to date with every report.
void Controller::replace_advisors() {
  const Experiment& experiment = engine_->experiment();
  const auto on_advice = [this](Advice advice) { wake_engine().receive(std::move(advice)); };
  advisors_.clear();
  advisors_.push_back(
      std::make_unique<AdvisorThread>(*loop_, make_search_advisor(experiment.configuration()), on_advice));
  std::vector<Progress> curves;
  if (auto scheduler = make_schedule_advisor(experiment.configuration())) {
    advisors_.push_back(std::make_unique<AdvisorThread>(*loop_, std::move(scheduler), on_advice));
    curves = journal_->learning_curves(experiment);
  }
  engine_->brief_advisors(curves);
}

void Controller::connect() {
  const Configuration& configuration = engine_->experiment().configuration();
  agent_watches_gpus_ = configuration.spec.resources.gpus > 0;
  agent_ = connect_agent(
      *loop_, {state_dir_, configuration.experiment_id, configuration.spec.executors.front(), agent_watches_gpus_},
      {.on_welcome =
           [this](const Welcome& welcome) {
             failed_connections_ = 0;
             wake_engine().agent_connected(welcome);
             sweep_checkpoints();
           },
       .on_host = [this](HostFacts host) { wake_engine().host_changed(std::move(host)); },
       .on_records =
           [this](std::vector<AttemptRecord> records) {
             Engine& engine = wake_engine();
             for (AttemptRecord& record : records) engine.receive(std::move(record));
           },
       .on_closed = [this](const std::string& reason) { reconnect(reason); }});
}

// Commands for the old connection are dropped: the engine repeats what matters once the new one stands.
void Controller::reconnect(const std::string& reason) {
  agent_.reset();
  wake_engine().agent_disconnected();
  settle(true);
  if (!engine_->is_running()) return;
  if (++failed_connections_ > kMostFailedConnections) throw std::runtime_error("the agent does not stay up: " + reason);
  connect();
}

void Controller::sweep_checkpoints() {
  const std::string folder = layout::checkpoints_dir(state_dir_);
  if (os::is_directory(folder)) engine_->drop_stray_checkpoints(os::list_directory(folder));
}

Value Controller::steer(const Value& request) {
  if (changes_configuration(request)) settle(true);
  const Value trials = carry_out(wake_engine(), request);
  const bool goes_on = is_stop_request(request) || !engine_->is_ending();
  if (changes_configuration(request) && engine_->is_running()) {
    replace_advisors();
    if (engine_->experiment().spec().resources.gpus > 0 && !agent_watches_gpus_) reconnect("GPUs are wanted now");
  }
  settle(true);
  return Value::map({{"trials", trials}, {"running", goes_on}});
}

Engine& Controller::wake_engine() {
  engine_->set_time(os::now_ms());
  if (!std::exchange(settle_posted_, true)) {
    loop_->post([this] {
      settle_posted_ = false;
      settle(false);
    });
  }
  return *engine_;
}

void Controller::settle(bool must_commit) {
  engine_->set_time(os::now_ms());
  Output output = engine_->settle();
  for (const auto& advisor : advisors_) advisor->ask(output.questions);
  std::ranges::move(output.events, std::back_inserter(unstored_));
  for (AgentCommand& command : output.commands) {
    if (std::holds_alternative<Proceed>(command)) {
      send(command);
    } else {
      must_commit = must_commit || is_urgent(command);
      unsent_.push_back(std::move(command));
    }
  }

  if (must_commit || !engine_->is_running()) {
    commit();
  } else if (!commit_timer_.pending() && !(unstored_.empty() && unsent_.empty())) {
    commit_timer_.start(kCommitDelay, [this] { settle(true); });
  }

  const auto deadline = engine_->next_deadline();
  if (!deadline) {
    loop_->stop();
  } else if (*deadline != deadline_ || !deadline_timer_.pending()) {
    deadline_ = *deadline;
    deadline_timer_.start(std::max<Millis>(1, deadline_ - os::now_ms()), [this] { wake_engine(); });
  }
}

void Controller::commit() {
  commit_timer_.cancel();
  journal_->append(unstored_, engine_->experiment());
  // Starts go out first, so that a free slot does not wait for housekeeping.
  std::ranges::stable_partition(unsent_, is_urgent);
  for (AgentCommand& command : unsent_) send(command);
  if (agent_) agent_->flush();
  if (observer_ && !unstored_.empty()) observer_(unstored_);
  unstored_.clear();
  unsent_.clear();
}

void Controller::send(AgentCommand& command) {
  if (!agent_) return;
  if (auto* start = std::get_if<StartAttempt>(&command)) {
    try {
      add_command_line(*start, engine_->experiment().configuration(), state_dir_);
    } catch (const std::runtime_error& error) {
      const Exit exit{.cause = Exit::Cause::kNotStarted,
                      .detail = std::string("its command cannot be made: ") + error.what()};
      loop_->post([this, record = AttemptRecord{start->key, start->from, os::now_ms(), exit}] {
        wake_engine().receive(record);
      });
      return;
    }
  }
  agent_->send(command);
}

}  // namespace trimtab
