#pragma once
// Reads folders of any size, whose entries may vanish meanwhile.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "os/file.h"

namespace trimtab::project {

// One entry of a folder.
struct DirEntry {
  std::string text;
  os::FileInfo::Kind kind = os::FileInfo::Kind::kOther;
};

// A folder's entries, sorted. Stops after `most` of them. Nullopt for a folder that cannot be read.
std::optional<std::vector<DirEntry>> read_names(const std::string& folder, std::size_t most = SIZE_MAX);

// The same, but empty for a folder that cannot be read.
inline std::vector<DirEntry> names_in(const std::string& folder, std::size_t most = SIZE_MAX) {
  return read_names(folder, most).value_or(std::vector<DirEntry>());
}

// Calls `visit` with the relative path and kind of everything beneath `folder`, each folder before its contents.
// Follows no links, and skips tools' metadata. Stops and returns false as soon as `visit` returns false.
bool walk(const std::string& folder, const std::function<bool(const std::string&, os::FileInfo::Kind)>& visit);

// Whether `walk` would visit at most `most` entries, with a folder counted as `per_folder`. Stops reading early.
bool holds_at_most(const std::string& folder, std::size_t most, std::size_t per_folder = 1);

// When a file was last written to, replaced or given other attributes. Nullopt when there is none.
std::optional<Millis> change_time(const std::string& path);

}  // namespace trimtab::project
