#include "command/python_text.h"

#include <fmt/core.h>

#include "command/hydra_override.h"
#include "core/text.h"

namespace trimtab {
namespace {

std::string python_literal(std::string_view text) {
  const char quote = text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string literal(1, quote);
  for (const char byte : text) {
    if (const std::size_t named = std::string_view("\n\r\t").find(byte); named != std::string_view::npos) {
      literal.append({'\\', "nrt"[named]});
    } else if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7f') {
      literal += fmt::format("\\x{:02x}", static_cast<int>(byte));
    } else {
      if (byte == quote || byte == '\\') literal.push_back('\\');
      literal.push_back(byte);
    }
  }
  return literal + quote;
}

std::string python_repr(const Value& value) {
  if (value.is_string()) return python_literal(value.as_string());
  if (value.is_number()) return python_number(value);
  if (value.is_null()) return "None";
  if (value.is_bool()) return value.as_bool() ? "True" : "False";
  std::vector<std::string> parts;
  if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) parts.push_back(python_literal(key) + ": " + python_repr(member));
    return "{" + join(parts, ", ") + "}";
  }
  for (const Value& item : value.items()) parts.push_back(python_repr(item));
  const std::string inner = join(parts, ", ");
  if (value.is_tuple()) return "(" + inner + (parts.size() == 1 ? ",)" : ")");
  return "[" + inner + "]";
}

}  // namespace

std::string python_text(const Value& value) { return value.is_string() ? value.as_string() : python_repr(value); }

}  // namespace trimtab
