#pragma once
#include <cstdint>
#include <functional>
#include <memory>

#include "os/clock.h"

namespace trimtab::os {

// An epoll loop, which calls handlers on the one thread that runs it. Only `post` may be used from other threads. A
// handler may add or remove any handler, itself included. Its exception leaves `run`, which can be called again.
class EventLoop {
 public:
  using Handler = std::function<void()>;
  using TimerId = std::uint64_t;  // never 0

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Runs until `stop`, which takes effect when the current round ends.
  void run();
  void stop();

  // Runs at the end of the current round, after every descriptor and timer that is ready: the place to batch work.
  void post(Handler handler);

  TimerId after(Millis delay, Handler handler);
  // Harmless for a timer that has fired, and for 0.
  void cancel(TimerId timer);

  // The handler is called while the descriptor is ready, closed by its peer or in error. A null handler ends that.
  void watch(int fd, Handler on_readable);
  void watch_writable(int fd, Handler on_writable);
  // Drops both handlers of a descriptor. Call it before closing the descriptor.
  void unwatch(int fd);

  // One loop in a process may take signals. The former handling returns when the loop is destroyed.
  void on_signal(int signal, Handler handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A timer that is canceled when it is started again or destroyed.
class Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(&loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  void start(Millis delay, EventLoop::Handler handler);
  void cancel();
  [[nodiscard]] bool pending() const { return id_ != 0; }

 private:
  EventLoop* loop_;
  EventLoop::TimerId id_ = 0;
};

}  // namespace trimtab::os
