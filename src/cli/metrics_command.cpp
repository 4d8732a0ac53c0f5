// A trial may have millions of reports and thousands of metrics, so no more than a line of their table is held.
#include <unordered_map>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "exchange/json_list.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

void print_reports_as_json(Summary& summary, const Trial& trial) {
  write_buffered(print_verbatim, [&](const TextSink& write) {
    JsonListWriter list(write, 2);
    for_each_report(summary, trial, [&list](Value report) { list.add(std::move(report)); });
    list.close();
    write("\n");
  });
}

void print_reports(Summary& summary, const Trial& trial) {
  std::vector<std::string> header = {"step", "attempt"};
  std::unordered_map<std::string, std::size_t> column_of;  // by metric
  // A metric gets its column when it first appears.
  const auto cells_of = [&](const Value& report) {
    std::vector<std::string> cells = {brief(report["step"]), brief(report["attempt"])};
    cells.resize(header.size(), brief(Value()));
    for (const auto& [metric, value] : report["metrics"].members()) {
      const auto [column, is_new] = column_of.try_emplace(metric, header.size());
      if (is_new) header.push_back(printable(metric));
      cells.resize(header.size());
      cells[column->second] = printable(brief(value));
    }
    return cells;
  };
  Table table;
  for_each_report(summary, trial, [&](const Value& report) { table.measure(cells_of(report)); });
  if (column_of.empty()) return print("The trial has reported nothing.\n");
  table.measure(header);
  write_buffered(print, [&](const TextSink& write) {
    write(table.line(header, Style::kBold));
    for_each_report(summary, trial, [&](const Value& report) {
      std::vector<std::string> cells = cells_of(report);
      const bool counts = report["counts"].is_true();
      if (!counts) cells.emplace_back("(does not count)");
      write(table.line(cells, counts ? Style::kPlain : Style::kDim));
    });
  });
}

}  // namespace

int metrics_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 1, 1);
  Summary summary(locate(arguments, target));
  const Trial whole = summary.load_trial(ids_of(target).front());
  const Trial& trial = chosen_run(whole, arguments.count("run"), summary.spec());
  arguments.wants_json() ? print_reports_as_json(summary, trial) : print_reports(summary, trial);
  return kDone;
}

}  // namespace trimtab
