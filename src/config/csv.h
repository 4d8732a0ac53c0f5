#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::config {

struct CsvCell {
  std::string text;  // without its quotes; an unquoted one without the spaces around it
  std::size_t offset = 0;
};
using CsvRecord = std::vector<CsvCell>;

struct CsvTable {
  std::vector<CsvRecord> records;             // without those that are all blank
  std::optional<std::size_t> unclosed_quote;  // its offset
};

// Lines end with LF, CRLF or CR.
CsvTable parse_csv(std::string_view text, char delimiter);

// One line, separated by commas. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& cells);
// Takes that apostrophe off.
std::string_view without_formula_guard(std::string_view cell);

}  // namespace trimtab::config
