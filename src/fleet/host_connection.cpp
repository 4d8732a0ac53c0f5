#include "fleet/host_connection.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "core/layout.h"
#include "executors/stream_link.h"

namespace trimtab::fleet {
namespace {

using shipping::Cargo;
using shipping::RemoteHome;

constexpr int kPingsWithinPatience = 4;
constexpr Millis kLogInterval = 1000;
// Shipping that takes longer than this is given as a reason for the wait.
constexpr Millis kWorthMentioning = 1000;
constexpr Millis kToleratedClockError = 5000;
constexpr std::int64_t kExitAfterSigterm = 143;

const std::string kTop = ".";

TransferError lost_connection(std::string message) {
  return {.kind = TransferError::Kind::kConnection, .message = std::move(message)};
}

}  // namespace

HostConnection::HostConnection(const FleetContext& site, Plan plan, Handlers handlers)
    : site_(&site),
      plan_(std::move(plan)),
      handlers_(std::move(handlers)),
      courier_(*site.loop, plan_.to_files, site.state_dir),
      watch_(*site.loop),
      log_timer_(*site.loop),
      slow_timer_(*site.loop) {
  if (plan_.to_agent) {
    courier_.connect(*plan_.to_agent,
                     [this](const TransferError& mishap) { mishap ? end(mishap) : greet(courier_.agent_stream()); });
    return;
  }
  try {
    mailbox_ = std::make_unique<os::MailboxCall>(*site.loop, plan_.mailbox);
    greet({.reader = mailbox_->take_socket()});
  } catch (const os::Error& error) {
    end(lost_connection(error.what()));
  }
}

HostConnection::~HostConnection() = default;

void HostConnection::tell(HostNews news) const {
  if (!vacating_ && !over_) site_->tell(plan_.host, std::move(news));
}

void HostConnection::later(std::function<void()> work) {
  site_->loop->post([alive = std::weak_ptr(alive_), work = std::move(work)] {
    if (!alive.expired()) work();
  });
}

void HostConnection::end(const TransferError& mishap) {
  if (!std::exchange(over_, true)) later([on_over = handlers_.on_over, mishap] { on_over(mishap); });
}

// ---- The connection

void HostConnection::greet(os::Pipe stream) {
  const auto on_closed = [this](const std::string& reason) {
    if (vacating_) return end({});
    end({.kind = TransferError::Kind::kConnection, .message = reason, .errors = courier_.agent_errors()});
  };
  link_ =
      link_over_stream(*site_->loop, std::move(stream.reader), std::move(stream.writer), plan_.hello,
                       {.on_welcome = [this](Welcome welcome) { on_welcome(std::move(welcome)); },
                        .on_host = [this](HostFacts facts) { tell(std::move(facts)); },
                        .on_records = [this](std::vector<AttemptRecord> records) { on_records(std::move(records)); },
                        .on_closed = on_closed,
                        .on_pong = [this](const wire::Pong& pong) { on_pong(pong); }},
                       nullptr);
  if (vacating_) link_->vacate();
  keep_watch();
}

// Rounds are counted, not time, so that a controller which was itself held up blames no host.
void HostConnection::keep_watch() {
  if (silent_rounds_++ == kPingsWithinPatience) {
    return end(lost_connection("it has not answered for " + format_duration(plan_.patience)));
  }
  ping([this, asked = os::now_ms()](const wire::Pong& pong) {
    const Millis lead = pong.time - std::clamp(pong.time, asked, std::max(asked, os::now_ms()));
    clock_lead_ = std::abs(lead) > kToleratedClockError ? lead : 0;
  });
  watch_.start(plan_.patience / kPingsWithinPatience, [this] { keep_watch(); });
}

void HostConnection::ping(std::function<void(const wire::Pong&)> done) {
  if (!link_) return;
  pings_.push_back(std::move(done));
  link_->ping();
}

void HostConnection::on_pong(const wire::Pong& pong) {
  silent_rounds_ = 0;
  if (pings_.empty() || over_) return;
  const auto done = std::move(pings_.front());
  pings_.pop_front();
  done(pong);
}

void HostConnection::on_welcome(Welcome welcome) {
  if (vacating_ || over_) return;
  home_ = plan_.needs_transfer ? welcome.home : site_->state_dir;
  held_.insert(welcome.held.begin(), welcome.held.end());
  if (plan_.salvage) welcome.host.name.clear();
  tell(std::move(welcome));
  handlers_.on_welcome();
  if (plan_.salvage && held_.empty()) return finish_salvage();
  if (plan_.needs_transfer) log_timer_.start(kLogInterval, [this] { mirror_logs(); });
}

void HostConnection::on_records(std::vector<AttemptRecord> records) {
  silent_rounds_ = 0;
  for (AttemptRecord& record : records) {
    record.time -= clock_lead_;
    auto* exit = std::get_if<Exit>(&record.body);
    if (exit != nullptr && plan_.premises.exit_143_restarts && exit->cause == Exit::Cause::kExited &&
        exit->code == kExitAfterSigterm) {
      *exit = {.cause = Exit::Cause::kPreempted, .detail = "it exited with code 143, which asks for a restart"};
    }
    // The engine would give up a checkpoint that only this host fails to see, as through a cache of NFS.
    if (exit != nullptr && exit->cause == Exit::Cause::kNoCheckpoint && has_checkpoint_of(record.key))
      exit->cause = Exit::Cause::kLost;
    tell(std::move(record));
  }
}

bool HostConnection::has_checkpoint_of(AttemptKey key) const {
  const CheckpointId& id =
      site_->experiment->trial(key.trial).attempts.at(static_cast<std::size_t>(key.attempt)).restore;
  return !id.empty() && os::exists(layout::checkpoint_dir(site_->state_dir, id));
}

void HostConnection::flush() {
  if (link_) link_->flush();
}

void HostConnection::vacate() {
  vacating_ = true;
  log_timer_.cancel();
  if (link_) link_->vacate();
}

// A host that was made for the salvage clears the volume and exits. In a shared folder the job may yet return.
void HostConnection::finish_salvage() { plan_.premises.outlives_host ? vacate() : end({}); }

// ---- Commands

void HostConnection::send(AgentCommand command) {
  if (!is_welcomed() || vacating_) return;
  if (auto* begin = std::get_if<StartAttempt>(&command)) return start(std::move(*begin));
  const auto* stop = std::get_if<StopAttempt>(&command);
  if (stop != nullptr && preparing_.erase(stop->key) > 0) {
    return end_unstarted(stop->key, {.cause = Exit::Cause::kStopped});
  }
  link_->send(command);
  // An agent takes its messages in order.
  if (stop != nullptr && stop->when == StopAttempt::When::kUndecided)
    ping([this, key = stop->key](const wire::Pong& /*pong*/) { tell(Holding{key}); });
  if (const auto* done = std::get_if<ReleaseAttempt>(&command)) release(done->key);
}

void HostConnection::start(StartAttempt start) {
  const bool is_known = held_.contains(start.key) || start.from > 0;
  if (plan_.salvage && !held_.contains(start.key)) return;
  const bool needs_nothing = supplied_ && start.launch.restore.empty() && start.key.attempt == 0;
  is_known || !plan_.needs_transfer || needs_nothing ? launch(std::move(start)) : prepare(std::move(start));
}

void HostConnection::prepare(StartAttempt start) {
  const AttemptKey key = start.key;
  const CheckpointId restore = start.launch.restore;
  if (!preparing_.emplace(key, std::move(start)).second) return;
  // The workers of one host are neighbours, and the first brings the folder for all.
  const AttemptKey before = key.of_rank(key.rank - 1);
  const bool is_first = !held_.contains(before) && !preparing_.contains(before);
  const bool has_folder =
      key.attempt > 0 && is_first && os::is_directory(layout::trial_dir(site_->state_dir, key.trial));
  // Where neither side has it, the agent says so. A probe of `doctor` has none, and is no trial of the experiment.
  const bool has_checkpoint = !restore.empty() && has_checkpoint_of(key);
  const auto mentioned = std::make_shared<bool>();
  if (!supplied_ && !slow_timer_.pending()) {
    slow_timer_.start(kWorthMentioning, [this, mentioned] {
      *mentioned = true;
      tell(Pending{"the code and inputs are on their way to " + plan_.host});
    });
  }
  const auto errand = [supplies = supplied_ ? nullptr : site_->supplies, key, restore, has_checkpoint,
                       has_folder](RemoteHome& home) {
    if (supplies) deliver(*supplies, home);
    if (has_checkpoint) home.send(layout::checkpoint_dir(kTop, restore), Cargo::kCheckpoint);
    if (has_folder) home.send(layout::trial_dir(kTop, key.trial), Cargo::kTrialFolder);
  };
  carry(errand, [this, key, mentioned](const TransferError& mishap) {
    supplied_ = supplied_ || !mishap;
    slow_timer_.cancel();
    if (*mentioned) tell(Pending{});
    auto prepared = preparing_.extract(key);
    if (!prepared) return;
    if (!mishap) return launch(std::move(prepared.mapped()));
    end_unstarted(key, {.cause = mishap.kind == TransferError::Kind::kDiskFull ? Exit::Cause::kDiskFull
                                                                               : Exit::Cause::kHostTrouble,
                        .detail = "its files could not be sent to " + plan_.host + ": " + mishap.message});
  });
}

void HostConnection::launch(StartAttempt start) {
  const std::string home = home_.value_or("");
  if (auto failure = complete_launch(start, site_->configuration(), site_->folders, home,
                                     plan_.needs_transfer ? site_->supplies.get() : nullptr)) {
    return later([this, record = std::move(*failure)] { tell(record); });
  }
  for (const std::string& name : plan_.premises.trial_dir_variables) {
    start.launch.env_defaults.push_back({name, layout::trial_dir(home, start.key.trial)});
  }
  held_.insert(start.key);
  link_->send(std::move(start));
}

void HostConnection::end_unstarted(AttemptKey key, Exit exit) {
  later([this, record = AttemptRecord{key, 0, os::now_ms(), std::move(exit)}] { tell(record); });
}

// The trial's folder stays for a later worker or attempt that has come already, or if it could not be collected.
void HostConnection::release(AttemptKey key) {
  preparing_.erase(key);
  held_.erase(key);
  if (plan_.salvage && held_.empty()) return finish_salvage();
  if (!plan_.needs_transfer) return;
  const bool is_collected = collected_.erase(key) > 0;
  if (!is_collected && key.rank == 0) uncollected_folders_.insert(key.trial);
  if (!is_collected) return;
  if (key.rank == 0) uncollected_folders_.erase(key.trial);
  const auto running = held_.upper_bound(key);
  const auto coming = preparing_.upper_bound(key);
  const bool goes_on = uncollected_folders_.contains(key.trial) ||
                       (running != held_.end() && running->trial == key.trial) ||
                       (coming != preparing_.end() && coming->first.trial == key.trial);
  carry(
      [key, goes_on](RemoteHome& home) {
        home.remove(layout::log_file(kTop, key));
        if (!goes_on) home.remove(layout::trial_dir(kTop, key.trial));
      },
      nullptr);
}

// ---- Files

void HostConnection::carry(std::function<void(RemoteHome&)> errand, std::function<void(const TransferError&)> done) {
  courier_.carry(std::move(errand), [this, done = std::move(done)](const TransferError& mishap) {
    if (mishap.kind == TransferError::Kind::kConnection && !vacating_) return end(mishap);
    if (done && !over_ && !vacating_) done(mishap);
  });
}

// With no room here the run ends, and the host keeps everything for the next.
void HostConnection::fetch(std::function<void(RemoteHome&)> errand, std::function<HostNews(std::string)> news) {
  if (!is_welcomed()) return;
  carry(std::move(errand), [this, news = std::move(news)](const TransferError& mishap) {
    if (mishap.kind == TransferError::Kind::kDiskFull) {
      throw os::Error("collect files from " + plan_.host + " into " + site_->state_dir, ENOSPC);
    }
    tell(news(mishap.message));
  });
}

void HostConnection::collect(const CollectCheckpoint& order) {
  const auto errand = [id = order.id, state_dir = site_->state_dir](RemoteHome& home) {
    if (os::exists(layout::checkpoint_dir(state_dir, id)) || home.fetch(layout::checkpoint_dir(kTop, id))) return;
    throw shipping::TransferFailed("it is not there any more", false);
  };
  fetch(errand,
        [order](std::string failure) { return CheckpointCollected{order.trial, order.id, std::move(failure)}; });
}

void HostConnection::collect(const CollectFiles& order) {
  const AttemptKey key = order.key;
  if (is_welcomed() && !held_.contains(key)) return later([this, key] { tell(FilesCollected{key}); });
  const auto errand = [key](RemoteHome& home) {
    home.fetch_log(key, true);
    if (key.rank == 0) home.fetch(layout::trial_dir(kTop, key.trial));
  };
  fetch(errand, [this, key](std::string failure) {
    if (failure.empty()) collected_.insert(key);
    return FilesCollected{key, std::move(failure)};
  });
}

void HostConnection::mirror_logs() {
  log_timer_.start(kLogInterval, [this] { mirror_logs(); });
  if (held_.empty() || courier_.is_busy()) return;
  carry(
      [keys = held_](RemoteHome& home) {
        for (const AttemptKey key : keys) home.fetch_log(key, false);
      },
      nullptr);
}

}  // namespace trimtab::fleet
