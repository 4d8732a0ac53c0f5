#pragma once
// Reading folders of any size, in which things may vanish meanwhile.
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "os/file.h"

namespace trimtab::project {

struct Name {
  std::string text;
  os::FileInfo::Kind kind = os::FileInfo::Kind::kOther;
};

// Sorted. It stops after `most` of them, and gives nullopt for a folder that cannot be read.
std::optional<std::vector<Name>> read_names(const std::string& folder,
                                            std::size_t most = std::numeric_limits<std::size_t>::max());

// Calls `visit` with the relative path and kind of all beneath `folder`, each folder before what it holds, until that
// returns false. Links are not followed, and tools' bookkeeping is passed over. Returns whether it came to the end.
bool walk(const std::string& folder, const std::function<bool(const std::string&, os::FileInfo::Kind)>& visit);

// Counts what `walk` would visit, each folder as `per_folder`. It reads little more than `most` names of any folder.
bool holds_at_most(const std::string& folder, std::size_t most, std::size_t per_folder = 1);

// When a file was last written to, replaced or given other attributes. Nullopt when there is none.
std::optional<Millis> change_time(const std::string& path);

}  // namespace trimtab::project
