#include "dialects/nni/yaml11.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/text.h"

namespace trimtab::dialects::nni {
namespace {

Value whole_number(std::string_view digits, bool negative) {
  int base = digits.size() > 1 && digits.front() == '0' ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0b")) {
    base = digits[1] == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  std::uint64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number, base).ec != std::errc()) return {};
  const Int128 whole = negative ? -Int128{number} : Int128{number};
  return whole < Value::kLeastWhole ? Value() : Value::whole(whole);
}

// These forms are matched by hand, since the Python extension links this file and cannot link RE2.
constexpr std::string_view kDigitsOrGaps = "0123456789_";

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

bool is_decimal(std::string_view text) { return is_made_of(text, kDigitsOrGaps) && text.front() != '_'; }

std::string_view without_sign(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

bool is_yaml11_integer(std::string_view text) {
  text = without_sign(text);
  if (text.starts_with("0b")) return is_made_of(text.substr(2), "01_");
  if (text.starts_with("0x")) return is_made_of(text.substr(2), "0123456789abcdefABCDEF_");
  return text.starts_with('0') ? is_made_of(text, "01234567_") : is_decimal(text);
}

// A float needs a point, and its exponent needs a sign.
bool is_yaml11_float(std::string_view text) {
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view exponent = text.substr(mark + 1);
    if (without_sign(exponent) == exponent || !is_made_of(exponent.substr(1), "0123456789")) return false;
    text = text.substr(0, mark);
  }
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return false;
  const std::string_view fraction = text.substr(point + 1);
  if (point == 0) return is_decimal(fraction);
  return is_decimal(without_sign(text.substr(0, point))) && (fraction.empty() || is_made_of(fraction, kDigitsOrGaps));
}

Value typed_by_yaml11(const Node& node) {
  constexpr std::array<std::string_view, 6> kTrue = {"yes", "Yes", "YES", "on", "On", "ON"};
  constexpr std::array<std::string_view, 6> kFalse = {"no", "No", "NO", "off", "Off", "OFF"};
  const std::string& text = node.spelling;
  if (std::ranges::count(kTrue, text) > 0) return true;
  if (std::ranges::count(kFalse, text) > 0) return false;
  std::string digits = text;
  std::erase(digits, '_');
  if (is_yaml11_float(text)) return parse_number(digits);
  if (is_yaml11_integer(text)) {
    const Value number = whole_number(std::string_view(digits).substr(digits.find_first_not_of("-+")), text[0] == '-');
    return number.is_null() ? node.scalar : number;
  }
  return node.scalar.is_number() && std::isfinite(node.scalar.as_number()) ? Value(text) : node.scalar;
}

}  // namespace

void retype_as_yaml11(Node& node) {
  for (Node& child : node.children) retype_as_yaml11(child);
  if (node.is_scalar() && node.plain) node.scalar = typed_by_yaml11(node);
}

void warn_of_numeric_texts(const Node& space, Diagnostics& diagnostics) {
  const Node* type = space.find("_type");
  const Node* options = type != nullptr && type->spelling == "choice" ? space.find("_value") : nullptr;
  if (options != nullptr) {
    const auto text = std::ranges::find_if(options->children, [](const Node& option) {
      return option.plain && option.scalar.is_string() &&
             option.spelling.find_first_of("0123456789") != std::string::npos && parse_number(option.spelling);
    });
    if (text != options->children.end()) {
      diagnostics.warn(text->at, fmt::format("{} reaches the trial as text, as it does under NNI", text->spelling),
                       "for a number, write it with a point and a signed exponent, as in 1.0e-3");
    }
  }
  for (const Node& child : space.children) warn_of_numeric_texts(child, diagnostics);
}

}  // namespace trimtab::dialects::nni
