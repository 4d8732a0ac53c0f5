#include "document/syntax_errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <tuple>

#include "core/text.h"

namespace trimtab {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view text_from(const Position& at) { return std::string_view(at.source->text).substr(offset_of(at)); }

std::optional<SyntaxError> explain_character(const ParserComplaint& complaint) {
  const auto& [problem, at, context, context_at] = complaint;
  if (mentions(problem, "control characters")) {
    return SyntaxError(at, "a control character is not allowed here",
                       "remove it, and check that this is a YAML or JSON file");
  }
  if (text_from(at).starts_with('\t') || mentions(problem, "tab character")) {
    return SyntaxError(at, "YAML does not allow a tab for indentation", "indent with spaces");
  }
  if (text_from(at).starts_with("```")) {
    return SyntaxError(at, "this line is Markdown's fence around a block of code", "remove it, and the closing one");
  }
  if (mentions(problem, "escape") || mentions(problem, "hexdecimal")) {
    return SyntaxError(at, "within double quotes a backslash starts an escape, and this is no valid one",
                       R"(use single quotes, as in 'loss=(\S+)', or double the backslash)");
  }
  if (mentions(problem, "cannot start any token") || mentions(context, "an alias") || mentions(context, "an anchor")) {
    const Position start = mentions(context, "scanning an") ? context_at : at;
    return SyntaxError(start, fmt::format("in YAML, text cannot start with '{}'", text_from(start).substr(0, 1)),
                       "put the value in quotes");
  }
  return std::nullopt;
}

// A // or /* comment is read only in a file that is otherwise valid JSON. YAML takes it for the start of a key.
std::optional<Position> slash_comment_before(const Position& at) {
  const std::string_view text = at.source->text;
  if (!trim(text).starts_with('{') && !trim(text).starts_with('/')) return std::nullopt;
  bool quoted = false;
  const std::size_t end = offset_of(at);
  for (std::size_t offset = 0; offset < end; ++offset) {
    if (text[offset] == '\\') {
      ++offset;
    } else if (text[offset] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text.substr(offset, 2) == "//" || text.substr(offset, 2) == "/*")) {
      return position_at(*at.source, offset);
    }
  }
  return std::nullopt;
}

// The last no-break space before `at` that stands where YAML needs a space: as indentation, or after : or -.
std::optional<Position> no_break_space_before(const Position& at) {
  const std::string_view text = std::string_view(at.source->text).substr(0, offset_of(at) + kNoBreakSpace.size());
  for (std::size_t offset = text.rfind(kNoBreakSpace); offset != std::string_view::npos && offset > 0;
       offset = text.rfind(kNoBreakSpace, offset - 1)) {
    const std::size_t before = text.find_last_not_of(' ', offset - 1);
    if (before != std::string_view::npos && mentions("\n:-", text.substr(before, 1))) {
      return position_at(*at.source, offset);
    }
  }
  return std::nullopt;
}

// A number such as 1e999 is JSON, and stands for infinity, but the parser gives up at it.
std::string without_exponents(std::string_view json) {
  std::string plain(json);
  const auto is_digit = [&plain](std::size_t at) { return plain[at] >= '0' && plain[at] <= '9'; };
  for (std::size_t at = 1; at < plain.size(); ++at) {
    if ((plain[at] != 'e' && plain[at] != 'E') || !is_digit(at - 1)) continue;
    for (at += plain[at + 1] == '+' ? 2 : 1; at < plain.size() && is_digit(at); ++at) plain[at] = '0';
  }
  return plain;
}

}  // namespace

SyntaxError misplaced_no_break_space(const Position& at) {
  return {at, "this is a no-break space (U+00A0), which YAML takes for text",
          "replace each with a plain space; they come with text that is copied from a web page"};
}

std::optional<SyntaxError> json_syntax_error(const Source& source, std::string_view text) try {
  const std::string plain = without_exponents(text);
  // Only the parser that builds a value says what is wrong.
  if (!trim(text).empty() && !nlohmann::json::accept(plain)) std::ignore = nlohmann::json::parse(plain);
  return std::nullopt;
} catch (const nlohmann::json::parse_error& error) {
  const Position at = position_at(source, std::min(error.byte - 1, text.size()));
  if (text_from(at).starts_with("```")) return explain_character({.at = at});
  if (text_from(at).starts_with(kNoBreakSpace)) return misplaced_no_break_space(at);
  std::string cause = error.what();
  cause.erase(0, cause.find(" - ") + 3);
  return SyntaxError(at, "this is not valid JSON: " + cause.substr(0, cause.find("; last read")),
                     "check the commas and double quotes up to here; a file in YAML needs a name that ends in .yaml");
} catch (const nlohmann::json::out_of_range&) {
  return SyntaxError({&source}, "a number here has too many digits", "shorten it, or put it in quotes");
}

SyntaxError explain_syntax_error(const ParserComplaint& complaint) {
  const auto& [problem, at, context, context_at] = complaint;
  if (auto explained = explain_character(complaint)) return *explained;
  if (const auto space = no_break_space_before(at)) return misplaced_no_break_space(*space);
  if (const auto comment = slash_comment_before(at)) {
    return {*comment, "a comment of this kind is read only in a file that is otherwise valid JSON",
            "remove it or start it with #, or mend the JSON"};
  }
  if (mentions(context, "quoted scalar")) {
    return {context_at, "this quote is never closed", "add the closing quote"};
  }
  if (mentions(problem, "mapping values are not allowed")) {
    return {at, "YAML takes this ': ' for the end of a key, but no key can stand here",
            "put text that holds ': ' in quotes; if this is a key, line it up with its neighbours"};
  }
  if (mentions(problem, "expected ':'")) {
    return {context_at, "this line has no 'key: value'", "put a colon and a space after the key"};
  }
  if (mentions(context, "flow")) {
    if (mentions(context, "node")) return {at, "a value is missing here", "check the commas and brackets before it"};
    const std::string_view brackets = mentions(context, "sequence") ? "[]" : "{}";
    return {at, fmt::format("expected ',' or '{}' here", brackets[1]),
            fmt::format("the '{}' at line {}, column {} is still open; text that holds , : [ ] {{ or }} needs quotes",
                        brackets[0], context_at.line, context_at.column)};
  }
  if (mentions(context, "block") || mentions(problem, "not allowed in this context")) {
    return {at, "this does not continue the lines before it",
            "line it up with its neighbours; a value that starts with a quote or a bracket must end with it, so "
            "put all of such text in quotes"};
  }
  return {at, "this is not valid YAML or JSON: " + problem, "check the quotes, brackets and indentation up to here"};
}

}  // namespace trimtab
