#include "project/written_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "core/layout.h"
#include "project/file_kinds.h"
#include "project/view.h"
#include "project/walk.h"

namespace trimtab::project {
namespace {

using FileKind = os::FileInfo::Kind;

bool has_links_mark(const os::FileInfo& info) {
  return info.kind == FileKind::kLink && info.modified_ns == kMarkSeconds * 1'000'000'000;
}

// A link's target is not read, since that would count as an access.
bool is_as_listed(const os::FileInfo& info, const Entry& entry) {
  if (entry.kind == Entry::Kind::kFolder) return info.kind == FileKind::kDirectory;
  if (entry.kind == Entry::Kind::kLink) return has_links_mark(info) && info.bytes == std::ssize(entry.origin);
  return info.kind == FileKind::kFile && info.bytes == entry.bytes && info.modified_ns == entry.modified_ns &&
         info.changed_ns == entry.changed_ns;
}

// The owner always keeps full access to the folder.
void set_folder_permissions(const std::string& folder, const os::FileInfo& info, unsigned permissions) {
  const unsigned wanted = (info.permissions & ~ACCESSPERMS) | (permissions & ACCESSPERMS) | S_IRWXU;
  if (info.permissions != wanted) chmod(folder.c_str(), wanted);
}

// Moves written files from a view into a trial's folder.
class WrittenFileMover {
 public:
  WrittenFileMover(const std::string& folder, std::string trial_dir)
      : folder_(folder),
        root_(layout::view_root(folder)),
        project_(os::read_file(project_file(folder))),
        trial_dir_(std::move(trial_dir)) {}

  // `place` is where the listing's `path` lies: in the view, or in an overlay's upper folder.
  void store(const std::string& place, const std::string& path) {
    const auto info = os::link_info(place);
    // An overlay marks a removal with a device, and sockets and pipes hold nothing.
    if (!info || info->kind == FileKind::kOther || has_links_mark(*info) || path.ends_with(kBytecodeFolder)) return;
    if (path.ends_with("/.git/index")) return;  // git rewrites its index even when it only reads
    if (info->kind == FileKind::kDirectory) {
      set_folder_permissions(place, *info, info->permissions);
      const std::vector<DirEntry> names = names_in(place);
      for (const DirEntry& name : names) store(child_of(place, name.text), child_of(path, name.text));
      if (names.empty() && !os::is_directory(path)) os::make_directories(stored_path(path));
      return;
    }
    if (is_like_the_real_one(place, path, *info)) return;
    const std::string target = stored_path(path);
    if (os::parent_path(target) != last_folder_) os::make_directories(last_folder_ = os::parent_path(target));
    if (info->kind == FileKind::kLink && (relink(place, target) || copy_linked(place, target))) return;
    os::rename_path(place, target);
  }

  [[nodiscard]] const std::string& root() const { return root_; }

 private:
  // Whether the file is unchanged after all. An overlay copies a file that is merely opened for writing, and a hard
  // link changes a file's ctime.
  [[nodiscard]] static bool is_like_the_real_one(const std::string& place, const std::string& path,
                                                 const os::FileInfo& info) {
    constexpr std::int64_t kLargestCompared = std::int64_t{64} << 20;
    const auto real = os::file_info(path);
    if (!real || info.kind != FileKind::kFile || real->bytes != info.bytes || real->modified_ns != info.modified_ns)
      return false;
    return info.bytes > kLargestCompared || os::try_read_file(place) == os::try_read_file(path);
  }

  [[nodiscard]] std::string stored_path(const std::string& path) const {
    std::string base = project_;
    int levels = 0;
    for (; !os::is_within(path, base); ++levels) base = folder_of(base);
    const std::string top = levels == 0 ? layout::written_files(trial_dir_)
                                        : child_of(layout::written_above(trial_dir_), std::to_string(levels));
    return top + path.substr(base.size());
  }

  // A link such as latest -> /absolute/path/of/run-3 would lead nowhere once the working folder is gone.
  [[nodiscard]] bool relink(const std::string& place, const std::string& target) const {
    const std::string leads_to = os::link_target(place);
    if (!os::is_within(leads_to, root_)) return false;
    os::remove_tree(target);
    const std::string relative = os::relative_path(stored_path(leads_to.substr(root_.size())), os::parent_path(target));
    return symlink(relative.c_str(), target.c_str()) == 0;
  }

  // `cp -r` copies the link that stands for a large file, and the overlay behind that link goes away.
  [[nodiscard]] bool copy_linked(const std::string& place, const std::string& target) const {
    const std::string leads_to = os::link_target(place);
    if (!os::is_within(leads_to, folder_of(folder_))) return false;
    for (const auto& [path, entry] : load_listing(listing_file(folder_))) {
      if (entry.kind != Entry::Kind::kLink || entry.origin != leads_to || !os::is_file(path)) continue;
      os::remove_tree(target);
      os::copy_tree(written_version(folder_, path).value_or(os::real_path(path)), target);
      return true;
    }
    return false;
  }

  std::string folder_;
  std::string root_;
  std::string project_;
  std::string trial_dir_;
  std::string last_folder_;
};

// A link to a real folder is replaced by a folder of links, so that nothing is put into the real folder.
void put_back(const std::string& stored, const std::string& place) {
  const auto present = os::link_info(place);
  const bool merges = os::link_info(stored)->kind == FileKind::kDirectory && os::is_directory(place);
  if (!merges) {
    if (place.ends_with(".py")) os::remove_tree(child_of(folder_of(place), kBytecodeFolder));
    os::remove_tree(place);
    return os::rename_path(stored, place);
  }
  if (present->kind == FileKind::kLink) {
    const std::string real = os::real_path(place);
    os::remove_tree(place);
    os::make_directories(place);
    for (const DirEntry& name : names_in(real)) make_link(child_of(real, name.text), child_of(place, name.text));
  }
  for (const DirEntry& name : names_in(stored)) put_back(child_of(stored, name.text), child_of(place, name.text));
}

}  // namespace

std::vector<std::string> differences(const std::string& folder, const Listing& listing,
                                     const std::vector<std::string>& covered) {
  const std::string root = layout::view_root(folder);
  std::vector<std::string> paths;
  Listing intact;  // the folders that are still folders
  for (const auto& [path, entry] : listing) {
    if (!path.empty() && !intact.contains(folder_of(path))) continue;
    const auto info = os::link_info(root + path);
    if (!info || !is_as_listed(*info, entry)) {
      paths.push_back(path);
    } else if (entry.kind == Entry::Kind::kFolder && std::ranges::count(covered, path) == 0) {
      intact[path];
      set_folder_permissions(root + path, *info, entry.permissions);
      for (const DirEntry& name : names_in(root + path)) {
        const std::string inner = child_of(path, name.text);
        if (name.text != kBytecodeFolder && !listing.contains(inner)) paths.push_back(inner);
      }
    }
  }
  return paths;
}

bool store_written(const std::string& folder, const std::vector<std::string>& paths,
                   const std::vector<std::string>& uppers, const std::string& trial_dir) {
  WrittenFileMover mover(folder, trial_dir);
  for (const std::string& path : paths) {
    mover.store(mover.root() + path, path);
    os::remove_tree(mover.root() + path);
  }
  for (const std::string& upper : uppers) {
    for (const DirEntry& name : names_in(upper)) mover.store(child_of(upper, name.text), child_of("", name.text));
    os::remove_tree(upper);
  }
  return has_written_files(trial_dir);
}

bool store_and_remove(const std::string& folder, const std::string& trial_dir) {
  if (os::exists(listing_file(folder))) {
    const std::string real = os::real_path(folder);
    std::vector<std::string> uppers;
    for (const DirEntry& name : names_in(uppers_dir(real))) uppers.push_back(child_of(uppers_dir(real), name.text));
    store_written(real, differences(real, load_listing(listing_file(real))), uppers, trial_dir);
    // The listing goes first, so that a half-removed view is never taken for a trial's work.
    os::remove_tree(listing_file(real));
    os::remove_tree(real);
  }
  os::remove_tree(folder);
  return has_written_files(trial_dir);
}

std::optional<std::string> written_version(const std::string& folder, const std::string& path) {
  for (const DirEntry& upper : names_in(uppers_dir(folder))) {
    if (std::string written = child_of(uppers_dir(folder), upper.text) + path; os::is_file(written)) return written;
  }
  return std::nullopt;
}

bool is_link_made_by_view(const std::string& place) {
  return has_links_mark(os::link_info(place).value_or(os::FileInfo{}));
}

void replace_links_made_by_view(const std::string& taken, const std::string& folder, const std::string& path) {
  const auto info = os::link_info(taken);
  if (info && info->kind == FileKind::kDirectory) {
    for (const DirEntry& name : names_in(taken))
      replace_links_made_by_view(child_of(taken, name.text), folder, child_of(path, name.text));
  }
  if (!info || !has_links_mark(*info)) return;
  if (const auto written = written_version(folder, path)) return os::rename_path(*written, taken);
  if (!os::exists(path)) return;
  const std::string draft = taken + ".trimtab-copy";
  os::remove_tree(draft);
  os::copy_tree(os::real_path(path), draft);
  os::remove_tree(taken);
  os::rename_path(draft, taken);
}

bool has_written_files(const std::string& trial_dir) {
  return os::exists(layout::written_files(trial_dir)) || os::exists(layout::written_above(trial_dir));
}

void put_back_written(const std::string& trial_dir, const View& view) {
  // Large files that were written through a hidden overlay come back as files of the view's own.
  const std::string files = layout::written_files(trial_dir);
  if (os::is_directory(files)) put_back(files, view.location(view.project()));
  for (const DirEntry& name : names_in(layout::written_above(trial_dir))) {
    std::string base = view.project();
    for (auto levels = parse_integer(name.text).value_or(0); levels > 0; --levels) base = folder_of(base);
    put_back(child_of(layout::written_above(trial_dir), name.text), view.location(base));
  }
  remove_written_files(trial_dir);
}

void remove_written_files(const std::string& trial_dir) {
  os::remove_tree(layout::written_files(trial_dir));
  os::remove_tree(layout::written_above(trial_dir));
}

}  // namespace trimtab::project
