#pragma once
// Listings of the user's files by content, and copies made from them.
#include <cstdint>
#include <string>
#include <vector>

#include "store/content_hash.h"

namespace trimtab {

struct SourceFile {
  enum class Kind : std::uint8_t { kFile, kEmptyFolder, kLink };

  std::string path;    // relative: where it lies in the copy
  std::string sha256;  // of its content, or of a link's target as written
  std::int64_t bytes = 0;
  bool executable = false;
  std::string origin;  // absolute: where it was found
  Kind kind = Kind::kFile;
  FileStamp stamp;
};

struct CodeSelection {
  std::string root;                   // absolute; stands for the top of the copy
  std::vector<std::string> paths;     // from `root`. One outside it lands at the top, under its own name
  std::string config_folder;          // outside a repository, ignore files count from here on down
  std::vector<std::string> left_out;  // absolute: declared inputs, the config file, the state folder
  std::int64_t max_bytes = std::int64_t{1} << 30;
  std::size_t max_files = 50'000;
  bool may_be_empty = false;
  std::string ignore_file;  // as in Spec
};

// Files only, sorted by path. Links are followed, so that a copy stands alone; those that lead nowhere or in a circle
// are left out, as are pipes and devices. So are litter, environments, state folders and what ignore files list,
// unless `paths` names them. Throws InputError when a path is missing, when no file is left, and, naming the largest,
// when too much is.
std::vector<SourceFile> list_code(const CodeSelection& selection, HashCache& hashes);

// All that a program could find in data, but for tools' bookkeeping: also empty folders, and links that cannot be
// followed. A single file has its own name for a path. Throws InputError for a pipe or a device.
std::vector<SourceFile> list_data(const std::string& path, const std::vector<std::string>& left_out, HashCache& hashes);

// A folder exactly as it is, with links as links.
std::vector<SourceFile> list_exactly(const std::string& folder, HashCache& hashes);

// For each entry: its hash, then x, -, d or l for a program, another file, an empty folder or a link, then its path
// and a NUL.
std::string listing_text(const std::vector<SourceFile>& files);
// The hash of that text.
std::string hash_listing(const std::vector<SourceFile>& files);

// Makes `folder` hold the entries, and shares blocks with them where the file system can. It is closed to those who
// cannot read all of them.
void copy_listed(const std::vector<SourceFile>& files, const std::string& folder, bool read_only);

// Makes STATE/code/HASH unless it exists, and returns it. It appears complete or not at all. Throws InputError if
// a file is no longer as listed.
std::string make_snapshot(const std::vector<SourceFile>& files, const std::string& state_dir);

}  // namespace trimtab
