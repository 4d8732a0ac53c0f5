#include <algorithm>

#include "document/document.h"

namespace trimtab {

std::string without_json_comments(std::string_view text) {
  constexpr std::size_t kNone = std::string_view::npos;
  std::string plain(text);
  std::size_t comma = kNone;  // one that only spaces and comments have followed so far
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::size_t close = rest[1] == '*' ? rest.find("*/", 2) : std::min(rest.find('\n'), rest.size());
      if (close == kNone) break;
      for (const std::size_t end = at + close + (rest[1] == '*' ? 2 : 0); at < end; ++at) {
        if (text[at] != '\n') plain[at] = ' ';
      }
      --at;
    } else if (rest[0] == '"') {
      for (++at; at < text.size() && text[at] != '"' && text[at] != '\n';) at += text[at] == '\\' ? 2 : 1;
      comma = kNone;
    } else if (std::string_view(" \t\r\n").find(rest[0]) == kNone) {
      if (comma != kNone && (rest[0] == '}' || rest[0] == ']')) plain[comma] = ' ';
      comma = rest[0] == ',' ? at : kNone;
    }
  }
  return plain;
}

}  // namespace trimtab
