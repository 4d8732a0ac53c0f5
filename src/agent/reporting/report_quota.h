#pragma once
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/text.h"
#include "core/value.h"

namespace trimtab::agent {

// How much one attempt may report, so that a runaway trial fills neither the disk nor the controller's memory.
// docs/limits.md states the figures.
class ReportQuota {
 public:
  // No limit keeps out a number that is reported under one of these names.
  void reserve(const std::vector<std::string>& metrics) { reserved_ = metrics; }
  // Takes out of a report the metrics that are past a limit. Returns a remark the first time that it does.
  std::string trim(Value& metrics);

  void count_line() { ++lines_; }
  // Why the attempt is to be ended, if it is: `age` after its start, its metrics file has grown by `file_bytes`.
  [[nodiscard]] std::string flood(std::int64_t file_bytes, Millis age) const;

 private:
  void trim_within(const std::string& prefix, int depth, Value& metrics, std::string& remark);
  // The limit that a metric would pass; if there is none, it is counted.
  std::string admit(const std::string& name, int depth, const Value& value);

  std::vector<std::string> reserved_;
  std::unordered_map<std::string, std::int64_t> latest_bytes_;  // of each metric's name and latest value
  std::int64_t all_latest_bytes_ = 0;
  std::int64_t lines_ = 0;
  bool has_remarked_ = false;
};

}  // namespace trimtab::agent
