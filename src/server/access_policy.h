#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "http/message.h"
#include "server/tokens.h"

namespace trimtab::server {

// What a request must prove to reach a group of routes.
enum class Access : std::uint8_t {
  kToken,     // as `Authorization: Bearer TOKEN` or `?token=TOKEN`
  kSameUser,  // this user's programs on this machine, for clients that cannot send a token
};

// Decides which requests a server answers. Listening on loopback is not enough: the other users of a login node can
// reach that, and so can any page in the user's browser.
struct AccessPolicy {
  Tokens tokens;
  std::vector<std::string> hosts;  // names by which the server is reached, besides localhost and numeric addresses
  bool read_only = false;
  bool refuses_strangers = false;  // refuses other users even with the token, which they may have read

  // The token for the link that is printed.
  [[nodiscard]] const std::string& token() const { return tokens.granting(read_only ? Right::kRead : Right::kSteer); }
  // What the request's token lets it do on this server.
  [[nodiscard]] Right right_of(const http::Request& request) const;
  // The response that refuses a request, or nullopt to let it pass. Host and Origin are checked whatever the access.
  [[nodiscard]] std::optional<http::Response> refusal(const http::Request& request, Access access) const;
};

}  // namespace trimtab::server
