#include "os/worker_pool.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace trimtab::os {

struct WorkerPool::State {
  struct Job {
    std::function<void()> work;
    Done done;
  };

  std::optional<Job> next_job() {
    std::unique_lock guard(mutex);
    ++idle_threads;
    changed.wait(guard, [this] { return closing || !jobs.empty(); });
    --idle_threads;
    if (jobs.empty()) return std::nullopt;
    Job job = std::move(jobs.front());
    jobs.pop_front();
    return job;
  }

  void serve() {
    while (auto job = next_job()) {
      std::optional<Error> failure;
      try {
        job->work();
      } catch (const Error& error) {
        failure = error;
      }
      if (job->done) loop->post([done = std::move(job->done), failure] { done(failure); });
    }
  }

  EventLoop* loop = nullptr;
  std::size_t max_threads = 0;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Job> jobs;
  std::size_t idle_threads = 0;
  bool closing = false;
  std::vector<std::jthread> threads;  // last, so that they are joined first
};

WorkerPool::WorkerPool(EventLoop& loop, std::size_t max_threads) : state_(std::make_unique<State>()) {
  state_->loop = &loop;
  state_->max_threads = max_threads;
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock guard(state_->mutex);
  state_->closing = true;
  state_->changed.notify_all();
}

void WorkerPool::run(std::function<void()> work, Done done) {
  const std::scoped_lock guard(state_->mutex);
  state_->jobs.push_back({.work = std::move(work), .done = std::move(done)});
  if (state_->jobs.size() > state_->idle_threads && state_->threads.size() < state_->max_threads) {
    state_->threads.emplace_back([state = state_.get()] { state->serve(); });
  }
  state_->changed.notify_one();
}

}  // namespace trimtab::os
