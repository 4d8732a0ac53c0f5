#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::exchange {

// One cell of a CSV file, and its offset in the file.
struct CsvCell {
  std::string text;  // without the quotes or, if it has none, the spaces around it
  std::size_t offset = 0;
};
using CsvRecord = std::vector<CsvCell>;

// Visits the records that are not all blank, and returns the offset of a quote that is never closed, if there is one.
// Lines end with LF, CRLF or CR.
std::optional<std::size_t> for_each_csv_record(std::string_view text, char delimiter,
                                               const std::function<void(const CsvRecord&)>& visit);

// One line, separated by commas. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& cells);
// Removes the apostrophe that csv_line puts before such text.
std::string_view without_formula_guard(std::string_view cell);

}  // namespace trimtab::exchange
