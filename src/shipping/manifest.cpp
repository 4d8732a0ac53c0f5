#include "shipping/manifest.h"

#include <set>

#include "core/text.h"

namespace trimtab::shipping {
namespace {

using EntryKind = os::FileInfo::Kind;

void add_tree(const std::string& origin, const std::string& path, Manifest& manifest) {
  const auto info = os::link_info(origin);
  if (!info || info->kind == EntryKind::kOther) return;
  Entry entry{.path = path, .kind = info->kind, .permissions = info->permissions, .origin = origin};
  if (info->kind == EntryKind::kLink) entry.content = os::link_target(origin);
  if (info->kind == EntryKind::kFile) {
    entry.bytes = info->bytes;
    entry.content = hash_file(origin);
  }
  manifest.push_back(std::move(entry));
  if (info->kind != EntryKind::kDirectory) return;
  const std::string inside = origin + "/";
  const std::string prefix = path.empty() ? "" : path + "/";
  for (const std::string& name : os::list_directory(origin)) add_tree(inside + name, prefix + name, manifest);
}

bool is_safe(const Entry& entry, const std::set<std::string>& folders) {
  constexpr std::size_t kHashDigits = 64;
  const std::size_t slash = entry.path.rfind('/');
  const std::string name = entry.path.substr(slash + 1);
  const std::string parent = slash == std::string::npos ? "" : entry.path.substr(0, slash);
  const bool has_hash =
      entry.content.size() == kHashDigits && entry.content.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (entry.kind == EntryKind::kFile ? !has_hash : entry.kind >= EntryKind::kOther) return false;
  if (entry.path.empty()) return folders.empty() && entry.kind != EntryKind::kLink;
  return folders.contains(parent) && slash != 0 && !name.empty() && name != "." && name != ".." &&
         name.find('\0') == std::string::npos;
}

}  // namespace

Manifest manifest_of(const std::string& path) {
  Manifest manifest;
  add_tree(os::real_path(path), "", manifest);
  return manifest;
}

Manifest manifest_of(const std::vector<SourceFile>& files, const std::string& prefix) {
  Manifest manifest(1);
  if (!prefix.empty()) manifest.push_back({.path = prefix});
  std::set<std::string> folders = {prefix};
  for (const SourceFile& file : files) {
    const std::string path = prefix.empty() ? file.path : prefix + "/" + file.path;
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      if (folders.insert(path.substr(0, slash)).second) manifest.push_back({.path = path.substr(0, slash)});
    }
    if (file.kind == SourceFile::Kind::kFile) {
      manifest.push_back(
          {path, EntryKind::kFile, file.executable ? 0755U : 0644U, file.bytes, file.sha256, file.origin});
    } else if (file.kind == SourceFile::Kind::kLink) {
      manifest.push_back({.path = path, .kind = EntryKind::kLink, .content = os::link_target(file.origin)});
    } else if (!file.path.empty()) {
      manifest.push_back({.path = path});
    }
  }
  return manifest;
}

void put_manifest(FrameStream& stream, const Manifest& manifest) {
  stream.put(std::ssize(manifest));
  for (const Entry& entry : manifest) {
    stream.put(entry.path);
    stream.put(static_cast<std::int64_t>(entry.kind));
    stream.put(entry.permissions);
    stream.put(entry.bytes);
    stream.put(entry.content);
  }
}

Manifest take_manifest(FrameStream& stream) {
  constexpr unsigned kPlainPermissions = 0777;
  Manifest manifest;
  std::set<std::string> folders;
  std::set<std::string> paths;
  for (std::int64_t left = stream.number(); left > 0; --left) {
    const Entry& entry =
        manifest.emplace_back(Entry{.path = stream.text(),
                                    .kind = static_cast<EntryKind>(stream.number()),
                                    .permissions = static_cast<unsigned>(stream.number()) & kPlainPermissions,
                                    .bytes = stream.number(),
                                    .content = stream.text()});
    if (!is_safe(entry, folders) || !paths.insert(entry.path).second) {
      throw ConnectionLost("the other side listed an impossible file: " + printable(entry.path));
    }
    if (entry.kind == EntryKind::kDirectory) folders.insert(entry.path);
  }
  return manifest;
}

}  // namespace trimtab::shipping
