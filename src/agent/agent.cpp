#include "agent/agent.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "agent/process/keeper.h"
#include "agent/process/rendezvous.h"
#include "agent/protocol/home.h"
#include "agent/protocol/reach.h"
#include "agent/server.h"
#include "core/error.h"
#include "os/lock.h"
#include "os/mailbox.h"
#include "os/process.h"
#include "os/socket.h"
#include "shipping/remote_home.h"
#include "store/content_hash.h"

namespace trimtab {
namespace agent {
namespace {

constexpr const char* kUsage =
    "usage: trimtab agent [ROLE] --home DIR [--experiment ID]\n\n"
    "Supervises an experiment's trials on this host, for a controller on stdin and stdout. 'trimtab run' starts it.\n\n"
    "  stay --linger MS   as a job's main process, reached through its socket\n"
    "       --keep MS     how long it waits instead, if longer, with results that nobody has collected\n"
    "  poll --linger MS   as stay, but reached through files in its home\n"
    "  relay              joins stdin and stdout to the home's agent, and starts one if need be\n"
    "  attach             the same, but waits for one\n"
    "  files --root DIR   sends and receives the home's files, with a cache under DIR\n"
    "  install --to PATH  copies this program, for a container that has no other way to get it\n"
    "  meet               as a worker of a gang, succeeds if all reach rank 0\n"
    "  verify --hash HEX  succeeds if this program has that SHA-256\n";

constexpr int kEndedBySigterm = 143;

// Takes the home's lock. Returns nullopt when another agent answers, to which the controller should turn. A job's agent
// waits for the lock instead, since the other agent may only be giving out what the job's last run has left.
std::optional<os::FileLock> lock_home(bool is_job) {
  constexpr Millis kTimeout = 60'000;
  const home::LockHolder self{os::own_pid(), os::host_name()};
  const Millis start = os::monotonic_ms();
  for (useconds_t pause = 500;; pause = std::min<useconds_t>(2 * pause, 100'000)) {
    auto lock = os::FileLock::try_take(home::kLock, self.text());
    if (lock || (!is_job && try_connect_to_agent(home::kHere))) return lock;
    // The holder is an agent that does not listen yet, or no longer does.
    const std::string holder = os::FileLock::holder(home::kLock).value_or("");
    const bool is_elsewhere = !holder.empty() && home::LockHolder::parse(holder).host != self.host;
    if ((!is_job && is_elsewhere) || os::monotonic_ms() - start > kTimeout) {
      throw InputError("another agent (" + printable(holder) + ") runs trials in " + os::current_directory() +
                       " and cannot be reached from here; continue where it runs, or wait until its trials end");
    }
    usleep(pause);
  }
}

// The connections are closed last, after the lock and the sockets are gone. Returns the exit code.
int serve(os::EventLoop& loop, const std::string& experiment_id, const std::optional<JobOptions>& job,
          std::vector<std::unique_ptr<os::Channel>>& connections) {
  os::make_directories(home::kAgent);
  const std::string socket = os::socket_path(home::kHere, "agent");
  const std::optional<os::FileLock> lock = lock_home(job.has_value());
  if (!lock) return EXIT_SUCCESS;
  // Listening starts before the server, which may have to wait for an earlier agent's trials to end.
  std::optional<Server> server;
  const auto accept = [&server](std::unique_ptr<os::Channel> channel) {
    if (server) server->add_connection(std::move(channel));
  };
  const os::Listener listener(loop, socket, accept);
  note_socket(socket);
  Server& started = server.emplace(loop, experiment_id, job);
  std::optional<os::MailboxListener> mailbox;
  if (job && job->shared_folder) mailbox.emplace(loop, home::kMailbox, accept);
  for (auto& connection : std::exchange(connections, {})) started.add_connection(std::move(connection));
  for (const int signal : {SIGTERM, SIGINT}) {
    loop.on_signal(signal, [&, signal] { started.leave("its agent was ended by " + os::signal_name(signal)); });
  }
  // Users have a batch system send these to warn of a job's time limit.
  for (const int signal : {SIGUSR1, SIGUSR2}) loop.on_signal(signal, [&, signal] { started.forward_signal(signal); });
  loop.run();
  connections = started.finish();
  for (const auto& connection : connections) connection->flush();
  mailbox.reset();
  if (started.should_vacate()) home::vacate();
  return started.was_told_to_leave() && job ? kEndedBySigterm : EXIT_SUCCESS;
}

// Takes over stdin and stdout, so that nothing else keeps the connection open.
std::unique_ptr<os::Channel> standard_channel(os::EventLoop& loop) {
  os::File input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
  os::File output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  const os::File null = os::File::open("/dev/null", O_RDWR);
  dup2(null.fd(), STDIN_FILENO);
  dup2(null.fd(), STDOUT_FILENO);
  return std::make_unique<os::Channel>(loop, std::move(input), std::move(output), os::Channel::Handlers{});
}

int run(const std::string& home_dir, const std::string& experiment_id, const std::optional<JobOptions>& job) {
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) (void)std::signal(signal, SIG_IGN);
  prctl(PR_SET_NAME, "trimtab-agent");
  os::EventLoop loop;
  std::vector<std::unique_ptr<os::Channel>> connections;
  wire::Refusal refusal;
  try {
    job ? home::make(home_dir) : connections.push_back(standard_channel(loop));
    if (chdir(home_dir.c_str()) != 0) os::fail("enter", home_dir);
    return serve(loop, experiment_id, job, connections);
  } catch (const std::exception& error) {
    const auto* system_error = dynamic_cast<const os::Error*>(&error);
    refusal = {.reason = error.what()};
    if (system_error != nullptr)
      refusal = {.reason = system_error->action() + " in " + home_dir, .error_code = system_error->code()};
    (void)std::fprintf(stderr, "trimtab agent: %s\n", error.what());
  }
  for (const auto& connection : connections) connection->send(wire::encode(refusal));
  return EXIT_FAILURE;
}

// For the roles that are started at the far end of ssh or `kubectl exec`.
int serve_stream(const std::string& role, std::map<std::string, std::string>& options) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  const std::string& home_dir = options["--home"];
  if (role != "files") home::make(home_dir);
  os::File socket;
  if (role == "relay") socket = connect_to_agent(home_dir, options["--experiment"]).socket;
  if (role == "attach") socket = await_agent(home_dir);
  os::write_all(STDOUT_FILENO, "\n" + std::string(wire::kReady) + "\n");
  socket ? relay(socket) : shipping::serve_home(STDIN_FILENO, STDOUT_FILENO, home_dir, options["--root"]);
  return EXIT_SUCCESS;
}

int meet_workers() try {
  meet();
  return EXIT_SUCCESS;
} catch (const std::runtime_error& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}

// Returns the exit code, or nullopt for arguments that name no valid role.
std::optional<int> run_role(const std::vector<std::string>& args) {
  const std::string role = args.size() % 2 == 1 ? args.front() : "";
  std::map<std::string, std::string> options;
  for (std::size_t at = args.size() % 2; at < args.size(); at += 2) options[args[at]] = args[at + 1];
  if (role == "meet") return meet_workers();
  if (role == "verify") return hash_file("/proc/self/exe") == options["--hash"] ? EXIT_SUCCESS : EXIT_FAILURE;
  if (role == "install" && options.contains("--to")) {
    unlink(options["--to"].c_str());
    os::copy_tree(os::own_executable(), options["--to"]);
    return EXIT_SUCCESS;
  }
  if (options["--home"].empty()) return std::nullopt;
  if (role == "relay" || role == "attach" || (role == "files" && options.contains("--root"))) {
    return serve_stream(role, options);
  }
  if (role.empty()) return run(options["--home"], options["--experiment"], std::nullopt);
  const auto linger = parse_integer(options["--linger"]);
  if (!linger || (role != "stay" && role != "poll")) return std::nullopt;
  return run(options["--home"], options["--experiment"],
             JobOptions{.linger = *linger,
                        .keep_results = parse_integer(options["--keep"]).value_or(0),
                        .shared_folder = role == "poll"});
}

}  // namespace
}  // namespace agent

int run_agent(const std::vector<std::string>& args) {
  if (args.size() == 2 && args[0] == "--keeper") {
    return agent::run_keeper(static_cast<rlim_t>(parse_integer(args[1]).value_or(RLIM_INFINITY)));
  }
  if (const auto code = agent::run_role(args)) return *code;
  const bool asked = args.size() == 1 && (args[0] == "--help" || args[0] == "-h");
  os::write_all(asked ? STDOUT_FILENO : STDERR_FILENO, agent::kUsage);
  return asked ? 0 : 2;
}

}  // namespace trimtab
