#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "core/ids.h"

namespace trimtab {

struct Repair {
  std::string originals;  // the folder in which the journal's former files are kept; empty if nothing was wrong
  std::int64_t trials = 0;
  std::vector<TrialId> incomplete;  // those of which too little was left for a result; they are canceled
};

// Makes a new journal of what the damaged one still holds, or of the copy that its last writer rescued. The caller
// holds the state folder. Throws StorageError when nothing can be read, and has then changed nothing.
Repair repair_journal(const std::string& state_dir);

}  // namespace trimtab
