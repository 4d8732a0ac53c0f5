#include "executors/kubernetes/errors.h"

#include <algorithm>

#include "executors/client_calls.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"

namespace trimtab::kubernetes {
namespace {

// Empty if `text` lacks the marker.
std::string_view word_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + marker.size());
  text = text.substr(0, text.find_first_of(" \n"));
  return text.substr(0, text.find_last_not_of(",.") + 1);
}

// "exceeded quota: q, requested: cpu=8,pods=1, used: cpu=0,pods=4, limited: cpu=4,pods=4". A limit of 0 is how an
// administrator closes a namespace for a while.
bool exceeds_whole_quota(std::string_view error_text) {
  const std::vector<std::string> limits = split(word_after(error_text, "limited: "), ',');
  return std::ranges::any_of(split(word_after(error_text, "requested: "), ','), [&](const std::string& request) {
    const std::string key = request.substr(0, request.find('=') + 1);
    const auto limit = std::ranges::find_if(limits, [&](const std::string& one) { return one.starts_with(key); });
    if (key.empty() || limit == limits.end()) return false;
    const double most = parse_quantity(limit->substr(key.size())).value_or(0);
    return most > 0 && parse_quantity(request.substr(key.size())).value_or(0) > most;
  });
}

bool is_server_trouble(std::string_view error_text) {
  return mentions(error_text, {"failed calling webhook", "Unable to connect to the server", "connection to the server",
                               "(TooManyRequests)", "oo many requests", "(ServiceUnavailable)", "(ServerTimeout)",
                               "(Timeout)", "unable to handle the request", "etcdserver:", "not yet ready to handle"});
}

}  // namespace

FaultKind classify_refusal(std::string_view error_text) {
  if (mentions(error_text, {"exceeded quota"}))
    return exceeds_whole_quota(error_text) ? FaultKind::kPermanent : FaultKind::kTransient;
  if (is_server_trouble(error_text) ||
      mentions(error_text, {"status unknown for quota", "Operation cannot be fulfilled", "Internal error occurred",
                            "Timeout: ", "timed out", "deadline exceeded", "connection refused"})) {
    return FaultKind::kTransient;
  }
  const bool is_final = mentions(
      error_text, {"(Forbidden)", "(BadRequest)", "(NotFound)", "(Invalid)", " is invalid", "denied the request",
                   "denied request", "violates PodSecurity", "failed quota", " usage per ", "no matches for kind",
                   "doesn't have a resource type", "context was not found", "\" does not exist",
                   "error loading config file", "no such file or directory", "unknown field"});
  return is_final ? FaultKind::kPermanent : FaultKind::kUnknown;
}

// An image's name may hold any digits, so HTTP's codes are known by their words.
FaultKind classify_start_failure(std::string_view error_text) {
  const bool is_throttled =
      mentions(error_text, {"QPS exceeded", "Too Many Requests", "toomanyrequests", "TOOMANYREQUESTS", "ate limit",
                            "Rate exceeded", "uota exceeded", "over the account limit"});
  const bool is_registry_down = mentions(error_text, {"RegistryUnavailable", "Service Unavailable", "Bad Gateway",
                                                      "Gateway Time", "Internal Server Error"});
  const bool was_interrupted =
      mentions(error_text, {"unexpected EOF", "connection reset", "TLS handshake timeout", "context canceled",
                            "context deadline exceeded", "timed out waiting for the condition", "is reserved for"});
  if (is_throttled || is_registry_down || was_interrupted) return FaultKind::kTransient;
  const bool image_is_unavailable =
      mentions(error_text, {"Image"}) &&
      mentions(error_text, {": not found", "manifest unknown", "access denied", "no match for platform",
                            "no matching manifest", "Unauthorized", "unauthorized:", "403 Forbidden"});
  return image_is_unavailable || mentions(error_text, {"InvalidImageName", "ErrImageNeverPull", "non-root"})
             ? FaultKind::kPermanent
             : FaultKind::kUnknown;
}

bool is_unauthorized(std::string_view errors) {
  return mentions(errors, {"(Unauthorized)", "You must be logged in", "asked for the client to provide credentials",
                           "tls: expired certificate", "tls: bad certificate"});
}

bool is_plugin_failure(std::string_view errors) { return mentions(errors, {"getting credentials: "}); }

ConnectionFault fault_of_exec(std::string_view error_text) {
  // "No agent available" comes from the tunnel between the control plane and all nodes.
  if (is_server_trouble(error_text) || mentions(error_text, {"No agent available"})) return ConnectionFault::kPlatform;
  return mentions(error_text, {"(Forbidden)", " is forbidden: ", "denied the request"}) ? ConnectionFault::kDenied
                                                                                        : ConnectionFault::kHost;
}

// Under a node's pressure the kubelet names every container that uses more than it requested, which without a request
// is any use at all. Such a trial is to blame only if it used much, and at least what the node lacked.
bool is_own_eviction(std::string_view message) {
  constexpr double kMuch = 100 << 20;
  if (mentions(message, {"exceeds the", "exceeded its local"})) return true;
  std::size_t at = message.find(std::string("Container ") + kContainer + " was using ");
  if (at == std::string_view::npos) at = message.find(". Pod ");  // with resources for the whole pod
  if (at == std::string_view::npos) return false;
  const auto amount = [](std::string_view text, std::string_view marker) {
    return parse_quantity(word_after(text, marker)).value_or(0);
  };
  const std::string_view blame = message.substr(at, message.find(". ", at + 1) - at);
  if (amount(blame, "request is ") > 0 || amount(blame, "its request of ") > 0) return true;
  const double shortfall = amount(message, "Threshold quantity: ") - amount(message, "available: ");
  return amount(blame, " was using ") >= std::max(kMuch, shortfall);
}

}  // namespace trimtab::kubernetes
