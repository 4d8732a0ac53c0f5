#include "agent/agent.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "agent/home.h"
#include "agent/keeper.h"
#include "agent/server.h"
#include "core/error.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/socket.h"

namespace trimtab {
namespace agent {
namespace {

constexpr const char* kUsage =
    "usage: trimtab agent --home DIR [--experiment ID]\n\n"
    "Supervises an experiment's trials on this host, for a controller on stdin and stdout. 'trimtab run' starts it.\n";

// Nullopt when another agent answers at the socket, to which the controller should turn.
std::optional<os::FileLock> take_home(const std::string& socket) {
  constexpr Millis kPatience = 60'000;
  const std::string on_this_host = " on " + os::host_name();
  const Millis start = os::monotonic_ms();
  for (useconds_t pause = 500;; pause = std::min<useconds_t>(2 * pause, 100'000)) {
    auto lock = os::FileLock::try_take(home::kLock, "process " + std::to_string(os::own_pid()) + on_this_host);
    if (lock || os::try_connect(socket)) return lock;
    // The holder is an agent that does not listen yet, or no longer does.
    const std::string holder = os::FileLock::holder(home::kLock).value_or("");
    if ((!holder.empty() && !holder.ends_with(on_this_host)) || os::monotonic_ms() - start > kPatience) {
      throw InputError("another agent (" + printable(holder) + ") runs trials in " + os::current_directory() +
                       " and cannot be reached from here; continue where it runs, or wait until its trials end");
    }
    usleep(pause);
  }
}

// The connections are closed last, after the lock and the sockets are gone.
void serve(os::EventLoop& loop, const std::string& experiment_id,
           std::vector<std::unique_ptr<os::Channel>>& connections) {
  os::make_directories(home::kAgent);
  const std::string socket = os::socket_path(home::kHere, "agent");
  const std::optional<os::FileLock> lock = take_home(socket);
  if (!lock) return;
  // Listening starts before the server, which may have to wait for an earlier agent's trials to end.
  std::optional<Server> server;
  const os::Listener listener(loop, socket, [&](std::unique_ptr<os::Channel> channel) {
    if (server) server->add_connection(std::move(channel));
  });
  Server& started = server.emplace(loop, experiment_id);
  started.add_connection(std::move(connections.front()));
  connections.clear();
  for (const int signal : {SIGTERM, SIGINT}) {
    loop.on_signal(signal,
                   [&, signal] { started.dismiss("its agent was ended by " + os::signal_name(signal), false); });
  }
  loop.run();
  connections = started.finish();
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

int run(const std::string& home_dir, const std::string& experiment_id) {
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) (void)std::signal(signal, SIG_IGN);
  prctl(PR_SET_NAME, "trimtab-agent");
  os::EventLoop loop;
  std::vector<std::unique_ptr<os::Channel>> connections;
  wire::Refusal refusal;
  try {
    connections.push_back(standard_channel(loop));
    if (chdir(home_dir.c_str()) != 0) os::fail("enter", home_dir);
    serve(loop, experiment_id, connections);
    return EXIT_SUCCESS;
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

}  // namespace
}  // namespace agent

int run_agent(const std::vector<std::string>& args) {
  if (args.size() == 2 && args[0] == "--keeper") {
    return agent::run_keeper(static_cast<rlim_t>(parse_integer(args[1]).value_or(RLIM_INFINITY)));
  }
  if (args.size() == 2 && args[0] == "--home") return agent::run(args[1], "");
  if (args.size() == 4 && args[0] == "--home" && args[2] == "--experiment") return agent::run(args[1], args[3]);
  const bool asked = args.size() == 1 && (args[0] == "--help" || args[0] == "-h");
  os::write_all(asked ? STDOUT_FILENO : STDERR_FILENO, agent::kUsage);
  return asked ? 0 : 2;
}

}  // namespace trimtab
