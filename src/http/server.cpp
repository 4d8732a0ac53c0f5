#include "http/server.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/text.h"

namespace trimtab::http {
namespace {

constexpr std::string_view kEndOfHead = "\r\n\r\n";
constexpr os::Millis kLinger = 2000;
constexpr os::Millis kTimeoutCheckInterval = 1000;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Server::Server(os::EventLoop& loop, Listener listener, Handlers handlers, Limits limits)
    : loop_(&loop),
      listener_(std::move(listener)),
      handlers_(std::move(handlers)),
      limits_(limits),
      timeout_timer_(loop),
      accept_retry_timer_(loop) {
  loop.watch(listener_.fd(), [this] { accept_connection(); });
}

Server::~Server() {
  loop_->unwatch(listener_.fd());
  for (const auto& [id, connection] : connections_) loop_->unwatch(connection.socket.fd());
}

Server::Connection* Server::find(ConnectionId id) {
  const auto found = connections_.find(id);
  return found == connections_.end() ? nullptr : &found->second;
}

void Server::accept_connection() {
  auto accepted = listener_.accept();
  if (!accepted && (errno == EMFILE || errno == ENFILE)) {
    // The listener stays readable, and would keep the loop spinning.
    loop_->unwatch(listener_.fd());
    accept_retry_timer_.start(kTimeoutCheckInterval,
                              [this] { loop_->watch(listener_.fd(), [this] { accept_connection(); }); });
  }
  if (!accepted || !make_room()) return;
  const ConnectionId id = ++last_id_;
  connections_[id] = {
      .socket = std::move(accepted->socket), .caller = accepted->caller, .last_activity = os::monotonic_ms()};
  watch(id, connections_[id]);
  if (!timeout_timer_.pending()) enforce_timeouts();
}

// Only a connection with no admitted request gives way. A client opens another when it finds its idle one closed.
bool Server::make_room() {
  if (connections_.size() < limits_.connections) return true;
  const auto is_in_use = [](const Connection& one) { return one.head && one.phase != Phase::kClosing; };
  const auto idlest = std::ranges::min_element(connections_, {}, [&is_in_use](const auto& entry) {
    return std::pair(is_in_use(entry.second), entry.second.last_activity);
  });
  if (is_in_use(idlest->second)) return false;
  drop(idlest->first);
  return true;
}

void Server::receive(ConnectionId id) {
  Connection& connection = connections_.at(id);
  std::array<char, 65536> buffer;
  const ssize_t count = recv(connection.socket.fd(), buffer.data(), buffer.size(), 0);
  if (count < 0 && would_block()) return;
  if (count <= 0) return drop(id);
  if (connection.phase != Phase::kReading) return;
  connection.last_activity = os::monotonic_ms();
  connection.received.append(buffer.data(), static_cast<std::size_t>(count));
  take_request(id);
}

void Server::take_request(ConnectionId id) {
  Connection& connection = connections_.at(id);
  if (!connection.head) {
    try {
      take_head(connection);
    } catch (const Refusal& refusal) {
      return respond_and_close(id, error_response(refusal.status(), refusal.what()));
    }
    if (!connection.head) return;
    const Request& request = connection.head->request;
    if (const auto refusal = handlers_.admit ? handlers_.admit(request) : std::nullopt)
      return respond_and_close(id, *refusal);
    if (lower_case(request.header("expect").value_or("")) == "100-continue") {
      connection.unsent += "HTTP/1.1 100 Continue\r\n\r\n";
    }
  }
  const std::size_t body_bytes = connection.head->body_bytes;
  if (connection.received.size() < body_bytes) return flush(id);
  Request request = std::move(connection.head->request);
  request.body = connection.received.substr(0, body_bytes);
  connection.received = connection.received.substr(body_bytes);
  connection.phase = Phase::kServing;
  connection.deadline.reset();
  watch(id, connection);
  handlers_.serve(id, std::move(request));
}

void Server::take_head(Connection& connection) {
  std::string& received = connection.received;
  const std::size_t size = received.find(kEndOfHead);
  if (std::min(size, received.size()) > limits_.head_bytes) {
    throw Refusal(431, fmt::format("the request's head is over {}", format_bytes(limits_.head_bytes)));
  }
  if (size == std::string::npos) {
    if (!received.empty() && !connection.deadline) connection.deadline = os::monotonic_ms() + limits_.head_time;
    return;
  }
  Head head = parse_head(std::string_view(received).substr(0, size));
  if (head.body_bytes > limits_.body_bytes) {
    throw Refusal(413, fmt::format("the request's body is over {}", format_bytes(limits_.body_bytes)));
  }
  head.request.caller = connection.caller;
  received.erase(0, size + kEndOfHead.size());
  connection.head = std::move(head);
  connection.deadline = os::monotonic_ms() + limits_.body_time;
}

void Server::respond_and_close(ConnectionId id, const Response& response) {
  Connection& connection = connections_.at(id);
  if (!connection.head) connection.head.emplace();
  connection.head->keeps_alive = false;
  respond(id, response);
}

void Server::respond(ConnectionId id, const Response& response) {
  Connection* connection = find(id);
  if (connection == nullptr) return;
  connection->unsent += format_head(response, response.body.size(), connection->head->keeps_alive);
  if (connection->head->wants_body) connection->unsent += response.body;
  connection->phase = Phase::kWriting;
  connection->deadline.reset();
  connection->last_activity = os::monotonic_ms();
  // The loop does the writing, so that requests that were sent ahead do not nest within each other's handlers.
  watch(id, *connection);
}

void Server::begin_stream(ConnectionId id, const Response& response) {
  Connection* connection = find(id);
  if (connection == nullptr) return;
  if (!connection->head->wants_body) return respond_and_close(id, response);
  connection->phase = Phase::kStreaming;
  send(id, format_head(response, std::nullopt, false) + response.body);
}

bool Server::send(ConnectionId id, std::string_view text) {
  Connection* connection = find(id);
  if (connection == nullptr || connection->phase != Phase::kStreaming) return false;
  if (connection->unsent.size() > limits_.body_bytes) {
    drop(id);
    return false;
  }
  if (connection->unsent.empty()) connection->last_activity = os::monotonic_ms();
  connection->unsent += text;
  flush(id);
  return find(id) != nullptr;
}

void Server::flush(ConnectionId id) {
  Connection& connection = connections_.at(id);
  if (const std::string_view rest = std::string_view(connection.unsent).substr(connection.sent); !rest.empty()) {
    const ssize_t count = ::send(connection.socket.fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && !would_block()) return drop(id);
    if (count > 0) connection.last_activity = os::monotonic_ms();
    connection.sent += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (connection.sent < connection.unsent.size()) return watch(id, connection);
  }
  std::string().swap(connection.unsent);
  connection.sent = 0;
  const bool has_answered = connection.phase == Phase::kWriting;
  if (has_answered && connection.head->keeps_alive) {
    connection.phase = Phase::kReading;
    connection.head.reset();
  } else if (has_answered) {
    connection.phase = Phase::kClosing;
    connection.deadline = os::monotonic_ms() + kLinger;
    shutdown(connection.socket.fd(), SHUT_WR);
  }
  watch(id, connection);
  if (has_answered && connection.phase == Phase::kReading) take_request(id);
}

void Server::watch(ConnectionId id, const Connection& connection) {
  const bool reads = connection.phase != Phase::kServing && connection.phase != Phase::kWriting;
  const int fd = connection.socket.fd();
  loop_->watch(fd, reads ? os::EventLoop::Handler([this, id] { receive(id); }) : nullptr);
  loop_->watch_writable(fd, connection.unsent.empty() ? nullptr : os::EventLoop::Handler([this, id] { flush(id); }));
}

void Server::enforce_timeouts() {
  const os::Millis now = os::monotonic_ms();
  std::vector<ConnectionId> slow;
  for (const auto& [id, connection] : connections_) {
    const bool waits_for_us =
        connection.phase == Phase::kServing || (connection.phase == Phase::kStreaming && connection.unsent.empty());
    const bool is_quiet = !waits_for_us && now - connection.last_activity > limits_.quiet_time;
    if (is_quiet || now > connection.deadline.value_or(now)) slow.push_back(id);
  }
  for (const ConnectionId id : slow) {
    const Connection& connection = connections_.at(id);
    if (connection.phase == Phase::kReading && connection.deadline) {
      respond_and_close(id, error_response(408, "the request took too long to arrive"));
    } else {
      drop(id);
    }
  }
  if (!connections_.empty()) timeout_timer_.start(kTimeoutCheckInterval, [this] { enforce_timeouts(); });
}

void Server::drop(ConnectionId id) {
  loop_->unwatch(connections_.at(id).socket.fd());
  connections_.erase(id);
}

}  // namespace trimtab::http
