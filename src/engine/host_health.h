#pragma once
#include <cstdint>
#include <string>

#include "core/text.h"

namespace trimtab {

// Tracks failures on a host, or on an executor that makes hosts, and sets it aside for a while when they pile up. A
// host on which trials fail at once is always free, and would otherwise use up the sweep's budget.
class HostHealth {
 public:
  void succeeded();
  // Sets the host aside if trials keep failing on it while they succeed elsewhere. `all_successes` counts every host's.
  void failed(Millis now, std::int64_t all_successes, const std::string& last_failure);
  // The pause doubles each time, until a trial succeeds on the host.
  void set_aside(Millis now, const std::string& why);
  // Sets the host aside for a fault of its own, such as a folder that cannot be made.
  void could_not_start(Millis now, const std::string& why);
  void note_start() { has_started_one_ = true; }

  // Why the host is of no use, if it has started no trial in this run, not even after a pause. Otherwise empty.
  [[nodiscard]] std::string permanent_trouble() const;
  // Why the host is set aside; empty if it is not.
  [[nodiscard]] std::string trouble(Millis now) const { return now < until_ ? reason_ : ""; }
  [[nodiscard]] Millis until() const { return until_; }

 private:
  std::int64_t successes_ = 0;
  std::int64_t failures_in_a_row_ = 0;
  bool has_started_one_ = false;
  std::int64_t failed_start_rounds_ = 0;  // how many pauses began with a failed start
  std::string start_failure_;
  Millis pause_ = 0;
  Millis until_ = 0;
  std::string reason_;
};

}  // namespace trimtab
