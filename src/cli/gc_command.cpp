#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "config/document.h"
#include "config/fields.h"
#include "pipeline/cache.h"
#include "pipeline/garbage.h"
#include "pipeline/run_record.h"

namespace trimtab {
namespace {

// Reads a flag as the config file's sizes and durations are read.
template <typename Read>
auto read_amount_flag(const Arguments& arguments, const std::string& flag, Read read) {
  config::Diagnostics diagnostics;
  const auto text = arguments.text(flag);
  config::Node node = config::read_argument(text.value_or(""));
  node.path = "--" + flag;
  const auto amount = read(text ? &node : nullptr, diagnostics);
  diagnostics.throw_if_errors();
  return amount;
}

std::string cache_to_collect(const Arguments& arguments) {
  const Target target = target_alone(arguments);
  if (target.experiment.empty() && !arguments.has("dir")) return cache_root_for(os::absolute_path(".trimtab/any"));
  const std::string state_dir = locate_state(arguments, target);
  return is_pipeline_folder(state_dir) ? read_run_record(state_dir).cache : cache_root_for(state_dir);
}

}  // namespace

int gc_command(const Arguments& arguments) {
  const GarbageRules rules{.max_bytes = read_amount_flag(arguments, "size", config::read_size),
                           .max_age = read_amount_flag(arguments, "age", config::read_duration),
                           .dry_run = arguments.has("dry-run")};
  const std::string root = cache_to_collect(arguments);
  const GarbageReport report = collect_garbage(root, rules);
  for (const std::string& problem : report.problems) print_warning(problem);
  if (arguments.wants_json()) {
    print_json(Value::map({{"cache", root},
                           {"removed", report.removed_entries},
                           {"kept", report.kept_entries},
                           {"in_use", report.entries_in_use},
                           {"freed_bytes", report.freed_bytes},
                           {"kept_bytes", report.kept_bytes}}));
  } else if (!os::is_directory(root)) {
    print(indented("There is no cache in " + display_path(root) + ".", ""));
  } else {
    std::string text = fmt::format("{} {} and {}. {} {} {} in {}.", rules.dry_run ? "Would remove" : "Removed",
                                   count_of(report.removed_entries, "result"), format_bytes(report.freed_bytes),
                                   display_path(root), rules.dry_run ? "would keep" : "keeps",
                                   count_of(report.kept_entries, "result"), format_bytes(report.kept_bytes));
    if (report.entries_in_use > 0) text += fmt::format(" A running pipeline uses {} of them.", report.entries_in_use);
    if (!rules.max_bytes && !rules.max_age && report.kept_entries > 0)
      text += "\nTo remove results, give --size or --age.";
    print(indented(text, ""));
  }
  return kDone;
}

}  // namespace trimtab
