#include "store/content_hash.h"

// The SHA256_Init family, unlike its successor, adds almost nothing to a static binary.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/core.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <array>
#include <utility>
#include <vector>

#include "core/text.h"
#include "os/file.h"

namespace trimtab {
namespace {

constexpr std::size_t kHashLength = 64;

class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }

  void add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }

  std::string finish() {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &context_);
    std::string text;
    for (const unsigned char byte : digest) text.append({kDigits[byte / 16], kDigits[byte % 16]});
    return text;
  }

 private:
  SHA256_CTX context_{};
};

}  // namespace

std::string hash_text(std::string_view text) {
  Sha256 hash;
  hash.add(text);
  return hash.finish();
}

std::string hash_file(const std::string& path) {
  const os::File file = os::File::open_to_read(path);
  std::vector<char> buffer(std::size_t{1} << 16);
  Sha256 hash;
  while (const std::size_t count = file.read(buffer)) hash.add({buffer.data(), count});
  return hash.finish();
}

HashCache::HashCache(std::string cache_file) : cache_file_(std::move(cache_file)) {
  for (const std::string& line : split(os::try_read_file(cache_file_).value_or(""), '\n')) {
    if (line.find(' ') == kHashLength) stored_.emplace(line.substr(kHashLength + 1), line.substr(0, kHashLength));
  }
}

std::string HashCache::hash(const std::string& path) {
  // Clocks of file systems tick as slowly as this, so a younger file could change again under the same stamp.
  constexpr std::int64_t kSettledSeconds = 2;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) os::fail("read", path);
  if (status.st_mtim.tv_sec + kSettledSeconds >= os::now_ms() / 1000) return hash_file(path);
  // The change time catches a file that was overwritten with its old modification time, as `cp -p` does.
  const std::string stamp = fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                                        status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const std::string key = stamp + " " + hash_text(path).substr(0, 16);
  const auto known = stored_.find(key);
  return used_[key] = known != stored_.end() ? known->second : hash_file(path);
}

void HashCache::save() const {
  if (cache_file_.empty() || used_ == stored_) return;
  std::string text;
  for (const auto& [key, hash] : used_) text.append(hash).append(" ").append(key).append("\n");
  os::make_directories(os::parent_path(cache_file_));
  os::write_file_atomically(cache_file_, text);
}

}  // namespace trimtab
