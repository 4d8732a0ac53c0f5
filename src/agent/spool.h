#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/protocol/wire.h"
#include "os/file.h"

namespace trimtab::agent {

// How far an attempt's metrics file has been turned into records. The next agent goes on from there.
struct Cursor {
  std::int64_t offset = 0;
  std::int64_t checkpoints = 0;  // how many reports so far have named a checkpoint
};

// One attempt's records, as lines in a file. The file's existence also marks the attempt as started.
// What the disk will not take is kept in memory and read back like the rest.
class Spool {
 public:
  using Body = decltype(AttemptRecord::body);

  static Spool create(AttemptKey key, wire::SpoolHeader header);
  // Opens what an earlier agent left, and drops everything from the first damaged line on.
  static Spool recover(AttemptKey key);

  // Returns the record's index. The record can be read after the next `flush`.
  std::int64_t append(Body body, std::optional<Cursor> cursor = std::nullopt);
  void flush();

  // Whole lines, about `bytes` of them, from a position that `position_of` gave or an earlier read reached.
  [[nodiscard]] std::string read(std::int64_t position, std::size_t bytes) const;
  [[nodiscard]] std::int64_t position_of(std::int64_t index) const;
  [[nodiscard]] std::int64_t end_position() const {
    return stored_bytes_ + static_cast<std::int64_t>(unstored_.size());
  }

  [[nodiscard]] AttemptKey key() const { return key_; }
  [[nodiscard]] const wire::SpoolHeader& header() const { return header_; }
  [[nodiscard]] Cursor cursor() const { return cursor_; }
  [[nodiscard]] std::int64_t record_count() const { return record_count_; }
  [[nodiscard]] bool has_exit() const { return has_exit_; }
  // Why records are no longer written to the disk; empty while they are.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  explicit Spool(AttemptKey key) : key_(key) {}
  bool accept(std::string_view line);
  void start(wire::SpoolHeader header);

  AttemptKey key_;
  wire::SpoolHeader header_;
  os::File file_;
  std::int64_t header_bytes_ = 0;
  std::int64_t stored_bytes_ = 0;
  std::string unstored_;   // what the disk did not take, which follows the stored bytes
  std::string unflushed_;  // follows `unstored_`
  std::string failure_;
  std::int64_t record_count_ = 0;
  Cursor cursor_;
  bool has_exit_ = false;
};

}  // namespace trimtab::agent
