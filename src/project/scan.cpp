#include "project/scan.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "os/process.h"
#include "project/file_kinds.h"
#include "project/walk.h"
#include "store/ignore_rules.h"
#include "store/state_folder.h"

namespace trimtab::project {
namespace {

using Kind = Entry::Kind;
using FileKind = os::FileInfo::Kind;

constexpr std::int64_t kLargestCopy = std::int64_t{8} << 20;
constexpr std::int64_t kMostCopiedBytes = std::int64_t{64} << 20;
constexpr std::size_t kMostCopies = 20'000;
constexpr std::size_t kMostDataFiles = 1000;      // a folder with more data files in and beneath it is crowded
constexpr std::size_t kMostInFolder = 10'000;     // so is a folder with more entries, code included
constexpr std::size_t kMostLookedAt = 200'000;    // bounds the time on a folder such as a home
constexpr std::size_t kMostCrowdedSiblings = 16;  // each crowded folder takes a mount
// How much of other work costs as much as one file, in a scan's budget.
constexpr std::int64_t kNamesPerFile = 16;
constexpr std::int64_t kBytesPerFile = 32 << 10;
constexpr std::int64_t kFilesPerCrowdedFolder = 250;

// What a folder holds, at any depth.
struct FileCounts {
  std::size_t code = 0;
  std::size_t data = 0;  // not counting those in crowded folders
  std::size_t crowded = 0;

  [[nodiscard]] bool is_crowded_folder() const {
    return code + data > kMostInFolder || (code == 0 && (data > kMostDataFiles || crowded > kMostCrowdedSiblings));
  }
};

// Walks a folder and adds its entries to a listing.
class FolderScanner {
 public:
  FolderScanner(Listing& listing, const ScanRules& rules, std::string origin, std::int64_t budget = INT64_MAX)
      : listing_(listing), rules_(rules), origin_(std::move(origin)), budget_(budget) {}

  // The budget left. Below 0, the scan was cut short.
  [[nodiscard]] std::int64_t budget() const { return budget_; }

  // Only the last part of `origin` may be a link.
  void add(const std::string& origin, const std::string& path, FileKind kind, FileCounts& counts) {
    const std::string name = os::file_name(path);
    if (name == kBytecodeFolder || std::ranges::count(rules_.left_out, path) > 0) return;
    if (kind == FileKind::kLink) return add_link(origin, path, counts);
    const auto info = os::file_info(origin);
    if (!info) return;
    if (!is_pinned(path) && is_no_part_of_project(origin, name, kind)) {
      listing_[path] = {Kind::kLink, origin};
    } else if (kind == FileKind::kDirectory) {
      add_folder(origin, path, info->permissions, counts);
    } else {
      ++(is_code(name) ? counts.code : counts.data);
      listing_[path] = {info->bytes > kLargestCopy ? Kind::kLargeFile : Kind::kCopy, origin, info->permissions,
                        info->bytes, info->modified_ns};
      if (info->bytes <= kLargestCopy) budget_ -= info->bytes / kBytesPerFile;
      // Git reads every file that is as new as its index, which would make all files count as read.
      constexpr std::int64_t kSecondNs = 1'000'000'000;
      if (path.ends_with("/.git/index")) listing_[path].modified_ns += kSecondNs;
    }
  }

  void add_folder(const std::string& origin, const std::string& path, unsigned permissions, FileCounts& outer) {
    const bool pinned = is_pinned(path) || is_in_git_folder(path);
    const auto names = names_in(origin, pinned ? SIZE_MAX : kMostInFolder + 1);
    looked_at_ += names.size();
    budget_ -= kFilesPerFolder + std::ssize(names) / kNamesPerFile;
    FileCounts counts;
    std::map<std::string_view, std::size_t> by_extension;
    for (const auto& [name, kind] : names) {
      if (kind == FileKind::kDirectory) continue;
      ++(is_code(name) ? counts.code : counts.data);
      ++by_extension[extension_of(name)];
    }
    bool is_crowded =
        !pinned && (counts.is_crowded_folder() || names.size() > kMostInFolder || looked_at_ > kMostLookedAt);
    const bool has_code = std::exchange(counts, {}).code > 0;
    open_folders_.push_back(origin);
    for (std::size_t index = 0; index < names.size() && !is_crowded && --budget_ >= 0; ++index) {
      const auto& [name, kind] = names[index];
      if (kind == FileKind::kFile && !is_code(name) && by_extension[extension_of(name)] > kMostDataFiles) {
        listing_[child_of(path, name)] = {Kind::kLargeFile, child_of(origin, name)};
        continue;
      }
      add(child_of(origin, name), child_of(path, name), kind, counts);
      // With few entries left, the scan continues, since one of them may hold code.
      const bool continues = has_code || names.size() - index <= kMostCrowdedSiblings;
      is_crowded = !pinned && counts.is_crowded_folder() && (!continues || index + 1 == names.size());
    }
    open_folders_.pop_back();
    if (is_crowded) {
      replace(listing_, path, {Kind::kCrowdedFolder, origin, permissions});
      ++outer.crowded;
      budget_ -= kFilesPerCrowdedFolder;
      return;
    }
    listing_[path] = {.origin = origin, .permissions = permissions, .holds_only_data = counts.code == 0 && !pinned};
    outer = {outer.code + counts.code, outer.data + counts.data, outer.crowded + counts.crowded};
  }

 private:
  // Whether the path leads to the project or to a left-out path, and so must be a folder of the trial's own.
  [[nodiscard]] bool is_pinned(const std::string& path) const {
    return os::is_within(rules_.project, path) || contains_any(path, rules_.left_out);
  }

  [[nodiscard]] bool is_no_part_of_project(const std::string& origin, const std::string& name, FileKind kind) const {
    const std::string folder = folder_of(origin);
    if (kind == FileKind::kOther || access(origin.c_str(), R_OK) != 0) return true;
    if (is_common_by_name(folder, name)) return true;
    // A trial has its own HEAD, index and branches. Git's objects are shared, since they are only ever added.
    if (folder.ends_with("/.git") && kind == FileKind::kDirectory) return name != "refs" && name != "logs";
    if (folder.ends_with("/.trimtab")) return true;
    return kind == FileKind::kDirectory && is_common_folder(origin);
  }

  [[nodiscard]] Entry link_within_project(const std::string& path, const std::string& real) const {
    return {Kind::kLink, os::relative_path(rules_.project + real.substr(origin_.size()), folder_of(path))};
  }

  // A link such as checkpoints -> /scratch/checkpoints must not lead all trials to one place.
  void add_link(const std::string& origin, const std::string& path, FileCounts& counts) try {
    const auto info = os::file_info(origin);
    const std::string real = info ? os::real_path(origin) : "";
    const auto leads_back = [&real](const std::string& walked) { return os::is_within(walked, real); };
    if (!info) {
      // A write through a dangling link would make one real file for all trials, so only links within the project stay.
      const std::string target = os::absolute_path(os::link_target(origin), folder_of(origin));
      if (os::is_within(target, origin_)) listing_[path] = link_within_project(path, target);
    } else if (os::is_within(real, origin_)) {
      listing_[path] = link_within_project(path, real);
    } else if (leads_back(origin_) || std::ranges::any_of(open_folders_, leads_back)) {
      listing_[path] = {Kind::kLink, os::relative_path(real, folder_of(path))};
    } else {
      add(real, path, info->kind, counts);
    }
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): it has just been removed
  }

  Listing& listing_;
  const ScanRules& rules_;
  std::string origin_;  // the project's real path
  std::int64_t budget_;
  std::vector<std::string> open_folders_;
  std::size_t looked_at_ = 0;
};

}  // namespace

bool is_common_by_name(const std::string& folder, const std::string& name) {
  constexpr std::string_view kSystem = " bin boot dev etc home lib lib64 proc root run sbin sys tmp usr var ";
  if (folder.empty() && kSystem.find(' ' + name + ' ') != std::string_view::npos) return true;
  return name.front() == '.' &&
         (folder == os::environment_variable("HOME") || (is_tool_metadata(name) && name != ".git"));
}

bool is_common_folder(const std::string& folder) {
  return folder.ends_with("/node_modules") || is_environment_folder(folder) || is_state_folder(folder);
}

Listing scan_folder(const std::string& origin, const ScanRules& rules) {
  Listing listing;
  FileCounts counts;
  const auto info = os::file_info(origin.empty() ? "/" : origin);
  FolderScanner(listing, rules, origin).add_folder(origin, rules.project, info ? info->permissions : 0755, counts);
  for (std::string above = rules.project; !above.empty();) listing[above = folder_of(above)] = {};
  limit_copies(listing, rules.project);
  return listing;
}

std::optional<Listing> scan_neighbour(const std::string& path, FileKind kind, const ScanRules& rules,
                                      std::int64_t& budget) {
  Listing listing;
  FileCounts counts;
  FolderScanner scanner(listing, rules, rules.project, budget);
  scanner.add(path, path, kind, counts);
  budget = std::max<std::int64_t>(0, scanner.budget());
  return scanner.budget() < 0 ? std::nullopt : std::optional(std::move(listing));
}

void limit_copies(Listing& listing, const std::string& project) {
  using Rank = std::tuple<bool, bool, bool, std::int64_t>;
  std::vector<std::pair<Rank, Entry*>> copies;
  for (auto& [path, entry] : listing) {
    if (entry.kind == Kind::kCopy)
      copies.emplace_back(Rank(entry.is_unnamed, !is_source(path), !os::is_within(path, project), entry.bytes), &entry);
  }
  std::ranges::stable_sort(copies, {}, &std::pair<Rank, Entry*>::first);
  std::int64_t total = 0;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    Entry& entry = *copies[index].second;
    total += entry.bytes;
    if (total > kMostCopiedBytes || index >= kMostCopies) entry.kind = Kind::kLargeFile;
  }
}

}  // namespace trimtab::project
