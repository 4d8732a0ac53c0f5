#pragma once
#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "http/server.h"
#include "os/event_loop.h"
#include "os/worker_pool.h"
#include "server/access_policy.h"
#include "server/router.h"

namespace trimtab::server {

// Where a WebServer listens, and whom it answers.
struct WebServerOptions {
  std::string address = "127.0.0.1";
  std::optional<int> port;  // 0 is any free port; nullopt is the usual port, or any if that is taken
  std::string prefix;       // "/lab/trimtab", for a proxy that passes its path on; empty for none
  AccessPolicy access_policy;
};

// Serves routers over HTTP on threads of its own, after checking each request against the access policy.
class WebServer {
 public:
  // Takes the port at once. Throws InputError when it cannot.
  explicit WebServer(WebServerOptions options);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  // Waits for the handlers that are at work.
  ~WebServer();

  // Call this before `start`. The router's patterns begin after `prefix`, and the longest prefix wins.
  void mount(std::string prefix, Access access, Router router);
  void start();

  [[nodiscard]] const WebServerOptions& options() const { return options_; }
  [[nodiscard]] int port() const { return server_.port(); }
  // "http://127.0.0.1:8722", with the prefix if there is one.
  [[nodiscard]] std::string base_url() const;
  // Waits until the event streams have told how the run ended, and gives the pages a moment to ask for the rest.
  void linger() const;

 private:
  using ConnectionId = http::Server::ConnectionId;
  struct Mount {
    std::string prefix;
    Access access;
    Router router;
  };

  // The mount that a path lies under, or null, and the rest of the path.
  [[nodiscard]] std::pair<const Mount*, std::string_view> resolve(std::string_view path) const;
  [[nodiscard]] std::optional<http::Response> admit(const http::Request& request) const;
  void serve(ConnectionId id, http::Request request);
  void deliver(ConnectionId id, Reply reply);
  void poll_streams();

  WebServerOptions options_;
  std::vector<Mount> mounts_;
  os::EventLoop loop_;
  http::Server server_;
  std::map<ConnectionId, std::shared_ptr<Reply::Stream>> streams_;
  std::atomic<bool> has_streams_ = false;  // true while a round of polling is under way or due
  std::atomic<os::Millis> last_busy_ = 0;
  std::atomic<os::Millis> last_round_began_ = 0;  // of the latest round of polling that has been sent
  std::atomic<int> unanswered_ = 0;
  os::Timer poll_timer_;
  os::WorkerPool readers_;
  os::WorkerPool writers_;        // a pool of its own, since a request to stop waits for the trials
  os::WorkerPool model_fitters_;  // a pool of its own, since requests for importances wait for a model
  std::jthread thread_;
};

}  // namespace trimtab::server
