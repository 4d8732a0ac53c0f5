#pragma once
// What became of an attempt while no controller collected its records.
#include <cstdint>
#include <string>

#include "core/ids.h"
#include "core/text.h"

namespace trimtab {

// What the files of the state folder's own agent say about an attempt.
struct AttemptFate {
  // A gang has the greatest of its workers' kinds.
  enum class Kind : std::uint8_t {
    kEnded,
    kUnknown,  // the attempt is on another host, or its agent has died
    kRunning,
  };

  Kind kind = Kind::kUnknown;
  Millis ended = 0;  // only for kEnded
};

// `workers` is the attempt's size. Changes nothing, and never throws for a missing or damaged file.
AttemptFate read_attempt_fate(const std::string& state_dir, AttemptKey key, std::int64_t workers);

}  // namespace trimtab
