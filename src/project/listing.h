#pragma once
// What a trial finds in and around the project.
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <string_view>

namespace trimtab::project {

struct Entry {
  enum class Kind : char {
    kFolder = 'd',
    kCopy = 'f',
    kLink = 'l',
    // These two are read in place.
    kLargeFile = 'F',
    kCrowdedFolder = 'D',
  };

  Kind kind = Kind::kFolder;
  std::string origin;  // where its content lies, or a link's target; empty for a folder that stands for no real one
  unsigned permissions = 0755;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  bool holds_only_data = false;  // of a folder: no code lies beneath it
  std::int64_t changed_ns = 0;   // of a copy in a view
  // It lies above the project, and nothing names it. So it is left alone unless a trial is known to have used it.
  bool is_unnamed = false;

  [[nodiscard]] bool is_in_place() const { return kind == Kind::kLargeFile || kind == Kind::kCrowdedFolder; }
};

// A folder takes about as long to make, watch and remove as this many links or small files.
inline constexpr int kFilesPerFolder = 10;

// By the absolute path that a run by hand would use, with "" for "/". A folder comes before what it holds.
using Listing = std::map<std::string, Entry>;

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
inline std::string child_of(const std::string& folder, std::string_view name) {
  return std::string(folder).append("/").append(name);
}

// All that lies beneath a folder, at any depth.
template <typename AnyListing>
auto beneath(AnyListing& listing, const std::string& folder) {
  return std::ranges::subrange(listing.lower_bound(folder + '/'), listing.lower_bound(folder + char{'/' + 1}));
}
// Puts `entry` in the place of whatever is at `path` and beneath it.
void replace(Listing& listing, const std::string& path, Entry entry);

// Both throw os::Error.
void save(const Listing& listing, const std::string& file);
Listing load_listing(const std::string& file);

}  // namespace trimtab::project
