#include "fleet/host_connection.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "core/layout.h"

namespace trimtab::fleet {
namespace {

using shipping::RemoteHome;
using shipping::TreeKind;

constexpr int kPingsWithinTimeout = 4;
constexpr Millis kLogInterval = 1000;
// An upload that takes longer than this is given as the reason for the wait.
constexpr Millis kSlowUpload = 1000;
constexpr Millis kToleratedClockError = 5000;
constexpr std::int64_t kExitAfterSigterm = 143;

const std::string kTop = ".";

}  // namespace

HostConnection::HostConnection(const FleetContext& context, Options options, std::unique_ptr<HostTransport> transport,
                               Handlers handlers)
    : context_(&context),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      transport_(std::move(transport)),
      ping_timer_(*context.loop),
      log_timer_(*context.loop),
      slow_timer_(*context.loop) {
  transport_->connect([this](const TransferError& error) { error ? end(error) : greet(); });
}

void HostConnection::notify(HostUpdate news) const {
  if (state_ == State::kReady) context_->notify(options_.host, std::move(news));
}

// For the answer to an order, which must not be given from within that order.
void HostConnection::notify_later(HostUpdate news) const {
  context_->loop->post(lifetime_.guard([this, news = std::move(news)] { notify(news); }));
}

void HostConnection::end(const TransferError& error) {
  if (std::exchange(state_, State::kEnded) == State::kEnded) return;
  context_->loop->post(lifetime_.guard([on_ended = handlers_.on_ended, error] { on_ended(error); }));
}

// ---- Messages from the agent

void HostConnection::greet() {
  const auto end_as = [this](TransferError::Kind kind) {
    return [this, kind](const std::string& reason) {
      end(state_ == State::kVacating ? TransferError{} : TransferError{kind, reason, transport_->agent_errors()});
    };
  };
  link_ = transport_->open_link(
      options_.hello, {.on_welcome = [this](Welcome welcome) { on_welcome(std::move(welcome)); },
                       .on_host = [this](HostFacts facts) { notify(std::move(facts)); },
                       .on_records = [this](std::vector<AttemptRecord> records) { on_records(std::move(records)); },
                       .on_closed = end_as(TransferError::Kind::kClosed),
                       .on_pong = [this](const wire::Pong& pong) { on_pong(pong); },
                       .on_refused = end_as(TransferError::Kind::kConnection)});
  if (state_ == State::kConnecting) state_ = State::kGreeting;
  if (state_ == State::kVacating) link_->vacate();
  check_liveness();
}

// Rounds are counted, not time, so that a controller which was itself held up blames no host.
void HostConnection::check_liveness() {
  if (silent_rounds_++ == kPingsWithinTimeout) {
    return end({TransferError::Kind::kConnection, "it has not answered for " + format_duration(options_.timeout)});
  }
  ping([this, asked = os::now_ms()](const wire::Pong& pong) {
    const Millis lead = pong.time - std::clamp(pong.time, asked, std::max(asked, os::now_ms()));
    clock_lead_ = std::abs(lead) > kToleratedClockError ? lead : 0;
  });
  ping_timer_.start(options_.timeout / kPingsWithinTimeout, [this] { check_liveness(); });
}

void HostConnection::ping(std::function<void(const wire::Pong&)> done) {
  if (!link_) return;
  pings_.push_back(std::move(done));
  link_->ping();
}

void HostConnection::on_pong(const wire::Pong& pong) {
  silent_rounds_ = 0;
  if (pings_.empty() || state_ == State::kEnded) return;
  const auto done = std::move(pings_.front());
  pings_.pop_front();
  done(pong);
}

void HostConnection::on_welcome(Welcome welcome) {
  if (state_ != State::kGreeting) return;
  state_ = State::kReady;
  home_ = options_.needs_transfer ? welcome.home : context_->state_dir;
  held_.insert(welcome.held.begin(), welcome.held.end());
  if (options_.salvage) welcome.host.name.clear();
  notify(std::move(welcome));
  handlers_.on_welcome();
  if (options_.salvage && held_.empty()) return finish_salvage();
  if (options_.needs_transfer) log_timer_.start(kLogInterval, [this] { mirror_logs(); });
}

void HostConnection::on_records(std::vector<AttemptRecord> records) {
  silent_rounds_ = 0;
  for (AttemptRecord& record : records) {
    record.time -= clock_lead_;
    auto* exit = std::get_if<Exit>(&record.body);
    if (exit != nullptr && options_.storage.exit_143_restarts && exit->cause == Exit::Cause::kExited &&
        exit->code == kExitAfterSigterm) {
      *exit = {.cause = Exit::Cause::kPreempted, .detail = "it exited with code 143, which asks for a restart"};
    }
    // The engine would give up a checkpoint that only this host fails to see, as through a cache of NFS.
    if (exit != nullptr && exit->cause == Exit::Cause::kNoCheckpoint && has_checkpoint_of(record.key))
      exit->cause = Exit::Cause::kLost;
    notify(std::move(record));
  }
}

bool HostConnection::has_checkpoint_of(AttemptKey key) const {
  const CheckpointId& id =
      context_->experiment->run(key.trial).attempts.at(static_cast<std::size_t>(key.attempt)).restore;
  return !id.empty() && os::exists(layout::checkpoint_dir(context_->state_dir, id));
}

void HostConnection::flush() {
  if (link_) link_->flush();
}

void HostConnection::vacate() {
  if (state_ != State::kEnded) state_ = State::kVacating;
  log_timer_.cancel();
  if (link_) link_->vacate();
}

// A host that was made for the salvage clears the volume and exits. In a shared folder the job may yet return.
void HostConnection::finish_salvage() { options_.storage.outlives_host ? vacate() : end({}); }

// ---- Commands from the engine

void HostConnection::send(AgentCommand command) {
  if (state_ != State::kReady) return;
  if (auto* begin = std::get_if<StartAttempt>(&command)) return start(std::move(*begin));
  const auto* stop = std::get_if<StopAttempt>(&command);
  if (stop != nullptr && preparing_.erase(stop->key) > 0) {
    return end_unstarted(stop->key, {.cause = Exit::Cause::kStopped});
  }
  link_->send(command);
  // An agent takes its messages in order, so the pong shows that it has had the stop.
  if (stop != nullptr && stop->when == StopAttempt::When::kUndecided)
    ping([this, key = stop->key](const wire::Pong& /*pong*/) { notify(StopAcknowledged{key}); });
  if (const auto* done = std::get_if<ReleaseAttempt>(&command)) release(done->key);
}

void HostConnection::start(StartAttempt start) {
  const bool is_known = held_.contains(start.key) || start.from > 0;
  if (options_.salvage && !held_.contains(start.key)) return;
  const bool needs_nothing = has_uploaded_ && start.launch.restore.empty() && start.key.attempt == 0;
  is_known || !options_.needs_transfer || needs_nothing ? launch(std::move(start)) : ship_and_launch(std::move(start));
}

void HostConnection::ship_and_launch(StartAttempt start) {
  const AttemptKey key = start.key;
  const CheckpointId restore = start.launch.restore;
  if (!preparing_.emplace(key, std::move(start)).second) return;
  // The workers of one host are neighbours, and the first brings the folder for all.
  const AttemptKey before = key.of_rank(key.rank - 1);
  const bool is_first = !held_.contains(before) && !preparing_.contains(before);
  const bool has_folder = key.attempt > 0 && is_first && made_trial_dir(context_->state_dir, key.trial) &&
                          os::is_directory(layout::trial_dir(context_->state_dir, key.trial));
  // If neither side has the checkpoint, the agent says so. A probe of `doctor` has none, and is no trial of the
  // experiment.
  const bool has_checkpoint = !restore.empty() && has_checkpoint_of(key);
  const auto mentioned = std::make_shared<bool>();
  if (!has_uploaded_ && !slow_timer_.pending()) {
    slow_timer_.start(kSlowUpload, [this, mentioned] {
      *mentioned = true;
      notify(HostPending{"the code and inputs are on their way to " + options_.host});
    });
  }
  const auto work = [uploads = has_uploaded_ ? nullptr : context_->uploads, key, restore, has_checkpoint,
                     has_folder](RemoteHome& home) {
    if (uploads) upload_all(*uploads, home);
    if (has_checkpoint) home.send(layout::checkpoint_dir(kTop, restore), TreeKind::kCheckpoint);
    if (has_folder) home.send(layout::trial_dir(kTop, key.trial), TreeKind::kTrialFolder);
  };
  transfer(work, [this, key, mentioned](const TransferError& error) {
    has_uploaded_ = has_uploaded_ || !error;
    slow_timer_.cancel();
    if (*mentioned) notify(HostPending{});
    auto prepared = preparing_.extract(key);
    if (!prepared) return;
    if (!error) return launch(std::move(prepared.mapped()));
    end_unstarted(key, {.cause = error.kind == TransferError::Kind::kDiskFull ? Exit::Cause::kDiskFull
                                                                              : Exit::Cause::kHostTrouble,
                        .detail = "its files could not be sent to " + options_.host + ": " + error.message});
  });
}

void HostConnection::launch(StartAttempt start) {
  const std::string home = home_.value_or("");
  if (auto failure = context_->complete_launch(start, home, options_.needs_transfer))
    return notify_later(std::move(*failure));
  for (const std::string& name : options_.storage.trial_dir_variables) {
    start.launch.env_defaults.push_back({name, layout::trial_dir(home, start.key.trial)});
  }
  held_.insert(start.key);
  link_->send(std::move(start));
}

void HostConnection::end_unstarted(AttemptKey key, Exit exit) {
  notify_later(AttemptRecord{key, 0, os::now_ms(), std::move(exit)});
}

// The trial's folder stays for a later worker or attempt that has come already, or if it could not be collected.
void HostConnection::release(AttemptKey key) {
  preparing_.erase(key);
  held_.erase(key);
  if (options_.salvage && held_.empty()) return finish_salvage();
  if (!options_.needs_transfer) return;
  const bool is_collected = collected_.erase(key) > 0;
  if (!is_collected && key.rank == 0) uncollected_folders_.insert(key.trial);
  if (!is_collected) return;
  if (key.rank == 0) uncollected_folders_.erase(key.trial);
  const auto running = held_.upper_bound(key);
  const auto coming = preparing_.upper_bound(key);
  const bool keeps_folder = uncollected_folders_.contains(key.trial) ||
                            (running != held_.end() && running->trial == key.trial) ||
                            (coming != preparing_.end() && coming->first.trial == key.trial);
  transfer([key, keeps_folder](RemoteHome& home) {
    home.remove(layout::log_file(kTop, key));
    if (!keeps_folder) home.remove(layout::trial_dir(kTop, key.trial));
  });
}

// ---- Files

void HostConnection::transfer(HostTransport::Transfer work, HostTransport::Done done) {
  transport_->transfer(std::move(work), [this, done = std::move(done)](const TransferError& error) {
    if (state_ != State::kReady) return;
    if (error.ends_connection()) return end(error);
    if (done) done(error);
  });
}

// If the state folder has no room, the run ends, and the host keeps everything for the next run.
void HostConnection::fetch(HostTransport::Transfer work, std::function<HostUpdate(std::string failure)> news) {
  if (state_ != State::kReady) return;
  transfer(std::move(work), [this, news = std::move(news)](const TransferError& error) {
    if (error.kind == TransferError::Kind::kDiskFull) {
      throw os::Error("collect files from " + options_.host + " into " + context_->state_dir, ENOSPC);
    }
    notify(news(error.message));
  });
}

void HostConnection::collect(const CollectCheckpoint& order) {
  const auto work = [id = order.id, state_dir = context_->state_dir](RemoteHome& home) {
    const std::string place = layout::checkpoint_dir(state_dir, id);
    if (is_checkpoint_foreign(state_dir, id))
      throw shipping::TransferFailed("its place is taken by " + place + ", which trimtab did not make", false);
    if (os::exists(place)) return;
    // The second mark is for a checkpoint that is dropped on its way, and so arrives as a stray.
    mark_checkpoint(state_dir, id);
    if (home.fetch(layout::checkpoint_dir(kTop, id))) return mark_checkpoint(state_dir, id);
    throw shipping::TransferFailed("it is not there any more", false);
  };
  fetch(work, [order](std::string failure) { return CheckpointCollected{order.trial, order.id, std::move(failure)}; });
}

void HostConnection::collect(const CollectFiles& order) {
  const AttemptKey key = order.key;
  if (state_ == State::kReady && !held_.contains(key)) return notify_later(FilesCollected{key});
  const auto work = [key](RemoteHome& home) {
    home.fetch_log(key, true);
    if (key.rank == 0) home.fetch(layout::trial_dir(kTop, key.trial));
  };
  fetch(work, [this, key](std::string failure) {
    if (failure.empty()) collected_.insert(key);
    return FilesCollected{key, std::move(failure)};
  });
}

void HostConnection::mirror_logs() {
  log_timer_.start(kLogInterval, [this] { mirror_logs(); });
  if (held_.empty() || transport_->is_busy()) return;
  transfer([keys = held_](RemoteHome& home) {
    for (const AttemptKey key : keys) home.fetch_log(key, false);
  });
}

}  // namespace trimtab::fleet
