#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/parameter_reader.h"
#include "core/json.h"
#include "core/text.h"
#include "document/document.h"
#include "document/words.h"
#include "exchange/csv.h"
#include "exchange/table_numbers.h"
#include "exchange/trial_rows.h"

namespace trimtab::exchange {
namespace {

using Role = Column::Role;

constexpr std::ptrdiff_t kMostCells = 20'000'000;

// How a CSV file is laid out. The layout with the highest score has the most headings that make sense.
struct Layout {
  char delimiter = ',';
  std::size_t header = 0;  // the header's offset; titles and notes may stand above it
  std::vector<Column> columns;
  std::ptrdiff_t score = 0;
  bool is_too_wide = false;  // a line was skipped for having too many columns
};

// The delimiter and the line under which the most headings make sense.
Layout find_layout(std::string_view text, const Spec& spec) {
  constexpr std::size_t kMostTitleLines = 30;
  constexpr std::size_t kSampleBytes = std::size_t{1} << 20;
  Layout best;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    std::size_t lines = 0;
    for_each_csv_record(text.substr(0, kSampleBytes), delimiter, [&](const CsvRecord& record) {
      if (++lines > kMostTitleLines) return;
      if (record.size() > kMostColumns) {
        best.is_too_wide = true;
        return;
      }
      std::vector<Column> columns = classify_columns(names_by(record, &CsvCell::text), spec);
      const auto score = std::ranges::count_if(
          columns, [](const Column& column) { return column.recognised && column.role != Role::kIgnored; });
      if (score > best.score) best = {delimiter, record[0].offset, std::move(columns), score};
    });
  }
  return best;
}

// Reads the records of a CSV file as trials.
class RowReader {
 public:
  RowReader(const Source& source, const Spec& spec, Layout layout, Diagnostics& diagnostics)
      : source_(source),
        spec_(spec),
        layout_(std::move(layout)),
        style_(layout_.delimiter),
        diagnostics_(diagnostics) {}

  // Finds the header, and how the table writes numbers. False if it cannot be read.
  bool survey() {
    const auto unclosed_quote = for_each_csv_record(source_.text, layout_.delimiter, [this](const CsvRecord& record) {
      if (record[0].offset == layout_.header) header_ = record;
      if (!is_data(record)) return;
      for (std::size_t index = 0; index < std::min(record.size(), layout_.columns.size()); ++index) {
        if (holds_numbers(layout_.columns[index])) style_.learn(record[index].text);
      }
    });
    if (unclosed_quote) {
      error(*unclosed_quote, "this quote is never closed", "close it; within quotes, a quote is written twice");
      return false;
    }
    check_header(header_);
    return true;
  }

  void read(const RowVisitor& visit) {
    constexpr int kMostSummariesNamed = 100;
    int summaries = 0;
    for_each_csv_record(source_.text, layout_.delimiter, [&](const CsvRecord& record) {
      if (!is_data(record)) return;
      if (is_summary(record)) {
        if (has_read_ || ++summaries > kMostSummariesNamed) return;
        diagnostics_.warn(position_at(source_, record[0].offset),
                          fmt::format("the line '{}' is left out: it sums up the others", record[0].text), "");
      } else if (fits_header(record)) {
        visit(read_row(record));
      }
    });
    has_read_ = true;
  }

 private:
  // False for a title, a comment, or a repetition of the header.
  [[nodiscard]] bool is_data(const CsvRecord& record) const {
    const std::string& first = record[0].text;
    const bool is_comment = (first.starts_with("# ") || first.starts_with("```")) && record.size() < header_.size();
    return record[0].offset > layout_.header && !is_comment &&
           !std::ranges::equal(record, header_, {}, &CsvCell::text, &CsvCell::text);
  }

  void error(std::size_t offset, std::string message, std::string hint) {
    if (!has_read_) diagnostics_.error(position_at(source_, offset), std::move(message), std::move(hint));
  }

  [[nodiscard]] const Parameter* parameter_of(const Column& column) const {
    const auto index = column.role == Role::kParam ? spec_.space.index_of(column.name) : std::nullopt;
    return index ? &spec_.space[*index] : nullptr;
  }

  [[nodiscard]] bool holds_numbers(const Column& column) const {
    const Parameter* parameter = parameter_of(column);
    if (parameter != nullptr) return std::ranges::all_of(parameter->values, &Value::is_number);
    return column.role == Role::kValue || column.role == Role::kMetric ||
           (column.role == Role::kConstraint && !column.name.empty());
  }

  void check_header(const CsvRecord& header) {
    const std::vector<Column>& columns = layout_.columns;
    for (auto column = columns.begin(); column != columns.end(); ++column) {
      const bool repeated = std::any_of(columns.begin(), column, [&column](const Column& other) {
        return other.role == column->role && other.name == column->name && other.objective == column->objective;
      });
      if (!repeated || column->role == Role::kIgnored || !column->recognised) continue;
      const CsvCell& cell = header[static_cast<std::size_t>(column - columns.begin())];
      error(cell.offset, fmt::format("the column '{}' appears twice", shortened(cell.text)), "remove or rename one");
    }
  }

  // A spreadsheet's line of totals would pass for a trial, and often for the best.
  [[nodiscard]] bool is_summary(const CsvRecord& record) const {
    static const std::vector<std::string> kLabels =
        split("total,totals,grand total,subtotal,sum,average,avg,mean,median,min,max,std,count", ',');
    const Parameter* parameter = parameter_of(layout_.columns[0]);
    if (parameter != nullptr && parameter->from_value(record[0].text)) return false;
    const std::string label = lower_case(record[0].text.substr(0, record[0].text.find(':')));
    // In a column of free text, words such as max and mean may be a trial's own.
    const bool free_text =
        layout_.columns[0].role == Role::kMetric || (parameter != nullptr && !holds_numbers(layout_.columns[0]));
    return std::ranges::count(kLabels, label) > 0 && (!free_text || label.find("total") != std::string::npos);
  }

  // Spreadsheets drop or add empty cells at the end of a line, so only filled ones count.
  bool fits_header(const CsvRecord& record) {
    for (std::size_t index = layout_.columns.size(); index < record.size(); ++index) {
      if (record[index].text.empty()) continue;
      error(record[index].offset,
            fmt::format("this line has {} cells, but the header has {}", record.size(), layout_.columns.size()),
            fmt::format("a cell that holds '{}', such as a number with a decimal comma, needs quotes",
                        layout_.delimiter));
      return false;
    }
    return true;
  }

  TrialRow read_row(const CsvRecord& record) {
    TrialRow row{.offset = record[0].offset};
    for (std::size_t index = 0; index < std::min(record.size(), layout_.columns.size()); ++index) {
      const Column& column = layout_.columns[index];
      if (column.role == Role::kIgnored) continue;
      if (auto value = read_cell(record[index], parameter_of(column))) row.put(column, std::move(*value));
    }
    return row;
  }

  std::optional<Value> read_cell(const CsvCell& cell, const Parameter* parameter) {
    const std::string_view text = without_formula_guard(cell.text);
    if (text.empty()) return std::nullopt;
    if (parameter != nullptr && parameter->from_value(text)) return text;
    std::vector<Value> numbers = style_.readings(text);
    if (parameter != nullptr) {
      const auto refused = [parameter](const Value& value) { return !parameter->from_value(value); };
      if (!std::ranges::all_of(numbers, refused)) {
        std::erase_if(numbers, refused);
      } else if (Value typed = config::value_for(*parameter, text); !parameter->is_numeric() && !refused(typed)) {
        return typed;
      }
      // How pandas writes the value of an inactive parameter.
      if (numbers.size() == 1 && std::isnan(numbers[0].as_number())) return std::nullopt;
    }
    if (numbers.size() > 1 && !style_.presumes_point(text)) {
      error(cell.offset, fmt::format("'{}' can mean {} or {}", text, to_text(numbers[0]), to_text(numbers[1])),
            "save the table without thousands separators, or with one more decimal");
    }
    if (!numbers.empty()) return numbers[0];
    if (means_missing(text)) return std::nullopt;
    const Value typed = text.find_first_of("'\"") == 0 ? Value(text) : read_argument(text).value();
    return typed.is_string() ? Value(text) : typed;
  }

  const Source& source_;
  const Spec& spec_;
  Layout layout_;
  CsvRecord header_;
  NumberStyle style_;
  Diagnostics& diagnostics_;
  bool has_read_ = false;  // the rows were read once, so their mistakes have been reported
};

}  // namespace

TrialRows csv_rows(const Source& source, const Spec& spec, Diagnostics& diagnostics) {
  const auto none = [](const RowVisitor& /*visit*/) {};
  Layout layout = find_layout(source.text, spec);
  const bool has_header = std::ranges::count(layout.columns, Role::kParam, &Column::role) > 0;
  const auto ends_cell = [&layout](char byte) { return byte == layout.delimiter || byte == '\n' || byte == '\r'; };
  if ((layout.is_too_wide && !has_header) || std::ranges::count_if(source.text, ends_cell) > kMostCells) {
    diagnostics.error(
        {&source},
        fmt::format("a table may have {} columns and {} cells, and this one has more", kMostColumns, kMostCells),
        "leave out the columns that are not needed, or import it in parts");
    return none;
  }
  if (!has_header) {
    diagnostics.error(position_at(source, layout.header), "found no header line that names a parameter",
                      fmt::format("the first line should name the columns, as in {},{}",
                                  shortened(join(spec.space.names(), ","), 200), spec.objectives.at(0).metric));
    return none;
  }
  RowReader reader(source, spec, std::move(layout), diagnostics);
  if (!reader.survey()) return none;
  return [reader = std::move(reader)](const RowVisitor& visit) mutable { reader.read(visit); };
}

}  // namespace trimtab::exchange
