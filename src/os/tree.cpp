// The part of file.h that walks trees.
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "os/file.h"

namespace trimtab::os {
namespace {

using Kind = FileInfo::Kind;

FileInfo required_info(const std::string& path) {
  const auto info = link_info(path);
  if (!info) fail("read", path);
  return *info;
}

std::string child_of(const std::string& folder, const std::string& name) { return folder + "/" + name; }

void copy_file(const std::string& from, const std::string& to) {
  const File source = File::open_to_read(from);
  const File target = File::open(to, O_WRONLY | O_CREAT | O_EXCL);
  if (ioctl(target.fd(), FICLONE, source.fd()) == 0) return;
  while (copy_file_range(source.fd(), nullptr, target.fd(), nullptr, std::size_t{1} << 30, 0) > 0) {
  }
  // Continues wherever the kernel's copy stopped. If that was for a real error, this loop meets it again and throws.
  std::array<char, 65536> buffer;
  while (const std::size_t count = source.read(buffer)) target.write({buffer.data(), count});
}

std::int64_t measure(const std::string& path, bool sync) {
  const FileInfo info = required_info(path);
  if (info.kind != Kind::kFile && info.kind != Kind::kDirectory) return 0;
  std::int64_t bytes = info.kind == Kind::kFile ? info.bytes : 0;
  if (info.kind == Kind::kDirectory) {
    for (const std::string& name : list_directory(path)) bytes += measure(child_of(path, name), sync);
  }
  if (sync) sync_path(path);
  return bytes;
}

}  // namespace

void remove_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return;
  const int code = errno;
  const auto info = link_info(path);
  if (!info || info->kind != Kind::kDirectory) throw Error("remove " + path, code);
  if ((info->permissions & S_IRWXU) != S_IRWXU) chmod(path.c_str(), info->permissions | S_IRWXU);
  for (const std::string& name : list_directory(path)) remove_tree(child_of(path, name));
  if (rmdir(path.c_str()) != 0 && errno != ENOENT) fail("remove", path);
}

void copy_tree(const std::string& from, const std::string& to) {
  const FileInfo info = required_info(from);
  switch (info.kind) {
    case Kind::kOther: return;  // sockets, pipes and devices hold no data
    case Kind::kLink:
      if (symlink(link_target(from).c_str(), to.c_str()) != 0) fail("write", to);
      return;
    case Kind::kFile: copy_file(from, to); break;
    case Kind::kDirectory:
      if (mkdir(to.c_str(), 0700) != 0) fail("make the folder", to);
      for (const std::string& name : list_directory(from)) copy_tree(child_of(from, name), child_of(to, name));
      break;
  }
  chmod(to.c_str(), info.permissions);
}

bool can_clone(const std::string& file, const std::string& folder) {
  const File source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const File target(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return source && target && ioctl(target.fd(), FICLONE, source.fd()) == 0;
}

std::int64_t sync_tree(const std::string& path) { return measure(path, true); }
std::int64_t tree_bytes(const std::string& path) { return measure(path, false); }

}  // namespace trimtab::os
