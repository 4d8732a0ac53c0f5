#pragma once
// HTTP/1.1 requests and responses, and their text. No I/O.
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "os/socket_owner.h"

namespace trimtab::http {

// A header, or a parameter of a query.
struct Field {
  std::string name;
  std::string value;
};

// What a client asks for, and whose connection it came over.
struct Request {
  std::string method;          // HEAD arrives as GET
  std::string target;          // the path with its query, as sent
  std::string path;            // not decoded
  std::vector<Field> query;    // decoded
  std::vector<Field> headers;  // with names in lower case
  std::string body;
  os::Caller caller = os::Caller::kStranger;

  [[nodiscard]] std::optional<std::string> header(std::string_view lower_case_name) const;
  // `parameter` gives the last query parameter of this name, and `parameters` gives all of them.
  [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> parameters(std::string_view name) const;
};

// What a handler answers. The server adds Content-Length and Connection.
struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::vector<Field> headers;
};

// Thrown when a request cannot be served. The client gets the status and the message.
class Refusal : public std::runtime_error {
 public:
  Refusal(int status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

Response json_response(const Value& value, int status = 200);
// {"error": message}
Response error_response(int status, std::string_view message);

// A request's line and headers, and what they say about its body and its connection.
struct Head {
  Request request;  // without its body
  std::size_t body_bytes = 0;
  bool wants_body = true;  // false for HEAD
  bool keeps_alive = true;
};

// `text` is what comes before the empty line. Throws Refusal for a malformed head, and for a chunked body: a
// body's size must be known before any of it is read.
Head parse_head(std::string_view text);

// The status line and headers. Without a length, the body ends with the connection.
std::string format_head(const Response& response, std::optional<std::size_t> length, bool keeps_alive);

// Undoes %XX. A % without two hexadecimal digits stands for itself.
std::string percent_decoded(std::string_view text);
std::string percent_encoded(std::string_view text);

}  // namespace trimtab::http
