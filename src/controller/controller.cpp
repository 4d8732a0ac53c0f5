#include "controller/controller.h"

#include <algorithm>
#include <utility>

#include "core/layout.h"
#include "os/file.h"

namespace trimtab {
namespace {

// Events that nothing waits for share a commit for this long. Until then the agent's spool keeps their records.
constexpr Millis kCommitDelay = 20;
constexpr std::int64_t kMostReportsRemembered = 1'000'000;

template <typename Command>
bool is_command(const Order& order) {
  const auto* command = std::get_if<AgentCommand>(&order.what);
  return command != nullptr && std::holds_alternative<Command>(*command);
}

// Freeing a spool or a host can wait for the next commit.
bool is_urgent(const Order& order) {
  return !is_command<ReleaseAttempt>(order) && !std::holds_alternative<CloseHost>(order.what);
}

// These orders depend on no event, so they need not wait for one to be stored.
bool needs_no_commit(const Order& order) {
  return is_command<Proceed>(order) || std::holds_alternative<CollectFiles>(order.what) ||
         std::holds_alternative<CollectCheckpoint>(order.what) || std::holds_alternative<ConfirmExit>(order.what);
}

}  // namespace

Controller::Controller(os::EventLoop& loop, std::string state_dir, Journal& journal, Engine& engine, Hooks hooks)
    : loop_(&loop),
      state_dir_(std::move(state_dir)),
      journal_(&journal),
      engine_(&engine),
      hooks_(std::move(hooks)),
      commit_timer_(loop),
      deadline_timer_(loop),
      forgetting_timer_(loop),
      journal_timer_(loop) {}

std::vector<std::string> Controller::run() {
  const Experiment& experiment = engine_->experiment();
  const std::vector<fleet::Executor> executors = fleet::executors_of(experiment);
  agents_watch_gpus_ = experiment.spec().resources.gpus > 0;
  fleet_ = std::make_unique<Fleet>(
      *loop_, state_dir_, experiment, executors,
      [this](const HostId& host, HostUpdate update) { wake_engine().receive(host, std::move(update)); });
  if (early_interrupt_.empty()) fleet_->take_snapshot();
  std::vector<ExecutorInfo> terms;
  std::ranges::transform(executors, std::back_inserter(terms), fleet::terms_for_run);
  wake_engine().begin_run(std::move(terms));
  drop_stray_checkpoints();
  if (!early_interrupt_.empty()) interrupt(early_interrupt_);
  replace_advisors();
  std::optional<Inbox> inbox(std::in_place, *loop_, state_dir_, hooks_.on_request);
  settle(true);
  watch_journal();
  loop_->run();
  journal_timer_.cancel();
  if (engine_->is_running()) return {};
  inbox.reset();
  drop_stray_checkpoints();
  settle(true);
  journal_->check_before_closing(engine_->experiment());
  has_ended_ = true;
  return fleet_->finish();
}

// Each commit checks that the journal is still in place, but trials may be silent for a long time.
void Controller::watch_journal() {
  constexpr Millis kInterval = 1000;
  journal_timer_.start(kInterval, [this] {
    journal_->check_in_place(engine_->experiment());
    watch_journal();
  });
}

void Controller::interrupt(const std::string& reason) {
  early_interrupt_ = reason;
  wake_engine().end_run(RunState::kInterrupted, reason);
}

// The new scheduler reads the curves from the journal, so every report must have been committed.
void Controller::replace_advisors() {
  const auto on_advice = [this](Advice advice) { wake_engine().receive(std::move(advice)); };
  advisors_.clear();
  advisors_.push_back(std::make_unique<AdvisorThread>(*loop_, hooks_.make_searcher(), on_advice));
  std::vector<Progress> curves;
  if (auto scheduler = hooks_.make_scheduler()) {
    advisors_.push_back(std::make_unique<AdvisorThread>(*loop_, std::move(scheduler), on_advice));
    curves = journal_->learning_curves(engine_->experiment());
  }
  engine_->brief_advisors(curves);
  reports_since_briefing_ = 0;
}

void Controller::drop_stray_checkpoints() {
  const std::string folder = layout::checkpoints_dir(state_dir_);
  if (os::is_directory(folder)) engine_->drop_stray_checkpoints(os::list_directory(folder));
}

void Controller::steer(const std::function<void()>& change, bool changes_configuration) {
  if (changes_configuration) settle(true);
  wake_engine();
  change();
  if (changes_configuration && engine_->is_running()) {
    replace_advisors();
    if (engine_->experiment().spec().resources.gpus > 0 && !std::exchange(agents_watch_gpus_, true))
      fleet_->reconnect();
  }
  settle(true);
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
  if (has_ended_) return;
  engine_->set_time(os::now_ms());
  Output output = engine_->settle();
  for (const auto& advisor : advisors_) advisor->ask(output.questions);
  std::ranges::move(output.events, std::back_inserter(unstored_));
  for (Order& order : output.orders) {
    if (needs_no_commit(order)) {
      fleet_->carry_out(std::move(order));
    } else {
      must_commit = must_commit || is_urgent(order);
      unsent_.push_back(std::move(order));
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
  for (Order& order : unsent_) fleet_->carry_out(std::move(order));
  fleet_->flush();
  if (hooks_.on_stored && !unstored_.empty()) hooks_.on_stored(unstored_);
  reports_since_briefing_ +=
      std::ranges::count_if(unstored_, [](const Event& event) { return std::holds_alternative<Reported>(event.body); });
  unstored_.clear();
  unsent_.clear();
  if (reports_since_briefing_ > kMostReportsRemembered) forget_old_curves();
}

// Bounds memory: a scheduler keeps every report, while its replacement is given only a bounded part of the past.
void Controller::forget_old_curves() {
  reports_since_briefing_ = 0;
  if (advisors_.size() < 2) return;
  forgetting_timer_.start(0, [this] {
    settle(true);
    if (!engine_->is_running()) return;
    replace_advisors();
    wake_engine();
  });
}

}  // namespace trimtab
