#include "core/python_json.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

std::string with_bare_words(const Value& value) {
  if (value.is_number() && !std::isfinite(value.as_number())) {
    const std::string quoted = to_json(value);
    return quoted.substr(1, quoted.size() - 2);
  }
  if (!value.is_map() && !value.is_list()) return to_json(value);
  std::vector<std::string> parts;
  if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) parts.push_back(to_json(key) + ": " + with_bare_words(member));
    return "{" + join(parts, ", ") + "}";
  }
  for (const Value& item : value.as_list()) parts.push_back(with_bare_words(item));
  return "[" + join(parts, ", ") + "]";
}

std::string in_ascii(std::string_view json) {
  std::string text;
  for (std::size_t at = 0; at < json.size();) {
    const auto lead = static_cast<unsigned char>(json[at++]);
    const int following = lead < 0x80 ? 0 : std::countl_one(lead) - 1;
    std::uint32_t code = following == 0 ? lead : lead & (0x3fU >> static_cast<unsigned>(following));
    for (int index = 0; index < following && at < json.size(); ++index)
      code = (code << 6U) | (static_cast<unsigned char>(json[at++]) & 0x3fU);
    if (code >= 0x10000) {
      text += fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (code >> 10U), 0xdc00 + (code & 0x3ffU));
    } else {
      text += following == 0 ? std::string(1, static_cast<char>(code)) : fmt::format("\\u{:04x}", code);
    }
  }
  return text;
}

}  // namespace

std::string to_python_json(const Value& value) { return in_ascii(with_bare_words(value)); }

}  // namespace trimtab
