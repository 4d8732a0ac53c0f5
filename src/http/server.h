#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "http/listener.h"
#include "http/message.h"
#include "os/event_loop.h"

namespace trimtab::http {

// What one client can make the server hold, and for how long.
struct Limits {
  std::size_t head_bytes = std::size_t{32} << 10;
  std::size_t body_bytes = std::size_t{8} << 20;
  std::size_t connections = 256;   // a further connection displaces the one that has been idle longest
  os::Millis head_time = 15'000;   // from a request's first byte to the end of its head
  os::Millis body_time = 120'000;  // from the end of the head to the end of the body
  os::Millis quiet_time = 60'000;  // without a byte moving, unless the handler is at work
};

// As much of HTTP/1.1 as browsers and JSON clients need. It never blocks, and is used from its loop's thread alone.
class Server {
 public:
  using ConnectionId = std::uint64_t;

  // What the server calls for each request. Neither function may destroy the server.
  struct Handlers {
    // Sees a request before its body is read. Returning a response refuses the request. May be null.
    std::function<std::optional<Response>(const Request&)> admit;
    // Gets the whole request, and must call `respond` or `begin_stream`, now or later.
    std::function<void(ConnectionId, Request)> serve;
  };

  Server(os::EventLoop& loop, Listener listener, Handlers handlers, Limits limits = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] int port() const { return listener_.port(); }

  // `respond`, `begin_stream` and `send` do nothing when the client has gone.
  void respond(ConnectionId id, const Response& response);
  // The response's body goes on with each `send`, until either side closes.
  void begin_stream(ConnectionId id, const Response& response);
  // False when the client has gone, or was dropped for falling too far behind.
  bool send(ConnectionId id, std::string_view text);

 private:
  enum class Phase : std::uint8_t {
    kReading,
    kServing,  // the handler owes a response
    kWriting,  // the next request waits until the response has left
    kStreaming,
    kClosing,  // what still arrives is discarded, so that a reset cannot overtake the last response
  };

  struct Connection {
    os::File socket;
    os::Caller caller = os::Caller::kStranger;
    Phase phase = Phase::kReading;
    std::string received;
    std::optional<Head> head;  // of the request under way
    std::string unsent;
    std::size_t sent = 0;  // how many bytes of `unsent` have left
    os::Millis last_activity = 0;
    std::optional<os::Millis> deadline;
  };

  Connection* find(ConnectionId id);
  void accept_connection();
  bool make_room();
  void receive(ConnectionId id);
  void take_request(ConnectionId id);
  void take_head(Connection& connection);
  void respond_and_close(ConnectionId id, const Response& response);
  void flush(ConnectionId id);
  void watch(ConnectionId id, const Connection& connection);
  void enforce_timeouts();
  void drop(ConnectionId id);

  os::EventLoop* loop_;
  Listener listener_;
  Handlers handlers_;
  Limits limits_;
  std::map<ConnectionId, Connection> connections_;
  ConnectionId last_id_ = 0;
  os::Timer timeout_timer_;
  os::Timer accept_retry_timer_;
};

}  // namespace trimtab::http
