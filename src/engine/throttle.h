#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "core/text.h"

namespace trimtab {

// Holds trials back while this machine cannot start more, so that none is spent on its trouble.
class Throttle {
 public:
  // A trial could not start, for this reason, while so many others ran.
  void note_trouble(const std::string& reason, std::int64_t running, Millis now);
  // An attempt has ended that did start.
  void note_start() { vain_tries_ = 0; }

  // Why no further trial may start now.
  [[nodiscard]] std::optional<std::string> obstacle(std::int64_t running, Millis now) const;
  // Set once trials keep failing to start with none running, whose end might have helped.
  [[nodiscard]] std::optional<std::string> reason_to_give_up() const;

 private:
  std::string reason_;
  std::int64_t room_ = 0;
  Millis until_ = 0;
  std::int64_t vain_tries_ = 0;
};

}  // namespace trimtab
