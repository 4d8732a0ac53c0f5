#include "document/encoding.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace trimtab {

std::string escape_for_yaml(std::string_view json) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kEscapes = {{{"\x7f", "\\u007f"},
                                                                                      {"\u2028", "\\u2028"},
                                                                                      {"\u2029", "\\u2029"},
                                                                                      {"\ufeff", "\\ufeff"},
                                                                                      {"\ufffe", "\\ufffe"},
                                                                                      {"\uffff", "\\uffff"}}};
  std::string escaped;
  for (const char character : json) {
    const auto byte = static_cast<unsigned char>(character);
    escaped.push_back(character);
    if (byte < 0x7f) continue;
    if (byte < 0xa0 && escaped.size() > 1 && escaped[escaped.size() - 2] == '\xc2') {
      escaped.replace(escaped.size() - 2, 2, fmt::format("\\u{:04x}", byte));
    }
    for (const auto& [raw, escape] : kEscapes) {
      if (escaped.ends_with(raw)) escaped.replace(escaped.size() - raw.size(), raw.size(), escape);
    }
  }
  return escaped;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

}  // namespace trimtab
