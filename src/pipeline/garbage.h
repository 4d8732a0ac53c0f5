#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/text.h"

namespace trimtab {

// What `trimtab gc` removes from a cache. Without a limit, that is only what belongs to no entry: the leftovers of
// killed runs, and replaced results.
struct GarbageRules {
  std::optional<std::int64_t> max_bytes;  // the entries that were used longest ago go until the rest fits
  std::optional<Millis> max_age;          // since an entry's last use
  bool dry_run = false;
};

// What a collection removed and kept, or would have in a dry run.
struct GarbageReport {
  std::int64_t removed_entries = 0;
  std::int64_t kept_entries = 0;
  std::int64_t entries_in_use = 0;  // kept only because a run is using them
  std::int64_t freed_bytes = 0;
  std::int64_t kept_bytes = 0;
  std::vector<std::string> problems;  // what could not be removed
};

// It is safe to call this beside any number of runs: nothing that a run has looked at or added is removed.
GarbageReport collect_garbage(const std::string& cache_root, const GarbageRules& rules);

}  // namespace trimtab
