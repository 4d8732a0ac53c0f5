#pragma once
// Listings of the user's files by content, and copies made from them.
#include <cstdint>
#include <string>
#include <vector>

#include "store/content_hash.h"

namespace trimtab {

// One entry of a listing by content.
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

// Which files make up a sweep's `code`, and how large they may be together.
struct CodeSelection {
  std::string root;                   // absolute; stands for the top of the copy
  std::vector<std::string> paths;     // relative to `root`; one outside it is put at the top, under its own name
  std::string config_folder;          // outside a repository, ignore files count from here on down
  std::vector<std::string> left_out;  // absolute: declared inputs, the config file, the state folder
  std::int64_t max_bytes = std::int64_t{1} << 30;
  std::size_t max_files = 50'000;
  bool may_be_empty = false;
  std::string ignore_file;  // the name to read in place of .gitignore, if not empty
};

// Lists code: files only, sorted by path. Links are followed, so that a copy stands alone. Dangling and circular links,
// pipes and devices are left out. So are tools' leftovers, environments, state folders and what ignore files list,
// unless `paths` names them. Throws InputError when a path is missing, when no file is left, or when the files exceed
// the limits.
std::vector<SourceFile> list_code(const CodeSelection& selection, HashCache& hashes);

// Lists data: everything that a program could find there but tools' metadata, including empty folders and links that
// cannot be followed. A single file is listed under its own name. Throws InputError for a pipe or a device.
std::vector<SourceFile> list_data(const std::string& path, const std::vector<std::string>& left_out, HashCache& hashes);

// Lists a folder exactly as it is, with links as links.
std::vector<SourceFile> list_exactly(const std::string& folder, HashCache& hashes);

// The text that is hashed. Each entry is its hash, then x, -, d or l for a program, another file, an empty folder or a
// link, then its path and a NUL.
std::string listing_text(const std::vector<SourceFile>& files);
// The hash of that text.
std::string hash_listing(const std::vector<SourceFile>& files);

// Copies the entries into `folder`, sharing blocks where the file system can. Users who cannot read all of the
// originals cannot enter the folder.
void copy_listed(const std::vector<SourceFile>& files, const std::string& folder, bool read_only);

// Copies the files to STATE/code/HASH unless that exists, and returns its path. The folder appears complete or not at
// all. Throws InputError if a file is no longer as listed.
std::string make_snapshot(const std::vector<SourceFile>& files, const std::string& state_dir);

}  // namespace trimtab
