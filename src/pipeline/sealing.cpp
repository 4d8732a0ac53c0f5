#include "pipeline/sealing.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

#include "core/error.h"
#include "core/text.h"
#include "os/file.h"
#include "store/snapshot.h"

namespace trimtab {
namespace {

// Any .. after a name might follow a link, and so is taken for leading out.
bool stays_inside(const std::string& link, int depth) {
  const std::string target = os::link_target(link);
  bool has_descended = false;
  for (const std::string& part : split(target, '/')) {
    if (part == ".." && (has_descended || --depth < 0)) return false;
    has_descended = has_descended || (part != ".." && part != ".");
  }
  return !target.starts_with('/');
}

// `top` is the output's folder.
void replace_by_copy(const std::string& top, const std::string& path) {
  const std::string shown = path == top ? "it" : "'" + path.substr(top.size() + 1) + "'";
  if (!os::exists(path)) throw InputError(shown + " is a link that leads out of the output, and to nothing");
  const std::string source = os::real_path(path);
  const std::string draft = top + ".sealing";
  os::remove_tree(draft);
  if (!os::is_directory(source)) {
    if (!os::is_file(source)) return os::remove_tree(path);
    os::copy_tree(source, draft);
    return os::rename_path(draft, path);
  }
  if ((os::real_path(os::parent_path(path)) + "/").starts_with(source == "/" ? source : source + "/")) {
    throw InputError(shown + " is a link to a folder that holds it, so it cannot be copied");
  }
  HashCache hashes;
  copy_listed(list_data(source, {}, hashes), draft, false);
  // A folder cannot be renamed over a link, but most file systems can swap the two.
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) != 0) {
    os::remove_tree(path);
    os::rename_path(draft, path);
  }
  os::remove_tree(draft);
}

// `depth` counts the folders between `top` and the entries of `folder`.
void make_independent(const std::string& top, const std::string& folder, int depth) {
  chmod(folder.c_str(), 0755);
  for (const std::string& name : os::list_directory(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) os::fail("read", path);
    if (S_ISDIR(status.st_mode)) {
      make_independent(top, path, depth + 1);
    } else if (S_ISLNK(status.st_mode) ? !stays_inside(path, depth) : S_ISREG(status.st_mode) && status.st_nlink > 1) {
      replace_by_copy(top, path);
    } else if (!S_ISLNK(status.st_mode) && !S_ISREG(status.st_mode)) {
      os::remove_tree(path);
    }
  }
}

void make_read_only(const std::string& path) {
  const os::FileInfo info = os::link_info(path).value_or(os::FileInfo{});
  if (info.kind == os::FileInfo::Kind::kDirectory) {
    for (const std::string& name : os::list_directory(path)) make_read_only(fmt::format("{}/{}", path, name));
    chmod(path.c_str(), kSealedFolderMode);
  } else if (info.kind == os::FileInfo::Kind::kFile) {
    const unsigned mode = (info.permissions & S_IXUSR) != 0 ? 0555 : 0444;
    if (info.permissions != mode) chmod(path.c_str(), mode);
  }
}

}  // namespace

void seal_output(const std::string& path) {
  if (!os::is_directory(path)) throw InputError("its folder is gone; a step must write into it, not replace it");
  if (os::link_info(path).value_or(os::FileInfo{}).kind == os::FileInfo::Kind::kLink) replace_by_copy(path, path);
  make_independent(path, path, 0);
  make_read_only(path);
}

}  // namespace trimtab
