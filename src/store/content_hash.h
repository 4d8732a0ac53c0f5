#pragma once
// SHA-256, as 64 hexadecimal digits.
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

// What the file system says of a file, and changes whenever its content does.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  // catches a file that was overwritten with its old modification time, as by `cp -p`

  static FileStamp of(const struct stat& status);
  // How much longer the file could change again under this same stamp, since file systems' clocks tick slowly.
  [[nodiscard]] std::int64_t unsettled_ms(std::int64_t now_ms) const;

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

struct HashJob {
  const std::string* path;
  std::string_view label;  // a name for the file that outlasts a move of its project
  FileStamp stamp;
  std::string* hash;  // receives the result
};

// Remembers the hashes of files by their stamps, unless those are too fresh to be safe. Losing it costs only time.
// Thread-safe.
class HashCache {
 public:
  // Kept in memory only.
  HashCache() = default;
  explicit HashCache(std::string cache_file);

  std::string hash(const std::string& path);
  // Reads the files that it does not know on all cores.
  void hash(std::span<const HashJob> jobs);
  // Stores what it has learnt. Hashes that were not asked for make way, oldest first, once there are many.
  void save();

 private:
  // The file is an array of these, as they lie in memory.
  struct Record {
    std::array<char, kHashLength> hash;
    FileStamp stamp;
    std::uint64_t label;  // its hash; some file systems make up inode numbers anew at each mount
  };

  // The slot that leads to this file's record, or else the free one where it belongs.
  std::uint32_t& slot_of(const FileStamp& stamp, std::uint64_t label);
  void rebuild_slots();
  std::string read_and_remember(const HashJob& job);

  std::string cache_file_;
  std::mutex mutex_;
  std::vector<Record> records_;
  std::vector<bool> is_used_;                                         // since the cache was opened
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1);  // open addressing: a record's index plus 1, or 0
  bool has_news_ = false;
};

}  // namespace trimtab
