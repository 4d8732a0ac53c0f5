#pragma once
// SHA-256, as 64 hexadecimal digits.
#include <string>
#include <string_view>
#include <unordered_map>

namespace trimtab {

std::string hash_text(std::string_view text);
std::string hash_file(const std::string& path);

// Remembers the hashes of files, which hold while their size, times and inode do. Losing it costs only time.
class HashCache {
 public:
  // Kept in memory only.
  HashCache() = default;
  explicit HashCache(std::string cache_file);

  std::string hash(const std::string& path);
  // Stores the hashes that were asked for since it was opened, and forgets the rest.
  void save() const;

 private:
  std::string cache_file_;
  std::unordered_map<std::string, std::string> stored_;  // by the file's stamp
  std::unordered_map<std::string, std::string> used_;
};

}  // namespace trimtab
