#pragma once
#include <cstdint>
#include <string>

#include "core/text.h"

namespace trimtab {

// Whether a host, or an executor that makes hosts, deserves more trials. One on which trials fail at once is always
// free, and would otherwise use up the sweep's budget.
class Reputation {
 public:
  void succeeded();
  // Sets it aside if trials keep failing here and not elsewhere. `all_successes` counts those on every host.
  void failed(Millis now, std::int64_t all_successes, const std::string& last_failure);
  // For longer each time, until a trial succeeds here.
  void set_aside(Millis now, const std::string& why);
  // Sets it aside for its own trouble, such as a folder that cannot be made.
  void could_not_start(Millis now, const std::string& why);
  void note_start() { has_started_one_ = true; }

  // Why it is of no use, if it has started no trial in this run, not even after a pause. Else empty.
  [[nodiscard]] std::string lasting_trouble() const;
  // Empty unless it is set aside.
  [[nodiscard]] std::string trouble(Millis now) const { return now < until_ ? reason_ : ""; }
  [[nodiscard]] Millis until() const { return until_; }

 private:
  std::int64_t successes_ = 0;
  std::int64_t failures_in_a_row_ = 0;
  bool has_started_one_ = false;
  std::int64_t vain_rounds_ = 0;  // pauses that a failed start began
  std::string start_failure_;
  Millis pause_ = 0;
  Millis until_ = 0;
  std::string reason_;
};

}  // namespace trimtab
