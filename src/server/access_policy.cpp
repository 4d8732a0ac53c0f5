#include "server/access_policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "http/listener.h"

namespace trimtab::server {
namespace {

// The port says nothing, since `ssh -L` may change it.
std::string without_port(const std::string& authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

bool is_named(const AccessPolicy& policy, const std::string& host) {
  return std::ranges::any_of(policy.hosts, [&host](const std::string& name) { return lower_case(name) == host; });
}

// A stranger's name that was made to resolve to this machine would give that stranger's pages our origin.
bool is_our_host(const AccessPolicy& policy, const std::string& host) {
  return host == "localhost" || http::is_numeric_address(host) || is_named(policy, host);
}

// A proxy may rewrite Host and leave Origin as it is, so a host that the user named counts too.
bool is_our_origin(const AccessPolicy& policy, const std::string& origin, const std::string& authority) {
  const std::size_t scheme = origin.find("://");
  if (scheme == std::string::npos) return false;
  const std::string origin_authority = origin.substr(scheme + 3);
  return origin_authority == authority || is_named(policy, without_port(origin_authority));
}

std::string bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string header = request.header("authorization").value_or("");
  return lower_case(header).starts_with(kScheme) ? header.substr(kScheme.size()) : "";
}

}  // namespace

Right AccessPolicy::right_of(const http::Request& request) const {
  // Behind a proxy, which `hosts` would name, everybody's connections may be this user's.
  const bool is_owner = request.caller == os::Caller::kSameUser && hosts.empty();
  Right right = Right::kNone;
  for (const std::string& token : {request.parameter("token").value_or(""), bearer_token(request)})
    right = std::max({right, tokens.right_of(token), is_owner ? tokens.earlier_right_of(token) : Right::kNone});
  return read_only ? std::min(right, Right::kRead) : right;
}

std::optional<http::Response> AccessPolicy::refusal(const http::Request& request, Access access) const {
  const std::string authority = lower_case(request.header("host").value_or(""));
  if (const std::string host = without_port(authority); !is_our_host(*this, host)) {
    return http::error_response(
        403, fmt::format("this server does not answer to the name '{}'; --allow-host adds a name", host));
  }
  if (const auto origin = request.header("origin"); origin && !is_our_origin(*this, lower_case(*origin), authority)) {
    return http::error_response(
        403, fmt::format("a page from {} may not use this server; behind a proxy, name it with --allow-host", *origin));
  }
  if (access == Access::kSameUser && request.caller != os::Caller::kSameUser) {
    return http::error_response(
        403, request.caller == os::Caller::kUnknown
                 ? "this system does not tell whose connection this is, so only the API with a token can be used"
                 : "this part of the server answers only the user who started it, on its own machine");
  }
  if (access == Access::kToken && right_of(request) == Right::kNone) {
    http::Response response =
        http::error_response(401, "the token is missing or wrong: open the whole link that trimtab printed");
    response.headers.push_back({"WWW-Authenticate", "Bearer"});
    return response;
  }
  if (refuses_strangers && request.caller == os::Caller::kStranger) {
    return http::error_response(
        403,
        "this server's link went to a file or a pipe, so it works only for the user who started "
        "it; to let others in, start it with a token of your own in TRIMTAB_UI_TOKEN");
  }
  if (read_only && request.method != "GET")
    return http::error_response(403, "this server was started with --read-only");
  if (access == Access::kToken && request.method != "GET" && right_of(request) != Right::kSteer)
    return http::error_response(403, "this token is that of a --read-only link, and cannot change anything");
  return std::nullopt;
}

}  // namespace trimtab::server
