#include "http/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/json.h"
#include "core/text.h"

namespace trimtab::http {
namespace {

std::optional<std::string> last_named(const std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields.rbegin(), fields.rend(), name, &Field::name);
  return found == fields.rend() ? std::nullopt : std::optional(found->value);
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(byte)) != std::string_view::npos;
  });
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

Head parse_request_line(std::string_view line) {
  const std::vector<std::string> words = split(line, ' ');
  if (words.size() != 3 || !is_token(words[0]) || !words[1].starts_with('/') || !words[2].starts_with("HTTP/1.")) {
    throw Refusal(400, "the request does not begin with METHOD /PATH HTTP/1.1");
  }
  const std::string& target = words[1];
  const std::size_t mark = std::min(target.find('?'), target.size());
  return {.request = {.method = words[0] == "HEAD" ? "GET" : words[0],
                      .target = target,
                      .path = target.substr(0, mark),
                      .query = parse_query(target.substr(std::min(mark + 1, target.size())))},
          .wants_body = words[0] != "HEAD",
          .keeps_alive = words[2] != "HTTP/1.0"};
}

// Two readings of where a request ends, or of whom it is for, would let one request hide in another.
void add_header(Request& request, std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos || !is_token(line.substr(0, colon))) throw Refusal(400, "a header is malformed");
  std::string name = lower_case(line.substr(0, colon));
  if ((name == "content-length" || name == "host" || name == "origin") && request.header(name)) {
    throw Refusal(400, fmt::format("the header {} is repeated", name));
  }
  request.headers.push_back({std::move(name), std::string(trim(line.substr(colon + 1)))});
}

std::string_view phrase_of(int status) {
  switch (status) {
    case 200: return "OK";
    case 201: return "Created";
    case 304: return "Not Modified";
    case 308: return "Permanent Redirect";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 408: return "Request Timeout";
    case 411: return "Length Required";
    case 413: return "Content Too Large";
    case 431: return "Request Header Fields Too Large";
    default: return "Error";
  }
}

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
  const auto take_line = [&text] {
    const std::string_view line = text.substr(0, text.find("\r\n"));
    text.remove_prefix(std::min(line.size() + 2, text.size()));
    if (std::ranges::any_of(line, [](unsigned char byte) { return byte < ' ' && byte != '\t'; })) {
      throw Refusal(400, "the request's head holds a control character");
    }
    return line;
  };
  Head head = parse_request_line(take_line());
  while (!text.empty()) add_header(head.request, take_line());

  if (head.request.header("transfer-encoding")) throw Refusal(411, "send the body with a Content-Length");
  const std::string length = head.request.header("content-length").value_or("0");
  const auto [end, error] = std::from_chars(length.data(), length.data() + length.size(), head.body_bytes);
  if (error != std::errc() || end != length.data() + length.size()) throw Refusal(400, "Content-Length is no length");
  if (lower_case(head.request.header("connection").value_or("")) == "close") head.keeps_alive = false;
  return head;
}

std::string format_head(const Response& response, std::optional<std::size_t> length, bool keeps_alive) {
  std::string text = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n", response.status, phrase_of(response.status),
                                 response.content_type);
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

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

}  // namespace trimtab::http
