#include "agent/process/keeper_pool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "agent/process/fork_parent.h"
#include "agent/protocol/home.h"
#include "agent/protocol/wire.h"
#include "core/json.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/socket.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} << 10;
// Enough for the largest pipe. A bound is needed because a trial may have passed its stdout to a daemon.
constexpr int kReadsToEmptyAPipe = 17;

}  // namespace

KeeperLink::KeeperLink(os::EventLoop& loop, int lock_fd, rlim_t file_limit) : loop_(&loop) {
  auto [ours, theirs] = os::socket_pair();
  os::Pipe output = os::make_pipe();
  os::Pipe errors = os::make_pipe();
  // Through /proc, since the program's file may have been replaced by another release.
  pid_ = os::spawn({.argv = {"trimtab", "agent", "--keeper", std::to_string(file_limit)},
                    .executable = "/proc/self/exe",
                    .input = theirs.fd(),
                    .output = output.writer.fd(),
                    .errors = errors.writer.fd(),
                    .more_descriptors = {output.reader.fd(), errors.reader.fd(), lock_fd}});
  fork_mark_ = "TRIMTAB_KEEPER=" + std::to_string(pid_) + "-" + std::to_string(os::now_ms()) + "/";
  socket_ = std::move(ours);
  stdout_ = std::move(output.reader);
  stderr_ = std::move(errors.reader);
  stdout_.set_nonblocking();
  stderr_.set_nonblocking();
  loop.watch(socket_.fd(), [this] { read_events(); });
  loop.watch(stdout_.fd(), [this] { read_output(Stream::kStdout, 1); });
  loop.watch(stderr_.fd(), [this] { read_output(Stream::kStderr, 1); });
}

KeeperLink::~KeeperLink() {
  dismiss();
  close();
}

void KeeperLink::dismiss() {
  if (!busy()) send({.kind = KeeperOrder::Kind::kQuit});
}

bool KeeperLink::run(const TrialProcess& process, std::uint64_t fork_key, Observer& observer) {
  std::string text = process.working_dir + '\0' + process.outcome_file + '\0' + process.folder_plan + '\0';
  for (const std::string& argument : process.argv) text.append(argument).push_back('\0');
  text += process.env;
  if (fork_key != 0) text.append(fork_mark_).push_back('\0');
  const KeeperOrder order{.kind = KeeperOrder::Kind::kRun,
                          .argument_count = static_cast<std::uint32_t>(process.argv.size()),
                          .text_bytes = text.size(),
                          .fork_key = fork_key,
                          .grace = process.grace,
                          .key = process.key,
                          .in_gang = process.in_gang ? 1 : 0,
                          .discard_files = process.discard_files ? 1 : 0};
  if (!send(order, text)) return false;
  observer_ = &observer;
  fork_key_ = fork_key;
  spawn_seen_ = false;
  return true;
}

void KeeperLink::end(Millis delay, Millis grace) {
  send({.kind = KeeperOrder::Kind::kEnd, .delay = delay, .grace = grace});
}

void KeeperLink::store_files() { send({.kind = KeeperOrder::Kind::kStoreFiles}); }

bool KeeperLink::send(const KeeperOrder& order, std::string_view text) {
  if (!alive()) return false;
  try {
    socket_.write(std::string(reinterpret_cast<const char*>(&order), sizeof order).append(text));
    return true;
  } catch (const os::Error&) {
    return false;  // the keeper is dead, which reading finds too
  }
}

void KeeperLink::catch_up() {
  KeeperEvent event;
  if (spawn_seen_ || !busy() || recv(socket_.fd(), &event, sizeof event, MSG_DONTWAIT | MSG_PEEK) <= 0) return;
  if (event.kind == KeeperEvent::Kind::kSpawned) read_events();
}

void KeeperLink::read_events() {
  KeeperEvent event;
  const ssize_t count = recv(socket_.fd(), &event, sizeof event, MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  std::string text(count == sizeof event ? event.text_bytes : 0, '\0');
  const bool lost = count != sizeof event ||
                    (!text.empty() &&
                     TEMP_FAILURE_RETRY(recv(socket_.fd(), text.data(), text.size(), MSG_WAITALL)) != std::ssize(text));
  spawn_seen_ = true;
  using enum KeeperEvent::Kind;
  if (!lost && event.kind == kSpawned) return observer_->on_spawned(event.pid);
  if (!lost && event.kind == kUsedFiles)
    return observer_->on_used_files(std::get<FileUse>(wire::record_from_value(parse_json(text)).body));
  read_output(Stream::kStdout, kReadsToEmptyAPipe);
  read_output(Stream::kStderr, kReadsToEmptyAPipe);
  // A keeper with a stuck process exits, and leaves its working folder behind.
  const bool stays = !lost && event.kind == kEnded && event.holds_folder != 0 && event.stuck_pid == 0;
  Observer* const observer = stays ? observer_ : std::exchange(observer_, nullptr);
  if (lost || event.stuck_pid != 0) close();
  if (observer == nullptr) return;
  const auto failure =
      !lost && event.folder_error != 0 ? std::optional(os::Error(text, event.folder_error)) : std::nullopt;
  if (lost) {
    observer->on_keeper_lost();
  } else if (event.kind == kEnded) {
    observer->on_ended(event, failure);
  } else {
    observer->on_stored_files(event.has_files != 0, failure);
  }
}

void KeeperLink::read_output(Stream stream, int max_reads) {
  catch_up();
  std::array<char, kReadBytes> buffer;
  for (; max_reads > 0; --max_reads) {
    const std::size_t count = (stream == Stream::kStdout ? stdout_ : stderr_).read(buffer);
    if (count == 0) return;
    if (busy()) observer_->on_output(stream, {buffer.data(), count});
  }
}

void KeeperLink::close() {
  if (!alive()) return;
  for (os::File* file : {&socket_, &stdout_, &stderr_}) {
    loop_->unwatch(file->fd());
    file->close();
  }
  if (!busy()) os::wait_for(pid_);
}

KeeperPool::KeeperPool(os::EventLoop& loop)
    : loop_(&loop), lock_(os::File::open(home::kKeepersLock, O_RDWR | O_CREAT)) {
  // The keepers share this open file, so the lock lasts until the agent and all of them are gone.
  if (flock(lock_.fd(), LOCK_EX | LOCK_NB) != 0 && os::means_no_locks(errno))
    lock_ = os::open_substitute_lock_file(lock_.fd());
  if (TEMP_FAILURE_RETRY(flock(lock_.fd(), LOCK_EX)) != 0) os::fail("lock", lock_.name());
  // Each running trial takes the agent several descriptors.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  trial_file_limit_ = std::exchange(limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

KeeperPool::~KeeperPool() {
  for (const auto& keeper : keepers_) keeper->dismiss();
}

KeeperLink& KeeperPool::run(const TrialProcess& process, KeeperLink::Observer& observer) {
  std::erase_if(keepers_, [](const auto& keeper) { return !keeper->alive(); });
  const std::string& place = process.folder_plan.empty() ? process.working_dir : process.folder_plan;
  const std::uint64_t fork_key = fork_key_of(place + join(process.argv, "\n"), process.env);
  for (const bool only_same_key : {true, false}) {
    for (const auto& keeper : keepers_) {
      const bool suits = !keeper->busy() && (!only_same_key || keeper->fork_key() == fork_key);
      if (suits && keeper->run(process, fork_key, observer)) return *keeper;
    }
  }
  // A keeper that is killed before it has its order is no fault of the trial.
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries) {
    KeeperLink& keeper = *keepers_.emplace_back(std::make_unique<KeeperLink>(*loop_, lock_.fd(), trial_file_limit_));
    if (keeper.run(process, fork_key, observer)) return keeper;
  }
  throw os::Error("start a keeper process", EPIPE);
}

}  // namespace trimtab::agent
