#pragma once
// A listing is the plan of a trial's working folder: every path in and around the project, and how it is provided.
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::project {

// One path of a listing.
struct Entry {
  enum class Kind : char {
    kFolder = 'd',
    kCopy = 'f',
    kLink = 'l',
    // These two are not copied but read in place. A crowded folder has too many files to copy.
    kLargeFile = 'F',
    kCrowdedFolder = 'D',
  };

  Kind kind = Kind::kFolder;
  std::string origin;  // the real path of the content, or a link's target; empty for a folder with no real one
  unsigned permissions = 0755;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  bool holds_only_data = false;  // for a folder: no code lies beneath it
  std::int64_t changed_ns = 0;   // for a copy in a view: its ctime when it was made
  // The entry lies above the project, and no code or config mentions it. It is ignored until a trial uses it.
  bool is_unnamed = false;

  [[nodiscard]] bool is_in_place() const { return kind == Kind::kLargeFile || kind == Kind::kCrowdedFolder; }
};

// A folder takes about as long to make, watch and remove as this many links or small files.
inline constexpr int kFilesPerFolder = 10;

// Keyed by the absolute path that a run by hand would use, with "" for "/". A folder comes before its contents.
using Listing = std::map<std::string, Entry>;

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
inline std::string child_of(const std::string& folder, std::string_view name) {
  return std::string(folder).append("/").append(name);
}

// Whether an absolute path is within any of `folders`, which may be relative to `base`.
bool is_within_any(const std::string& path, const std::vector<std::string>& folders, const std::string& base);
bool contains_any(const std::string& folder, const std::vector<std::string>& paths);

// The entries beneath a folder, at any depth.
template <typename AnyListing>
auto beneath(AnyListing& listing, const std::string& folder) {
  return std::ranges::subrange(listing.lower_bound(folder + '/'), listing.lower_bound(folder + char{'/' + 1}));
}
// Puts `entry` in the place of whatever is at `path` and beneath it.
void replace(Listing& listing, const std::string& path, Entry entry);

// These four throw os::Error.
void save(const Listing& listing, const std::string& file);
Listing load_listing(const std::string& file);
// Makes `folder`, copies the listing's small files into it, and saves a listing there that points to the copies.
void take_snapshot(Listing listing, const std::string& folder);
Listing load_snapshot(const std::string& folder);

}  // namespace trimtab::project
