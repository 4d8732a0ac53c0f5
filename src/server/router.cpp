#include "server/router.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "views/log_piece.h"

namespace trimtab::server {
namespace {

std::vector<std::string> parts_of(std::string_view path) {
  std::vector<std::string> parts = split(path, '/');
  std::erase(parts, "");
  return parts;
}

std::optional<std::vector<http::Field>> match(const std::vector<std::string>& pattern,
                                              const std::vector<std::string>& parts) {
  if (pattern.size() != parts.size()) return std::nullopt;
  std::vector<http::Field> named;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string& expected = pattern[index];
    if (expected.starts_with('{')) {
      named.push_back({expected.substr(1, expected.size() - 2), http::percent_decoded(parts[index])});
    } else if (expected != parts[index]) {
      return std::nullopt;
    }
  }
  return named;
}

Reply run_handler(const Router::Handler& handler, const Call& call) {
  try {
    return handler(call);
  } catch (const http::Refusal& refusal) {
    return http::error_response(refusal.status(), refusal.what());
  } catch (const ForbiddenLog& error) {
    return http::error_response(403, error.what());
  } catch (const InputError& error) {
    return http::error_response(400, error.what());
  } catch (const FormatError& error) {
    return http::error_response(400, error.what());
  } catch (const std::exception& error) {
    return http::error_response(500, error.what());
  }
}

}  // namespace

const std::string& Call::part(std::string_view name) const {
  const auto found = std::ranges::find(parts, name, &http::Field::name);
  require(found != parts.end(), "a route's pattern names the part");
  return found->value;
}

std::optional<std::int64_t> Call::number(std::string_view name, std::int64_t least, std::int64_t most) const {
  const auto text = request.parameter(name);
  if (!text) return std::nullopt;
  const auto value = parse_integer(*text);
  if (value && *value >= least && *value <= most) return value;
  const std::string range =
      most == INT64_MAX ? fmt::format("of {} or more", least) : fmt::format("from {} to {}", least, most);
  throw InputError(fmt::format("'{}' is a whole number {} (found '{}')", name, range, *text));
}

Value Call::json() const { return trim(request.body).empty() ? Value() : parse_json(request.body); }

void Router::add(std::string method, std::string_view pattern, Handler handler) {
  routes_.push_back({std::move(method), parts_of(pattern), std::move(handler)});
}

Reply Router::route(const http::Request& request, std::string_view path) const {
  const std::vector<std::string> parts = parts_of(path);
  std::vector<std::string> methods;
  for (const Route& route : routes_) {
    auto named = match(route.pattern, parts);
    if (!named) continue;
    if (route.method == request.method) return run_handler(route.handler, {request, std::move(*named)});
    methods.push_back(route.method);
  }
  if (methods.empty()) return http::error_response(404, fmt::format("there is nothing at {}", request.path));
  http::Response refusal = http::error_response(405, fmt::format("{} takes {}", request.path, join(methods, " or ")));
  refusal.headers.push_back({"Allow", join(methods, ", ")});
  return refusal;
}

}  // namespace trimtab::server
