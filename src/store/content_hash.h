#pragma once
// Hashes of text and files: SHA-256, as 64 hexadecimal digits.
#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct stat;

namespace trimtab {

inline constexpr std::size_t kHashLength = 64;

std::string hash_text(std::string_view text);
std::string hash_file(const std::string& path);

// The metadata of a file that changes whenever its content does.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  // catches a file that was overwritten with its old modification time, as by `cp -p`

  static FileStamp of(const struct stat& status);
  // For how much longer the file could change without a new stamp, since file systems' clocks tick slowly.
  [[nodiscard]] std::int64_t unsettled_ms(std::int64_t now_ms) const;

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

// One file for HashCache to hash.
struct HashJob {
  const std::string* path;
  std::string_view label;  // a name for the file that outlasts a move of its project
  FileStamp stamp;
  std::string* hash;  // receives the result
};

// Remembers the hashes of files by their stamps, unless a stamp is too fresh to be trusted. Losing the cache costs only
// time. Thread-safe.
class HashCache {
 public:
  // A cache that is kept in memory only.
  HashCache() = default;
  explicit HashCache(std::string cache_file);

  std::string hash(const std::string& path);
  // Hashes the files that are not in the cache on all cores.
  void hash(std::span<const HashJob> jobs);
  // Writes the cache to its file. Once there are many hashes, the oldest unused ones are dropped.
  void save();

 private:
  // The cache file is an array of these, as they lie in memory.
  struct Record {
    std::array<char, kHashLength> hash;
    FileStamp stamp;
    std::uint64_t label;  // the hash of the job's label, since some file systems renumber inodes at each mount
  };

  // The slot that leads to this file's record, or else the free one where it belongs.
  std::uint32_t& slot_of(const FileStamp& stamp, std::uint64_t label);
  void rebuild_slots();
  std::string read_and_remember(const HashJob& job);

  std::string cache_file_;
  std::mutex mutex_;
  std::vector<Record> records_;
  std::vector<bool> is_used_;  // for each record: whether it was used since the cache was opened
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1);  // open addressing: a record's index plus 1, or 0
  bool has_new_records_ = false;
};

}  // namespace trimtab
