#include "dialects/nni/yaml11.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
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

Value typed_by_yaml11(const Node& node) {
  static const RE2 kTrue("yes|Yes|YES|on|On|ON");
  static const RE2 kFalse("no|No|NO|off|Off|OFF");
  static const RE2 kInteger("[-+]?(?:0b[01_]+|0[0-7_]+|0|[1-9][0-9_]*|0x[0-9a-fA-F_]+)");
  static const RE2 kFloat(R"((?:[-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?)");
  const std::string& text = node.spelling;
  if (RE2::FullMatch(text, kTrue)) return true;
  if (RE2::FullMatch(text, kFalse)) return false;
  std::string digits = text;
  std::erase(digits, '_');
  if (RE2::FullMatch(text, kFloat)) return parse_number(digits);
  if (RE2::FullMatch(text, kInteger)) {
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
