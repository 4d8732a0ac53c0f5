#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "core/ids.h"
#include "core/value.h"

namespace trimtab::server {

struct LogRange {
  std::optional<std::int64_t> offset;  // none: the end of the log
  std::int64_t bytes = 0;
  std::optional<std::string> check;  // from the piece that ended at `offset`
};

// {attempt, rank, offset, next, size, check, moved, text}: a piece of a log, of whole characters. A log at its cap is
// cut in the middle and moves up; when `check` shows that, the piece is the log's end, and `moved` is true. Throws
// http::Refusal for a log that is no plain file within the state folder.
Value read_log(const std::string& state_dir, AttemptKey key, const LogRange& range);

}  // namespace trimtab::server
