#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab::os {

// Whether a lock failed with this because the file system has none, as Lustre without `flock`.
bool means_no_locks(int error);
// A file on this host that takes the locks for the open one. They then hold among this user's processes here.
File open_lock_stand_in(int fd);
// The file itself, or its stand-in where it cannot be locked.
File lockable(File file);

// Takes a lock on these bytes for the open file description, and says so if that takes long.
void wait_for_lock(const File& file, std::int64_t start, std::int64_t length, bool exclusive);

// An exclusive lock on a file, which also works over NFS. It ends with this object or with the process, and programs
// that the process starts do not inherit it. Two takers in one process exclude each other too.
class FileLock {
 public:
  // Nullopt when another holds it. `holder_text` tells the others who does.
  static std::optional<FileLock> try_take(const std::string& path, std::string_view holder_text);
  // The holder's text, or nullopt when the lock is free. Asking never makes a taker fail.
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
