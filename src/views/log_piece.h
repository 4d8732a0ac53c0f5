#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "core/error.h"
#include "core/ids.h"
#include "core/value.h"

namespace trimtab {

// The part of a log that a reader asks for.
struct LogRange {
  std::optional<std::int64_t> offset;  // nullopt asks for the log's last bytes
  std::int64_t bytes = 0;
  std::optional<std::string> check;  // from the piece that ended at `offset`
};

// Thrown for a log that is no plain file within the state folder, and so might show some other file of the user's.
struct ForbiddenLog : InputError {
  using InputError::InputError;
};

// {attempt, rank, offset, next, size, check, moved, text}: a piece of a log, of whole characters. A log at its cap is
// cut in the middle and moves up; when `check` shows that, the piece is the log's end, and `moved` is true.
Value read_log_piece(const std::string& state_dir, AttemptKey key, const LogRange& range);

}  // namespace trimtab
