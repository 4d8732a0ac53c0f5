#include "os/lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "os/socket.h"
#include "os/waiting.h"

namespace trimtab::os {
namespace {

// One byte stands for the lock itself. Another guards the text, so that no reader sees a former holder's.
constexpr off_t kOwnerByte = 0;
constexpr off_t kTextByte = 1;
constexpr off_t kProbeByte = INT64_MAX - 1;

struct flock byte_range(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool try_lock(const File& file, struct flock range) {
  if (TEMP_FAILURE_RETRY(fcntl(file.fd(), F_OFD_SETLK, &range)) == 0) return true;
  if (means_no_locks(errno)) {
    throw std::runtime_error("cannot lock " + file.name() +
                             ": its file system has no locks, and without them the results could be damaged. Name a "
                             "folder that has them in TRIMTAB_RUNTIME_DIR, or keep the state in one with --dir");
  }
  if (errno != EAGAIN && errno != EACCES) fail("lock", file.name());
  return false;
}

}  // namespace

bool means_no_locks(int error) {
  constexpr int kNotSupportedByKernel = 524;
  return error == ENOSYS || error == ENOTSUP || error == ENOLCK || error == kNotSupportedByKernel;
}

File open_substitute_lock_file(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) fail("examine", "a file to be locked");
  const std::string name = std::to_string(status.st_dev) + "-" + std::to_string(status.st_ino) + ".lock";
  return File::open(runtime_dir() + "/" + name, O_RDWR | O_CREAT);
}

File lockable(File file) {
  struct flock range = byte_range(kProbeByte, F_RDLCK);
  if (fcntl(file.fd(), F_OFD_SETLK, &range) != 0 && means_no_locks(errno)) return open_substitute_lock_file(file.fd());
  range.l_type = F_UNLCK;
  fcntl(file.fd(), F_OFD_SETLK, &range);
  return file;
}

void wait_for_lock(const File& file, std::int64_t start, std::int64_t length, bool exclusive) {
  constexpr useconds_t kPause = 1000;
  struct flock range = byte_range(start, exclusive ? F_WRLCK : F_RDLCK);
  range.l_len = length;
  for (WaitNotice notice; !try_lock(file, range); usleep(kPause)) {
    if (notice.waited() >= kSilentWait) notice.say("waiting for a process that keeps " + file.name() + " locked");
  }
}

std::optional<FileLock> FileLock::try_take(const std::string& path, std::string_view holder_text) {
  File file = lockable(File::open(path, O_RDWR | O_CREAT));
  wait_for_lock(file, kTextByte, 1, true);
  const bool taken = try_lock(file, byte_range(kOwnerByte, F_WRLCK));
  try {
    if (taken) {
      file.write_at(0, holder_text);
      file.truncate(static_cast<std::int64_t>(holder_text.size()));
    }
  } catch (const Error& error) {
    // A lock without its text is still a lock, and freeing the disk may need it.
    if (!error.disk_full()) throw;
  }
  try_lock(file, byte_range(kTextByte, F_UNLCK));
  return taken ? std::optional(FileLock(std::move(file))) : std::nullopt;
}

std::optional<std::string> FileLock::holder(const std::string& path) {
  File opened(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (!opened) return std::nullopt;
  const File file = lockable(std::move(opened));
  wait_for_lock(file, kTextByte, 1, false);
  struct flock range = byte_range(kOwnerByte, F_RDLCK);
  if (fcntl(file.fd(), F_OFD_GETLK, &range) != 0) fail("examine the lock", path);
  std::optional<std::string> text = range.l_type == F_UNLCK ? std::nullopt : std::optional(file.read_to_end());
  try_lock(file, byte_range(kTextByte, F_UNLCK));
  return text;
}

FileLock::~FileLock() {
  // Closing is not enough while another thread's child, not yet at its exec, shares the descriptor.
  struct flock range = byte_range(kOwnerByte, F_UNLCK);
  if (file_) fcntl(file_.fd(), F_OFD_SETLK, &range);
}

}  // namespace trimtab::os
