#pragma once
#include <optional>
#include <string>

#include "os/file.h"
#include "os/socket_owner.h"

namespace trimtab::http {

// A TCP socket that accepts connections without blocking.
class Listener {
 public:
  // A new connection, and whether its other end is a process of this user.
  struct Accepted {
    os::File socket;
    os::Caller caller = os::Caller::kStranger;
  };

  // `address` is numeric, IPv4 or IPv6; port 0 is any free one. Throws os::Error.
  Listener(const std::string& address, int port);

  [[nodiscard]] int fd() const { return socket_.fd(); }
  [[nodiscard]] int port() const { return port_; }
  // Nullopt, with errno set, when no connection can be accepted now.
  [[nodiscard]] std::optional<Accepted> accept() const;

 private:
  os::File socket_;
  int port_ = 0;
};

bool is_numeric_address(const std::string& text);
bool is_loopback_address(const std::string& text);

}  // namespace trimtab::http
