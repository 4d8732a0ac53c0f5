#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/ids.h"

namespace trimtab {

// What `repair_journal` did.
struct Repair {
  std::string originals;  // the folder in which the journal's former files are kept; empty if nothing was wrong
  std::int64_t trials = 0;
  std::vector<TrialId> incomplete;  // the trials of which too little was left for a result; they are canceled
};

// Makes a new journal from what the damaged one still holds, or from the copy that its last writer rescued. The caller
// holds the state folder's lock. Throws StorageError, having changed nothing, when nothing can be read.
Repair repair_journal(const std::string& state_dir);

}  // namespace trimtab
