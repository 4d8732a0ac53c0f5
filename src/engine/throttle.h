#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "core/text.h"

namespace trimtab {

// Holds trials back while this machine cannot start more processes, so that no trial fails for the machine's fault.
class Throttle {
 public:
  // Notes that a trial could not start while `running` others ran.
  void note_trouble(const std::string& reason, std::int64_t running, Millis now);
  // Notes that an attempt which has ended did start.
  void note_start() { failed_starts_ = 0; }

  // Why no further trial may start now.
  [[nodiscard]] std::optional<std::string> obstacle(std::int64_t running, Millis now) const;
  // Why the run should end: trials keep failing to start although no other trial is running.
  [[nodiscard]] std::optional<std::string> reason_to_give_up() const;

 private:
  std::string reason_;
  std::int64_t room_ = 0;  // how many trials may run until `until_`
  Millis until_ = 0;
  std::int64_t failed_starts_ = 0;
};

}  // namespace trimtab
