#include "executors/poller.h"

#include <algorithm>
#include <utility>

#include "executors/client_calls.h"

namespace trimtab {

Poller::Poller(os::EventLoop& loop, os::Millis least_gap, std::function<void()> begin)
    : least_gap_(least_gap), begin_(std::move(begin)), timer_(loop) {}

void Poller::within(os::Millis delay) {
  const os::Millis due = os::monotonic_ms() + delay;
  if (due_ && *due_ <= due) return;
  due_ = due;
  schedule();
}

void Poller::then(std::function<void()> done) {
  awaiting_next_.push_back(std::move(done));
  within(0);
}

void Poller::succeeded() {
  const os::Millis now = os::monotonic_ms();
  const os::Millis took = now - std::exchange(began_, std::nullopt).value_or(now);
  not_before_ = now + std::max(least_gap_, std::min<os::Millis>(2 * took, 30'000));
  failures_ = 0;
  schedule();
  for (const auto& done : std::exchange(awaiting_current_, {})) done();
}

void Poller::failed() {
  began_.reset();
  not_before_ = os::monotonic_ms() + std::max(least_gap_, pause_after_failures(++failures_));
  due_ = not_before_;
  schedule();
}

void Poller::retry_now() {
  failures_ = 0;
  not_before_ = 0;
  within(0);
  schedule();
}

void Poller::schedule() {
  if (began_ || !due_) return;
  timer_.start(std::max(*due_, not_before_) - os::monotonic_ms(), [this] {
    began_ = os::monotonic_ms();
    due_.reset();
    ++count_;
    for (auto& done : std::exchange(awaiting_next_, {})) awaiting_current_.push_back(std::move(done));
    begin_();
  });
}

}  // namespace trimtab
