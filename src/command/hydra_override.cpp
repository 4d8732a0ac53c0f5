#include "command/hydra_override.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/json.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

bool is_letter(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') || character == '_';
}

// Whether the text has only letters, digits, underscores and `others`.
bool is_made_of(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [others](char character) {
    return is_letter(character) || (character >= '0' && character <= '9') ||
           others.find(character) != std::string_view::npos;
  });
}

bool is_identifier(std::string_view text) { return !text.empty() && is_letter(text.front()) && is_made_of(text, "-"); }

bool is_dotted_path(std::string_view text) {
  const std::vector<std::string> steps = split(text, '.');
  return std::ranges::all_of(steps, [&steps](std::string step) {
    const auto index = parse_integer(step);
    if (index && *index >= 0) return steps.size() > 1 && std::to_string(*index) == step;
    std::ranges::replace(step, '$', '_');
    return is_identifier(step);
  });
}

// Whether Hydra takes the text for itself without quotes.
bool is_bare_text(std::string_view text) {
  return !text.empty() && (is_letter(text.front()) || text.front() == '/') && is_made_of(text, "-./") &&
         !is_listed(lower_case(text), "true false null inf nan");
}

// A backslash stands for itself, except in a run that ends at a quote.
std::string in_hydra_quotes(std::string_view text) {
  std::string quoted = "'";
  std::size_t backslashes = 0;
  for (const char character : text) {
    if (character == '\'') quoted.append(backslashes + 1, '\\');
    quoted.push_back(character);
    backslashes = character == '\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, '\\') + "'";
}

std::string hydra_text(const std::string& text, std::string& problem) {
  if (text.find("${") != std::string::npos) problem = "Hydra would take ${ for the start of an interpolation";
  if (text == "???") problem = "Hydra would take ??? for a missing value";
  return is_bare_text(text) ? text : in_hydra_quotes(text);
}

}  // namespace

bool is_hydra_key(std::string_view name) {
  name.remove_prefix(name.starts_with("++") ? 2 : name.starts_with('+') ? 1 : 0);
  const std::vector<std::string> parts = split(name, '@');
  if (parts.size() > 2 || (parts.size() == 2 && !is_dotted_path(parts[1]))) return false;
  return is_dotted_path(parts[0]) || std::ranges::all_of(split(parts[0], '/'), is_identifier);
}

std::string hydra_value(const Value& value, std::string& problem) {
  if (value.is_string()) return hydra_text(value.as_string(), problem);
  if (value.is_number()) return python_number(value);
  if (!value.is_list() && !value.is_map()) return to_json(value);
  std::vector<std::string> parts;
  if (value.is_list()) {
    for (const Value& item : value.as_list()) parts.push_back(hydra_value(item, problem));
    return "[" + join(parts, ",") + "]";
  }
  for (const auto& [key, member] : value.as_map()) {
    if (!is_bare_text(key)) problem = "the key " + to_json(key) + " needs quotes, which Hydra does not allow on a key";
    parts.push_back(key + ":" + hydra_value(member, problem));
  }
  return "{" + join(parts, ",") + "}";
}

std::string python_number(const Value& number) {
  if (std::isnan(number.as_number())) return "nan";
  if (std::isinf(number.as_number())) return number.as_number() > 0 ? "inf" : "-inf";
  return to_text(number);
}

}  // namespace trimtab
