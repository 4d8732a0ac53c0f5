#include "pipeline/garbage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "pipeline/cache.h"

namespace trimtab {
namespace {

// A file or folder that is named after a digest or a fingerprint: a draft too, and whatever is damaged.
struct CacheItem {
  std::string path;
  std::string digest;  // empty for trash
  bool is_draft = false;
  std::int64_t bytes = 0;
};

std::int64_t bytes_if_there(const std::string& path) {
  try {
    return os::tree_bytes(path);
  } catch (const os::Error&) {
    return 0;
  }
}

// Whether Cache::put_in_trash made this name.
bool is_trash(std::string_view name) {
  constexpr std::string_view kPrefix = "trash-";
  constexpr std::size_t kDigits = 32;
  return name.starts_with(kPrefix) && name.size() == kPrefix.size() + kDigits &&
         name.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

class GarbageCollector {
 public:
  GarbageCollector(const std::string& root, const GarbageRules& rules)
      : cache_(root, Cache::Access::kRead), rules_(rules) {}

  GarbageReport collect() {
    if (!os::is_directory(cache_.entries_dir())) return {};
    // Trees are listed before entries are read, so that the trees of an entry added in between are not taken for
    // garbage.
    for (const std::string& folder : {cache_.trees_dir(), cache_.listings_dir(), cache_.entries_dir()}) survey(folder);
    std::vector<Entry> entries = cache_.entries();
    std::ranges::stable_sort(entries, {}, &Entry::last_used);
    for (const Entry& entry : entries) hold(entry, 1);
    {
      const CacheLocks locks = cache_.open_locks();
      for (const Entry& entry : entries) judge(entry, locks);
      discard_unheld(locks);
    }
    for (const std::string& path : trash_) {
      try {
        os::remove_tree(path);
      } catch (const os::Error& error) {
        report_.problems.emplace_back(error.what());
        report_.freed_bytes -= bytes_if_there(path);
      }
    }
    report_.kept_bytes -= report_.freed_bytes;
    return report_;
  }

 private:
  // Files that are not the cache's own are left alone.
  void survey(const std::string& folder) {
    if (!os::is_directory(folder)) return;
    for (const std::string& name : os::list_directory(folder)) {
      CacheItem item{.path = fmt::format("{}/{}", folder, name), .is_draft = name.find(".new-") != std::string::npos};
      if (is_digest(name.substr(0, kHashLength))) item.digest = name.substr(0, kHashLength);
      if (item.digest.empty() && !is_trash(name)) continue;
      item.bytes = bytes_if_there(item.path);
      report_.kept_bytes += item.bytes;
      if (!item.is_draft) bytes_[key_of(item)] += item.bytes;
      items_.push_back(std::move(item));
    }
  }

  // An entry is held under its path, and a tree and its listing under their digest.
  static const std::string& key_of(const CacheItem& item) {
    return item.path.ends_with(".json") ? item.path : item.digest;
  }

  [[nodiscard]] std::vector<std::string> keys_of(const Entry& entry) const {
    std::vector<std::string> keys = entry.referenced_digests();
    keys.push_back(cache_.entry_path(entry.fingerprint, entry.budget));
    return keys;
  }

  void hold(const Entry& entry, int change) {
    for (const std::string& key : keys_of(entry)) {
      const bool was_held = holders_[key] > 0;
      holders_[key] += change;
      if (was_held != (holders_[key] > 0)) held_bytes_ += change * bytes_[key];
    }
  }

  void judge(const Entry& entry, const CacheLocks& locks) {
    const bool too_old = rules_.max_age && os::now_ms() - entry.last_used >= *rules_.max_age;
    const bool unwanted = too_old || (rules_.max_bytes && held_bytes_ > *rules_.max_bytes);
    if (unwanted && locks.try_lock_for_removal(entry.fingerprint)) {
      hold(entry, -1);
      removed_ids_.insert(entry.id);
      ++report_.removed_entries;
    } else {
      report_.entries_in_use += unwanted ? 1 : 0;
      ++report_.kept_entries;
    }
  }

  void discard_unheld(const CacheLocks& locks) {
    std::erase_if(items_, [&](const CacheItem& item) {
      if (item.digest.empty()) return false;
      return (!item.is_draft && holders_[key_of(item)] > 0) || !locks.try_lock_for_removal(item.digest);
    });
    // A run may have come and gone since the entries were read. No other run can touch these items now.
    for (const Entry& entry : cache_.entries()) {
      if (!removed_ids_.contains(entry.id)) hold(entry, 1);
    }
    // The entries go first, so that a kill leaves no entry without its trees.
    std::ranges::reverse(items_);
    for (const CacheItem& item : items_) {
      if (!item.digest.empty() && !item.is_draft && holders_[key_of(item)] > 0) continue;
      report_.freed_bytes += item.bytes;
      if (!rules_.dry_run) trash_.push_back(Cache::put_in_trash(item.path));
    }
  }

  Cache cache_;
  GarbageRules rules_;
  GarbageReport report_;
  std::vector<CacheItem> items_;
  std::map<std::string, std::int64_t> bytes_;
  std::map<std::string, int> holders_;
  std::int64_t held_bytes_ = 0;
  std::set<std::string> removed_ids_;
  std::vector<std::string> trash_;
};

}  // namespace

GarbageReport collect_garbage(const std::string& cache_root, const GarbageRules& rules) {
  return GarbageCollector(cache_root, rules).collect();
}

}  // namespace trimtab
