#include "project/real_writes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>

#include "project/listing.h"
#include "project/scan.h"
#include "project/walk.h"
#include "store/ignore_rules.h"

namespace trimtab::project {
namespace {

constexpr std::size_t kMostChecked = 20'000;
// A folder of data gets only this much of kMostChecked, unless its list of names has changed.
constexpr std::size_t kMostCheckedInFolder = 2000;
// Writes beyond this many are found when a trial next follows the link.
constexpr std::size_t kMostWrites = 1000;

// In a folder with so few entries, a changed small file is named itself, which saves the trials a second restart.
constexpr std::size_t kMostNamedSingly = 20;

// Whether a file was changed, and whether it was created, after a given time.
struct Age {
  bool is_changed = false;
  bool is_new = false;
};

Age age_of(const std::string& path, Millis since) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_CTIME | STATX_BTIME, &status) != 0)
    return {};
  const auto is_later = [since](const statx_timestamp& time) {
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000 > since;
  };
  return {is_later(status.stx_ctime), (status.stx_mask & STATX_BTIME) != 0 && is_later(status.stx_btime)};
}

bool is_small_file(const std::string& path) {
  constexpr std::int64_t kSmall = std::int64_t{1} << 20;
  const auto info = os::link_info(path);
  return info && info->kind == os::FileInfo::Kind::kFile && info->bytes <= kSmall;
}

}  // namespace

std::vector<FileChange> real_writes(const std::string& path, const std::string& origin, Millis since,
                                    const FolderPlan& plan) {
  if (!os::is_directory(origin)) {
    const bool is_written = os::is_file(origin) && change_time(origin) > since;
    return is_written ? std::vector<FileChange>{{.path = path}} : std::vector<FileChange>();
  }
  std::vector<std::string> shared;
  shared.reserve(plan.shared.size());
  for (const std::string& given : plan.shared) shared.push_back(os::absolute_path(given, plan.project));
  std::vector<FileChange> writes;
  std::size_t checked = 0;
  for (std::deque<std::string> folders = {""}; !folders.empty() && checked < kMostChecked; folders.pop_front()) {
    const std::string& folder = folders.front();
    if (is_common_folder(origin + folder)) continue;
    const bool has_other_names = change_time(origin + folder) > since;
    const auto names = read_names(origin + folder, has_other_names ? kMostChecked : kMostCheckedInFolder);
    const std::size_t known = writes.size();
    bool has_changed_file = false;
    bool has_harmless_change = false;
    for (const auto& [name, kind] : names.value_or(std::vector<DirEntry>())) {
      const std::string inner = child_of(folder, name);
      const Age age = age_of(origin + inner, since);
      ++checked;
      const auto lies_within = [&](const std::string& other) { return os::is_within(other, path + inner); };
      const auto shared_within = std::ranges::find_if(shared, lies_within);
      if (is_tool_metadata(name) || shared_within != shared.end()) {
        has_harmless_change = has_harmless_change || age.is_changed;
        if (shared_within != shared.end() && *shared_within != path + inner) folders.push_back(inner);
      } else if (age.is_new && writes.size() < kMostWrites) {
        writes.push_back({.path = path + inner, .created = true});
      } else if (kind == os::FileInfo::Kind::kDirectory) {
        folders.push_back(inner);
      } else if (age.is_changed && names->size() <= kMostNamedSingly && is_small_file(origin + inner)) {
        writes.push_back({.path = path + inner});
      } else {
        has_changed_file = has_changed_file || age.is_changed;
      }
    }
    // An import changes its folder's time by the __pycache__ that it leaves.
    if (writes.size() == known && (has_changed_file || (has_other_names && !has_harmless_change)))
      writes.push_back({.path = path + folder});
  }
  // A reported folder hides later reports from within it, so folders come after their contents.
  std::ranges::reverse(writes);
  return writes;
}

}  // namespace trimtab::project
