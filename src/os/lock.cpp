#include "os/lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

namespace trimtab::os {
namespace {

// One byte stands for the lock itself. Another guards the text, so that no reader sees a former holder's.
constexpr off_t kOwnerByte = 0;
constexpr off_t kTextByte = 1;

struct flock byte_range(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool lock_byte(const File& file, off_t byte, short type, int command) {
  struct flock range = byte_range(byte, type);
  if (TEMP_FAILURE_RETRY(fcntl(file.fd(), command, &range)) == 0) return true;
  constexpr int kNotSupportedByKernel = 524;
  if (errno == ENOSYS || errno == ENOTSUP || errno == ENOLCK || errno == kNotSupportedByKernel) {
    throw std::runtime_error("cannot lock " + file.name() +
                             ": its file system has no locks, and without them the results could be damaged. Keep the "
                             "state on another one with --dir, or have this one mounted with locks (Lustre: flock or "
                             "localflock; NFS: nolock, if its lock service is down)");
  }
  if (errno != EAGAIN && errno != EACCES) fail("lock", file.name());
  return false;
}

}  // namespace

std::optional<FileLock> FileLock::try_take(const std::string& path, std::string_view holder_text) {
  File file = File::open(path, O_RDWR | O_CREAT);
  lock_byte(file, kTextByte, F_WRLCK, F_OFD_SETLKW);
  const bool taken = lock_byte(file, kOwnerByte, F_WRLCK, F_OFD_SETLK);
  try {
    if (taken) {
      file.write_at(0, holder_text);
      file.truncate(static_cast<std::int64_t>(holder_text.size()));
    }
  } catch (const Error& error) {
    // A lock without its text is still a lock, and freeing the disk may need it.
    if (!error.disk_full()) throw;
  }
  lock_byte(file, kTextByte, F_UNLCK, F_OFD_SETLK);
  return taken ? std::optional(FileLock(std::move(file))) : std::nullopt;
}

std::optional<std::string> FileLock::holder(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (!file) return std::nullopt;
  lock_byte(file, kTextByte, F_RDLCK, F_OFD_SETLKW);
  struct flock range = byte_range(kOwnerByte, F_RDLCK);
  if (fcntl(file.fd(), F_OFD_GETLK, &range) != 0) fail("examine the lock", path);
  std::optional<std::string> text = range.l_type == F_UNLCK ? std::nullopt : std::optional(file.read_to_end());
  lock_byte(file, kTextByte, F_UNLCK, F_OFD_SETLK);
  return text;
}

FileLock::~FileLock() {
  // Closing is not enough while another thread's child, not yet at its exec, shares the descriptor.
  struct flock range = byte_range(kOwnerByte, F_UNLCK);
  if (file_) fcntl(file_.fd(), F_OFD_SETLK, &range);
}

}  // namespace trimtab::os
