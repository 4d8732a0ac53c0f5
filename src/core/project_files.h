#pragma once
// What trials are given of the user's project, and what they are seen to do with it. Paths start at the project's
// folder, and may lead out of it with "..".
#include <string>
#include <vector>

#include "core/text.h"

namespace trimtab {

struct FileRead {
  std::string path;
  std::string sha256;     // empty for a large file or a crowded folder, which is judged by its change times
  bool listed = false;    // it is a folder of small files, and only its names were read
  bool presumed = false;  // the real file was opened while a trial ran, perhaps by another program
  bool mixed = false;     // trials have read more than one version of it
  bool written = false;   // with `presumed`: trials seem to write the real file, so it does not count after all

  friend bool operator==(const FileRead&, const FileRead&) = default;
};

// A change to something that trials read in place.
struct FileChange {
  std::string path;
  bool created = false;  // there was nothing at that path before
  bool foreign = false;  // no trial can have made the change through its working folder

  friend bool operator==(const FileChange&, const FileChange&) = default;
};

// What an agent has newly seen.
struct FileUse {
  std::vector<FileRead> reads;
  std::vector<FileChange> changes;

  [[nodiscard]] bool empty() const { return reads.empty() && changes.empty(); }
};

// All that is known of an experiment's use of the project. Both lists are sorted by path.
struct ProjectFiles {
  std::vector<FileRead> reads;
  std::vector<FileChange> private_paths;  // trials wrote to these, and so no longer get the real ones
  Millis checked = 0;                     // when the project was last found to be as `reads` has it
  bool is_mixed = false;                  // some of `reads` are

  // The part of `use` that `add` would make something of.
  [[nodiscard]] FileUse news_in(FileUse use) const;
  void add(const FileUse& use);
  // The read of this path, or of the crowded folder that holds it. Null if there is none.
  [[nodiscard]] const FileRead* read_covering(const std::string& path) const;
};

// How an agent makes a trial's working folder. Its own paths are absolute.
struct FolderPlan {
  std::string project;    // where a run by hand would start; empty if there is no such place
  std::string snapshot;   // the one taken when the run started, if the host can reach it
  std::string copy;       // or else a copy of the project's code; with neither, the host's own `project` is taken
  std::string mentions;   // the config's text, which may name what lies around the project
  bool hermetic = false;  // trials see nothing but `copy`, whose content is accounted for elsewhere
  bool in_place = false;  // trials run in Launch::working_dir, and are only watched
  bool counts_reads = false;
  Millis since = 0;                    // what is read in place has to be older than this
  std::vector<std::string> shared;     // as in Spec
  std::vector<std::string> uncounted;  // the config file and the declared inputs
  std::vector<FileChange> private_paths;

  friend bool operator==(const FolderPlan&, const FolderPlan&) = default;
};

}  // namespace trimtab
