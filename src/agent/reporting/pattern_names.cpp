#include "agent/reporting/pattern_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "core/text.h"

namespace trimtab::agent {
namespace {

bool is_digit(char character) { return std::isdigit(static_cast<unsigned char>(character)) != 0; }
bool is_name_part(char character) { return is_word_part(character) || is_digit(character); }

}  // namespace

bool is_word_part(char character) {
  return std::isalpha(static_cast<unsigned char>(character)) != 0 || character == '_';
}

bool continues_a_name(std::string_view line, std::size_t start) {
  const auto joins = [&](std::size_t at) {
    return std::string_view("/.-").find(line[at]) != std::string_view::npos && at > 0 && is_name_part(line[at - 1]);
  };
  std::size_t begin = start;
  while (begin > 0 && (is_name_part(line[begin - 1]) || joins(begin - 1))) --begin;
  const std::string_view before = line.substr(begin, start - begin);
  return std::ranges::any_of(before, is_word_part) && !parse_number(before);
}

PatternName::PatternName(std::string_view pattern, bool counts) : counts_(counts) {
  // One piece of an expression: an escape, a class, flags, a count, a word, or any other sign.
  static const RE2 kPiece(
      R"((\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[a-zA-Z-]*[:)]|\{[\d,]+\}|\w+|\C))");
  // What, standing before the name, matches no part of a longer one.
  static const RE2 kEndsLeft(
      R"((?:^(?:\(\?\w+\))?\^?(?:\.[*+]\??)?|\\[sb][*+]?|\\[^\w./-]|[ ,:;='"<>-]\s[*+]?|[ ,:;='"<>][*+]?|\\d[*+]?\.[*+]\??)$)");
  // What, standing after it, asks for more of a name.
  static const RE2 kOpensRight(
      R"(^(?:[(){?*+/-]|\\[wSd./-]|\.(?:[^*+]|$)|\.[*+]\??\w|\[[^^\]][^\]]*(?:\w-\w|\\w)|\[\w))");
  re2::StringPiece rest(pattern.data(), pattern.size());
  std::string_view name;
  for (re2::StringPiece piece; RE2::Consume(&rest, kPiece, &piece) && piece != "(";) {
    if (piece == "|") return;
    if (is_word_part(piece[0])) name = {piece.data(), piece.size()};
  }
  if (name.size() < 2) return;
  const auto start = static_cast<std::size_t>(name.data() - pattern.data());
  name_ = lower_case(name);
  is_open_left_ = !RE2::PartialMatch(std::string(pattern.substr(0, start)), kEndsLeft);
  is_open_right_ = RE2::PartialMatch(std::string(pattern.substr(start + name.size())), kOpensRight);
}

// Digits belong to the name where a value follows them, as in acc5=0.9 and mAP50-95: 0.4.
bool PatternName::continues_after(std::string_view rest) const {
  static const RE2 kLetters(R"(^/?[A-Za-z_])");
  static const RE2 kDigits(R"(^@?\d[\w-]*\s?[=:]\s*[-+.\d])");
  const re2::StringPiece text(rest.data(), rest.size());
  return RE2::PartialMatch(text, kLetters) || (!counts_ && RE2::PartialMatch(text, kDigits));
}

std::string PatternName::hide_longer_names(std::string line) const {
  if (name_.empty()) return line;
  const std::string lower = lower_case(line);
  for (std::size_t at = lower.find(name_); at != std::string::npos; at = lower.find(name_, at + name_.size())) {
    if ((!is_open_left_ && continues_a_name(lower, at)) ||
        (!is_open_right_ && continues_after(std::string_view(lower).substr(at + name_.size()))))
      line.replace(at, name_.size(), name_.size(), '_');
  }
  return line;
}

}  // namespace trimtab::agent
