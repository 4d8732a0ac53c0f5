#pragma once
#include <cstdint>
#include <functional>
#include <string>

#include "agent/reporting/report_line.h"

namespace trimtab::agent {

// Follows the file that a trial appends its reports to.
class MetricsTail {
 public:
  // `offset` is where the file has been dealt with once this finding is.
  using Sink = std::function<void(Finding finding, std::int64_t offset)>;

  MetricsTail(std::string path, std::int64_t offset, Sink sink);

  // Reads a bounded amount. True when there may be more. A file that cannot be read holds nothing.
  bool read_some();
  // Takes a last line that has no newline.
  void finish();
  // By how much the file had grown past the first offset when it was last read.
  [[nodiscard]] std::int64_t growth() const { return file_bytes_ - first_offset_; }

 private:
  void consume(std::string_view text);
  void emit_line(std::string_view line, std::int64_t start);

  std::string path_;
  Sink sink_;
  std::int64_t first_offset_;
  std::int64_t file_bytes_ = 0;
  std::int64_t offset_;     // of the next byte to read
  std::string unfinished_;  // the line before that byte, while it has no newline
  std::string last_bytes_;  // the last few bytes read, to notice a file that was overwritten
};

}  // namespace trimtab::agent
