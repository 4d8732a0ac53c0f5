#pragma once
// Who is at the other end of a TCP connection that began on this machine.
#include <cstdint>

#include "os/file.h"

namespace trimtab::os {

// The user behind a connection, relative to this process's user.
enum class Caller : std::uint8_t {
  kStranger,  // another user, another machine, or someone who has already closed the socket
  kSameUser,
  kRoot,     // when this process is not root's
  kUnknown,  // the system does not tell whose sockets are whose
};

// `connection` is one that this process has accepted.
Caller caller_of(const File& connection);

}  // namespace trimtab::os
