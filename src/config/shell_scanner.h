#pragma once
// Follows a shell script's quoting, to learn how a variable must be written where each placeholder stands.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::config {

// The surroundings of one placeholder.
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
  std::string_view refusal;    // why no value can be passed safely here; empty if one can
  std::string_view hint;
};

struct ShellScript {
  std::string text;  // still marked; quoted here-documents with placeholders are rewritten as unquoted ones
  std::vector<Slot> slots;
  std::vector<std::size_t> command_ends;  // in the given text: after each newline that ends a whole command
  std::string unclosed;                   // a quote or the like that is still open at the end
};

// `marked` is a MarkedText's text.
ShellScript scan_shell(std::string_view marked);

}  // namespace trimtab::config
