#include "agent/process/rendezvous.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <random>
#include <stdexcept>

#include "core/text.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

// Empty if there is no default route.
std::string interface_of_default_route() {
  for (const std::string& line : split(os::try_read_file("/proc/net/route").value_or(""), '\n')) {
    const std::vector<std::string> columns = split(line, '\t');
    if (columns.size() > 1 && columns[1] == "00000000") return columns[0];
  }
  return "";
}

std::string address_of_an_interface() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return "";
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  const std::string preferred = interface_of_default_route();
  std::string chosen;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET) continue;
    if ((one->ifa_flags & IFF_LOOPBACK) != 0 || (one->ifa_flags & IFF_UP) == 0) continue;
    std::array<char, INET_ADDRSTRLEN> text{};
    inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(one->ifa_addr)->sin_addr, text.data(), text.size());
    if (one->ifa_name == preferred) return text.data();
    if (chosen.empty()) chosen = text.data();
  }
  return chosen;
}

bool is_free(std::int64_t port) {
  const os::File probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in everywhere{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
  return probe && bind(probe.fd(), reinterpret_cast<const sockaddr*>(&everywhere), sizeof everywhere) == 0;
}

// A caller gives up first, since it can say more about the cause.
constexpr Millis kCallerTimeout = 15'000;
constexpr Millis kListenerTimeout = 120'000;

// An IPv4 or IPv6 address with a port.
struct Endpoint {
  sockaddr_storage storage{};

  [[nodiscard]] const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&storage); }
  // The socket's connect and accept give up after `timeout`.
  [[nodiscard]] os::File make_socket(Millis timeout) const {
    os::File made(socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{.tv_sec = timeout / 1000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) setsockopt(made.fd(), SOL_SOCKET, option, &limit, sizeof limit);
    return made;
  }
};

std::optional<Endpoint> numeric_endpoint(const std::string& address, std::uint16_t port) {
  Endpoint endpoint;
  auto& four = reinterpret_cast<sockaddr_in&>(endpoint.storage) = {.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1) return endpoint;
  auto& six = reinterpret_cast<sockaddr_in6&>(endpoint.storage) = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
  return inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1 ? std::optional(endpoint) : std::nullopt;
}

// A static program cannot use the system's name services itself.
std::optional<Endpoint> look_up(const std::string& name, std::uint16_t port) {
  if (const auto endpoint = numeric_endpoint(name, port)) return endpoint;
  const std::string found = os::run_program({.argv = {"getent", "ahostsv4", "--", name}}, kCallerTimeout).output;
  return numeric_endpoint(found.substr(0, found.find(' ')), port);
}

void await_callers(const std::string& address, std::uint16_t port, std::int64_t callers) {
  const Endpoint everywhere =
      numeric_endpoint(address.find(':') == std::string::npos ? "0.0.0.0" : "::", port).value_or(Endpoint{});
  const os::File listener = everywhere.make_socket(kListenerTimeout);
  if (bind(listener.fd(), everywhere.address(), sizeof everywhere.storage) != 0 ||
      listen(listener.fd(), SOMAXCONN) != 0)
    os::fail("listen at port", std::to_string(port));
  for (; callers > 0; --callers) {
    if (!os::File(accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)))
      throw std::runtime_error(count_of(callers, "worker") + " did not call");
  }
}

void call(const std::string& address, std::uint16_t port) {
  constexpr useconds_t kPause = 100'000;
  const auto endpoint = look_up(address, port);
  if (!endpoint) throw std::runtime_error("cannot find the address of " + address + ", where rank 0 runs");
  for (const Millis start = os::monotonic_ms();; usleep(kPause)) {
    const os::File caller = endpoint->make_socket(kCallerTimeout);
    if (connect(caller.fd(), endpoint->address(), sizeof endpoint->storage) == 0) return;
    const int error = errno == EINPROGRESS ? ETIMEDOUT : errno;
    // Rank 0 may not listen yet.
    if (error != ECONNREFUSED || os::monotonic_ms() - start > kCallerTimeout)
      throw os::Error("reach rank 0 at " + address + ", port " + std::to_string(port), error);
  }
}

}  // namespace

void meet() {
  const auto number = [](const char* name) { return parse_integer(os::environment_variable(name).value_or("")); };
  const std::string address = os::environment_variable("MASTER_ADDR").value_or("");
  const auto port = static_cast<std::uint16_t>(number("MASTER_PORT").value_or(0));
  if (address.empty() || port == 0) throw std::runtime_error("MASTER_ADDR or MASTER_PORT is not set");
  number("RANK") == 0 ? await_callers(address, port, number("WORLD_SIZE").value_or(1) - 1) : call(address, port);
}

// Slurm's nodes know each other's names. Elsewhere a name often leads nowhere, as a pod's does.
std::string own_address() {
  if (os::environment_variable("SLURM_JOB_ID")) return os::host_name();
  // CLIENT PORT SERVER PORT
  const std::vector<std::string> login = split(os::environment_variable("SSH_CONNECTION").value_or(""), ' ');
  if (login.size() == 4 && !login[2].starts_with("127.") && login[2] != "::1" && !login[2].starts_with("fe80:"))
    return login[2];
  const std::string address = address_of_an_interface();
  return address.empty() ? os::host_name() : address;
}

std::int64_t free_port() {
  constexpr std::int64_t kFirst = 15'000;
  constexpr std::int64_t kCount = 14'000;  // short of torchrun's own default, 29500
  // Other agents on this host begin elsewhere.
  static std::int64_t next = std::random_device()() % kCount;
  for (std::int64_t tries = 0; tries < kCount; ++tries) {
    if (const std::int64_t port = kFirst + (next++ % kCount); is_free(port)) return port;
  }
  throw os::Error("find a free port for the workers to meet at", EADDRINUSE);
}

}  // namespace trimtab::agent
