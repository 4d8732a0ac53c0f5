#pragma once
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// Text that settings were read from: a file, or one argument of the command line.
struct Source {
  std::string name;  // the file's path as the user gave it; empty for an argument
  std::string text;  // UTF-8
};

// A place in a source. Lines and columns count from 1, columns in characters. A value from no text has no source.
struct Position {
  const Source* source = nullptr;
  int line = 1;
  int column = 1;
};

Position position_at(const Source& source, std::size_t offset);
std::size_t offset_of(const Position& position);

// Collects all that is wrong with one input, so that the user can fix it in one go.
class Diagnostics {
 public:
  // The source lives as long as this object.
  const Source& add_source(std::string name, std::string text);

  // `message` gives the rule and the value found, and `hint` a way out. A repeated message is kept once.
  void error(const Position& at, std::string message, std::string hint = "");
  void warn(const Position& at, std::string message, std::string hint = "");
  // Reports a missing file, once for each position: as an error, or after `tolerate_missing` as a warning.
  void missing(const Position& at, std::string message, std::string hint);
  void tolerate_missing() { tolerates_missing_ = true; }
  // Reports a key that is given twice as an error. `tolerate_repeated_keys` turns all such errors into warnings.
  void repeated_key(const Position& at, std::string message, std::string hint);
  void tolerate_repeated_keys();

  [[nodiscard]] std::size_t error_count() const { return errors_.size(); }
  // Throws InputError if there are errors: all of them in the order of the text, each with its line and a caret.
  void throw_if_errors() const;
  // The warnings in the order of the text, one line each.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Diagnostic {
    Position at;
    std::string message;
    std::string hint;
    bool is_repeated_key = false;
  };

  static void add(std::vector<Diagnostic>& diagnostics, Diagnostic diagnostic);
  [[nodiscard]] std::vector<Diagnostic> in_text_order(std::vector<Diagnostic> diagnostics) const;

  std::deque<Source> sources_;
  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
  std::vector<Position> missing_at_;
  bool tolerates_missing_ = false;
  bool tolerates_repeated_keys_ = false;
};

// The text in at most about `limit` bytes, cut between characters and marked with "...".
std::string shortened(std::string_view text, std::size_t limit = 60);

}  // namespace trimtab
