#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "os/event_loop.h"

namespace trimtab {

// Decides when a cluster is asked about all of an experiment's jobs. However many want to know, one poll runs at a
// time, and the slower the cluster answers, the longer it is left alone afterwards.
class Poller {
 public:
  // `begin` starts a poll, which its owner ends with `succeeded` or `failed`.
  Poller(os::EventLoop& loop, os::Millis least_gap, std::function<void()> begin);

  // Asks for a poll that begins after this call, and within `delay` if the gap allows.
  void within(os::Millis delay);
  // Asks for a poll at once. `done` is called when one that began after this call has succeeded.
  void then(std::function<void()> done);

  // The polls so far, the current one included. Only a poll with a higher number sees what happens now.
  [[nodiscard]] std::int64_t count() const { return count_; }

  void succeeded();
  // A poll that has failed is repeated, ever less often.
  void failed();
  // Ends the pause after a failure, whose cause has gone.
  void retry_now();

 private:
  void schedule();

  os::Millis least_gap_;
  std::function<void()> begin_;
  os::Timer timer_;
  std::int64_t count_ = 0;
  int failures_ = 0;
  std::optional<os::Millis> began_;  // set during a poll
  std::optional<os::Millis> due_;
  os::Millis not_before_ = 0;
  std::vector<std::function<void()>> awaiting_next_;
  std::vector<std::function<void()>> awaiting_current_;
};

}  // namespace trimtab
