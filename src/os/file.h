#pragma once
// Files and folders. Every failure throws os::Error, which names the path.
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/clock.h"
#include "os/error.h"

namespace trimtab::os {

// Owns a file descriptor. Every descriptor that src/os opens is closed on exec.
class File {
 public:
  File() = default;
  explicit File(int fd, std::string name = "a descriptor") : fd_(fd), name_(std::move(name)) {}
  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  // `flags` are those of open(2).
  static File open(const std::string& path, int flags);
  static File open_to_read(const std::string& path);
  // Both create the file if need be.
  static File open_to_append(const std::string& path);
  static File open_to_replace(const std::string& path);

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  explicit operator bool() const { return fd_ >= 0; }

  // The number of bytes read: 0 at the end, and when a non-blocking descriptor has none.
  [[nodiscard]] std::size_t read(std::span<char> buffer) const;
  [[nodiscard]] std::size_t read_at(std::int64_t offset, std::span<char> buffer) const;
  [[nodiscard]] std::string read_to_end() const;
  void write(std::string_view text) const;
  void write_at(std::int64_t offset, std::string_view text) const;
  [[nodiscard]] std::int64_t size() const;
  void truncate(std::int64_t size) const;
  void sync() const;
  void set_nonblocking() const;
  void close() noexcept;

 private:
  int fd_ = -1;
  std::string name_;
};

// The two ends of a pipe.
struct Pipe {
  File reader;
  File writer;
};
Pipe make_pipe();

std::string read_file(const std::string& path);
// Nullopt when the file cannot be read, whatever the cause.
std::optional<std::string> try_read_file(const std::string& path);
void write_file(const std::string& path, std::string_view text);
// After a crash or a power cut the file holds either what it held or all of `text`.
void write_file_atomically(const std::string& path, std::string_view text);
// Writes all of `text`, and waits whenever a non-blocking descriptor is full.
void write_all(int fd, std::string_view text);

// What stat(2) says of a path.
struct FileInfo {
  enum class Kind : std::uint8_t { kFile, kDirectory, kLink, kOther };

  Kind kind = Kind::kOther;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  unsigned permissions = 0;
  std::int64_t changed_ns = 0;  // the ctime, which no program can set
};
// file_info follows links, and link_info does not. Nullopt when there is nothing at `path`.
std::optional<FileInfo> file_info(const std::string& path);
std::optional<FileInfo> link_info(const std::string& path);

// These three follow links.
bool exists(const std::string& path);
bool is_directory(const std::string& path);
bool is_file(const std::string& path);

void make_directories(const std::string& path);
// Names without "." and "..", sorted.
std::vector<std::string> list_directory(const std::string& path);
void rename_path(const std::string& from, const std::string& to);
// Makes a file's content, or a folder's list of names, durable.
void sync_path(const std::string& path);

// The functions on trees take a folder or a single file, and never follow links. remove_tree also removes read-only
// folders, and accepts a path that does not exist.
void remove_tree(const std::string& path);
// `to` must not exist. Keeps permissions, and shares blocks where the file system has reflinks.
void copy_tree(const std::string& from, const std::string& to);
// Whether a copy of the file in that folder would share its blocks.
bool can_clone(const std::string& file, const std::string& folder);
// Makes the whole tree durable, and returns the bytes in its files.
std::int64_t sync_tree(const std::string& path);
std::int64_t tree_bytes(const std::string& path);

// Without "." and ".." parts or a trailing slash. Links are not resolved, and the path need not exist.
// A relative path starts at `base`, or else at the current directory.
std::string absolute_path(const std::string& path, const std::string& base = "");
// With every link resolved. The path must exist.
std::string real_path(const std::string& path);
// The folder part of a path; "." for a bare name.
std::string parent_path(std::string_view path);
std::string file_name(std::string_view path);
std::string current_directory();
// These two compare clean absolute paths as text. A folder is within itself.
bool is_within(std::string_view path, std::string_view folder);
std::string relative_path(std::string_view path, std::string_view base);
// What a symbolic link holds.
std::string link_target(const std::string& path);

// True on NFS, Lustre, GPFS and the like, where shared memory maps and inotify do not reach other hosts.
bool is_network_filesystem(const std::string& path);
// How much this user may still write on the file system of `path`; 0 when that has no inode left.
std::int64_t free_bytes(const std::string& path);

}  // namespace trimtab::os
