#pragma once
// Output for people. Whatever comes from users goes through `printable` before it reaches a terminal.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "exchange/json_list.h"

namespace trimtab {

// Writes to standard output at once, as it stands.
void print(std::string_view text);
// The same for users' text: byte for byte into a file or pipe, but without control codes on a terminal.
void print_verbatim(std::string_view text);
// Makes the text printable, and ends it with a line break.
void print_line(std::string_view text);
void print_json(const Value& value);
// Runs `produce`, and joins the small pieces that it writes, so that each does not cost a call to `sink`.
void write_buffered(const TextSink& sink, const std::function<void(const TextSink& write)>& produce);
// These go to standard error. They keep line breaks, and make the rest printable.
void print_error(std::string_view message);
// Why a run that met no error has no best trial.
void print_no_result(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

// Whether standard output is a terminal that can move its cursor.
bool is_interactive();
struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};
TerminalSize terminal_size();

enum class Style : std::uint8_t { kPlain = 0, kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };
// Plain unless standard output is a terminal and NO_COLOR is unset.
std::string styled(std::string_view text, Style style);

// Cuts printable text to this many columns, marking the cut.
std::string shortened(const std::string& text, std::size_t columns);
// Makes each line printable and puts `indent` before it. The result ends with a line break.
std::string indented(std::string_view text, std::string_view indent);

// Rows in aligned columns. Cells are made printable.
class Table {
 public:
  // Without a header when `header` is empty.
  explicit Table(std::vector<std::string> header = {});
  void add(std::vector<std::string> cells, Style style = Style::kPlain);
  // With `columns` above 0, longer lines are cut.
  [[nodiscard]] std::string text(std::size_t columns = 0) const;

  // For a table that is too large to hold: measure every row, and then make the lines one by one. These two take cells
  // that are printable already. A row's last cell need not have been measured.
  void measure(const std::vector<std::string>& cells);
  [[nodiscard]] std::string line(const std::vector<std::string>& cells, Style style, std::size_t columns = 0) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Style style;
  };
  std::vector<Row> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace trimtab
