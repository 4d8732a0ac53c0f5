#include "os/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "os/file.h"

namespace trimtab::os {
namespace {

constexpr Millis kLongestWait = 3'600'000;

// The only state that a signal handler may touch.
std::atomic<int> signal_wake_fd = -1;
std::array<std::atomic<bool>, NSIG> signal_raised;

void note_signal(int signal) {
  const int saved = errno;
  signal_raised[static_cast<std::size_t>(signal)] = true;
  eventfd_write(signal_wake_fd, 1);
  errno = saved;
}

}  // namespace

struct EventLoop::State {
  // Shared, so that a handler outlives its own removal.
  using SharedHandler = std::shared_ptr<Handler>;
  struct Watch {
    std::uint32_t serial = 0;  // tells a reused descriptor from the one that an event was meant for
    SharedHandler on_readable;
    SharedHandler on_writable;
  };
  struct Signal {
    Handler handler;
    struct sigaction former{};
  };

  void set_handler(int fd, SharedHandler Watch::* slot, Handler handler) {
    const auto [found, added] = watches.try_emplace(fd, Watch{.serial = ++last_serial});
    Watch& watch = found->second;
    watch.*slot = handler ? std::make_shared<Handler>(std::move(handler)) : nullptr;
    epoll_event event{.events = (watch.on_readable ? EPOLLIN : 0U) | (watch.on_writable ? EPOLLOUT : 0U),
                      .data = {.u64 = (std::uint64_t{watch.serial} << 32U) | static_cast<std::uint32_t>(fd)}};
    if (event.events == 0) {
      forget(fd);
    } else if (epoll_ctl(epoll.fd(), added ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, &event) != 0) {
      const int code = errno;
      watches.erase(fd);
      throw Error("watch a descriptor", code);
    }
  }

  void forget(int fd) {
    if (watches.erase(fd) > 0) epoll_ctl(epoll.fd(), EPOLL_CTL_DEL, fd, nullptr);
  }

  void call(std::uint64_t token, SharedHandler Watch::* slot) {
    const auto found = watches.find(static_cast<int>(token & 0xffffffffU));
    if (found == watches.end() || found->second.serial != token >> 32U) return;
    if (const SharedHandler handler = found->second.*slot) (*handler)();
  }

  // How long the loop may sleep. From here until `wake_up`, a post has to wake it.
  int fall_asleep() {
    const std::scoped_lock guard(mutex);
    if (!posted.empty()) return 0;
    asleep = true;
    if (timers.empty()) return -1;
    return static_cast<int>(std::clamp<Millis>(timers.begin()->first.first - monotonic_ms(), 0, kLongestWait));
  }

  void wake_up() {
    const std::scoped_lock guard(mutex);
    asleep = false;
  }

  void run_descriptors() {
    std::array<epoll_event, 64> events;
    const int count = epoll_wait(epoll.fd(), events.data(), events.size(), fall_asleep());
    wake_up();
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      if ((event.events & ~EPOLLOUT) != 0) call(event.data.u64, &Watch::on_readable);
      if ((event.events & ~EPOLLIN) != 0) call(event.data.u64, &Watch::on_writable);
    }
  }

  void run_signals() {
    eventfd_t ignored = 0;
    eventfd_read(wake.fd(), &ignored);
    for (const auto& [number, signal] : signals) {
      if (signal_raised.at(static_cast<std::size_t>(number)).exchange(false)) Handler(signal.handler)();
    }
  }

  void run_timers() {
    const Millis now = monotonic_ms();
    const TimerId newest = last_timer;  // a timer that restarts itself waits for the next round
    while (!timers.empty()) {
      const auto [deadline, id] = timers.begin()->first;
      if (deadline > now || id > newest) return;
      deadlines.erase(id);
      timers.extract(timers.begin()).mapped()();
    }
  }

  void run_posted() {
    std::unique_lock guard(mutex);
    for (std::size_t left = posted.size(); left > 0; --left) {
      Handler handler = std::move(posted.front());
      posted.pop_front();
      guard.unlock();
      std::exchange(handler, nullptr)();
      guard.lock();
    }
  }

  File epoll{epoll_create1(EPOLL_CLOEXEC)};
  File wake{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  bool stopping = false;
  std::unordered_map<int, Watch> watches;
  std::uint32_t last_serial = 0;
  std::map<std::pair<Millis, TimerId>, Handler> timers;
  std::unordered_map<TimerId, Millis> deadlines;
  TimerId last_timer = 0;
  std::map<int, Signal> signals;

  std::mutex mutex;  // guards the two below
  std::deque<Handler> posted;
  bool asleep = false;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  if (!state_->epoll || !state_->wake) fail("make", "an event loop");
  watch(state_->wake.fd(), [this] { state_->run_signals(); });
}

EventLoop::~EventLoop() {
  for (const auto& [number, signal] : state_->signals) sigaction(number, &signal.former, nullptr);
  if (!state_->signals.empty()) signal_wake_fd = -1;
  // Objects that handlers own may call into the loop as they are destroyed.
  std::exchange(state_->posted, {}).clear();
  std::exchange(state_->timers, {}).clear();
  std::exchange(state_->watches, {}).clear();
}

void EventLoop::run() {
  while (!std::exchange(state_->stopping, false)) {
    state_->run_descriptors();
    state_->run_timers();
    state_->run_posted();
  }
}

void EventLoop::stop() { state_->stopping = true; }

void EventLoop::post(Handler handler) {
  const std::scoped_lock guard(state_->mutex);
  state_->posted.push_back(std::move(handler));
  if (std::exchange(state_->asleep, false)) eventfd_write(state_->wake.fd(), 1);
}

EventLoop::TimerId EventLoop::after(Millis delay, Handler handler) {
  const TimerId id = ++state_->last_timer;
  const Millis deadline = monotonic_ms() + std::clamp<Millis>(delay, 0, INT64_MAX / 2);
  state_->timers.emplace(std::pair(deadline, id), std::move(handler));
  state_->deadlines.emplace(id, deadline);
  return id;
}

void EventLoop::cancel(TimerId timer) {
  if (const auto deadline = state_->deadlines.extract(timer)) state_->timers.extract({deadline.mapped(), timer});
}

void EventLoop::watch(int fd, Handler on_readable) {
  state_->set_handler(fd, &State::Watch::on_readable, std::move(on_readable));
}

void EventLoop::watch_writable(int fd, Handler on_writable) {
  state_->set_handler(fd, &State::Watch::on_writable, std::move(on_writable));
}

void EventLoop::unwatch(int fd) { state_->forget(fd); }

void EventLoop::on_signal(int signal, Handler handler) {
  const auto [entry, added] = state_->signals.try_emplace(signal);
  entry->second.handler = std::move(handler);
  if (!added) return;
  signal_wake_fd = state_->wake.fd();
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, &entry->second.former);
}

void Timer::start(Millis delay, EventLoop::Handler handler) {
  cancel();
  id_ = loop_->after(delay, [this, handler = std::move(handler)] {
    id_ = 0;
    handler();
  });
}

void Timer::cancel() {
  if (id_ != 0) loop_->cancel(std::exchange(id_, 0));
}

}  // namespace trimtab::os
