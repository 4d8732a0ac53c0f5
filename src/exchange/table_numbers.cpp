#include "exchange/table_numbers.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "core/text.h"
#include "document/node.h"

namespace trimtab::exchange {
namespace {

// Typographic minus signs become -, and the blanks and apostrophes that group digits become _.
std::string normalised(std::string_view cell) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kReplacements = {{{"\u2212", "-"},
                                                                                           {"\u2013", "-"},
                                                                                           {"\u00a0", " "},
                                                                                           {"\u202f", " "},
                                                                                           {"\u2009", " "},
                                                                                           {"\u2019", "'"},
                                                                                           {" %", "%"}}};
  std::string text(cell);
  for (const auto& [from, to] : kReplacements) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at))
      text.replace(at, from.size(), to);
  }
  text = trim(text);
  if (text.starts_with('\'')) text.erase(0, 1);
  std::ranges::replace_if(text, [](char character) { return character == ' ' || character == '\''; }, '_');
  return text;
}

// Takes out separators that stand between groups of three digits. False if one stands elsewhere.
bool ungroup(std::string& number, char decimal) {
  const std::size_t start = number.find_first_not_of("+-");
  const std::size_t end = std::min(number.find(decimal), number.size());
  const std::size_t first = number.find_first_of(decimal == '.' ? ",_" : "._");
  if (first == std::string::npos) return true;
  if (first > end || first == start || first - start > 3 || number[start] == '0' || (end - first) % 4 != 0)
    return false;
  const char separator = number[first];
  for (std::size_t at = end; at > first;) {
    at -= 4;
    if (number[at] != separator || number.find_first_not_of("0123456789", at + 1) < at + 4) return false;
    number.erase(at, 1);
  }
  return number.find(separator) == std::string::npos;
}

std::optional<Value> read_with(std::string number, char decimal) {
  const bool percent = number.ends_with('%');
  if (percent) number.pop_back();
  if (!ungroup(number, decimal)) return std::nullopt;
  std::ranges::replace(number, decimal, '.');
  if (percent) number += "e-2";
  if (const auto whole = parse_integer(number)) return *whole;
  if (Value large = plain_scalar(number).scalar; large.is_whole() && !number.starts_with('0')) return large;
  if (const auto real = parse_number(number)) return *real;
  return std::nullopt;
}

}  // namespace

void NumberStyle::learn(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  const std::string number = normalised(cell);
  const bool with_point = read_with(number, '.').has_value();
  const bool with_comma = read_with(number, ',').has_value();
  saw_point_ = saw_point_ || (with_point && !with_comma);
  saw_comma_ = saw_comma_ || (with_comma && !with_point);
}

std::vector<Value> NumberStyle::readings(std::string_view cell) const {
  const std::string number = normalised(cell);
  const auto with_point = read_with(number, '.');
  const auto with_comma = read_with(number, ',');
  if (!with_point) return with_comma ? std::vector{*with_comma} : std::vector<Value>();
  if (!with_comma || *with_point == *with_comma || (saw_point_ && !saw_comma_)) return {*with_point};
  if (saw_comma_ && !saw_point_) return {*with_comma};
  return {*with_point, *with_comma};
}

bool NumberStyle::presumes_point(std::string_view cell) const {
  return cell.find(',') == std::string_view::npos && (delimiter_ != ';' || saw_point_);
}

bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 11> kWords = {"",     "na", "n/a", "#n/a",   "<na>",  "null",
                                                       "none", "-",  "--",  "\u2013", "\u2014"};
  return std::ranges::count(kWords, lower_case(trim(cell))) > 0;
}

}  // namespace trimtab::exchange
