#pragma once
// Who may ask. The other users of a login node can reach its loopback, and so can any page in the user's browser.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "http/message.h"

namespace trimtab::server {

enum class Access : std::uint8_t {
  kToken,     // as `Authorization: Bearer TOKEN` or `?token=TOKEN`
  kSameUser,  // this user's programs on this machine, for clients that cannot send a token
};

struct Gate {
  std::string token;
  std::vector<std::string> hosts;  // names by which the server is reached, besides localhost and numeric addresses
  bool read_only = false;
  bool refuses_strangers = false;  // even with the token, which they may have read

  // Nullopt for a request that may pass. Host and Origin are checked whatever the access.
  [[nodiscard]] std::optional<http::Response> refusal(const http::Request& request, Access access) const;
};

}  // namespace trimtab::server
