#include "http/listener.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

namespace trimtab::http {
namespace {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  [[nodiscard]] bool is_v4() const { return any.sa_family == AF_INET; }
  [[nodiscard]] bool is_loopback() const {
    if (is_v4()) return ntohl(v4.sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) && v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
  }
};

std::optional<SocketAddress> socket_address(const std::string& text, int port) {
  SocketAddress address{};
  const in_port_t wire_port = htons(static_cast<in_port_t>(port));
  if (in_addr v4{}; inet_pton(AF_INET, text.c_str(), &v4) == 1) {
    address.v4 = {.sin_family = AF_INET, .sin_port = wire_port, .sin_addr = v4};
  } else if (in6_addr v6{}; inet_pton(AF_INET6, text.c_str(), &v6) == 1) {
    address.v6 = {.sin6_family = AF_INET6, .sin6_port = wire_port, .sin6_addr = v6};
  } else {
    return std::nullopt;
  }
  return address;
}

void switch_on(const os::File& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.fd(), level, option, &on, sizeof on);
}

}  // namespace

Listener::Listener(const std::string& address, int port) {
  const std::string place = port == 0 ? address : "port " + std::to_string(port) + " of " + address;
  auto bound = socket_address(address, port);
  if (!bound) throw os::Error("listen on " + place, EINVAL);
  socket_ = os::File(socket(bound->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "a socket");
  if (!socket_) os::fail("listen on", place);
  switch_on(socket_, SOL_SOCKET, SO_REUSEADDR);
  socklen_t size = sizeof *bound;
  if (bind(fd(), &bound->any, size) != 0 || listen(fd(), SOMAXCONN) != 0 ||
      getsockname(fd(), &bound->any, &size) != 0) {
    os::fail("listen on", place);
  }
  port_ = ntohs(bound->is_v4() ? bound->v4.sin_port : bound->v6.sin6_port);
}

std::optional<Listener::Accepted> Listener::accept() const {
  SocketAddress peer{};
  socklen_t size = sizeof peer;
  os::File accepted(accept4(fd(), &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC), "a connection");
  if (!accepted) return std::nullopt;
  switch_on(accepted, IPPROTO_TCP, TCP_NODELAY);
  const os::Caller caller = peer.is_loopback() ? os::caller_of(accepted) : os::Caller::kStranger;
  return Accepted{std::move(accepted), caller};
}

bool is_numeric_address(const std::string& text) { return socket_address(text, 0).has_value(); }

bool is_loopback_address(const std::string& text) {
  const auto address = socket_address(text, 0);
  return address && address->is_loopback();
}

}  // namespace trimtab::http
