#pragma once
// Turns the parsers' complaints into messages that name the user's likely mistake.
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "document/diagnostics.h"

namespace trimtab {

// A fault after which the rest of a document cannot be read.
class SyntaxError : public std::runtime_error {
 public:
  SyntaxError(const Position& where, const std::string& message, std::string way_out)
      : std::runtime_error(message), at(where), hint(std::move(way_out)) {}

  Position at;
  std::string hint;
};

// What libyaml reports: where it gave up, and the construct that it was reading.
struct ParserComplaint {
  std::string problem;
  Position at;
  std::string context;
  Position context_at;
};

// Names the mistake that usually lies behind a complaint.
SyntaxError explain_syntax_error(const ParserComplaint& complaint);

// Why `text`, which is the source's text without its comments and trailing commas, is not JSON. Empty text passes.
std::optional<SyntaxError> json_syntax_error(const Source& source, std::string_view text);

constexpr std::string_view kNoBreakSpace = "\u00a0";
SyntaxError misplaced_no_break_space(const Position& at);

}  // namespace trimtab
