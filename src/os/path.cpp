// The part of file.h that deals with paths and their metadata.
#include <dirent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "os/file.h"

namespace trimtab::os {
namespace {

FileInfo::Kind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileInfo::Kind::kFile;
  if (S_ISDIR(mode)) return FileInfo::Kind::kDirectory;
  return S_ISLNK(mode) ? FileInfo::Kind::kLink : FileInfo::Kind::kOther;
}

FileInfo info_of(const struct stat& status) {
  return {.kind = kind_of(status.st_mode),
          .bytes = status.st_size,
          .modified_ns = (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec,
          .permissions = status.st_mode & 0777U,
          .changed_ns = (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec};
}

bool has_kind(const std::string& path, FileInfo::Kind kind) {
  const auto info = file_info(path);
  return info && info->kind == kind;
}

std::string_view without_trailing_slashes(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

}  // namespace

std::optional<FileInfo> file_info(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(info_of(status)) : std::nullopt;
}

std::optional<FileInfo> link_info(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? std::optional(info_of(status)) : std::nullopt;
}

bool exists(const std::string& path) { return file_info(path).has_value(); }
bool is_directory(const std::string& path) { return has_kind(path, FileInfo::Kind::kDirectory); }
bool is_file(const std::string& path) { return has_kind(path, FileInfo::Kind::kFile); }

void make_directories(const std::string& path) {
  if (mkdir(path.c_str(), 0777) == 0) return;
  if (errno == ENOENT && parent_path(path) != path) {
    make_directories(parent_path(path));
    if (mkdir(path.c_str(), 0777) == 0) return;
  }
  const int code = errno;
  if (!is_directory(path)) throw Error("make the folder " + path, code);
}

std::vector<std::string> list_directory(const std::string& path) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) fail("list", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  std::ranges::sort(names);
  return names;
}

void rename_path(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) return;
  const int code = errno;
  throw Error("move " + from + " to " + to, code);
}

std::string absolute_path(const std::string& path, const std::string& base) {
  std::string whole = path;
  if (!path.starts_with('/')) whole = (base.empty() ? current_directory() : absolute_path(base)) + "/" + path;
  std::string clean;
  for (std::size_t start = 0; start < whole.size();) {
    const std::size_t end = std::min(whole.find('/', start), whole.size());
    const std::string_view part = std::string_view(whole).substr(start, end - start);
    if (part == "..") {
      if (!clean.empty()) clean.erase(clean.rfind('/'));
    } else if (!part.empty() && part != ".") {
      clean.append("/").append(part);
    }
    start = end + 1;
  }
  return clean.empty() ? "/" : clean;
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder == "/" || (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

std::string relative_path(std::string_view path, std::string_view base) {
  std::string way;
  if (base == "/") base = "";
  for (; !base.empty() && !is_within(path, base); base = base.substr(0, base.rfind('/'))) way += "../";
  way += path.substr(std::min(base.size() + 1, path.size()));
  if (way.ends_with('/')) way.pop_back();
  return way.empty() ? "." : way;
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX + 1> target{};
  if (readlink(path.c_str(), target.data(), PATH_MAX) < 0) fail("read", path);
  return target.data();
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) fail("find", path);
  return resolved.data();
}

std::string parent_path(std::string_view path) {
  path = without_trailing_slashes(path);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(without_trailing_slashes(path.substr(0, slash + 1)));
}

std::string file_name(std::string_view path) {
  path = without_trailing_slashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string current_directory() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr) fail("find", "the current directory");
  return path.data();
}

bool is_network_filesystem(const std::string& path) {
  // NFS, SMB, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, AFS, kAFS, 9P, PanFS, WekaFS, GFS2, OCFS2, and FUSE, which is
  // how sshfs, GlusterFS and bucket mounts appear.
  constexpr std::array<std::uint32_t, 16> kMagics = {
      0x6969,     0x517b,     0xff534d42, 0xfe534d42, 0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400,
      0x5346414f, 0x6b414653, 0x01021997, 0xaad7aaea, 0x18031977, 0x01161970, 0x7461636f, 0x65735546};
  struct statfs status{};
  if (statfs(path.c_str(), &status) != 0) fail("examine", path);
  return std::ranges::find(kMagics, static_cast<std::uint32_t>(status.f_type)) != kMagics.end();
}

std::int64_t free_bytes(const std::string& path) {
  struct statfs status{};
  if (statfs(path.c_str(), &status) != 0) fail("examine", path);
  if (status.f_blocks == 0) return INT64_MAX;  // a file system that keeps no count
  if (status.f_files > 0 && status.f_ffree == 0) return 0;
  return static_cast<std::int64_t>(status.f_bavail) * status.f_bsize;
}

}  // namespace trimtab::os
