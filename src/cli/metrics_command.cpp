// A trial may have millions of reports and thousands of metrics, so no more than a line of their table is held.
#include <algorithm>
#include <unordered_map>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/output_buffer.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "exchange/json_list.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

// Lays reports out as `Table` would. All of them must be measured before the first line is made.
class ReportTable {
 public:
  ReportTable() {
    add_column("step");
    add_column("attempt");
  }

  void measure(const Value& report) {
    for (const Member& metric : report["metrics"].members()) {
      if (column_of_.try_emplace(metric.key, columns_.size()).second) add_column(metric.key);
    }
    for (const auto& [index, text] : cells_of(report))
      columns_[index].width = std::max(columns_[index].width, width_of(text));
  }

  [[nodiscard]] bool is_empty() const { return column_of_.empty(); }

  [[nodiscard]] std::string header() const {
    std::string text;
    for (const Column& column : columns_) append(text, column.heading, column);
    return finished(std::move(text), Style::kBold);
  }

  [[nodiscard]] std::string line(const Value& report) const {
    const std::vector<Cell> cells = cells_of(report);
    const std::string absent = brief(Value());
    std::string text;
    auto next = cells.begin();
    for (std::size_t index = 0; index < columns_.size(); ++index)
      append(text, next != cells.end() && next->first == index ? (next++)->second : absent, columns_[index]);
    if (report["counts"].is_true()) return finished(std::move(text), Style::kPlain);
    return finished(text + "(does not count)", Style::kDim);
  }

 private:
  struct Column {
    std::string heading;
    std::size_t width = 0;
  };
  using Cell = std::pair<std::size_t, std::string>;

  void add_column(const std::string& name) {
    const std::string heading = printable(name);
    columns_.push_back({heading, std::max(width_of(heading), width_of(brief(Value())))});
  }

  // In the order of their columns.
  [[nodiscard]] std::vector<Cell> cells_of(const Value& report) const {
    std::vector<Cell> cells = {{0, brief(report["step"])}, {1, brief(report["attempt"])}};
    for (const Member& metric : report["metrics"].members())
      cells.emplace_back(column_of_.at(metric.key), printable(brief(metric.value)));
    std::ranges::sort(cells);
    return cells;
  }

  static void append(std::string& text, const std::string& cell, const Column& column) {
    text.append(cell).append(column.width - width_of(cell) + 2, ' ');
  }

  static std::string finished(std::string text, Style style) {
    text.erase(text.find_last_not_of(' ') + 1);
    return styled(text, style) + "\n";
  }

  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> column_of_;  // by metric
};

void print_reports_as_json(Summary& summary, const Trial& trial) {
  OutputBuffer output(print_verbatim);
  JsonListWriter list([&output](std::string_view text) { output.write(text); }, 2);
  for_each_report(summary, trial, [&list](Value report) { list.add(std::move(report)); });
  list.close();
  output.write("\n");
  output.flush();
}

void print_reports(Summary& summary, const Trial& trial) {
  ReportTable table;
  for_each_report(summary, trial, [&table](const Value& report) { table.measure(report); });
  if (table.is_empty()) return print("The trial has reported nothing.\n");
  OutputBuffer output(print);
  output.write(table.header());
  for_each_report(summary, trial, [&](const Value& report) { output.write(table.line(report)); });
  output.flush();
}

}  // namespace

int metrics_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 1, 1);
  Summary summary(locate(arguments, target));
  const Trial trial = summary.load_trial(ids_of(target).front());
  arguments.wants_json() ? print_reports_as_json(summary, trial) : print_reports(summary, trial);
  return kDone;
}

}  // namespace trimtab
