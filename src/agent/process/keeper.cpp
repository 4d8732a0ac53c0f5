#include "agent/process/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <set>

#include "agent/process/fork_parent.h"
#include "agent/process/keeper_folder.h"
#include "os/file.h"
#include "os/process.h"
#include "os/process_table.h"

namespace trimtab::agent {
namespace {

constexpr Millis kNever = INT64_MAX;
constexpr Millis kKillAgainAfter = 100;  // for processes forked while the others were being killed
constexpr Millis kGiveUpAfter = 30'000;

bool receive(void* data, std::size_t bytes) {
  return TEMP_FAILURE_RETRY(recv(kKeeperSocket, data, bytes, MSG_WAITALL)) == static_cast<ssize_t>(bytes);
}

Millis from_now(Millis delay) { return os::monotonic_ms() + std::min(delay, kNever / 4); }

// Whether Slurm is ending the job with a SIGTERM to each of its processes. Depending on the site, it signals only the
// agent instead; the keeper's own signal tells which. Slurm goes from one process to the next, so that takes a moment.
bool slurm_signals_everyone() {
  constexpr timespec kMoment{.tv_nsec = 250'000'000};
  if (!os::environment_variable("SLURM_JOB_ID")) return false;
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGTERM);
  siginfo_t received{};
  if (TEMP_FAILURE_RETRY(sigtimedwait(&awaited, &received, &kMoment)) != SIGTERM) return false;
  const auto sender = os::find_process(received.si_pid);
  return sender && sender->name.starts_with("slurmstepd");
}

// Runs in the child of vfork, so it makes system calls only. It leaves its errors in the keeper's memory.
[[noreturn]] void become_trial(const char* working_dir, char* const* argv, int null_fd, KeeperEvent& outcome) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // From here, so that the agent has the pid before anything that the trial writes.
  send_event({.kind = KeeperEvent::Kind::kSpawned, .pid = getpid()});
  dup2(null_fd, STDIN_FILENO);
  if (*working_dir != '\0' && chdir(working_dir) != 0) {
    outcome.chdir_error = errno;
    _exit(EXIT_FAILURE);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(argv[0], argv);
  outcome.exec_error = errno;
  _exit(EXIT_FAILURE);
}

// Returns the pid, or -1 with errno.
[[gnu::noinline]] pid_t spawn_trial(const char* working_dir, char* const* argv, char** env, int null_fd,
                                    KeeperEvent& outcome) {
  char** const own_env = std::exchange(environ, env);  // execvp searches the PATH in it, and passes it on
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions): posix_spawn cannot set a parent-death signal
  if (pid == 0) become_trial(working_dir, argv, null_fd, outcome);
  environ = own_env;
  return pid;
}

// All the processes of one trial.
class ProcessTree {
 public:
  ProcessTree(const KeeperOrder& order, std::string text, int null_fd, ForkParent& parent, KeeperFolder& folder)
      : text_(std::move(text)), null_fd_(null_fd), parent_(&parent), folder_(&folder), grace_(order.grace) {
    std::vector<char*> parts;
    for (std::size_t at = 0; at < text_.size(); at = text_.find('\0', at) + 1) parts.push_back(&text_[at]);
    outcome_file_ = parts[1];
    argv_.assign(parts.begin() + 3, parts.begin() + 3 + order.argument_count);
    argv_.push_back(nullptr);
    env_.assign(parts.begin() + 3 + order.argument_count, parts.end());
    // The last trial may have left the shared pipes non-blocking.
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    fcntl(STDERR_FILENO, F_SETFL, 0);
    if (!folder.follows(parts[2]) || order.fork_key == 0) parent.dismiss();
    setup_ = folder.enter(order, parts[2], parts[0], env_);
    if (setup_.failure) return;
    for (std::string& variable : setup_.variables) env_.push_back(variable.data());
    const std::uint64_t fork_key = setup_.may_fork ? order.fork_key : 0;
    if (!parent.serves(fork_key) || !fork_main()) spawn_main(fork_key);
  }
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;

  void read_from_parent() {
    const auto [kind, number] = parent_->read();
    if (kind == ForkParent::Message::Kind::kEnded && main_ > 0 && parent_->pid() > 0) {
      outcome_.wait_status = number;
      main_ = 0;
      parent_->answer(true);
    } else if (kind == ForkParent::Message::Kind::kReady) {
      // Any other process that the imports have started ends with this trial, and the next trial would miss it.
      if (number != main_ || terminate_at_ != kNever || has_child_besides(main_)) return parent_->answer(false);
      if (!folder_->admits_parent()) return parent_->answer(false);
      parent_->accept(main_);
      if (!fork_main()) spawn_main(0);
    }
  }

  void end(Millis delay, Millis grace) {
    reap();
    if (main_ > 0) outcome_file_.clear();
    grace_ = std::min(grace_, grace);
    if (kill_at_ == kNever) {
      terminate_at_ = from_now(delay);
    } else {
      kill_at_ = std::min(kill_at_, from_now(delay + grace_));
    }
  }

  // Collects and signals what is due. False once no process is left.
  bool advance() {
    if (!reap()) return false;
    const Millis now = os::monotonic_ms();
    if (kill_at_ == kNever && (main_ <= 0 || now >= terminate_at_)) {
      const bool is_signaled = slurm_signals_everyone();
      kill_at_ = from_now(grace_);
      return is_signaled ? note_all_terminated() : terminate_all();
    } else if (now >= kill_at_) {
      return kill_all(now - kill_at_ > kGiveUpAfter);
    } else if (kill_at_ != kNever) {
      terminate_new_orphans();
    }
    return true;
  }

  // How long the keeper's poll may wait before `advance` is due.
  [[nodiscard]] int timeout() const {
    const Millis left = std::min(kill_at_ == kNever ? terminate_at_ : kill_at_, from_now(INT_MAX)) - from_now(0);
    return static_cast<int>(left > 0 ? left : (killing_ ? kKillAgainAfter : 0));
  }

  [[nodiscard]] const KeeperEvent& outcome() const { return outcome_; }
  // Why the trial was not started, if its working folder could not be made.
  [[nodiscard]] const std::optional<os::Error>& failure() const { return setup_.failure; }

  // Lets the next agent know that the trial ended by itself, so that it is not run again.
  void leave_outcome() const {
    if (outcome_file_.empty() || failure() || outcome_.exec_error != 0 || outcome_.chdir_error != 0) return;
    os::write_file(outcome_file_, std::to_string(outcome_.wait_status));
  }

 private:
  void spawn_main(std::uint64_t fork_key) {
    parent_->dismiss();
    ForkParent::Offer offer = fork_key != 0 ? parent_->offer(fork_key) : ForkParent::Offer();
    std::vector<char*> env = env_;
    const auto is_request = [](std::string_view variable) { return variable.starts_with("TRIMTAB_FORK="); };
    if (offer.socket) std::ranges::replace_if(env, is_request, offer.variable.data());
    env.push_back(nullptr);
    main_ = spawn_trial(setup_.working_dir.c_str(), argv_.data(), env.data(), null_fd_, outcome_);
    if (main_ < 0) outcome_.exec_error = errno;
  }

  bool fork_main() {
    const std::optional<int> pid = parent_->fork_trial(env_);
    if (!pid) return false;
    main_ = *pid;
    send_event({.kind = KeeperEvent::Kind::kSpawned, .pid = main_});
    parent_->answer(true);
    return true;
  }

  // False once none of the trial's processes is left.
  bool reap() {
    for (;;) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
      if (pid <= 0) return pid == 0 && (main_ > 0 || parent_->pid() == 0 || has_child_besides(parent_->pid()));
      if (pid == parent_->pid()) parent_->forget();
      if (pid == main_) {
        outcome_.wait_status = status;
        main_ = 0;
      }
    }
  }

  // Not the fork parent, nor the fork that it has made for the next trial.
  [[nodiscard]] std::vector<os::ProcessEntry> descendants(const std::set<os::ProcessId>& except_below = {}) const {
    return os::process_trees(os::list_processes(), [&, self = getpid()](const os::ProcessEntry& entry) {
      const bool is_root = entry.id.pid == main_ || (entry.parent == self && entry.id.pid != parent_->pid());
      return is_root && !except_below.contains(entry.id);
    });
  }

  // Each process gets one SIGTERM, since many take a second as an order to skip their clean-up.
  void terminate(const os::ProcessEntry& process) {
    if (!terminated_.insert(process.id).second) return;
    os::send_signal(process.id, SIGTERM);
    os::send_signal(process.id, SIGCONT);
  }

  // This function and the next return false once no process is left.
  bool note_all_terminated() {
    if (main_ > 0) outcome_.interrupted = 1;
    for (const os::ProcessEntry& process : descendants()) terminated_.insert(process.id);
    return reap();
  }

  bool terminate_all() {
    const std::vector<os::ProcessEntry> processes = descendants();
    if (!reap()) return false;
    // A group is signaled in one step that no fork escapes. Its id is ours for as long as its leader is uncollected.
    if (main_ > 0) {
      outcome_.interrupted = 1;
      kill(-main_, SIGTERM);
      kill(-main_, SIGCONT);
    }
    for (const os::ProcessEntry& process : processes) {
      if (process.group == main_) terminated_.insert(process.id);
      terminate(process);
    }
    return true;
  }

  // What a terminated process starts is its clean-up, and is left alone until that process is gone.
  void terminate_new_orphans() {
    for (const os::ProcessEntry& process : descendants(terminated_)) terminate(process);
  }

  bool kill_all(bool give_up) {
    // A parent that does not tell of a killed trial may be suspended. Without it, the trial is ours to collect.
    if (std::exchange(killing_, true) && main_ > 0 && parent_->pid() > 0) kill(parent_->pid(), SIGKILL);
    if (main_ > 0) kill(-main_, SIGKILL);
    for (const os::ProcessEntry& process : descendants()) {
      os::send_signal(process.id, SIGKILL);
      if (give_up) outcome_.stuck_pid = process.id.pid;
    }
    return !give_up;
  }

  std::string text_;  // of the order
  std::vector<char*> argv_;
  std::vector<char*> env_;
  int null_fd_;
  ForkParent* parent_;
  KeeperFolder* folder_;
  KeeperFolder::Setup setup_;
  pid_t main_ = 0;  // 0 once it is collected
  KeeperEvent outcome_;
  std::string outcome_file_;
  Millis grace_;
  Millis terminate_at_ = kNever;
  Millis kill_at_ = kNever;  // set when SIGTERM is sent
  bool killing_ = false;
  std::set<os::ProcessId> terminated_;
};

class Keeper {
 public:
  Keeper() {
    // No signal but SIGKILL ends a keeper: it goes when its agent does.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    children_ = os::File(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void run() {
    while (running_ || has_agent_) {
      const bool changed = wait();
      if (!changed || !running_ || !tree_ || tree_->advance()) continue;
      running_ = false;
      folder_.end_trial(tree_->outcome(), tree_->failure());
      if (tree_->outcome().stuck_pid != 0) return;
    }
    if (tree_) tree_->leave_outcome();
    parent_.dismiss();
  }

 private:
  // Waits for events and handles them. False when that only discarded output.
  bool wait() {
    std::array<pollfd, 6> ready = {{{.fd = children_.fd(), .events = POLLIN},
                                    {.fd = has_agent_ ? kKeeperSocket : -1, .events = POLLIN},
                                    {.fd = has_agent_ ? -1 : kKeeperStdoutReader, .events = POLLIN},
                                    {.fd = has_agent_ ? -1 : kKeeperStderrReader, .events = POLLIN},
                                    {.fd = running_ ? parent_.socket() : -1, .events = POLLIN},
                                    {.fd = running_ ? folder_.watch_fd() : -1, .events = POLLIN}}};
    const int timeout = running_ && tree_ ? tree_->timeout() : -1;
    const int pause = running_ ? folder_.pause_left() : 0;
    const bool wakes_early = pause > 0 && pause < timeout;
    const bool due =
        (poll(ready.data(), ready.size(), wakes_early ? pause : timeout) == 0 && !wakes_early) || timeout == 0;
    std::array<char, 65536> discarded;
    for (const pollfd& source : {ready[0], ready[2], ready[3]}) {
      if (source.revents != 0 && read(source.fd, discarded.data(), discarded.size()) < 0) break;
    }
    if (ready[5].revents != 0) folder_.send_file_use();
    if (ready[4].revents != 0 && tree_) tree_->read_from_parent();
    if (ready[1].revents != 0) take_order();
    return due || ready[0].revents != 0 || ready[1].revents != 0 || ready[4].revents != 0;
  }

  void take_order() {
    KeeperOrder order;
    std::string text;
    has_agent_ = receive(&order, sizeof order);
    text.resize(has_agent_ ? order.text_bytes : 0);
    if (!text.empty()) has_agent_ = receive(text.data(), text.size());

    if (!has_agent_) {
      if (running_ && tree_) tree_->end(0, kNever);
    } else if (order.kind == KeeperOrder::Kind::kRun) {
      tree_.emplace(order, std::move(text), null_.fd(), parent_, folder_);
      running_ = true;
    } else if (order.kind == KeeperOrder::Kind::kStoreFiles) {
      folder_.store_files();
    } else if (running_ && tree_) {
      tree_->end(order.delay, order.grace);
    } else if (order.kind == KeeperOrder::Kind::kQuit) {
      tree_.reset();
      has_agent_ = false;
    }
  }

  os::File null_ = os::File::open_to_read("/dev/null");
  os::File children_;
  KeeperFolder folder_;
  ForkParent parent_;
  std::optional<ProcessTree> tree_;  // the last one stays, in case the agent died before it recorded the outcome
  bool running_ = false;
  bool has_agent_ = true;
};

}  // namespace

// Without a text it makes one system call and no more, as the child of vfork has to.
void send_event(KeeperEvent event, std::string_view text) {
  event.text_bytes = static_cast<std::uint32_t>(text.size());
  send(kKeeperSocket, &event, sizeof event, MSG_NOSIGNAL);
  if (!text.empty()) send(kKeeperSocket, text.data(), text.size(), MSG_NOSIGNAL);
}

int run_keeper(rlim_t file_limit) {
  prctl(PR_SET_NAME, "trimtab-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (int fd = kKeeperStdoutReader; fd <= kKeeperStderrReader + 1; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = file_limit;
  setrlimit(RLIMIT_NOFILE, &limit);
  try {
    Keeper().run();
    return EXIT_SUCCESS;
  } catch (const os::Error&) {
    return EXIT_FAILURE;
  }
}

}  // namespace trimtab::agent
