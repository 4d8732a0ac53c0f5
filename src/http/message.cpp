#include "http/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cctype>
#include <charconv>

#include "core/json.h"
#include "core/text.h"

namespace trimtab::http {
namespace {

namespace beast = boost::beast;

std::optional<std::string> last_named(const std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields.rbegin(), fields.rend(), name, &Field::name);
  return found == fields.rend() ? std::nullopt : std::optional(found->value);
}

std::vector<Field> parse_query(std::string text) {
  std::ranges::replace(text, '+', ' ');
  std::vector<Field> query;
  for (const std::string& pair : split(text, '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = std::min(pair.find('='), pair.size());
    query.push_back(
        {percent_decoded(pair.substr(0, equals)), percent_decoded(pair.substr(std::min(equals + 1, pair.size())))});
  }
  return query;
}

// Collects what Beast's parser finds in a request's head. It is never given a body or a response.
class HeadParser : public beast::http::basic_parser<true> {
 public:
  Head head;

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(beast::http::verb verb, Text method, Text target, int version, Error& /*error*/) override {
    if (!target.starts_with('/')) throw Refusal(400, "the request's target must be a path that begins with /");
    const std::size_t mark = std::min(target.find('?'), target.size());
    head.wants_body = verb != beast::http::verb::head;
    head.keeps_alive = version == 11;
    head.request = {.method = head.wants_body ? method : "GET",
                    .target = target,
                    .path = target.substr(0, mark),
                    .query = parse_query(target.substr(std::min(mark + 1, target.size())))};
  }

  // Two readings of where a request ends, or of whom it is for, would let one request hide in another.
  void on_field_impl(beast::http::field /*field*/, Text spelling, Text value, Error& /*error*/) override {
    std::string name = lower_case(spelling);
    if ((name == "content-length" || name == "host" || name == "origin") && head.request.header(name)) {
      throw Refusal(400, fmt::format("the header {} is repeated", name));
    }
    head.request.headers.push_back({std::move(name), value});
  }

  void on_response_impl(int, Text, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  std::size_t on_body_impl(Text, Error&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, Error&) override { return 0; }
  void on_finish_impl(Error&) override {}
};

}  // namespace

std::optional<std::string> Request::header(std::string_view lower_case_name) const {
  return last_named(headers, lower_case_name);
}

std::optional<std::string> Request::parameter(std::string_view name) const { return last_named(query, name); }

std::vector<std::string> Request::parameters(std::string_view name) const {
  std::vector<std::string> values;
  for (const Field& field : query) {
    if (field.name == name) values.push_back(field.value);
  }
  return values;
}

Response json_response(const Value& value, int status) { return {status, to_json(value)}; }

Response error_response(int status, std::string_view message) {
  return json_response(Value::map({{"error", valid_utf8(message)}}), status);
}

Head parse_head(std::string_view text) {
  const std::string whole = std::string(text) + "\r\n\r\n";
  // Beast would join a folded header's lines, where a proxy in front may have read them as two headers.
  if (whole.find("\r\n ") != std::string::npos || whole.find("\r\n\t") != std::string::npos) {
    throw Refusal(400, "a header of the request is folded over several lines");
  }
  HeadParser parser;
  // The server has limits of its own, which its messages name.
  parser.header_limit(UINT32_MAX);
  parser.body_limit(boost::none);
  beast::error_code error;
  parser.put(boost::asio::const_buffer(whole.data(), whole.size()), error);
  if (error) throw Refusal(400, "the request is not valid HTTP/1.1: " + error.message());
  if (parser.head.request.header("transfer-encoding")) throw Refusal(411, "send the body with a Content-Length");
  parser.head.body_bytes = parser.content_length().value_or(0);
  parser.head.keeps_alive = parser.head.keeps_alive && parser.keep_alive();
  return std::move(parser.head);
}

std::string format_head(const Response& response, std::optional<std::size_t> length, bool keeps_alive) {
  const std::string_view phrase = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n", response.status, phrase, response.content_type);
  if (length && response.status != 304) text += fmt::format("Content-Length: {}\r\n", *length);
  if (!keeps_alive) text += "Connection: close\r\n";
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, printable(value));
  return text + "\r\n";
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded.push_back(is_escape ? static_cast<char>(byte) : text[at]);
    if (is_escape) at += 2;
  }
  return decoded;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_plain = std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_' || byte == '~';
    encoded += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace trimtab::http
