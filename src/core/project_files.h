#pragma once
// What trials are given of the user's project, and what they are seen to do with it. Paths start at the project's
// folder, and may lead out of it with "..".
#include <string>
#include <vector>

#include "core/text.h"

namespace trimtab {

// A file or folder of the project that trials have read, and on which their results therefore depend.
struct FileRead {
  std::string path;
  std::string sha256;     // empty for a large file or a folder of many files, which is judged by its change times
  bool listed = false;    // the path is a folder of small files, of which only the names were read
  bool presumed = false;  // the real file was opened while a trial ran, perhaps by another program
  bool mixed = false;     // trials have read more than one version of the file
  bool written = false;   // with `presumed`: trials seem to write the real file, so the read does not count

  friend bool operator==(const FileRead&, const FileRead&) = default;
};

// A change to a file or folder that trials read in place, without a copy of their own.
struct FileChange {
  std::string path;
  bool created = false;  // there was nothing at that path before
  bool foreign = false;  // no trial can have made the change through its working folder

  friend bool operator==(const FileChange&, const FileChange&) = default;
};

// The reads and changes that an agent has seen since it last reported any.
struct FileUse {
  std::vector<FileRead> reads;
  std::vector<FileChange> changes;

  [[nodiscard]] bool empty() const { return reads.empty() && changes.empty(); }
};

// All that is known of an experiment's use of the project. Both lists are sorted by path.
struct ProjectFiles {
  std::vector<FileRead> reads;
  std::vector<FileChange> private_paths;  // trials wrote to these, so each trial now gets its own copy
  Millis checked = 0;                     // when the project was last found to be as `reads` has it
  bool is_mixed = false;                  // some entry of `reads` is mixed

  // Returns `use` without the reads that are known already.
  [[nodiscard]] FileUse without_known_reads(FileUse use) const;
  void add(const FileUse& use);
  // The read of this path, or of a folder above it that counts as a whole. Null if there is none.
  [[nodiscard]] const FileRead* read_covering(const std::string& path) const;
};

// How an agent makes a trial's working folder. `project`, `snapshot` and `copy` are absolute paths.
struct FolderPlan {
  std::string project;        // where a run by hand would start; empty if there is no such place
  std::string snapshot;       // the snapshot taken when the run started, if the host can reach it
  std::string copy;           // otherwise a copy of the project's code; with neither, the host's own `project` is used
  std::string mentions;       // the config's text, which may name what lies around the project
  bool hermetic = false;      // trials see nothing but `copy`, whose content is accounted for elsewhere
  bool in_place = false;      // trials run in Launch::working_dir, and are only watched
  bool counts_reads = false;  // the files that trials read count towards what results mean
  Millis since = 0;           // a file that is read in place has to be older than this time
  std::vector<std::string> shared;     // as in Spec
  std::vector<std::string> uncounted;  // reads of these do not count: the config file and the declared inputs
  std::vector<FileChange> private_paths;

  friend bool operator==(const FolderPlan&, const FolderPlan&) = default;
};

}  // namespace trimtab
