#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.h"

namespace trimtab::server {

// A request, with the parts of its path that the route's pattern names.
struct Call {
  const http::Request& request;
  std::vector<http::Field> parts;  // decoded

  [[nodiscard]] const std::string& part(std::string_view name) const;
  // A numeric query parameter. Throws InputError unless it is a whole number within the bounds.
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view name, std::int64_t least, std::int64_t most) const;
  // The body as JSON, or null if it is empty. Throws FormatError.
  [[nodiscard]] Value json() const;
};

// A handler's answer: a whole response, or the start of one with a stream that continues it.
struct Reply {
  // Gives what is to be sent next, often nothing. It is asked a few times a second, and must not throw.
  using Stream = std::function<std::string()>;
  // A stream looks for news when it is asked at least this many milliseconds after its last look.
  static constexpr std::int64_t kStreamInterval = 700;

  Reply(http::Response whole) : response(std::move(whole)) {}
  Reply(const Value& json) : response(http::json_response(json)) {}
  Reply(http::Response start, Stream rest) : response(std::move(start)), stream(std::move(rest)) {}

  http::Response response;
  Stream stream;
};

// Finds the handler for a request by its method and path.
class Router {
 public:
  // Runs on any of several threads, and may block. What it throws becomes {"error": message}: an http::Refusal with
  // its status, a ForbiddenLog with 403, another InputError or a FormatError with 400, and the rest with 500.
  using Handler = std::function<Reply(const Call&)>;

  // In a pattern such as "/trials/{id}", braces stand for one part of the path. The first match wins.
  void add(std::string method, std::string_view pattern, Handler handler);

  // Never throws.
  [[nodiscard]] Reply route(const http::Request& request, std::string_view path) const;

 private:
  struct Route {
    std::string method;
    std::vector<std::string> pattern;
    Handler handler;
  };

  std::vector<Route> routes_;
};

}  // namespace trimtab::server
