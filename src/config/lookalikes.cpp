#include <fmt/core.h>

#include <array>

#include "config/sweep_reader.h"
#include "core/text.h"

namespace trimtab::config {
namespace {

constexpr std::string_view kMinusSign = "\u2212";

bool is_number_but_for(std::string text, char separator) {
  return std::erase(text, separator) > 0 && parse_number(text).has_value();
}

// How to write what was probably meant; empty for ordinary text.
std::string_view way_to_write(const std::string& text) {
  if (text.starts_with("\u201c") || text.starts_with("\u2018") || text.starts_with("\u201e")) {
    return "YAML knows only straight quotes";
  }
  if (text.find(" //") != std::string::npos || text.find(" /* ") != std::string::npos) return "start a comment with #";
  if (text.starts_with(kMinusSign) && parse_number(text.substr(kMinusSign.size()))) return "write its minus sign as -";
  if (is_number_but_for(text, ',')) return "write a number with a point for decimals, and a list in [...]";
  if (text.ends_with("_000") && is_number_but_for(text, '_')) return "write a number without separators";
  const std::size_t semicolon = text.find(';');
  return semicolon != std::string::npos && parse_number(text.substr(0, semicolon))
             ? "separate values with commas, and write decimals with a point"
             : "";
}

}  // namespace

void warn_of_lookalike_values(const Node& parameter, Diagnostics& diagnostics) {
  const Node* listed = parameter.find("values") != nullptr ? parameter.find("values") : parameter.find("value");
  for (const Node* value : (listed != nullptr ? *listed : parameter).one_or_many()) {
    const std::string_view way = value->plain && value->scalar.is_string() ? way_to_write(value->spelling) : "";
    if (way.empty()) continue;
    return diagnostics.warn(value->at,
                            fmt::format("parameter '{}' gets the text '{}'", parameter.key, shortened(value->spelling)),
                            fmt::format("{}; if it is meant so, put it in quotes", way));
  }
}

void warn_of_typography(const Node& command, Diagnostics& diagnostics) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMarks = {
      {{"\u00a0", "a no-break space (U+00A0)"},
       {" \u2013", "a long dash (U+2013)"},
       {" \u2014", "a long dash (U+2014)"},
       {" \u201c", "a curly quote"},
       {" \u2018", "a curly quote"}}};
  for (const auto& [mark, name] : kMarks) {
    const std::size_t at = command.spelling.find(mark);
    if (at == std::string::npos || command.spelling[at + mark.size()] == ' ') continue;
    diagnostics.warn(command.position_of(mark),
                     fmt::format("'{}' holds {}, which the shell takes for a letter", command.path, name),
                     "if it came with text that was copied, type it again");
  }
}

}  // namespace trimtab::config
