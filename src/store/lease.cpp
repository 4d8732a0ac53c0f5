#include "store/lease.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab {
namespace {

void renew_until_stopped(const std::stop_token& stop, const std::string& path) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  const auto is_stopped = [&stop] { return stop.stop_requested(); };
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(Lease::kLength / 10), is_stopped))
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

Millis age_of(const os::FileInfo& info) {
  constexpr std::int64_t kNanosecondsPerMilli = 1'000'000;
  return os::now_ms() - (info.modified_ns / kNanosecondsPerMilli);
}

}  // namespace

// Making a folder is atomic on every network file system.
std::shared_ptr<Lease> Lease::try_take(const std::string& path, const std::string& holder_text,
                                       const std::function<bool()>& is_free) {
  const std::string turn = path + ".taking";
  if (mkdir(turn.c_str(), ACCESSPERMS) != 0 && errno == EEXIST) {
    if (const auto info = os::file_info(turn); info && age_of(*info) > kLength) rmdir(turn.c_str());
    return nullptr;
  }
  const std::unique_ptr<const char, int (*)(const char*)> end_of_turn(turn.c_str(), rmdir);
  // This host may have cached that the file is missing, until it tries to create the file.
  const os::File made(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE), path);
  return is_free() ? std::make_shared<Lease>(path, holder_text) : nullptr;
}

// The file is emptied and never removed, since other hosts would remember for a while that it is missing.
Lease::Lease(std::string path, std::string holder_text)
    : path_(std::move(path)), text_(std::move(holder_text)), pid_(os::own_pid()) {
  try {
    os::write_file(path_, text_);
  } catch (const os::Error& error) {
    if (!error.disk_full()) throw;  // freeing the disk may need the lock
  }
  renewer_ = std::make_unique<std::jthread>(renew_until_stopped, path_);
}

Lease::~Lease() {
  // A forked child has neither the thread nor the lease.
  if (os::own_pid() != pid_) {
    std::ignore = renewer_.release();
    return;
  }
  renewer_.reset();
  if (os::try_read_file(path_) == text_) std::ignore = truncate(path_.c_str(), 0);
}

std::optional<std::string> Lease::holder(const std::string& path) {
  // Opening the file first makes NFS ask the server for its modification time.
  auto text = os::try_read_file(path);
  const auto info = os::file_info(path);
  const bool is_fresh = info && age_of(*info) < kLength;
  return is_fresh && text && !text->empty() ? text : std::nullopt;
}

}  // namespace trimtab
