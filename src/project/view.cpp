#include "project/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/layout.h"
#include "project/file_kinds.h"
#include "project/planned_listing.h"
#include "project/walk.h"

namespace trimtab::project {
namespace {

using Method = InPlace::Method;

constexpr std::size_t kMostMounts = 64;
// A folder that no overlay covers gets one link for each file: always up to the first number of files, and up to the
// second where a single link to the folder would not work.
constexpr std::size_t kMostLinksAtOnce = 10'000;
constexpr std::size_t kMostLinksIfNeeded = 200'000;
constexpr std::int64_t kSecondNs = 1'000'000'000;

void set_times(const std::string& path, std::int64_t modified_ns) {
  const std::array<timespec, 2> times = {
      {{.tv_sec = kMarkSeconds}, {.tv_sec = modified_ns / kSecondNs, .tv_nsec = modified_ns % kSecondNs}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool has_new_access_time(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) != 0 || status.st_atim.tv_sec != kMarkSeconds;
}

bool keeps_access_times(const std::string& folder) {
  if (os::is_network_filesystem(folder)) return false;
  const std::string link = folder + "/probe";
  make_link(".", link);
  const bool is_kept = os::exists(link) && has_new_access_time(link);
  unlink(link.c_str());
  return is_kept;
}

// A link that no trial follows. If it was followed, a backup or an indexer did it, and has followed the others too.
std::string decoy_in(const std::string& folder) { return folder + "/decoy"; }

bool has_private_path_within(const std::string& path, const FolderPlan& plan) {
  return std::ranges::any_of(plan.private_paths, [&](const FileChange& change) {
    return os::is_within(os::absolute_path(change.path, plan.project), path);
  });
}

// The last part of `origin` must not be a link.
Entry copy_of(const std::string& origin) {
  const os::FileInfo info = os::file_info(origin).value_or(os::FileInfo{});
  return {Entry::Kind::kCopy, origin, info.permissions, info.bytes, info.modified_ns};
}

}  // namespace

void make_link(const std::string& target, const std::string& path) {
  if (symlink(target.c_str(), path.c_str()) != 0) os::fail("make the link", path);
  set_times(path, kMarkSeconds * kSecondNs);
}

View::View(const FolderPlan& plan, std::string folder, Use use)
    : folder_(std::move(folder)),
      project_(project_path(plan)),
      hidden_mounts_(folder_ + "-overlays"),
      is_in_place_(use == Use::kInPlace),
      listing_(planned_listing(plan)) {
  if (is_in_place_) return;
  if (use != Use::kJoinGang && mkdir(folder_.c_str(), S_IRWXU) != 0) os::fail("make the folder", folder_);
  std::vector<std::string> paths;
  for (const auto& [path, entry] : listing_) {
    if (entry.is_in_place()) paths.push_back(path);
  }
  // Mounts are few. The project's own data needs them most, and then the crowded folders around it.
  std::ranges::stable_sort(paths, {}, [this](const std::string& path) {
    return !is_above(path) ? 0 : listing_.at(path).kind == Entry::Kind::kCrowdedFolder ? 1 : 2;
  });
  const bool may_mount = use == Use::kAlone && !paths.empty() && enable_overlays(folder_);
  for (const std::string& path : paths) provide(path, plan, may_mount);
  apply_private_paths(plan);
  keeps_access_times_ = keeps_access_times(folder_);
  for (const auto& [path, entry] : listing_) {
    if (keeps_access_times_ && entry.is_unnamed && entry.kind == Entry::Kind::kLink && !in_place_.contains(path))
      unnamed_links_[folder_of(path)].push_back(os::file_name(path));
  }
  if (use == Use::kJoinGang) return;
  if (!unnamed_links_.empty()) make_link("nothing", decoy_in(folder_));
  for (auto item = listing_.begin(); item != listing_.end();)
    item = make(item->first, item->second) ? std::next(item) : listing_.erase(item);
  os::write_file(project_file(folder_), project_);
  save_listing();
}

View::~View() {
  unmount(true);
  if (mounts_.empty()) return;
  for (const Mount& mount : mounts_) {
    if (mount.is_hidden) rmdir(folders_of(mount).mount_point.c_str());
  }
  rmdir(hidden_mounts_.c_str());
}

// ---- Deciding how each large file and crowded folder is provided

void View::provide(const std::string& path, const FolderPlan& plan, bool may_mount) {
  const auto found = listing_.find(path);
  if (found == listing_.end() || !found->second.is_in_place()) return;  // a link to an enclosing folder replaced it
  const Entry entry = found->second;
  const bool is_folder = entry.kind == Entry::Kind::kCrowdedFolder;
  const bool is_written = has_private_path_within(path, plan);
  if (is_written && !is_folder) return;
  InPlace provided{entry.origin, is_folder, Method::kLink,
                   plan.copy.empty() || !os::is_within(entry.origin, plan.copy)};
  if (may_mount && !is_written && mount_overlay(path, entry)) {
    provided.method = Method::kOverlay;
  } else if (!provided.is_users_file) {
    provided.method = Method::kCopy;
    is_folder ? list_entries(path, entry.origin, plan, Method::kCopy) : replace(listing_, path, copy_of(entry.origin));
  } else if (!is_folder) {
    // A reflink is a private copy that costs nothing.
    const bool can_clone = os::can_clone(entry.origin, folder_);
    if (can_clone) provided.method = Method::kCopy;
    replace(listing_, path, can_clone ? copy_of(entry.origin) : Entry{Entry::Kind::kLink, entry.origin});
  } else if (is_written || !is_safe_to_link(top_of_data(path, plan)) || affords_links(path, entry.origin)) {
    provided.method = Method::kLinkEach;
    list_entries(path, entry.origin, plan,
                 holds_at_most(entry.origin, kMostLinksIfNeeded) ? Method::kLinkEach : Method::kLink);
  } else {
    return link_folder(top_of_data(path, plan));
  }
  listing_.at(path).is_unnamed = entry.is_unnamed;
  in_place_[path] = std::move(provided);
}

bool View::mount_overlay(const std::string& path, const Entry& entry) {
  const auto mount_new = [this](const std::string& covered, const std::string& lower, bool is_hidden) {
    if (mounts_.size() == kMostMounts || !Overlay::can_cover(lower)) return false;
    Mount& mount = mounts_.emplace_back(Mount{covered, Overlay(lower), is_hidden});
    const Overlay::Folders folders = folders_of(mount);
    if (mount.overlay.mount(folders)) return true;
    rmdir(folders.mount_point.c_str());
    mounts_.pop_back();
    return false;
  };
  if (entry.kind == Entry::Kind::kCrowdedFolder) {
    if (!mount_new(path, entry.origin, false)) return false;
    replace(listing_, path, {.permissions = entry.permissions});
    return true;
  }
  const auto link_through_mount = [&] {
    for (const Mount& mount : mounts_) {
      const std::string& lower = mount.overlay.lower();
      if (!mount.is_hidden || !os::is_within(entry.origin, lower)) continue;
      const std::string inner = entry.origin.substr(lower.size());
      if (mount.path + inner != path) continue;
      replace(listing_, path, {Entry::Kind::kLink, folders_of(mount).mount_point + inner});
      return true;
    }
    return false;
  };
  if (link_through_mount()) return true;
  // One overlay of the whole project serves most of its files.
  const std::string& top = listing_.at(project_).origin;
  const bool lies_in_top = os::is_within(path, project_) && top + path.substr(project_.size()) == entry.origin;
  const bool has_own_name = os::file_name(path) == os::file_name(entry.origin);
  return ((lies_in_top && mount_new(project_, top, true)) ||
          (has_own_name && mount_new(folder_of(path), folder_of(entry.origin), true))) &&
         link_through_mount();
}

// The crowded folders above the project share one allowance, since some of them may be of no use to trials.
bool View::affords_links(const std::string& path, const std::string& origin) const {
  if (os::is_network_filesystem(folder_)) return false;
  if (!is_above(path)) return holds_at_most(origin, kMostLinksAtOnce);
  std::size_t used = 0;
  for (const auto& [other, provided] : in_place_) {
    if (provided.method != Method::kLinkEach || !is_above(other)) continue;
    for (const auto& item : beneath(listing_, other))
      used += item.second.kind == Entry::Kind::kFolder ? kFilesPerFolder : 1;
  }
  return used < kMostLinksAtOnce && holds_at_most(origin, kMostLinksAtOnce - used, kFilesPerFolder);
}

// The folder to link in place of a crowded one. Programs that walk a tree skip a link to a folder unless they start
// from it, so the link goes as high up as there is only data. Above the project it stands for the whole neighbour.
std::string View::top_of_data(const std::string& path, const FolderPlan& plan) const {
  const auto may_link = [&](const std::string& folder, const std::string& inner) {
    const auto lies_within = [&folder](const Mount& mount) { return os::is_within(mount.path, folder); };
    if (is_above(path)) return !os::is_within(project_, folder) && std::ranges::none_of(mounts_, lies_within);
    const Entry& entry = listing_.at(folder);
    const bool is_real_parent = child_of(entry.origin, os::file_name(inner)) == listing_.at(inner).origin;
    return mounts_.empty() && entry.holds_only_data && is_real_parent;
  };
  std::string top = path;
  while (may_link(folder_of(top), top) && !has_private_path_within(folder_of(top), plan)) top = folder_of(top);
  return top;
}

// Whether a link is safe here. A walk over data seldom starts at or above the project's folder, but often at a
// subfolder that also holds a script.
bool View::is_safe_to_link(const std::string& link) const { return os::is_within(project_, folder_of(link)); }

void View::link_folder(const std::string& top) {
  const std::string origin = listing_.at(top).origin;
  const auto inside = beneath(in_place_, top);
  in_place_.erase(inside.begin(), inside.end());
  in_place_[top] = {origin, true};
  replace(listing_, top, {Entry::Kind::kLink, origin});
}

// Lists a folder's entries one by one. With kLink, only subfolders that lead to a private path are expanded.
void View::list_entries(const std::string& path, const std::string& origin, const FolderPlan& plan, Method method) {
  listing_[path] = {};
  for (const auto& [name, kind] : names_in(origin)) {
    const std::string inner = child_of(path, name);
    const std::string real = child_of(origin, name);
    if (name == kBytecodeFolder) continue;
    if (kind == os::FileInfo::Kind::kDirectory && (method != Method::kLink || has_private_path_within(inner, plan))) {
      list_entries(inner, real, plan, method);
    } else {
      listing_[inner] = method == Method::kCopy ? copy_of(real) : Entry{Entry::Kind::kLink, real};
    }
  }
}

// Gives the view its own copy of each path that trials write, and hides what earlier trials added to the real project.
void View::apply_private_paths(const FolderPlan& plan) {
  for (const FileChange& change : plan.private_paths) {
    const std::string path = os::absolute_path(change.path, plan.project);
    const auto found = listing_.find(path);
    if (found == listing_.end()) continue;
    const Entry& entry = found->second;
    if (change.created || (entry.kind == Entry::Kind::kLargeFile && !os::is_file(entry.origin))) {
      replace(listing_, path, {});
      listing_.erase(path);
    } else if (entry.kind != Entry::Kind::kCopy && os::is_file(entry.origin)) {
      listing_[path] = copy_of(os::real_path(entry.origin));
    }
  }
}

// ---- On the disk

// Creates one entry. False for a copy above the project whose original another program has removed.
bool View::make(const std::string& path, Entry& entry) {
  const std::string place = location(path);
  if (entry.kind == Entry::Kind::kLink) {
    make_link(entry.origin, place);
    return true;
  }
  if (entry.kind == Entry::Kind::kFolder) {
    if (mkdir(place.c_str(), entry.permissions | S_IRWXU) != 0 && errno != EEXIST) os::fail("make the folder", place);
    entry.permissions = os::link_info(place).value_or(os::FileInfo{}).permissions;
    return true;
  }
  try {
    os::copy_tree(entry.origin, place);
  } catch (const os::Error&) {
    if (is_above(path) && entry.origin == path && !os::is_file(path)) return false;
    throw;
  }
  set_times(place, entry.modified_ns);
  // The file system may round the time, so the listing takes the values that the file really has.
  const os::FileInfo made = os::link_info(place).value_or(os::FileInfo{});
  entry = {entry.kind,       entry.origin, made.permissions, made.bytes,
           made.modified_ns, false,        made.changed_ns,  entry.is_unnamed};
  return true;
}

void View::restore(const std::string& path) {
  // Python would take one trial's compiled module for another's, if the sources had the same size and second.
  if (path.ends_with(".py")) os::remove_tree(child_of(location(folder_of(path)), kBytecodeFolder));
  const auto found = listing_.find(path);
  if (found == listing_.end()) return;
  make(path, found->second);
  for (auto& [inner, entry] : beneath(listing_, path)) make(inner, entry);
}

void View::save_listing() const { save(listing_, listing_file(folder_)); }

void View::add_folder(const std::string& path) { listing_[path] = {}; }

void View::move_to(std::string folder) {
  os::rename_path(folder_, folder);
  folder_ = std::move(folder);
}

std::string View::location(const std::string& path) const {
  return is_in_place_ ? path : layout::view_root(folder_) + path;
}

std::string View::upper_root(const Mount& mount) const {
  return child_of(uppers_dir(folder_), std::to_string(&mount - mounts_.data()));
}

Overlay::Folders View::folders_of(const Mount& mount) const {
  const std::string number = std::to_string(&mount - mounts_.data());
  const std::string work = folder_ + "/overlay-work/" + number;
  // With the mount point as the upper folder, other processes also find what the trial writes at its usual path.
  if (!mount.is_hidden) return {location(mount.path), work, location(mount.path)};
  return {upper_root(mount) + mount.path, work, child_of(hidden_mounts_, number)};
}

bool View::was_accessed(const std::string& path) const {
  std::string listed = path;
  while (!listing_.contains(listed)) listed = folder_of(listed);
  if (listing_.at(listed).kind == Entry::Kind::kFolder) return false;
  return keeps_access_times_ ? has_new_access_time(location(listed)) : !listing_.at(listed).is_unnamed;
}

bool View::was_accessed_within(const std::string& path) const {
  return was_accessed(path) ||
         std::ranges::any_of(beneath(listing_, path), [this](const auto& item) { return was_accessed(item.first); });
}

// This runs after every trial for every neighbour, so each folder's path is resolved only once.
std::vector<std::string> View::followed_links() const {
  std::vector<std::string> paths;
  if (has_new_access_time(decoy_in(folder_))) return paths;
  for (const auto& [folder, names] : unnamed_links_) {
    const os::File opened(open(location(folder).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (const std::string& name : names) {
      struct stat status{};
      // A link that is gone may have been followed before.
      if (fstatat(opened.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
          status.st_atim.tv_sec != kMarkSeconds)
        paths.push_back(child_of(folder, name));
    }
  }
  return paths;
}

std::vector<std::string> View::covered_paths() const {
  std::vector<std::string> paths;
  for (const Mount& mount : mounts_) {
    if (!mount.is_hidden && mount.overlay.is_mounted()) paths.push_back(mount.path);
  }
  return paths;
}

bool View::has_written_overlay() const {
  return std::ranges::any_of(mounts_, [](const Mount& mount) { return mount.overlay.was_written_to(); });
}

void View::unmount(bool all) {
  for (Mount& mount : mounts_) {
    if (all || mount.overlay.was_written_to()) mount.overlay.unmount();
  }
}

void View::remount() {
  for (Mount& mount : mounts_) {
    if (!mount.overlay.is_mounted() && !mount.overlay.mount(folders_of(mount)))
      throw os::Error("mount an overlay of " + mount.overlay.lower(), EIO);
  }
}

}  // namespace trimtab::project
