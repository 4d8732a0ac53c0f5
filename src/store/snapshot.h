#pragma once
// Copies of the user's code, named by their content. Links are followed, so a copy stands alone; those that lead
// nowhere or in a circle are left out, as are pipes, devices and empty folders.
#include <cstdint>
#include <string>
#include <vector>

#include "store/content_hash.h"

namespace trimtab {

struct SourceFile {
  std::string path;  // relative: where it lies in the copy
  std::string sha256;
  std::int64_t bytes = 0;
  bool executable = false;
  std::string origin;  // absolute: where it was found
};

struct CodeSelection {
  std::string root;                   // absolute; stands for the top of the copy
  std::vector<std::string> paths;     // from `root`. One outside it lands at the top, under its own name
  std::string config_folder;          // outside a repository, ignore files count from here on down
  std::vector<std::string> left_out;  // absolute: declared inputs, the config file, the state folder
  std::int64_t max_bytes = std::int64_t{1} << 30;
  std::size_t max_files = 50'000;
};

// Sorted by path. Leaves out litter, environments, state folders and what ignore files list, unless `paths` names
// it. Throws InputError when a path is missing, when no file is left, and, naming the largest, when too much is.
std::vector<SourceFile> list_code(const CodeSelection& selection, HashCache& hashes);

// The same for data, to which ignore files and limits do not apply. A single file has its own name for a path.
std::vector<SourceFile> list_data(const std::string& path, const std::vector<std::string>& left_out, HashCache& hashes);

// A function of the files' paths, contents and executable bits.
std::string hash_listing(const std::vector<SourceFile>& files);

// Makes STATE/code/HASH unless it exists, and returns it. It appears complete or not at all. Throws InputError if
// a file is no longer as listed.
std::string make_snapshot(const std::vector<SourceFile>& files, const std::string& state_dir);

}  // namespace trimtab
