#include "store/glob.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace trimtab {
namespace {

using ByteSet = std::bitset<256>;

std::size_t byte_of(char character) { return static_cast<unsigned char>(character); }

void add_byte_range(ByteSet& bytes, char first, char last) {
  for (std::size_t byte = byte_of(first); byte <= byte_of(last); ++byte) bytes.set(byte);
}

// False for a name that is no class.
bool add_byte_class(ByteSet& bytes, std::string_view name) {
  using namespace std::string_view_literals;
  // Each is a list of ranges.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kClasses = {{{"alnum", "09AZaz"},
                                                                                       {"alpha", "AZaz"},
                                                                                       {"blank", "  \t\t"},
                                                                                       {"cntrl", "\0\x1f\x7f\x7f"sv},
                                                                                       {"digit", "09"},
                                                                                       {"graph", "!~"},
                                                                                       {"lower", "az"},
                                                                                       {"print", " ~"},
                                                                                       {"punct", "!/:@[`{~"},
                                                                                       {"space", "  \t\n\r\r"},
                                                                                       {"upper", "AZ"},
                                                                                       {"xdigit", "09AFaf"}}};
  for (const auto& [known, ranges] : kClasses) {
    if (known != name) continue;
    for (std::size_t index = 0; index < ranges.size(); index += 2)
      add_byte_range(bytes, ranges[index], ranges[index + 1]);
    return true;
  }
  return false;
}

// Takes one character, or the one that a backslash protects. Nullopt at the end.
std::optional<char> take_character(std::string_view& rest) {
  if (rest.starts_with('\\')) rest.remove_prefix(1);
  if (rest.empty()) return std::nullopt;
  const char character = rest.front();
  rest.remove_prefix(1);
  return character;
}

// Takes what follows a [, up to and with its ]. Nullopt when that is malformed.
std::optional<ByteSet> take_brackets(std::string_view& rest) {
  const bool negated = rest.starts_with('!') || rest.starts_with('^');
  if (negated) rest.remove_prefix(1);
  ByteSet bytes;
  do {
    const std::size_t close = rest.find(']');
    if (rest.starts_with("[:") && close != std::string_view::npos && close >= 3 && rest[close - 1] == ':') {
      if (!add_byte_class(bytes, rest.substr(2, close - 3))) return std::nullopt;
      rest.remove_prefix(close + 1);
      continue;
    }
    const auto first = take_character(rest);
    if (!first) return std::nullopt;
    bytes.set(byte_of(*first));
    if (rest.size() < 2 || rest[0] != '-' || rest[1] == ']') continue;
    rest.remove_prefix(1);
    const auto last = take_character(rest);
    if (!last) return std::nullopt;
    add_byte_range(bytes, *first, *last);
  } while (!rest.starts_with(']'));
  rest.remove_prefix(1);
  return (negated ? ~bytes : bytes).reset('/');
}

// Takes what stands for one byte. The set is empty when that is malformed.
ByteSet take_byte_set(std::string_view& rest) {
  const char first = rest.front();
  if (first != '?' && first != '[') {
    const auto character = take_character(rest);
    return character ? ByteSet().set(byte_of(*character)) : ByteSet();
  }
  rest.remove_prefix(1);
  return first == '?' ? ByteSet().set().reset('/') : take_brackets(rest).value_or(ByteSet());
}

}  // namespace

Glob::Glob(std::string_view pattern) {
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t stars = std::min(rest.find_first_not_of('*'), rest.size());
    if (stars == 0) {
      tokens_.push_back({Token::Kind::kOne, take_byte_set(rest)});
      continue;
    }
    const bool starts_name = rest.size() == pattern.size() || pattern[pattern.size() - rest.size() - 1] == '/';
    rest.remove_prefix(stars);
    const bool any_depth = stars > 1 && starts_name && (rest.empty() || rest[0] == '/' || rest.starts_with("\\/"));
    const bool folders = any_depth && rest.starts_with('/');
    if (folders) rest.remove_prefix(1);
    tokens_.push_back({folders ? Token::Kind::kFolders : Token::Kind::kMany, ByteSet().set().set('/', any_depth)});
  }
}

bool Glob::matches(std::string_view path) const {
  const auto rules_out = [](const Token& token, char character) {
    return token.kind == Token::Kind::kOne && !token.bytes[byte_of(character)];
  };
  if (!tokens_.empty() && !path.empty() &&
      (rules_out(tokens_.front(), path.front()) || rules_out(tokens_.back(), path.back()))) {
    return false;
  }
  // reached[n]: the tokens so far can stand for the first n bytes.
  std::vector<std::uint8_t> reached(path.size() + 1);
  reached[0] = 1;
  for (const Token& token : tokens_) {
    bool before = reached[0] != 0;  // at the previous byte; for kFolders, at any earlier one
    bool any = before && token.kind != Token::Kind::kOne;
    reached[0] = any ? 1 : 0;
    for (std::size_t count = 1; count <= path.size(); ++count) {
      const bool was = reached[count] != 0;
      const bool fits = token.bytes[byte_of(path[count - 1])];
      bool now = before && fits;
      if (token.kind == Token::Kind::kMany) now = was || (reached[count - 1] != 0 && fits);
      if (token.kind == Token::Kind::kFolders) now = was || (before && path[count - 1] == '/');
      before = was || (before && token.kind == Token::Kind::kFolders);
      reached[count] = now ? 1 : 0;
      any = any || now;
    }
    if (!any) return false;
  }
  return reached.back() != 0;
}

}  // namespace trimtab
