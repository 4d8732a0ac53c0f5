#pragma once
#include <functional>
#include <map>
#include <string>

#include "os/event_loop.h"
#include "os/file.h"

namespace trimtab::agent {

struct HttpRequest {
  std::string method;
  std::string target;  // the path, with its query
  std::string body;
};

struct HttpReply {
  int status = 200;
  std::string json;
};

// As much of HTTP/1.1 as a JSON client needs, on a free port of 127.0.0.1. It never blocks, and drops a connection
// whose request is malformed or too large.
class LoopbackHttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  // Throws os::Error. The handler must not destroy the server.
  LoopbackHttpServer(os::EventLoop& loop, Handler handler);
  LoopbackHttpServer(const LoopbackHttpServer&) = delete;
  LoopbackHttpServer& operator=(const LoopbackHttpServer&) = delete;
  ~LoopbackHttpServer();

  [[nodiscard]] int port() const { return port_; }

 private:
  struct Connection {
    os::File socket;
    std::string received;
    std::string unsent;
  };

  void accept_connection();
  // These three return false when the connection is to be dropped.
  bool receive(Connection& connection);
  bool answer(Connection& connection);
  bool send_unsent(Connection& connection);
  void drop(int fd);

  os::EventLoop* loop_;
  Handler handler_;
  os::File listener_;
  int port_ = 0;
  std::map<int, Connection> connections_;
};

}  // namespace trimtab::agent
