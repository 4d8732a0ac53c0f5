#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab::os {

// Whether this errno from a lock means that the file system has no locks, as on Lustre without `flock`.
bool means_no_locks(int error);
// Opens a local file to be locked in place of `fd`. Its locks hold only among this user's processes on this host.
File open_substitute_lock_file(int fd);
// The file itself, or its local substitute where it cannot be locked.
File lockable(File file);

// Locks these bytes for the open file description, and prints a notice if that takes long.
void wait_for_lock(const File& file, std::int64_t start, std::int64_t length, bool exclusive);

// An exclusive lock on a file, which also works over NFS. It ends with this object or with the process, and programs
// that the process starts do not inherit it. Two FileLocks in one process exclude each other too.
class FileLock {
 public:
  // Nullopt when the lock is held already. `holder_text` is stored in the file, to tell others who holds it.
  static std::optional<FileLock> try_take(const std::string& path, std::string_view holder_text);
  // The holder's text, or nullopt when the lock is free. Asking never makes a concurrent try_take fail.
  static std::optional<std::string> holder(const std::string& path);

  FileLock(FileLock&&) noexcept = default;
  FileLock& operator=(FileLock&&) noexcept = default;
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  explicit FileLock(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace trimtab::os
