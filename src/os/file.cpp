#include "os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace trimtab::os {
namespace {

void write_named(int fd, std::string_view text, const std::string& name) {
  while (!text.empty()) {
    const ssize_t written = ::write(fd, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail("write", name);
    }
  }
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = std::exchange(other.fd_, -1);
    name_ = std::move(other.name_);
  }
  return *this;
}

File File::open(const std::string& path, int flags) {
  const int fd = TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (fd < 0) fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return File(fd, path);
}

File File::open_to_read(const std::string& path) { return open(path, O_RDONLY); }
File File::open_to_append(const std::string& path) { return open(path, O_WRONLY | O_CREAT | O_APPEND); }
File File::open_to_replace(const std::string& path) { return open(path, O_WRONLY | O_CREAT | O_TRUNC); }

std::size_t File::read(std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd_, buffer.data(), buffer.size()));
  if (count < 0 && errno != EAGAIN) fail("read", name_);
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

std::size_t File::read_at(std::int64_t offset, std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_, buffer.data(), buffer.size(), offset));
  if (count < 0) fail("read", name_);
  return static_cast<std::size_t>(count);
}

std::string File::read_to_end() const {
  std::string text;
  std::array<char, 16384> buffer;
  while (const std::size_t count = read(buffer)) text.append(buffer.data(), count);
  return text;
}

void File::write(std::string_view text) const { write_named(fd_, text, name_); }

void File::write_at(std::int64_t offset, std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd_, text.data(), text.size(), offset));
    if (written < 0) fail("write", name_);
    text.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
}

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(fd_, &status) != 0) fail("examine", name_);
  return status.st_size;
}

void File::truncate(std::int64_t size) const {
  if (ftruncate(fd_, size) != 0) fail("write", name_);
}

void File::sync() const {
  // Some file systems cannot sync a folder, and say so with EINVAL.
  if (fsync(fd_) != 0 && errno != EINVAL) fail("write", name_);
}

void File::set_nonblocking() const {
  if (fcntl(fd_, F_SETFL, fcntl(fd_, F_GETFL) | O_NONBLOCK) != 0) fail("configure", name_);
}

void File::close() noexcept {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("make", "a pipe");
  return {.reader = File(ends[0], "a pipe"), .writer = File(ends[1], "a pipe")};
}

std::string read_file(const std::string& path) { return File::open_to_read(path).read_to_end(); }

std::optional<std::string> try_read_file(const std::string& path) {
  const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return file.read_to_end();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const std::string& path, std::string_view text) { File::open_to_replace(path).write(text); }

void write_file_atomically(const std::string& path, std::string_view text) {
  static std::atomic<int> serial = 0;
  const std::string draft = path + ".tmp" + std::to_string(getpid()) + "-" + std::to_string(serial++);
  try {
    const File file = File::open_to_replace(draft);
    file.write(text);
    file.sync();
    rename_path(draft, path);
  } catch (const Error& error) {
    unlink(draft.c_str());
    throw Error("write " + path, error.code());
  }
  sync_path(parent_path(path));
}

void write_all(int fd, std::string_view text) { write_named(fd, text, "the output"); }

void sync_path(const std::string& path) { File::open_to_read(path).sync(); }

}  // namespace trimtab::os
