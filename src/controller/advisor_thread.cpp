#include "controller/advisor_thread.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace trimtab {

struct AdvisorThread::Shared : std::enable_shared_from_this<Shared> {
  void serve() {
    for (std::vector<Question> batch = next_batch(); !batch.empty(); batch = next_batch()) {
      for (const Question& question : batch) {
        if (auto advice = advisor->answer(question)) deliver(std::move(*advice));
      }
    }
  }

  // Waits for questions. Returns none once the AdvisorThread has been destroyed.
  std::vector<Question> next_batch() {
    std::unique_lock lock(mutex);
    asked.wait(lock, [this] { return loop == nullptr || !questions.empty(); });
    return loop == nullptr ? std::vector<Question>() : std::exchange(questions, {});
  }

  void deliver(Advice advice) {
    const std::scoped_lock lock(mutex);
    if (loop == nullptr) return;
    loop->post([self = shared_from_this(), advice = std::move(advice)]() mutable {
      if (self->on_advice) self->on_advice(std::move(advice));
    });
  }

  std::unique_ptr<Advisor> advisor;       // used by the thread alone
  std::function<void(Advice)> on_advice;  // used by the loop alone

  std::mutex mutex;
  std::condition_variable asked;
  os::EventLoop* loop = nullptr;  // null once the AdvisorThread has been destroyed
  std::vector<Question> questions;
};

AdvisorThread::AdvisorThread(os::EventLoop& loop, std::unique_ptr<Advisor> advisor,
                             std::function<void(Advice)> on_advice)
    : shared_(std::make_shared<Shared>()) {
  shared_->advisor = std::move(advisor);
  shared_->on_advice = std::move(on_advice);
  shared_->loop = &loop;
  std::thread([shared = shared_] { shared->serve(); }).detach();
}

AdvisorThread::~AdvisorThread() {
  shared_->on_advice = nullptr;
  const std::scoped_lock lock(shared_->mutex);
  shared_->loop = nullptr;
  shared_->asked.notify_one();
}

void AdvisorThread::ask(std::span<const Question> questions) {
  if (questions.empty()) return;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->questions.insert(shared_->questions.end(), questions.begin(), questions.end());
  }
  shared_->asked.notify_one();
}

}  // namespace trimtab
