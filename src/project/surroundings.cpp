#include "project/surroundings.h"

#include <sys/stat.h>

#include <algorithm>

#include "os/process.h"
#include "project/file_kinds.h"
#include "project/mentioned_names.h"
#include "project/walk.h"

namespace trimtab::project {
namespace {

constexpr int kNearLevels = 4;
// A folder such as /home on a cluster would cost each working folder a link for every user.
constexpr std::size_t kMostLinksBeside = 10'000;
constexpr std::size_t kMostLinksHigherUp = 1000;
// Budgets, in the unit of scan_neighbour.
constexpr std::int64_t kBudgetForNamed = 10'000;
constexpr std::int64_t kBudgetForOneNamed = 5000;
constexpr std::int64_t kBudgetForUnnamed = 1000;
constexpr std::size_t kMostInUnnamed = 200;
constexpr std::size_t kMostInOwnFolder = 100;

// A file or folder in one of the nearest folders above the project.
struct Neighbour {
  std::string path;
  os::FileInfo::Kind kind = os::FileInfo::Kind::kOther;
  int level = 1;
  bool is_in_distribution = false;  // it lies beside a Python project's metadata, so may be installed as editable
  bool is_in_own_folder = false;
};

// Whether the folder belongs to one piece of work, unlike /, /tmp or a home.
bool is_own_folder(const std::string& folder, std::size_t names) {
  const auto info = os::file_info(folder);
  return info && (info->permissions & S_IWOTH) == 0 && names <= kMostInOwnFolder &&
         folder != os::environment_variable("HOME");
}

Entry link_to_neighbour(const std::string& folder, const std::string& name) {
  const bool is_common = is_common_by_name(folder, name) || name == ".git";
  return {.kind = Entry::Kind::kLink, .origin = child_of(folder, name), .is_unnamed = !is_common};
}

// Links to every neighbour, and returns those within kNearLevels, nearest first. Touches none of them, since each may
// be a slow mount.
std::vector<Neighbour> link_neighbours(Listing& listing, const std::string& project) {
  std::vector<Neighbour> near;
  int level = 1;
  for (std::string above = project; !above.empty(); ++level) {
    above = folder_of(above);
    const bool is_near = level <= kNearLevels;
    listing[above].origin = is_near ? above : "";
    const auto names = names_in(above, kMostLinksBeside);
    const bool is_distribution = is_near && (os::exists(above + "/pyproject.toml") || os::exists(above + "/setup.py"));
    const bool is_own = is_near && is_own_folder(above, names.size());
    for (const auto& [name, kind] : names) {
      const std::string path = child_of(above, name);
      if (listing.contains(path) || name == kBytecodeFolder) continue;
      if (level == 1 || names.size() <= kMostLinksHigherUp) listing[path] = link_to_neighbour(above, name);
      if (is_near) near.push_back({path, kind, level, is_distribution, is_own});
    }
  }
  return near;
}

void note_mentions(const Listing& listing, MentionedNames& mentions) {
  constexpr std::int64_t kLargestRead = std::int64_t{1} << 20;
  for (const auto& [path, entry] : listing) {
    const bool may_name = is_source(path) || extension_of(path) == ".json" || os::file_name(path) == "Makefile";
    if (entry.kind == Entry::Kind::kCopy && entry.bytes <= kLargestRead && may_name)
      mentions.add(os::try_read_file(entry.origin).value_or(""), !is_code(path) || path.ends_with("sh"));
  }
}

bool is_package(const std::string& folder) { return os::is_file(folder + "/__init__.py"); }

bool is_named(const Neighbour& neighbour, const MentionedNames& mentions) {
  const std::string& path = neighbour.path;
  const std::string name = os::file_name(path);
  const bool is_reached = neighbour.level <= mentions.levels_up();
  if (!neighbour.is_in_distribution && !is_reached) return false;
  if (name.ends_with(".py") && mentions.mentions_module(name.substr(0, name.size() - 3))) return true;
  if (mentions.mentions_module(name) && (is_package(path) || name == "src" || name == "lib")) return true;
  if (is_reached && mentions.mentions_path(name)) return true;
  const auto holds_package = [&path](const DirEntry& inner) { return is_package(child_of(path, inner.text)); };
  return neighbour.is_in_distribution && name == "src" &&
         std::ranges::any_of(names_in(path, kMostLinksHigherUp), holds_package);
}

void merge_into(Listing& listing, const Listing& part) {
  for (const auto& [path, entry] : part) listing[path] = entry;
}

// For a neighbour that is too large to list. One that holds the state folder or a shared path stays a link.
void read_in_place(Listing& listing, const std::string& path, const ScanRules& rules) try {
  const auto info = os::file_info(path);
  if (!info || contains_any(path, rules.left_out)) return;
  const bool is_folder = info->kind == os::FileInfo::Kind::kDirectory;
  listing[path] = {is_folder ? Entry::Kind::kCrowdedFolder : Entry::Kind::kLargeFile, os::real_path(path),
                   info->permissions};
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): it has just been removed
}

// Lists the neighbours that the source mentions, and removes them from `near`.
void add_named(Listing& listing, std::vector<Neighbour>& near, const ScanRules& rules, MentionedNames& mentions) {
  std::int64_t left = kBudgetForNamed;
  // Code that the project mentions, such as ../train.py, is scanned for further names, but only one level deep.
  for (const bool scans_code : {true, false}) {
    const auto named =
        std::ranges::stable_partition(near, [&](const Neighbour& one) { return !is_named(one, mentions); });
    for (const Neighbour& neighbour : named) {
      std::int64_t budget = std::min(left, kBudgetForOneNamed);
      left -= budget;
      const auto part = scan_neighbour(neighbour.path, neighbour.kind, rules, budget);
      left += budget;
      part ? merge_into(listing, *part) : read_in_place(listing, neighbour.path, rules);
      if (part && scans_code) note_mentions(*part, mentions);
    }
    near.erase(named.begin(), named.end());
  }
}

// A path may be put together at run time. So if the source goes up at all, small neighbours become private too, except
// folders with code, which are other projects.
void add_small_unnamed(Listing& listing, const std::vector<Neighbour>& near, const ScanRules& rules, int levels_up) {
  std::int64_t left = kBudgetForUnnamed;
  const auto rules_out = [](const auto& item) {
    const Entry& entry = item.second;
    return entry.kind == Entry::Kind::kCrowdedFolder || (entry.kind == Entry::Kind::kFolder && !entry.holds_only_data);
  };
  for (const Neighbour& neighbour : near) {
    if (left == 0 || neighbour.level > levels_up) return;
    if (!neighbour.is_in_own_folder || !holds_at_most(neighbour.path, kMostInUnnamed)) continue;
    std::int64_t budget = left;
    auto part = scan_neighbour(neighbour.path, neighbour.kind, rules, budget);
    if (!part || std::ranges::any_of(*part, rules_out)) continue;
    left = budget;
    for (auto& [path, entry] : *part) entry.is_unnamed = entry.kind != Entry::Kind::kLink;
    merge_into(listing, *part);
  }
}

void open_folder(Listing& listing, const std::string& path) try {
  const std::string real = os::real_path(listing.at(path).origin);
  const auto names = read_names(real);
  if (!names) return;
  listing[path] = {.origin = real};
  for (const auto& [name, kind] : *names) {
    if (name == kBytecodeFolder) continue;
    Entry& entry = listing[child_of(path, name)] = link_to_neighbour(real, name);
    if (kind == os::FileInfo::Kind::kFile && names->size() <= kMostLinksHigherUp) entry.kind = Entry::Kind::kLargeFile;
  }
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): it has been removed since
}

}  // namespace

void add_surroundings(Listing& listing, const ScanRules& rules, const std::string& mentions) {
  MentionedNames names_seen;
  names_seen.add(mentions, true);
  note_mentions(listing, names_seen);
  std::vector<Neighbour> near = link_neighbours(listing, rules.project);
  // A trial gets its own HEAD and index even when the project is only a part of a repository.
  std::erase_if(near, [&](const Neighbour& neighbour) {
    if (!neighbour.path.ends_with("/.git")) return false;
    std::int64_t unlimited = INT64_MAX;
    merge_into(listing, scan_neighbour(neighbour.path, neighbour.kind, rules, unlimited).value_or(Listing()));
    return true;
  });
  add_named(listing, near, rules, names_seen);
  add_small_unnamed(listing, near, rules, names_seen.levels_up());
  limit_copies(listing, rules.project);
}

void open_unnamed_folders(Listing& listing, const std::string& path, bool and_itself) {
  if (path.empty()) return;
  open_unnamed_folders(listing, folder_of(path), true);
  const auto found = listing.find(path);
  if (and_itself && found != listing.end() && found->second.is_unnamed && found->second.kind == Entry::Kind::kLink)
    open_folder(listing, path);
}

}  // namespace trimtab::project
