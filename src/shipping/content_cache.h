#pragma once
#include <string>
#include <unordered_map>

#include "shipping/manifest.h"

namespace trimtab::shipping {

// Content that a receiver has already, and that therefore need not be sent. Neither call throws: what is not in the
// cache is sent.
class ContentCache {
 public:
  virtual ~ContentCache() = default;

  // Makes the file at `target`, with exactly the entry's content, if it can.
  virtual bool restore(const Entry& entry, const std::string& target) = 0;
  // Remembers that the entry's content is at `path`, verified.
  virtual void remember(const Entry& entry, const std::string& path) = 0;
};

// The large files that one connection has carried, wherever they still lie: a frozen part of a model travels once.
class RecentFiles final : public ContentCache {
 public:
  bool restore(const Entry& entry, const std::string& target) override;
  void remember(const Entry& entry, const std::string& path) override;

 private:
  std::unordered_map<std::string, std::string> paths_;  // by hash
};

// A host's cache of code and inputs, which all of a user's experiments share.
class HostCache final : public ContentCache {
 public:
  // With `links`, files are read-only and share their blocks with the cache. Else they are copies.
  HostCache(const std::string& root, bool links) : folder_(root + "/blobs"), links_(links) {}

  bool restore(const Entry& entry, const std::string& target) override;
  void remember(const Entry& entry, const std::string& path) override;

 private:
  [[nodiscard]] std::string path_of(const Entry& entry) const;

  std::string folder_;
  bool links_;
};

// Deletes the cached files and agents under `root` that have not been used for a month.
void prune_cache(const std::string& root);

}  // namespace trimtab::shipping
