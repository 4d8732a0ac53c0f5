#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "pipeline/run_record.h"
#include "server/discovery.h"
#include "server/report.h"

namespace trimtab {
namespace {

server::Catalog::Finder one_experiment(const Arguments& arguments) {
  return [entry = catalog_entry(locate_state(arguments, target_alone(arguments)))] {
    return server::with_earlier_results({entry});
  };
}

server::Catalog::Finder experiments_to_show(const Arguments& arguments) {
  const std::string given = target_alone(arguments).experiment;
  const std::string folder = os::absolute_path(given.empty() ? "." : given);
  const bool names_one =
      arguments.has("dir") || !os::is_directory(folder) || is_state_folder(folder) || is_pipeline_folder(folder) ||
      (!given.empty() && experiments_in(folder).empty() && server::experiments_below(folder).empty());
  if (names_one) return one_experiment(arguments);
  return [folder] {
    std::vector<server::Catalog::Entry> entries;
    for (const std::string& state_dir : experiments_in(folder)) entries.push_back(catalog_entry(state_dir));
    std::ranges::move(server::experiments_below(folder), std::back_inserter(entries));
    return server::with_earlier_results(entries);
  };
}

}  // namespace

int ui_command(const Arguments& arguments) {
  // Otherwise the heaps of the threads that load a large experiment grow by one system call a page.
  constexpr int kHeapStep = 32 << 20;
  mallopt(M_TOP_PAD, kHeapStep);
  Serving serving(arguments);
  serving.open(experiments_to_show(arguments));
  // The experiment is loaded while the user reaches for the link.
  const std::jthread read_ahead([&serving] { serving.catalog().read_ahead(); });
  serving.serve_until_interrupted();
  return kDone;
}

int report_command(const Arguments& arguments) {
  server::Catalog catalog(one_experiment(arguments));
  const std::string id = catalog.entries().front().id;
  const std::string output = arguments.text("output").value_or(id + ".html");
  const auto present = os::is_file(output) ? os::try_read_file(output) : std::nullopt;
  if (present && !present->empty() && !output.ends_with(".html") && !present->starts_with("<!doctype html>")) {
    arguments.refuse(output + " exists and is no web page: name another file");
  }
  const std::string page = server::report_page(catalog, id);
  os::write_file(output, page);
  if (arguments.wants_json())
    return finish_with_json(Value::map({{"path", os::absolute_path(output)}, {"size", page.size()}}));
  print_line(fmt::format("Wrote {} ({})", output, format_bytes(std::ssize(page))));
  return kDone;
}

}  // namespace trimtab
