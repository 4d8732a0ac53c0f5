#include "agent/http_server.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>

#include "core/text.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kLargestRequest = std::size_t{8} << 20;
constexpr std::size_t kLargestHead = std::size_t{64} << 10;
constexpr std::size_t kMostConnections = 256;

// Nullopt unless the head says plainly how long the body is.
std::optional<std::size_t> body_length(std::string head) {
  constexpr std::string_view kField = "\r\ncontent-length:";
  std::ranges::transform(head, head.begin(), [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  if (head.find("\r\ntransfer-encoding:") != std::string::npos) return std::nullopt;
  const std::size_t field = head.find(kField);
  if (field == std::string::npos) return 0;
  const std::size_t start = field + kField.size();
  const auto length = parse_integer(trim(std::string_view(head).substr(start, head.find('\r', start) - start)));
  if (!length || *length < 0 || std::cmp_greater(*length, kLargestRequest)) return std::nullopt;
  return static_cast<std::size_t>(*length);
}

}  // namespace

LoopbackHttpServer::LoopbackHttpServer(os::EventLoop& loop, Handler handler)
    : loop_(&loop),
      handler_(std::move(handler)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "a socket") {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!listener_ || bind(listener_.fd(), generic, size) != 0 || listen(listener_.fd(), SOMAXCONN) != 0 ||
      getsockname(listener_.fd(), generic, &size) != 0) {
    os::fail("listen on", "127.0.0.1");
  }
  port_ = ntohs(address.sin_port);
  loop.watch(listener_.fd(), [this] { accept_connection(); });
}

LoopbackHttpServer::~LoopbackHttpServer() {
  loop_->unwatch(listener_.fd());
  for (const auto& [fd, connection] : connections_) loop_->unwatch(fd);
}

void LoopbackHttpServer::accept_connection() {
  os::File accepted(accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC), "a connection");
  if (!accepted) return;
  // A client opens a connection again when it finds its idle one closed.
  if (connections_.size() >= kMostConnections) drop(connections_.rbegin()->first);
  const int fd = accepted.fd();
  connections_[fd].socket = std::move(accepted);
  loop_->watch(fd, [this, fd] {
    if (!receive(connections_.at(fd))) drop(fd);
  });
}

bool LoopbackHttpServer::receive(Connection& connection) {
  std::array<char, 65536> buffer;
  const ssize_t count = recv(connection.socket.fd(), buffer.data(), buffer.size(), 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  connection.received.append(buffer.data(), static_cast<std::size_t>(count));
  return answer(connection) && send_unsent(connection);
}

bool LoopbackHttpServer::answer(Connection& connection) {
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  std::string& received = connection.received;
  while (connection.unsent.size() <= kLargestRequest) {
    const std::size_t head_size = received.find(kEndOfHead);
    if (head_size > kLargestHead) return received.size() <= kLargestHead;
    const auto length = body_length(received.substr(0, head_size));
    const std::vector<std::string> words = split(std::string_view(received).substr(0, received.find('\r')), ' ');
    if (!length || words.size() != 3) return false;
    const std::size_t body_start = head_size + kEndOfHead.size();
    if (received.size() < body_start + *length) return true;
    const HttpReply reply = handler_({words[0], words[1], received.substr(body_start, *length)});
    received.erase(0, body_start + *length);
    connection.unsent += fmt::format("HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                                     reply.status, reply.status == 200 ? "OK" : "Error", reply.json.size(), reply.json);
  }
  return false;
}

bool LoopbackHttpServer::send_unsent(Connection& connection) {
  const int fd = connection.socket.fd();
  if (connection.unsent.empty()) return true;
  const ssize_t count = send(fd, connection.unsent.data(), connection.unsent.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
  connection.unsent.erase(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  const os::EventLoop::Handler go_on = [this, fd] {
    if (!send_unsent(connections_.at(fd))) drop(fd);
  };
  loop_->watch_writable(fd, connection.unsent.empty() ? nullptr : go_on);
  return true;
}

void LoopbackHttpServer::drop(int fd) {
  loop_->unwatch(fd);
  connections_.erase(fd);
}

}  // namespace trimtab::agent
