#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "os/file.h"

namespace trimtab::os {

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
