#pragma once
// Follows a shell script's quoting, to learn how a variable must be written where each placeholder stands.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// The place of one placeholder in a script, and the quoting around it.
struct Slot {
  enum class Quoting : std::uint8_t {
    kWord,        // unquoted, and a whole argument
    kBare,        // unquoted, within a word or after a redirection
    kSingle,      // within '...'
    kDouble,      // within "..."
    kText,        // in a here-document, or the default in "${name:-...}"
    kArithmetic,  // where the shell evaluates what it finds
    kComment,
  };

  Quoting quoting = Quoting::kBare;
  bool nested = false;         // within `...` or ${...}, which have escaping rules of their own
  bool names_command = false;  // the word is the one that gets executed
  int substitutions = 0;       // how many $(...) and the like lie around it
  std::string_view refusal;    // why no value can be passed safely here; empty if one can
  std::string_view hint;
};

// A word or an operator, by its place in the given text.
struct ShellToken {
  enum class Kind : std::uint8_t {
    kWord,
    kOperator,         // also a newline
    kRedirection,      // the next word belongs to it
    kRedirectionPart,  // the 2 of 2>, or a here-document's << with its delimiter
  };

  Kind kind = Kind::kWord;
  std::size_t start = 0;
  std::size_t end = 0;
};

// What scanning a script has found. There is one slot for each placeholder, in their order.
struct ShellScript {
  std::string text;  // still marked; quoted here-documents with placeholders are rewritten as unquoted ones
  std::vector<Slot> slots;
  std::vector<std::size_t> command_ends;  // in the given text: after each newline that ends a whole command
  std::string unclosed;                   // a quote or the like that is still open at the end
  std::vector<ShellToken> tokens;
  std::vector<std::vector<ShellToken>> substitutions;  // the tokens within each $(...), <(...) and plain `...`
};

// `marked` is a MarkedText's text.
ShellScript scan_shell(std::string_view marked);

}  // namespace trimtab
