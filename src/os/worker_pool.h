#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "os/error.h"
#include "os/event_loop.h"

namespace trimtab::os {

// Runs blocking work beside an event loop. Threads are started as they are needed.
class WorkerPool {
 public:
  using Done = std::function<void(const std::optional<Error>& failure)>;

  WorkerPool(EventLoop& loop, std::size_t max_threads);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // Waits for all queued work to finish.
  ~WorkerPool();

  // `work` may throw os::Error. `done` is called from the loop afterwards.
  void run(std::function<void()> work, Done done = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trimtab::os
