#include "agent/meeting_point.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>
#include <random>

#include "core/text.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

// Empty if there is none.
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

}  // namespace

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
