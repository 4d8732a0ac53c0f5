#pragma once
// What a sweep's results mean: all that, if changed, could give the same parameters another result. The files that its
// trials are seen to read count too (core/project_files.h).
#include <string>
#include <vector>

#include "core/project_files.h"
#include "core/spec.h"
#include "store/snapshot.h"

namespace trimtab {

// The files and inputs that a sweep's results depend on, by their hashes, and where the copy of its code lies.
struct Meaning {
  Value ingredients;                 // holds no time, and no absolute path that the user did not write
  std::string working_dir_in_state;  // "code/HASH"; empty where no copy is needed
};

// Selects the spec's `code`, which must not be empty. If that is a single folder, the command runs inside it, unless
// the command's own words lead into that folder from outside.
CodeSelection select_code(const Spec& spec, const std::string& folder);

// The paths in the project that `shared` names one by one, as absolute paths.
std::vector<std::string> shared_paths(const Spec& spec, const std::string& folder);

// Hashes the inputs and `code`, or without that the files that the command names. It copies the code into the state
// folder if `code` is given or `is_shipped`. The caller holds the state folder. `config_file` may be empty.
// Throws InputError for a missing input.
Meaning take_meaning(const Spec& spec, const std::string& folder, const std::string& config_file,
                     const std::string& state_dir, bool is_shipped = false);

// For an experiment that was stored before reads were observed: the files that its command named, as reads.
std::vector<FileRead> named_files_as_reads(const Value& stored, const Value& next, const Spec& spec,
                                           const std::string& folder);

// One printable line for each change to what the spec declares, such as "env.SEED: 1 -> 2".
std::vector<std::string> declared_differences(const Spec& before, const Spec& after);
// The same for what decides which trials run and which one wins, such as the space, the searcher and the limits.
std::vector<std::string> search_differences(const Spec& before, const Spec& after);
// The same for the ingredients of two Meanings, such as "train.py changed". Unless `knows_reads`, the source files that
// the command names stand in for the files that trials read.
std::vector<std::string> meaning_differences(const Value& before, const Value& after, bool knows_reads = false);

}  // namespace trimtab
