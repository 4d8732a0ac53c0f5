#include "fleet/remote_host.h"

#include <algorithm>

namespace trimtab::fleet {
namespace {

using Phase = HostStatus::Phase;

constexpr Millis kFirstRetry = 250;
constexpr Millis kSlowestRetry = 15'000;
// A connection that ends sooner than this counts as one that failed.
constexpr Millis kStableAfter = 5000;
constexpr int kMostSalvageFailures = 6;
constexpr std::int64_t kMemoryForSalvage = std::int64_t{1} << 30;
// The time for what an ended host has sent to come in, and for an agent to clear its home.
constexpr Millis kTimeToDrain = 3000;
constexpr Millis kTimeToVacate = 10'000;
// The time for a platform to say why its agent was told to end.
constexpr Millis kTimeForVerdict = 30'000;

}  // namespace

RemoteHost::RemoteHost(ExecutorSession& session, HostId id)
    : session_(&session),
      id_(std::move(id)),
      name_(id_),
      retry_(*session.context().loop),
      deadline_(*session.context().loop) {
  running_ = !session.terms().on_demand;
  if (running_) connect_after(0);
}

RemoteHost::RemoteHost(ExecutorSession& session, HostId id, const OpenHost& order)
    : RemoteHost(session, std::move(id)) {
  order_ = order;
  has_run_ = order.was_used;
  const HostRequest request = session.request(id_, name_, order);
  order.was_used ? session.platform().follow(request) : session.platform().submit(request);
}

RemoteHost::~RemoteHost() { session_->limiter().withdraw(*this); }

void RemoteHost::notify(HostUpdate news) const {
  if (!on_closed_) session_->context().notify(id_, std::move(news));
}

// ---- Connections

void RemoteHost::connect_after(Millis delay) {
  retry_.start(delay, [this] { ask_for_turn(!has_run_ || fate_ != Fate::kStays); });
}

// A connection that leads through the platform waits for the end of its outage.
void RemoteHost::ask_for_turn(bool urgent) {
  if (session_->outage().empty() || session_->has_shared_folder()) return session_->limiter().ask(*this, urgent);
  notify(HostPending{session_->outage()});
}

void RemoteHost::begin_turn() {
  welcomed_at_ = 0;
  streak_->tried_again = streak_->platform_answered;
  const auto on_welcome = [this] {
    welcomed_at_ = os::monotonic_ms();
    has_home_ = true;
    streak_ = std::make_shared<FailureStreak>();
    if (salvaging_) {
      deadline_.cancel();
    } else if (is_made_on_demand()) {
      session_->add_precedent(order_.resources, order_.workers);
    }
  };
  connection_ = session_->connect(id_, name_, salvaging_,
                                  {on_welcome, [this](const TransferError& error) { on_connection_ended(error); }});
}

bool RemoteHost::yield_turn() {
  if (!connection_ || !connection_->is_idle() || fate_ != Fate::kStays || deadline_.pending()) return false;
  connection_.reset();
  failures_ = 0;
  notify(HostDisconnected{});
  return true;
}

void RemoteHost::disconnect() {
  const bool was_welcomed = is_welcomed();
  connection_.reset();
  retry_.cancel();
  session_->limiter().withdraw(*this);
  if (was_welcomed) notify(HostDisconnected{});
}

void RemoteHost::reconnect() {
  if (!running_ || on_closed_) return;
  disconnect();
  connect_after(0);
}

void RemoteHost::on_connection_ended(const TransferError& error) {
  const bool was_salvage = connection_->is_salvage();
  if (welcomed_at_ != 0 && os::monotonic_ms() - welcomed_at_ >= kStableAfter) failures_ = 0;
  disconnect();
  if (on_closed_ && !error) has_home_ = false;
  if (on_closed_) return remove();
  if (was_salvage && (!error || failures_ >= kMostSalvageFailures)) return end_salvage();
  if (!running_ && !was_salvage) return fate_ != Fate::kStays ? begin_salvage() : void();
  const Millis delay = std::min(kFirstRetry << std::min(failures_++, 16), kSlowestRetry);
  connect_after(delay);
  if (!is_made_on_demand()) return notify(HostUnreachable{session_->explain(name_, error)});
  const ConnectionFault fault = session_->platform().on_connection_failed(error.errors);
  if (!was_salvage) return report_failure(error, fault);
  const bool lacks_processes = (error.message + error.errors).find("temporarily unavailable") != std::string::npos;
  if (fault != ConnectionFault::kHost || lacks_processes) failures_ = std::min(failures_, kMostSalvageFailures - 1);
  session_->platform().refresh([] {});
}

// A job's connection usually ends because the job does, or because the whole platform is out of reach. So a failure
// counts against the host only if the platform answered both before and after it, and knew of no end.
void RemoteHost::report_failure(const TransferError& error, ConnectionFault fault) {
  const std::string reason = session_->explain(name_, error);
  const bool holds_nothing = !has_home_ && !order_.was_used && !session_->has_shared_folder();
  const bool is_denied = fault == ConnectionFault::kDenied && !session_->has_precedent(order_);
  if (holds_nothing && (is_denied || is_unfit_for_agent(error))) {
    running_ = false;
    // Where the agent has run in other pods, the fault is this one's and not the trial's.
    const auto cause = session_->has_precedent(order_) ? Exit::Cause::kHostTrouble : Exit::Cause::kNotStarted;
    doom({.cause = cause, .detail = "no agent can be started on " + name_ + ": " + reason}, Fate::kEnds);
    return end_salvage();
  }
  if (fault != ConnectionFault::kHost) streak_ = std::make_shared<FailureStreak>();
  if (!streak_->counts && failures_ > 1)
    notify(HostPending{session_->outage().empty() ? name_ + " is out of reach: " + reason : session_->outage()});
  session_->platform().refresh([this, current = std::weak_ptr(streak_), counts = streak_->tried_again, reason] {
    const auto streak = current.lock();
    if (!streak || !running_) return;
    streak->platform_answered = true;
    streak->counts = streak->counts || counts;
    if (counts) notify(HostUnreachable{reason});
  });
}

// The time that counts against the host starts anew after an outage.
void RemoteHost::on_outage_changed() {
  if (on_closed_ || is_welcomed()) return;
  const bool is_over = session_->outage().empty();
  streak_ = std::make_shared<FailureStreak>();
  if (salvaging_ && has_salvage_pod()) is_over ? limit_wait_for_salvage() : deadline_.cancel();
  if (!running_) return;
  notify(HostPending{session_->outage()});
  if (connection_) return;
  if (is_over) {
    failures_ = 0;
    connect_after(0);
  } else if (!session_->has_shared_folder()) {
    disconnect();
  }
}

// ---- Orders

void RemoteHost::carry_out(decltype(Order::what) what) {
  if (auto* command = std::get_if<AgentCommand>(&what)) {
    const bool is_urgent =
        std::holds_alternative<StartAttempt>(*command) || std::holds_alternative<StopAttempt>(*command);
    // A trial's next attempt waits for the host's next run.
    const auto* start = std::get_if<StartAttempt>(command);
    if (start != nullptr && fate_ == Fate::kReturns && start->from == 0 &&
        !(connection_ && connection_->holds(start->key)))
      return;
    if (connection_) return connection_->send(std::move(*command));
    if (is_urgent && running_ && !retry_.pending() && !on_closed_) ask_for_turn(true);
  } else if (const auto* checkpoint = std::get_if<CollectCheckpoint>(&what); checkpoint != nullptr && connection_) {
    connection_->collect(*checkpoint);
  } else if (const auto* files = std::get_if<CollectFiles>(&what); files != nullptr && connection_) {
    connection_->collect(*files);
  } else if (const auto* question = std::get_if<ConfirmExit>(&what)) {
    confirm(question->key);
  }
}

void RemoteHost::flush() {
  if (connection_) connection_->flush();
}

// An attempt's exit stands if the platform knows of no end to the host, and after that the agent has not been told of
// one either.
void RemoteHost::confirm(AttemptKey key) {
  const auto on_pong = [this, key](const wire::Pong& pong) {
    if (fate_ != Fate::kStays || on_closed_) return;
    if (!pong.leaving) return notify(ExitConfirmed{key});
    deadline_.start(kTimeForVerdict, [this] {
      doom({.cause = Exit::Cause::kLost, .detail = "its agent was told to end"}, Fate::kEnds);
    });
  };
  session_->platform().refresh(lifetime_.guard([this, on_pong] {
    if (connection_) connection_->ping(on_pong);
  }));
}

// ---- What the platform says

void RemoteHost::on_status(const HostStatus& status) {
  if (on_closed_) return;
  switch (status.phase) {
    case Phase::kPending:
      running_ = false;
      if (!salvaging_) disconnect();
      pending_reason_ = status.reason.empty() ? name_ + " has not started yet" : status.reason;
      return notify(HostPending{pending_reason_});
    case Phase::kEnding:
      if (status.verdict && fate_ == Fate::kStays) doom(*status.verdict, status.returns ? Fate::kReturns : Fate::kEnds);
      return;
    case Phase::kRunning:
      if (std::exchange(running_, true)) return;
      if (fate_ == Fate::kReturns) {
        disconnect();
        deadline_.cancel();
        fate_ = Fate::kStays;
        salvaging_ = false;
      }
      failures_ = 0;
      pending_reason_.clear();
      notify(HostPending{});
      streak_ = std::make_shared<FailureStreak>();
      if (!connection_) ask_for_turn(true);
      has_run_ = true;
      return;
    case Phase::kRequeued:
    case Phase::kEnded: break;
  }
  running_ = false;
  if (has_salvage_pod()) return end_salvage();
  if (fate_ == Fate::kEnds && salvaging_) return;
  // Once the requeue was announced, the trial that it concerns may have made way for its own next attempt.
  if (fate_ != Fate::kReturns || status.phase == Phase::kEnded) {
    doom(status.verdict.value_or(Exit{.cause = Exit::Cause::kLost, .detail = name_ + " has ended"}),
         status.phase == Phase::kRequeued ? Fate::kReturns : Fate::kEnds);
  }
  if (!is_welcomed() || session_->has_shared_folder()) return begin_salvage();
  deadline_.start(kTimeToDrain, [this] { begin_salvage(); });
}

void RemoteHost::doom(const Exit& verdict, Fate fate) {
  deadline_.cancel();
  fate_ = fate;
  notify(HostTerminating{verdict, fate == Fate::kReturns});
  if (running_ && !connection_) ask_for_turn(true);
}

// An agent that is started on the home of one that has ended gives out all that it left. In a shared folder that can
// be done from here. A volume needs a host: the same one if it returns, and else a small one made for the purpose.
void RemoteHost::begin_salvage() {
  deadline_.cancel();
  disconnect();
  failures_ = 0;
  const bool may_have_run = has_run_ || session_->has_shared_folder();
  if (!session_->homes_outlive_hosts() || !may_have_run) return end_salvage();
  if (session_->has_shared_folder()) {
    salvaging_ = true;
    return connect_after(0);
  }
  if (fate_ == Fate::kReturns) return;
  salvaging_ = true;
  session_->platform().remove(name_, [] {});
  name_ = id_ + "r";
  // A quota may demand that every pod asks for CPUs and memory.
  const Resources little{.cpus = std::min(order_.resources.cpus, 1.0),
                         .memory_bytes = std::min(order_.resources.memory_bytes, kMemoryForSalvage)};
  HostRequest request = session_->request(id_, name_, {.resources = little});
  request.has_precedent = session_->has_precedent(order_);
  session_->platform().submit(request);
  if (session_->outage().empty()) limit_wait_for_salvage();
}

void RemoteHost::limit_wait_for_salvage() {
  deadline_.start(session_->terms().lost_after, [this] {
    session_->platform().refresh(lifetime_.guard([this] {
      if (!on_closed_ && !deadline_.pending() && !is_welcomed()) end_salvage();
    }));
  });
}

void RemoteHost::end_salvage() {
  deadline_.cancel();
  disconnect();
  notify(HostGone{});
  if (fate_ != Fate::kReturns) return;
  salvaging_ = false;
  notify(HostPending{pending_reason_.empty() ? name_ + " is requeued" : pending_reason_});
}

// ---- Closing

void RemoteHost::close(std::function<void()> done) {
  if (on_closed_) return;
  on_closed_ = std::move(done);
  retry_.cancel();
  // A pod vacates even if its home goes with it: an agent that still holds records would sit out the pod's whole grace
  // period.
  const bool may_answer =
      connection_ && (connection_->was_welcomed() || (failures_ == 0 && !session_->terms().on_demand));
  if (!may_answer) return deadline_.start(0, [this] { remove(); });
  deadline_.start(kTimeToVacate, [this] { remove(); });
  connection_->vacate();
}

void RemoteHost::remove() {
  deadline_.cancel();
  disconnect();
  const std::function<void()> done = lifetime_.guard(on_closed_);
  session_->terms().on_demand ? session_->platform().remove(name_, done) : session_->context().loop->post(done);
}

}  // namespace trimtab::fleet
