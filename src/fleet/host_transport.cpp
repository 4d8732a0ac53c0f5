#include "fleet/host_transport.h"

#include <fcntl.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "executors/executor.h"
#include "os/mailbox.h"

namespace trimtab::fleet {
namespace {

// Blocking work, and the process that it talks through.
struct BlockingJob {
  std::function<void()> work;
  const AgentLauncher* launcher = nullptr;

  [[nodiscard]] TransferError run() const {
    using enum TransferError::Kind;
    try {
      work();
      return {};
    } catch (const shipping::TransferFailed& error) {
      return {error.disk_full() ? kDiskFull : kTransfer, error.what()};
    } catch (const UnfitHost& error) {
      return {kUnfitHost, error.what(), launcher->errors()};
    } catch (const shipping::ConnectionClosed& error) {
      return {kClosed, error.what(), launcher->errors()};
    } catch (const std::exception& error) {
      return {kConnection, error.what(), launcher->errors()};
    }
  }
};

// What a transport shares with its thread, which may outlast it.
struct TransferThread : std::enable_shared_from_this<TransferThread> {
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return loop == nullptr || !jobs.empty(); });
      if (loop == nullptr) return;
      const BlockingJob job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      TransferError error = job.run();
      lock.lock();
      if (loop == nullptr) return;
      loop->post([weak = weak_from_this(), error = std::move(error)] {
        const auto self = weak.lock();
        if (!self || self->callbacks.empty()) return;
        const HostTransport::Done done = std::move(self->callbacks.front());
        self->callbacks.pop_front();
        done(error);
      });
    }
  }

  std::mutex mutex;  // guards the next three
  std::condition_variable changed;
  os::EventLoop* loop = nullptr;  // null once the transport is destroyed
  std::deque<BlockingJob> jobs;

  std::deque<HostTransport::Done> callbacks;  // one for each job; only the loop uses these

  HostRoutes routes;
  std::string state_dir;
  AgentLauncher for_messages;
  AgentLauncher for_files;
  std::optional<shipping::RemoteHome> home;  // only the thread uses this
};

class ThreadedTransport final : public HostTransport {
 public:
  ThreadedTransport(os::EventLoop& loop, HostRoutes routes, std::string state_dir) : loop_(&loop), retry_(loop) {
    shared_->loop = &loop;
    shared_->routes = std::move(routes);
    shared_->state_dir = std::move(state_dir);
  }

  ~ThreadedTransport() override {
    shared_->callbacks.clear();
    shared_->for_messages.kill();
    shared_->for_files.kill();
    const std::scoped_lock lock(shared_->mutex);
    shared_->loop = nullptr;
    shared_->changed.notify_one();
  }

  void connect(Done done) override {
    if (const auto& route = shared_->routes.to_agent) {
      AgentLauncher& launcher = shared_->for_messages;
      return run({[&launcher, &route] { launcher.launch(*route); }, &launcher}, std::move(done));
    }
    try {
      mailbox_.emplace(*loop_, shared_->routes.mailbox);
    } catch (const os::Error& error) {
      return done({TransferError::Kind::kConnection, error.what()});
    }
    done({});
  }

  std::unique_ptr<AgentLink> open_link(const wire::Hello& hello, AgentHandlers handlers) override {
    if (mailbox_) return link_over_stream(*loop_, mailbox_->take_socket(), {}, hello, std::move(handlers));
    const auto copy = [](int fd) { return os::File(fcntl(fd, F_DUPFD_CLOEXEC, 0)); };
    const AgentLauncher& launcher = shared_->for_messages;
    return link_over_stream(*loop_, copy(launcher.input()), copy(launcher.output()), hello, std::move(handlers));
  }

  [[nodiscard]] std::string agent_errors() const override { return shared_->for_messages.errors(); }

  void transfer(Transfer work, Done done) override {
    const auto connect_and_work = [shared = shared_.get(), work = std::move(work)] {
      if (AgentLauncher& launcher = shared->for_files; !shared->home) {
        if (launcher.input() >= 0) throw shipping::ConnectionClosed();
        launcher.launch(shared->routes.to_files);
        shared->home.emplace(launcher.input(), launcher.output(), shared->state_dir);
      }
      work(*shared->home);
    };
    run({connect_and_work, &shared_->for_files}, std::move(done));
  }

  [[nodiscard]] bool is_busy() const override { return !shared_->callbacks.empty(); }

 private:
  void run(BlockingJob job, Done done) {
    shared_->callbacks.push_back(std::move(done));
    if (!std::exchange(has_thread_, true)) start_thread();
    const std::scoped_lock lock(shared_->mutex);
    shared_->jobs.push_back(std::move(job));
    shared_->changed.notify_one();
  }

  // At the limit on processes, the jobs wait until a thread can be had.
  void start_thread() try {
    std::thread([shared = shared_] { shared->serve(); }).detach();
  } catch (const std::system_error&) {
    constexpr Millis kPause = 1000;
    retry_.start(kPause, [this] { start_thread(); });
  }

  os::EventLoop* loop_;
  std::shared_ptr<TransferThread> shared_ = std::make_shared<TransferThread>();
  std::optional<os::MailboxCall> mailbox_;
  bool has_thread_ = false;
  os::Timer retry_;
};

}  // namespace

std::unique_ptr<HostTransport> make_transport(os::EventLoop& loop, HostRoutes routes, std::string state_dir) {
  return std::make_unique<ThreadedTransport>(loop, std::move(routes), std::move(state_dir));
}

}  // namespace trimtab::fleet
