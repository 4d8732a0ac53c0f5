#include "fleet/remote_host.h"

#include <algorithm>

namespace trimtab::fleet {
namespace {

using Phase = HostStatus::Phase;

constexpr Millis kFirstRetry = 250;
constexpr Millis kSlowestRetry = 15'000;
// A connection that ends sooner than this counts as one that failed.
constexpr Millis kSteady = 5000;
constexpr int kMostSalvageFailures = 6;
constexpr std::int64_t kMemoryForSalvage = std::int64_t{1} << 30;
// For what an ended host has sent to come in, and for an agent to clear its home.
constexpr Millis kTimeToDrain = 3000;
constexpr Millis kTimeToVacate = 10'000;
// For a platform to say why its agent was told to end.
constexpr Millis kTimeForVerdict = 30'000;

}  // namespace

RemoteHost::RemoteHost(ExecutorSession& outpost, HostId id)
    : outpost_(&outpost),
      id_(std::move(id)),
      name_(id_),
      retry_(*outpost.site().loop),
      patience_(*outpost.site().loop) {
  running_ = !outpost.terms().on_demand;
  if (running_) seek(0);
}

RemoteHost::RemoteHost(ExecutorSession& outpost, HostId id, const OpenHost& order)
    : RemoteHost(outpost, std::move(id)) {
  order_ = order;
  has_run_ = order.was_used;
  const HostRequest request = outpost.request(id_, name_, order);
  order.was_used ? outpost.platform().follow(request) : outpost.platform().submit(request);
}

RemoteHost::~RemoteHost() { outpost_->turns().withdraw(*this); }

void RemoteHost::tell(HostNews news) const {
  if (!on_closed_) outpost_->site().tell(id_, std::move(news));
}

std::function<void()> RemoteHost::guarded(std::function<void()> work) const {
  return [alive = std::weak_ptr(alive_), work = std::move(work)] {
    if (!alive.expired()) work();
  };
}

// ---- Connections

void RemoteHost::seek(Millis delay) {
  retry_.start(delay, [this] { ask_for_turn(!has_run_ || doomed_); });
}

// A connection that leads through the platform waits for the end of its outage.
void RemoteHost::ask_for_turn(bool urgent) {
  if (outpost_->outage().empty() || outpost_->has_shared_folder()) return outpost_->turns().ask(*this, urgent);
  tell(Pending{outpost_->outage()});
}

void RemoteHost::begin_turn() {
  welcomed_at_ = 0;
  silence_->tried_again = silence_->platform_answered;
  const auto on_welcome = [this] {
    welcomed_at_ = os::monotonic_ms();
    has_home_ = true;
    silence_ = std::make_shared<Silence>();
    if (salvaging_) {
      patience_.cancel();
    } else if (is_made_on_demand()) {
      outpost_->add_precedent(order_.resources, order_.workers);
    }
  };
  visit_ = std::make_unique<HostConnection>(
      outpost_->site(), outpost_->plan(id_, name_, salvaging_),
      HostConnection::Handlers{on_welcome, [this](const TransferError& mishap) { on_visit_over(mishap); }});
}

bool RemoteHost::yield_turn() {
  if (!visit_ || !visit_->is_at_rest() || doomed_ || patience_.pending()) return false;
  visit_.reset();
  failures_ = 0;
  tell(Parted{});
  return true;
}

void RemoteHost::hang_up() {
  const bool was_welcomed = visit_ && visit_->is_welcomed();
  visit_.reset();
  retry_.cancel();
  outpost_->turns().withdraw(*this);
  if (was_welcomed) tell(Parted{});
}

void RemoteHost::reconnect() {
  if (!running_ || on_closed_) return;
  hang_up();
  seek(0);
}

void RemoteHost::on_visit_over(const TransferError& mishap) {
  const bool was_salvage = visit_->is_salvage();
  if (welcomed_at_ != 0 && os::monotonic_ms() - welcomed_at_ >= kSteady) failures_ = 0;
  hang_up();
  if (on_closed_ && !mishap) has_home_ = false;
  if (on_closed_) return remove();
  if (was_salvage && (!mishap || failures_ >= kMostSalvageFailures)) return end_salvage();
  if (!running_ && !was_salvage) return doomed_ ? begin_salvage() : void();
  const Millis delay = std::min(kFirstRetry << std::min(failures_++, 16), kSlowestRetry);
  seek(delay);
  if (!is_made_on_demand()) return tell(Unreachable{outpost_->explain(name_, mishap)});
  const ConnectionFault fault = outpost_->platform().on_connection_failed(mishap.errors);
  if (!was_salvage) return report_failure(mishap, fault);
  const bool lacks_processes = (mishap.message + mishap.errors).find("temporarily unavailable") != std::string::npos;
  if (fault != ConnectionFault::kHost || lacks_processes) failures_ = std::min(failures_, kMostSalvageFailures - 1);
  outpost_->platform().refresh([] {});
}

// A job's connection usually ends because the job does, or because the whole platform is out of reach. So a failure
// counts against the host only if the platform answered both before and after it, and knew of no end.
void RemoteHost::report_failure(const TransferError& mishap, ConnectionFault fault) {
  const std::string reason = outpost_->explain(name_, mishap);
  const bool holds_nothing = !has_home_ && !order_.was_used && !outpost_->has_shared_folder();
  const bool is_denied = fault == ConnectionFault::kDenied && !outpost_->has_precedent(order_);
  if (holds_nothing && (is_denied || is_unfit_for_agent(mishap))) {
    running_ = false;
    // Where the agent has run in other pods, the fault is this one's and not the trial's.
    const auto cause = outpost_->has_precedent(order_) ? Exit::Cause::kHostTrouble : Exit::Cause::kNotStarted;
    doom({.cause = cause, .detail = "no agent can be started on " + name_ + ": " + reason}, false);
    return end_salvage();
  }
  if (fault != ConnectionFault::kHost) silence_ = std::make_shared<Silence>();
  if (!silence_->counts && failures_ > 1)
    tell(Pending{outpost_->outage().empty() ? name_ + " is out of reach: " + reason : outpost_->outage()});
  outpost_->platform().refresh([this, current = std::weak_ptr(silence_), counts = silence_->tried_again, reason] {
    const auto silence = current.lock();
    if (!silence || !running_) return;
    silence->platform_answered = true;
    silence->counts = silence->counts || counts;
    if (counts) tell(Unreachable{reason});
  });
}

// The time that counts against the host starts anew after an outage.
void RemoteHost::on_outage_changed() {
  if (on_closed_ || (visit_ && visit_->is_welcomed())) return;
  const bool is_over = outpost_->outage().empty();
  silence_ = std::make_shared<Silence>();
  if (salvaging_ && name_ != id_) is_over ? limit_wait_for_salvage() : patience_.cancel();
  if (!running_) return;
  tell(Pending{outpost_->outage()});
  if (visit_) return;
  if (is_over) {
    failures_ = 0;
    seek(0);
  } else if (!outpost_->has_shared_folder()) {
    hang_up();
  }
}

// ---- Orders

void RemoteHost::carry_out(decltype(Order::what) what) {
  if (auto* command = std::get_if<AgentCommand>(&what)) {
    const bool is_urgent =
        std::holds_alternative<StartAttempt>(*command) || std::holds_alternative<StopAttempt>(*command);
    // A trial's next attempt waits for the host's next run.
    const auto* start = std::get_if<StartAttempt>(command);
    if (start != nullptr && returns_ && start->from == 0 && !(visit_ && visit_->holds(start->key))) return;
    if (visit_) return visit_->send(std::move(*command));
    if (is_urgent && running_ && !retry_.pending() && !on_closed_) ask_for_turn(true);
  } else if (const auto* checkpoint = std::get_if<CollectCheckpoint>(&what); checkpoint != nullptr && visit_) {
    visit_->collect(*checkpoint);
  } else if (const auto* files = std::get_if<CollectFiles>(&what); files != nullptr && visit_) {
    visit_->collect(*files);
  } else if (const auto* question = std::get_if<ConfirmHost>(&what)) {
    confirm(question->key);
  }
}

void RemoteHost::flush() {
  if (visit_) visit_->flush();
}

// The platform knows of no end, and after that the agent has not been told of one either.
void RemoteHost::confirm(AttemptKey key) {
  const auto on_pong = [this, key](const wire::Pong& pong) {
    if (doomed_ || on_closed_) return;
    if (!pong.leaving) return tell(Confirmed{key});
    patience_.start(kTimeForVerdict,
                    [this] { doom({.cause = Exit::Cause::kLost, .detail = "its agent was told to end"}, false); });
  };
  outpost_->platform().refresh(guarded([this, on_pong] {
    if (visit_) visit_->ping(on_pong);
  }));
}

// ---- What the platform says

void RemoteHost::on_status(const HostStatus& status) {
  if (on_closed_) return;
  const bool is_salvage_host = name_ != id_;
  switch (status.phase) {
    case Phase::kPending:
      running_ = false;
      if (!salvaging_) hang_up();
      pending_ = status.reason.empty() ? name_ + " has not started yet" : status.reason;
      return tell(Pending{pending_});
    case Phase::kEnding:
      if (status.verdict && !doomed_) doom(*status.verdict, status.returns);
      return;
    case Phase::kRunning:
      if (std::exchange(running_, true)) return;
      if (returns_) {
        hang_up();
        patience_.cancel();
        doomed_ = returns_ = salvaging_ = false;
      }
      failures_ = 0;
      pending_.clear();
      tell(Pending{});
      silence_ = std::make_shared<Silence>();
      if (!visit_) ask_for_turn(true);
      has_run_ = true;
      return;
    case Phase::kRequeued:
    case Phase::kEnded: break;
  }
  running_ = false;
  if (is_salvage_host) return end_salvage();
  if (doomed_ && !returns_ && salvaging_) return;
  // Once the requeue was announced, the trial that it concerns may have made way for its own next attempt.
  if (!returns_ || status.phase == Phase::kEnded) {
    doom(status.verdict.value_or(Exit{.cause = Exit::Cause::kLost, .detail = name_ + " has ended"}),
         status.phase == Phase::kRequeued);
  }
  if (!visit_ || !visit_->is_welcomed() || outpost_->has_shared_folder()) return begin_salvage();
  patience_.start(kTimeToDrain, [this] { begin_salvage(); });
}

void RemoteHost::doom(const Exit& verdict, bool returns) {
  patience_.cancel();
  doomed_ = true;
  returns_ = returns;
  tell(Doomed{verdict, returns});
  if (running_ && !visit_) ask_for_turn(true);
}

// An agent that is started on the home of one that has ended gives out all that it left. In a shared folder that can
// be done from here. A volume needs a host: the same one if it returns, and else a small one made for the purpose.
void RemoteHost::begin_salvage() {
  patience_.cancel();
  hang_up();
  failures_ = 0;
  const bool may_have_run = has_run_ || outpost_->has_shared_folder();
  if (!outpost_->homes_outlive_hosts() || !may_have_run) return end_salvage();
  if (outpost_->has_shared_folder()) {
    salvaging_ = true;
    return seek(0);
  }
  if (returns_) return;
  salvaging_ = true;
  outpost_->platform().remove(name_, [] {});
  name_ = id_ + "r";
  // A quota may demand that every pod asks for CPUs and memory.
  const Resources little{.cpus = std::min(order_.resources.cpus, 1.0),
                         .memory_bytes = std::min(order_.resources.memory_bytes, kMemoryForSalvage)};
  HostRequest request = outpost_->request(id_, name_, {.resources = little});
  request.has_precedent = outpost_->has_precedent(order_);
  outpost_->platform().submit(request);
  if (outpost_->outage().empty()) limit_wait_for_salvage();
}

void RemoteHost::limit_wait_for_salvage() {
  patience_.start(outpost_->terms().lost_after, [this] {
    outpost_->platform().refresh(guarded([this] {
      if (!on_closed_ && !patience_.pending() && !(visit_ && visit_->is_welcomed())) end_salvage();
    }));
  });
}

void RemoteHost::end_salvage() {
  patience_.cancel();
  hang_up();
  if (returns_) salvaging_ = false;
  tell(Gone{});
  if (returns_) tell(Pending{pending_.empty() ? name_ + " is requeued" : pending_});
}

// ---- Closing

void RemoteHost::close(std::function<void()> done) {
  if (on_closed_) return;
  on_closed_ = std::move(done);
  retry_.cancel();
  // Also where its home goes with it: an agent that still holds records would sit out its pod's whole grace period.
  const bool may_answer = visit_ && (visit_->is_welcomed() || (failures_ == 0 && !outpost_->terms().on_demand));
  if (!may_answer) return patience_.start(0, [this] { remove(); });
  patience_.start(kTimeToVacate, [this] { remove(); });
  visit_->vacate();
}

void RemoteHost::remove() {
  patience_.cancel();
  hang_up();
  const std::function<void()> done = guarded(on_closed_);
  outpost_->terms().on_demand ? outpost_->platform().remove(name_, done) : outpost_->site().loop->post(done);
}

}  // namespace trimtab::fleet
