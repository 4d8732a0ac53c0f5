#include "project/walk.h"

#include <dirent.h>

#include <algorithm>

#include "project/listing.h"
#include "store/ignore_rules.h"

namespace trimtab::project {
namespace {

using FileKind = os::FileInfo::Kind;

FileKind kind_of(const dirent& entry, const std::string& folder) {
  switch (entry.d_type) {
    case DT_REG: return FileKind::kFile;
    case DT_DIR: return FileKind::kDirectory;
    case DT_LNK: return FileKind::kLink;
    case DT_UNKNOWN: return os::link_info(child_of(folder, &entry.d_name[0])).value_or(os::FileInfo{}).kind;
    default: return FileKind::kOther;
  }
}

bool walk_from(const std::string& top, const std::string& prefix, std::size_t most_in_folder,
               const std::function<bool(const std::string&, FileKind)>& visit) {
  const auto names = names_in(child_of(top, prefix), most_in_folder);
  if (names.size() == most_in_folder) return false;
  for (const auto& [name, kind] : names) {
    if ((name.front() == '.' || name.front() == '_') && is_tool_metadata(name)) continue;
    if (!visit(prefix + name, kind)) return false;
    if (kind == FileKind::kDirectory && !walk_from(top, prefix + name + '/', most_in_folder, visit)) return false;
  }
  return true;
}

}  // namespace

std::optional<std::vector<DirEntry>> read_names(const std::string& folder, std::size_t most) {
  DIR* stream = opendir(folder.empty() ? "/" : folder.c_str());
  if (stream == nullptr) return std::nullopt;
  std::vector<DirEntry> names;
  for (const dirent* entry = nullptr; names.size() < most && (entry = readdir(stream)) != nullptr;) {
    const std::string_view name = &entry->d_name[0];
    if (name != "." && name != "..") names.push_back({std::string(name), kind_of(*entry, folder)});
  }
  closedir(stream);
  std::ranges::sort(names, {}, &DirEntry::text);
  return names;
}

bool walk(const std::string& folder, const std::function<bool(const std::string&, FileKind)>& visit) {
  return walk_from(folder, "", SIZE_MAX, visit);
}

bool holds_at_most(const std::string& folder, std::size_t most, std::size_t per_folder) {
  std::size_t count = 0;
  return walk_from(folder, "", most + 1, [&](const std::string& /*path*/, FileKind kind) {
    return (count += kind == FileKind::kDirectory ? per_folder : 1) <= most;
  });
}

std::optional<Millis> change_time(const std::string& path) {
  const auto info = os::file_info(path);
  return info ? std::optional(info->changed_ns / 1'000'000) : std::nullopt;
}

}  // namespace trimtab::project
