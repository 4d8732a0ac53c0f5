#pragma once
#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/process/keeper_pool.h"
#include "agent/reporting/report_line.h"

namespace trimtab::agent {

// Finds metrics in the output of a program that knows nothing of trimtab. The matches on one line make one report.
class PatternReader {
 public:
  // Throws InputError for a pattern that is no regular expression.
  PatternReader(const std::vector<NamedText>& patterns, std::function<void(Finding)> sink);
  PatternReader(const PatternReader&) = delete;
  PatternReader& operator=(const PatternReader&) = delete;
  ~PatternReader();

  [[nodiscard]] bool empty() const;
  void feed(Stream stream, std::string_view text);
  // Reads each stream's unfinished last line.
  void finish();

 private:
  struct Pattern;
  void read_line(std::string_view raw_line, bool is_bar);
  void drop_repeats(Value& metrics, bool is_bar);

  std::vector<Pattern> patterns_;
  std::function<void(Finding)> sink_;
  std::array<std::string, 2> unfinished_;  // for each stream
  std::array<bool, 2> is_redrawn_{};       // the unfinished line began with a carriage return
  Value shown_;                            // the latest value of each metric within this step
  bool has_gone_back_ = false;             // a step has been lower than the one before it
  bool steps_share_lines_ = false;         // a line has had both a step and metrics
  bool has_summaries_ = false;             // a line without a step has repeated a metric of such a line
  Value step_;                             // the last step matched, which may have had a line of its own
};

}  // namespace trimtab::agent
