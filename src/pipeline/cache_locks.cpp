#include "pipeline/cache_locks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>

#include "os/lock.h"
#include "os/waiting.h"

namespace trimtab {
namespace {

// Even bytes are for pins, and the odd one after each is for the claim.
off_t pin_byte(std::string_view digest) {
  constexpr std::size_t kDigits = 15;
  const std::string_view start = digest.substr(0, kDigits);
  off_t number = 0;
  std::from_chars(start.begin(), start.end(), number, 16);
  return number * 2;
}

bool lock_cache_byte(const os::File& file, off_t byte, short type) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  if (TEMP_FAILURE_RETRY(fcntl(file.fd(), F_OFD_SETLK, &range)) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) os::fail("lock", file.name());
  return false;
}

}  // namespace

CacheLocks::CacheLocks(const std::string& path) : file_(os::lockable(os::File::open(path, O_RDWR))) {}

void CacheLocks::pin(std::string_view digest) const {
  constexpr useconds_t kPause = 10'000;
  for (os::WaitNotice notice; !lock_cache_byte(file_, pin_byte(digest), F_RDLCK); usleep(kPause)) {
    if (notice.waited() >= os::kSilentWait) notice.say("waiting for a `trimtab gc` that is clearing the cache");
  }
}

bool CacheLocks::try_lock_for_removal(std::string_view digest) const {
  return lock_cache_byte(file_, pin_byte(digest), F_WRLCK);
}

bool CacheLocks::try_claim(std::string_view fingerprint) const {
  return lock_cache_byte(file_, pin_byte(fingerprint) + 1, F_WRLCK);
}

}  // namespace trimtab
