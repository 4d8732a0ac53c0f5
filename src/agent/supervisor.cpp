#include "agent/supervisor.h"

#include <algorithm>
#include <ranges>

#include "agent/process/leftovers.h"
#include "agent/protocol/home.h"
#include "agent/protocol/wire.h"
#include "agent/reporting/sdk_files.h"
#include "core/layout.h"
#include "os/socket.h"
#include "store/ownership.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kMostUnsentBytes = std::size_t{256} << 10;
constexpr Millis kTick = 1000;
// Where the system has no file watch left, the tick is what finds reports.
constexpr Millis kTickWithoutWatch = 50;
// After a change the watch rests this long, so that a flood of reports is taken in batches.
constexpr Millis kWatchPause = 2;

std::vector<std::string> gpus_of(const Launch& launch) {
  const auto variable = std::ranges::find(launch.env, "CUDA_VISIBLE_DEVICES", &NamedText::name);
  return variable == launch.env.end() ? std::vector<std::string>() : split(variable->text, ',');
}

// The spool goes last: until then the attempt is still known, and the next agent finishes the job.
void remove_files(AttemptKey key) {
  try {
    for (const std::string& path : {home::metrics(key), home::outcome(key), home::spool(key)}) os::remove_tree(path);
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the next agent lists it, and it is released again
  }
}

void sync_files(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    try {
      os::sync_path(path);
    } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the attempt has been released since
    }
  }
}

std::vector<std::string> names_in(const char* folder) {
  return os::is_directory(folder) ? os::list_directory(folder) : std::vector<std::string>();
}

}  // namespace

Supervisor::Supervisor(os::EventLoop& loop, os::WorkerPool& workers, std::string experiment_id,
                       std::function<void()> on_idle)
    : loop_(&loop),
      experiment_id_(std::move(experiment_id)),
      on_idle_(std::move(on_idle)),
      keepers_(loop),
      services_{.loop = &loop,
                .workers = &workers,
                .keepers = &keepers_,
                .environment = {.owner_mark = owner_mark(), .sdk_socket = os::socket_path(home::kHere, "sdk")},
                .on_progress = [this](AttemptKey key) { on_progress(key); }},
      watch_pause_(loop),
      tick_(loop),
      sdk_listener_(loop, services_.environment.sdk_socket,
                    [this](std::unique_ptr<os::Channel> channel) { accept_sdk_client(std::move(channel)); }) {
  recover();
  home::make_folders();
  install_sdk();
  metrics_watched_ = metrics_watch_.add(home::kMetrics) >= 0;
  if (metrics_watched_) watch_metrics();
}

void Supervisor::recover() {
  std::vector<Spool> spools;
  std::optional<Millis> grace;
  for (const std::string& name : names_in(home::kAgent)) {
    if (const auto key = home::key_in(name, home::kSpoolSuffix)) {
      const Spool& spool = spools.emplace_back(Spool::recover(*key));
      if (!spool.has_exit()) grace = std::max(grace.value_or(0), spool.header().grace);
    }
    // A keeper cannot know whether its last attempt had been released.
    if (const auto key = home::key_in(name, ".outcome"); key && !os::exists(home::spool(*key))) remove_files(*key);
  }
  if (grace) end_leftovers(services_.environment.owner_mark, *grace);

  for (const std::string& name : names_in(home::kTrash)) {
    services_.workers->run([name] { os::remove_tree(home::kTrash + ("/" + name)); });
  }
  for (Spool& spool : spools) {
    const AttemptKey key = spool.key();
    const std::string& owner = spool.header().experiment_id;
    if (!owner.empty() && !experiment_id_.empty() && owner != experiment_id_) {
      remove_files(key);
    } else {
      hold(std::move(spool)).attempt->recover();
      on_progress(key);
    }
    if (!running_.contains(key)) discard(home::work(key), *services_.workers);
  }
}

Supervisor::Held& Supervisor::hold(Spool spool) {
  const AttemptKey key = spool.key();
  running_.insert(key);
  if (!tick_.pending()) tick_.start(kTickWithoutWatch, [this] { tick(); });
  return held_[key] = {.attempt = std::make_unique<Attempt>(services_, std::move(spool))};
}

Supervisor::Held* Supervisor::find(AttemptKey key) {
  const auto found = held_.find(key);
  return found == held_.end() ? nullptr : &found->second;
}

std::vector<AttemptKey> Supervisor::held() const {
  const auto keys = std::views::keys(held_);
  return {keys.begin(), keys.end()};
}

std::set<std::string> Supervisor::gpus_in_use(Millis since) const {
  std::set<std::string> ids;
  for (const AttemptKey key : running_) ids.insert(held_.at(key).gpus.begin(), held_.at(key).gpus.end());
  for (const auto& [id, freed_at] : gpus_freed_at_) {
    if (freed_at >= since) ids.insert(id);
  }
  return ids;
}

// ---- The controller's commands

void Supervisor::attach(os::Channel& controller, std::vector<std::string> env) {
  controller_ = &controller;
  services_.environment.env = std::move(env);
}

void Supervisor::detach() {
  controller_ = nullptr;
  for (auto& [key, held] : held_) {
    held.sent_position.reset();
    held.attempt->set_followed(false);
  }
}

void Supervisor::execute(const AgentCommand& command) {
  std::visit([this](const auto& one) { on(one); }, command);
}

void Supervisor::on(const StartAttempt& start) {
  Held* held = find(start.key);
  if (held == nullptr && start.from > 0) {
    answer_lost(start, "its agent has no record of it; the experiment's folder may have been copied while it ran");
    return;
  }
  if (held == nullptr && !closed_because_.empty()) return answer_lost(start, closed_because_.c_str());
  if (held == nullptr) {
    const Launch& launch = start.launch;
    held = &hold(Spool::create(start.key, {.experiment_id = experiment_id_,
                                           .working_dir = launch.working_dir,
                                           .grace = launch.grace,
                                           .placed = launch.placed}));
    held->gpus = gpus_of(launch);
    held->attempt->start(launch);
  }
  // Only a power cut takes records that were sent. Those that replaced them need not be the same.
  const Spool& spool = held->attempt->spool();
  if (start.from > spool.record_count() - (spool.has_exit() ? 1 : 0)) {
    answer_lost(start, "its host went down while it ran");
    return;
  }
  held->sent_position = spool.position_of(start.from);
  held->attempt->set_followed(true);
  send_records(*held);
}

void Supervisor::answer_lost(const StartAttempt& start, const char* detail) {
  const Exit exit{.cause = Exit::Cause::kLost, .detail = detail};
  controller_->send(
      wire::encode(AttemptRecord{.key = start.key, .index = start.from, .time = os::now_ms(), .body = exit}));
}

void Supervisor::on(const StopAttempt& stop) {
  if (const Held* held = find(stop.key)) held->attempt->stop(stop);
}

void Supervisor::on(const Proceed& proceed) {
  if (const Held* held = find(proceed.key)) held->attempt->proceed(proceed.index);
}

void Supervisor::on(const ReleaseAttempt& release) {
  Held* held = find(release.key);
  if (held == nullptr) return;
  held->released = true;
  held->sent_position.reset();
  held->attempt->end({.cause = Exit::Cause::kStopped}, 0);
  loop_->post([this, key = release.key] { forget_if_done(key); });  // after the starts that came with it
}

void Supervisor::on(const DropCheckpoint& drop) {
  if (!is_checkpoint_id(drop.id) || is_checkpoint_foreign(home::kHere, drop.id)) return;
  discard(layout::checkpoint_dir(home::kHere, drop.id), *services_.workers);
  unmark_checkpoint(home::kHere, drop.id);
}

bool Supervisor::release_unknown(KnownAttempts& known) {
  for (const auto& [key, held] : held_) known.compare(key, held.attempt->spool().header().placed);
  std::vector<AttemptKey> unknown = held();
  std::erase_if(unknown, [&known](AttemptKey key) { return known.includes(key); });
  for (const AttemptKey key : unknown) on(ReleaseAttempt{key});
  return !unknown.empty();
}

void Supervisor::forward_signal(int signal) {
  for (const AttemptKey key : running_) held_.at(key).attempt->forward_signal(signal);
}

void Supervisor::end_all(const std::string& reason, bool at_once) {
  closed_because_ = reason;
  for (auto& [key, held] : held_)
    held.attempt->end({.cause = Exit::Cause::kLost, .detail = reason}, at_once ? 0 : INT64_MAX);
}

// ---- The attempts' progress

void Supervisor::on_progress(AttemptKey key) {
  Held& held = held_.at(key);
  send_records(held);
  if (!held.attempt->ended() || running_.erase(key) == 0) return;
  for (const std::string& id : held.gpus) gpus_freed_at_[id] = os::monotonic_ms();
  if (held.released) loop_->post([this, key] { forget_if_done(key); });
  if (idle()) loop_->post(on_idle_);
}

void Supervisor::send_records() {
  for (auto& [key, held] : held_) send_records(held);
}

void Supervisor::send_records(Held& held) {
  const Spool& spool = held.attempt->spool();
  while (held.sent_position && *held.sent_position < spool.end_position()) {
    if (controller_->unsent_bytes() >= kMostUnsentBytes) controller_->flush();
    if (controller_->unsent_bytes() >= kMostUnsentBytes) return;
    const std::string lines = spool.read(*held.sent_position, kMostUnsentBytes / 4);
    if (lines.empty()) throw os::Error("read " + home::spool(spool.key()), EIO);
    controller_->send_lines(lines);
    *held.sent_position += static_cast<std::int64_t>(lines.size());
  }
}

void Supervisor::forget_if_done(AttemptKey key) {
  if (running_.contains(key)) return;
  if (held_.erase(key) > 0) remove_files(key);
}

void Supervisor::watch_metrics() {
  loop_->watch(metrics_watch_.fd(), [this] {
    loop_->unwatch(metrics_watch_.fd());
    watch_pause_.start(kWatchPause, [this] { watch_metrics(); });
    read_changed_metrics();
  });
}

// A change that the watch misses is found by the next tick.
void Supervisor::read_changed_metrics() {
  std::vector<std::string> names = metrics_watch_.take_changes();
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  for (const std::string& name : names) {
    const auto key = home::key_in(name, home::kMetricsSuffix);
    if (const Held* held = key ? find(*key) : nullptr) held->attempt->read_metrics();
  }
}

// A client's first line names its attempt.
void Supervisor::accept_sdk_client(std::unique_ptr<os::Channel> channel) {
  const os::Channel* const id = channel.get();
  const auto on_line = [this, id](std::string_view line) {
    auto client = std::move(unnamed_clients_.extract(id).mapped());
    const auto key = home::key_in(line);
    if (const Held* held = key ? find(*key) : nullptr) held->attempt->add_sdk_client(std::move(client));
  };
  channel->set_handlers(
      {.on_line = on_line, .on_closed = [this, id](const std::string&) { unnamed_clients_.erase(id); }});
  unnamed_clients_.emplace(id, std::move(channel));
}

// Records that the controller releases within a tick never cost a sync here.
void Supervisor::tick() {
  std::vector<std::string> unsynced;
  for (auto& [key, held] : held_) {
    held.attempt->read_metrics();
    const std::int64_t position = held.attempt->spool().end_position();
    if (!std::exchange(held.aged, true) || syncing_ || position == held.synced_position) continue;
    if (std::exchange(held.synced_position, position) == 0) unsynced.emplace_back(home::kAgent);
    unsynced.push_back(home::spool(key));
  }
  if (!unsynced.empty()) {
    syncing_ = true;
    services_.workers->run([unsynced] { sync_files(unsynced); },
                           [this](const std::optional<os::Error>&) { syncing_ = false; });
  }
  if (!held_.empty()) tick_.start(metrics_watched_ ? kTick : kTickWithoutWatch, [this] { tick(); });
}

void Supervisor::sync_spools() {
  std::vector<std::string> paths;
  for (const AttemptKey key : held()) {
    if (held_.at(key).released) {
      forget_if_done(key);
    } else {
      paths.push_back(home::spool(key));
    }
  }
  if (!paths.empty()) paths.emplace_back(home::kAgent);
  sync_files(paths);
}

}  // namespace trimtab::agent
