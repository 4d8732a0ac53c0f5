#include "core/python_json.h"

#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>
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

std::string in_ascii(const std::string& json) {
  std::string text;
  for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>(json))
    text += unit < 0x80 ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04x}", int{unit});
  return text;
}

}  // namespace

std::string to_python_json(const Value& value) { return in_ascii(with_bare_words(value)); }

}  // namespace trimtab
