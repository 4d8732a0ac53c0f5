#pragma once
// What a sweep's results mean: all that, if changed, could give the same parameters another result.
#include <string>
#include <vector>

#include "core/spec.h"
#include "store/snapshot.h"

namespace trimtab {

struct Meaning {
  Value ingredients;                 // no time, and no absolute path that the user did not write
  std::string working_dir_in_state;  // "code/HASH"; empty without `code`
};

// The spec's `code`, which is not empty, with nothing left out yet. The command runs inside a single folder of code,
// unless its own words lead into that folder from outside.
CodeSelection select_code(const Spec& spec, const std::string& folder);

// Hashes the inputs and the code, which it also copies into the state folder. Without `code` it hashes the files that
// the command names, but for data files that appeared after an earlier call: those are taken for trials' output.
// The caller holds the state folder. `config_file` may be empty. Throws InputError for a missing input.
Meaning take_meaning(const Spec& spec, const std::string& folder, const std::string& config_file,
                     const std::string& state_dir);

// One printable line for each change, such as "train.py changed" or "env.SEED: 1 -> 2". Empty if there is none.
std::vector<std::string> meaning_differences(const Value& before, const Value& after);

}  // namespace trimtab
