#include "project/survey.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "os/process.h"
#include "project/file_kinds.h"
#include "project/mentions.h"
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
constexpr std::size_t kCrowd = 1000;              // data files in a folder and beneath it
constexpr std::size_t kMostInFolder = 10'000;     // entries, code included
constexpr std::size_t kMostLookedAt = 200'000;    // bounds the time on a folder such as a home
constexpr std::size_t kMostCrowdedSiblings = 16;  // each takes a mount

struct Tally {
  std::size_t code = 0;
  std::size_t data = 0;  // not counting those in crowded folders
  std::size_t crowded = 0;

  [[nodiscard]] bool is_crowd() const {
    return code + data > kMostInFolder || (code == 0 && (data > kCrowd || crowded > kMostCrowdedSiblings));
  }
};

class Surveyor {
 public:
  Surveyor(Listing& listing, const SurveyRules& rules, std::string origin)
      : listing_(listing),
        rules_(rules),
        origin_(std::move(origin)),
        home_(os::environment_variable("HOME").value_or("")) {}

  // `origin` has no links in it but for its last part.
  void add(const std::string& origin, const std::string& path, FileKind kind, Tally& tally) {
    const std::string name = os::file_name(path);
    if (name == kBytecodeFolder || std::ranges::count(rules_.left_out, path) > 0) return;
    if (kind == FileKind::kLink) return add_link(origin, path, tally);
    const auto info = os::file_info(origin);
    if (!info) return;
    if (!is_pinned(path) && is_no_part_of_project(origin, name, kind)) {
      listing_[path] = {Kind::kLink, origin};
    } else if (kind == FileKind::kDirectory) {
      add_folder(origin, path, info->permissions, tally);
    } else {
      ++(is_code(name) ? tally.code : tally.data);
      listing_[path] = {info->bytes > kLargestCopy ? Kind::kLargeFile : Kind::kCopy, origin, info->permissions,
                        info->bytes, info->modified_ns};
      // Git reads every file that is as new as its index, which would make them all count.
      constexpr std::int64_t kSecondNs = 1'000'000'000;
      if (path.ends_with("/.git/index")) listing_[path].modified_ns += kSecondNs;
    }
  }

  void add_folder(const std::string& origin, const std::string& path, unsigned permissions, Tally& outer) {
    const bool pinned = is_pinned(path) || is_gits(path);
    const auto names = read_names(origin, pinned ? SIZE_MAX : kMostInFolder + 1).value_or(std::vector<Name>());
    looked_at_ += names.size();
    Tally tally;
    std::map<std::string_view, std::size_t> by_extension;
    for (const auto& [name, kind] : names) {
      if (kind == FileKind::kDirectory) continue;
      ++(is_code(name) ? tally.code : tally.data);
      ++by_extension[extension_of(name)];
    }
    bool is_crowded = !pinned && (tally.is_crowd() || names.size() > kMostInFolder || looked_at_ > kMostLookedAt);
    const bool has_code = std::exchange(tally, {}).code > 0;
    trail_.push_back(origin);
    for (std::size_t index = 0; index < names.size() && !is_crowded; ++index) {
      const auto& [name, kind] = names[index];
      if (kind == FileKind::kFile && !is_code(name) && by_extension[extension_of(name)] > kCrowd) {
        listing_[child_of(path, name)] = {Kind::kLargeFile, child_of(origin, name)};
        continue;
      }
      add(child_of(origin, name), child_of(path, name), kind, tally);
      // Among a few entries, one that holds code may yet come.
      const bool goes_on = has_code || names.size() - index <= kMostCrowdedSiblings;
      is_crowded = !pinned && tally.is_crowd() && (!goes_on || index + 1 == names.size());
    }
    trail_.pop_back();
    if (is_crowded) {
      replace(listing_, path, {Kind::kCrowdedFolder, origin, permissions});
      ++outer.crowded;
      return;
    }
    listing_[path] = {.origin = origin, .permissions = permissions, .holds_only_data = tally.code == 0 && !pinned};
    outer = {outer.code + tally.code, outer.data + tally.data, outer.crowded + tally.crowded};
  }

 private:
  // The way to something that is left out has to consist of folders of the trial's own.
  [[nodiscard]] bool is_pinned(const std::string& path) const {
    const auto lies_within = [&path](const std::string& other) { return os::is_within(other, path); };
    return lies_within(rules_.project) || std::ranges::any_of(rules_.left_out, lies_within);
  }

  [[nodiscard]] bool is_no_part_of_project(const std::string& origin, const std::string& name, FileKind kind) const {
    const std::string folder = folder_of(origin);
    if (kind == FileKind::kOther || access(origin.c_str(), R_OK) != 0) return true;
    if (name.front() == '.' && (folder == home_ || (is_bookkeeping(name) && name != ".git"))) return true;
    // A trial has its own HEAD, index and branches. Objects are only ever added.
    if (folder.ends_with("/.git") && kind == FileKind::kDirectory) return name != "refs" && name != "logs";
    if (folder.ends_with("/.trimtab")) return true;
    constexpr std::string_view kSystem = " bin boot dev etc home lib lib64 proc root run sbin sys tmp usr var ";
    if (folder.empty() && kSystem.find(' ' + name + ' ') != std::string_view::npos) return true;
    return kind == FileKind::kDirectory &&
           (name == "node_modules" || is_environment_folder(origin) || is_state_folder(origin));
  }

  [[nodiscard]] Entry link_within_project(const std::string& path, const std::string& real) const {
    return {Kind::kLink, os::relative_path(rules_.project + real.substr(origin_.size()), folder_of(path))};
  }

  // A link such as checkpoints -> /scratch/checkpoints must not lead all trials to one place.
  void add_link(const std::string& origin, const std::string& path, Tally& tally) try {
    const auto info = os::file_info(origin);
    const std::string real = info ? os::real_path(origin) : "";
    const auto leads_back = [&real](const std::string& walked) { return os::is_within(walked, real); };
    if (!info) {
      // A write through it would make a real file for all trials, unless it stays in the project.
      const std::string target = os::absolute_path(os::link_target(origin), folder_of(origin));
      if (os::is_within(target, origin_)) listing_[path] = link_within_project(path, target);
    } else if (os::is_within(real, origin_)) {
      listing_[path] = link_within_project(path, real);
    } else if (leads_back(origin_) || std::ranges::any_of(trail_, leads_back)) {
      listing_[path] = {Kind::kLink, os::relative_path(real, folder_of(path))};
    } else {
      add(real, path, info->kind, tally);
    }
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): it has just been removed
  }

  Listing& listing_;
  const SurveyRules& rules_;
  std::string origin_;  // of the project
  std::string home_;
  std::vector<std::string> trail_;
  std::size_t looked_at_ = 0;
};

// The project's source comes first, and then the smallest files.
void limit_copies(Listing& listing, const std::string& project) {
  std::vector<std::tuple<bool, bool, std::int64_t, Entry*>> copies;
  for (auto& [path, entry] : listing) {
    if (entry.kind == Kind::kCopy)
      copies.emplace_back(!is_source(path), !os::is_within(path, project), entry.bytes, &entry);
  }
  std::ranges::stable_sort(
      copies, {}, [](const auto& copy) { return std::tuple(std::get<0>(copy), std::get<1>(copy), std::get<2>(copy)); });
  std::int64_t total = 0;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    Entry& entry = *std::get<Entry*>(copies[index]);
    total += entry.bytes;
    if (total > kMostCopiedBytes || index >= kMostCopies) entry.kind = Kind::kLargeFile;
  }
}

void note_mentions(const Listing& listing, const std::string& path, Mentions& mentions) {
  constexpr std::int64_t kLargestRead = std::int64_t{1} << 20;
  const auto note = [&mentions](const Listing::value_type& item) {
    const auto& [name, entry] = item;
    const bool may_name = is_source(name) || extension_of(name) == ".json" || os::file_name(name) == "Makefile";
    if (entry.kind == Kind::kCopy && entry.bytes <= kLargestRead && may_name)
      mentions.add(os::try_read_file(entry.origin).value_or(""), !is_code(name) || name.ends_with("sh"));
  };
  if (const auto top = listing.find(path); top != listing.end()) note(*top);
  std::ranges::for_each(beneath(listing, path), note);
}

bool is_package(const std::string& folder) { return os::is_file(folder + "/__init__.py"); }

// `installed` says that the folder around it is that of a Python distribution, which may be installed as editable.
bool belongs_to_project(const std::string& path, int level, const Mentions& mentions, bool installed) {
  const std::string name = os::file_name(path);
  if (name == ".git") return true;
  const bool is_reached = level <= mentions.levels_up();
  if (!installed && !is_reached) return false;
  if (name.ends_with(".py") && mentions.name_module(name.substr(0, name.size() - 3))) return true;
  if (mentions.name_module(name) && (is_package(path) || name == "src" || name == "lib")) return true;
  if (is_reached && mentions.name_path(name)) return true;
  const auto holds_package = [&path](const Name& inner) { return is_package(child_of(path, inner.text)); };
  return installed && name == "src" &&
         std::ranges::any_of(read_names(path).value_or(std::vector<Name>()), holds_package);
}

}  // namespace

Listing survey(const std::string& origin, const SurveyRules& rules) {
  Listing listing;
  Tally tally;
  const auto info = os::file_info(origin.empty() ? "/" : origin);
  Surveyor(listing, rules, origin).add_folder(origin, rules.project, info ? info->permissions : 0755, tally);
  for (std::string above = rules.project; !above.empty();) listing[above = folder_of(above)] = {};
  limit_copies(listing, rules.project);
  return listing;
}

void add_surroundings(Listing& listing, const SurveyRules& rules, const std::string& mentions) {
  constexpr int kLevelsThatMayBelong = 4;
  Mentions named;
  named.add(mentions, true);
  note_mentions(listing, rules.project, named);
  std::vector<std::pair<std::string, FileKind>> near;
  int level = 0;
  for (std::string above = rules.project; !above.empty(); ++level) {
    above = folder_of(above);
    listing[above].origin = level < kLevelsThatMayBelong ? above : "";
    const auto names = read_names(above, kMostInFolder).value_or(std::vector<Name>());
    // A folder such as /home on a cluster would cost each working folder a link for every user.
    const bool is_linked = names.size() <= (level == 0 ? kMostInFolder : kCrowd);
    for (const auto& [name, kind] : names) {
      const std::string path = child_of(above, name);
      if (listing.contains(path) || name == kBytecodeFolder) continue;
      if (is_linked) listing[path] = {Kind::kLink, path};
      if (level < kLevelsThatMayBelong) near.emplace_back(path, kind);
    }
  }

  Surveyor surveyor(listing, rules, rules.project);
  std::map<std::string, bool> is_distribution;
  const auto takes_up = [&](const std::pair<std::string, FileKind>& neighbour) {
    const auto& [path, kind] = neighbour;
    const std::string folder = folder_of(path);
    const auto [known, is_new] = is_distribution.try_emplace(folder);
    if (is_new) known->second = os::exists(folder + "/pyproject.toml") || os::exists(folder + "/setup.py");
    const auto level_of_it = std::ranges::count(rules.project.substr(folder.size()), '/');
    if (!belongs_to_project(path, static_cast<int>(level_of_it), named, known->second)) return false;
    Tally tally;
    surveyor.add(path, path, kind, tally);
    if (tally.code > 0 || kind == FileKind::kFile) note_mentions(listing, path, named);
    return true;
  };
  // What is taken up may name more.
  while (std::erase_if(near, takes_up) > 0) continue;
  limit_copies(listing, rules.project);
}

void take_snapshot(Listing listing, const std::string& folder) {
  os::make_directories(os::parent_path(folder));
  if (mkdir(folder.c_str(), S_IRWXU) != 0) os::fail("make the folder", folder);
  std::size_t number = 0;
  for (auto item = listing.begin(); item != listing.end();) {
    Entry& entry = item->second;
    try {
      if (entry.kind == Kind::kCopy) {
        os::copy_tree(entry.origin, child_of(folder, std::to_string(++number)));
        entry.origin = std::to_string(number);
      }
      ++item;
    } catch (const os::Error& error) {
      if (error.code() != ENOENT) throw;
      item = listing.erase(item);
    }
  }
  save(listing, folder + "/listing");
}

Listing load_snapshot(const std::string& folder) {
  Listing listing = load_listing(folder + "/listing");
  for (auto& [path, entry] : listing) {
    if (entry.kind == Kind::kCopy) entry.origin = child_of(folder, entry.origin);
  }
  return listing;
}

}  // namespace trimtab::project
