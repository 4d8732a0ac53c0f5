#include "fleet/transfer_thread.h"

#include <fcntl.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace trimtab::fleet {

struct TransferThread::State : std::enable_shared_from_this<State> {
  struct Job {
    std::function<void()> work;
    AgentLauncher* through = nullptr;
  };

  static TransferError attempt(const Job& job) try {
    job.work();
    return {};
  } catch (const shipping::TransferFailed& error) {
    return {.kind = error.disk_full() ? TransferError::Kind::kDiskFull : TransferError::Kind::kTransfer,
            .message = error.what()};
  } catch (const std::exception& error) {
    return {.kind = TransferError::Kind::kConnection, .message = error.what(), .errors = job.through->errors()};
  }

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return loop == nullptr || !jobs.empty(); });
      if (loop == nullptr) return;
      const Job job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      TransferError mishap = attempt(job);
      lock.lock();
      if (loop == nullptr) return;
      loop->post([weak = weak_from_this(), mishap = std::move(mishap)] {
        if (const auto self = weak.lock(); self && !self->dones.empty()) self->finish(mishap);
      });
    }
  }

  void finish(const TransferError& mishap) {
    const Done done = std::move(dones.front());
    dones.pop_front();
    if (done) done(mishap);
  }

  std::mutex mutex;
  std::condition_variable changed;
  os::EventLoop* loop = nullptr;  // null once the courier is destroyed
  std::deque<Job> jobs;

  // The loop's alone.
  std::deque<Done> dones;
  bool has_thread = false;

  // The thread's.
  Approach to_files;
  std::string state_dir;
  AgentLauncher agent_door;
  AgentLauncher files_door;
  std::optional<shipping::RemoteHome> home;
};

TransferThread::TransferThread(os::EventLoop& loop, Approach to_files, std::string state_dir)
    : state_(std::make_shared<State>()), thread_timer_(loop) {
  state_->loop = &loop;
  state_->to_files = std::move(to_files);
  state_->state_dir = std::move(state_dir);
}

TransferThread::~TransferThread() {
  state_->dones.clear();
  state_->agent_door.kill();
  state_->files_door.kill();
  const std::scoped_lock lock(state_->mutex);
  state_->loop = nullptr;
  state_->changed.notify_one();
}

// At the limit on processes, the errands wait until a thread can be had.
void TransferThread::start_thread() try {
  state_->has_thread = true;
  std::thread([state = state_] { state->serve(); }).detach();
} catch (const std::system_error&) {
  constexpr Millis kPause = 1000;
  thread_timer_.start(kPause, [this] { start_thread(); });
}

void TransferThread::run(std::function<void()> work, AgentLauncher& through, Done done) {
  state_->dones.push_back(std::move(done));
  if (!state_->has_thread) start_thread();
  const std::scoped_lock lock(state_->mutex);
  state_->jobs.push_back({std::move(work), &through});
  state_->changed.notify_one();
}

void TransferThread::connect(Approach to_agent, Done done) {
  AgentLauncher& door = state_->agent_door;
  run([&door, approach = std::move(to_agent)] { door.enter(approach); }, door, std::move(done));
}

os::Pipe TransferThread::agent_stream() const {
  const auto copy = [](int fd) { return os::File(fcntl(fd, F_DUPFD_CLOEXEC, 0)); };
  return {.reader = copy(state_->agent_door.input()), .writer = copy(state_->agent_door.output())};
}

std::string TransferThread::agent_errors() const { return state_->agent_door.errors(); }

void TransferThread::carry(std::function<void(shipping::RemoteHome&)> errand, Done done) {
  const auto work = [state = state_.get(), errand = std::move(errand)] {
    if (!state->home) {
      if (state->files_door.input() >= 0) throw shipping::ConnectionLost("the connection for files has failed");
      state->files_door.enter(state->to_files);
      state->home.emplace(state->files_door.input(), state->files_door.output(), state->state_dir);
    }
    errand(*state->home);
  };
  run(work, state_->files_door, std::move(done));
}

bool TransferThread::is_busy() const { return !state_->dones.empty(); }

}  // namespace trimtab::fleet
