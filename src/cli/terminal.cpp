#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/front_end.h"
#include "core/json.h"
#include "core/text.h"
#include "core/unicode.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab {
namespace {

// Keeps what lays text out, drops colour codes, and spells out every other control character.
std::string safe_for_terminal(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t control = std::min(text.find_first_of("\n\r\t\x1b"), text.size());
    safe += printable(text.substr(0, control));
    text.remove_prefix(control);
    const std::size_t code_end =
        text.starts_with("\x1b[") ? text.find_first_not_of("0123456789;", 2) : std::string_view::npos;
    if (code_end != std::string_view::npos && text[code_end] == 'm') {
      text.remove_prefix(code_end + 1);
    } else if (!text.empty()) {
      safe += text.front() == '\x1b' ? "\\x1b" : text.substr(0, 1);
      text.remove_prefix(1);
    }
  }
  return safe;
}

// The Python package gets each message as a record of a JSON text sequence (RFC 7464), and so can tell messages from
// one another and from what ssh or a user's algorithm writes to the same stream.
void print_message(std::string_view kind, std::string_view label, std::string_view message) {
  const std::string text = indented(message, "");
  try {
    os::write_all(STDERR_FILENO, !is_called_from_python()
                                     ? std::string(label) + text
                                     : "\x1e" + to_json(Value::map({{"kind", kind}, {"text", text}})) + "\n");
  } catch (const os::Error&) {
    // There is nowhere left to say so.
    return;
  }
}

}  // namespace

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text); }
void print_verbatim(std::string_view text) {
  isatty(STDOUT_FILENO) == 1 ? print(safe_for_terminal(text)) : print(text);
}
void print_line(std::string_view text) { print(indented(text, "")); }
void print_json(const Value& value) { print_verbatim(to_json(value, 2) + "\n"); }
void print_error(std::string_view message) { print_message("error", "trimtab: ", message); }
void print_no_result(std::string_view message) { print_message("error", "", message); }
void print_warning(std::string_view message) { print_message("warning", "warning: ", message); }
void print_note(std::string_view message) { print_message("note", "", message); }

void write_buffered(const TextSink& sink, const std::function<void(const TextSink&)>& produce) {
  constexpr std::size_t kFullBytes = std::size_t{64} << 10;
  std::string held;
  produce([&](std::string_view text) {
    if (held.append(text).size() >= kFullBytes) sink(std::exchange(held, {}));
  });
  sink(held);
}

bool is_interactive() { return isatty(STDOUT_FILENO) == 1 && os::environment_variable("TERM") != "dumb"; }

TerminalSize terminal_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

std::string styled(std::string_view text, Style style) {
  static const bool kColor = is_interactive() && os::environment_variable("NO_COLOR").value_or("").empty();
  if (!kColor || style == Style::kPlain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

std::string shortened(const std::string& text, std::size_t columns) {
  if (display_width(text) <= columns) return text;
  return std::string(prefix_of_width(text, std::max<std::size_t>(columns, 1) - 1)) + "…";
}

std::string indented(std::string_view text, std::string_view indent) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines.append(indent).append(printable(line)).push_back('\n');
  return lines;
}

// Most cells of a sparse table hold one dash. A single byte of printable text is one column wide.
static std::size_t cell_width(const std::string& cell) { return cell.size() == 1 ? 1 : display_width(cell); }

Table::Table(std::vector<std::string> header) {
  if (!header.empty()) add(std::move(header), Style::kBold);
}

void Table::add(std::vector<std::string> cells, Style style) {
  for (std::string& cell : cells) cell = printable(cell);
  measure(cells);
  rows_.push_back({std::move(cells), style});
}

void Table::measure(const std::vector<std::string>& cells) {
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (std::size_t at = 0; at < cells.size(); ++at) widths_[at] = std::max(widths_[at], cell_width(cells[at]));
}

std::string Table::line(const std::vector<std::string>& cells, Style style, std::size_t columns) const {
  std::string line;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    line += cells[at];
    if (at + 1 < cells.size()) line.append(widths_[at] + 2 - cell_width(cells[at]), ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return styled(columns > 0 ? shortened(line, columns) : line, style) + "\n";
}

std::string Table::text(std::size_t columns) const {
  std::string all;
  for (const Row& row : rows_) all += line(row.cells, row.style, columns);
  return all;
}

}  // namespace trimtab
