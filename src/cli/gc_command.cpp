#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "document/document.h"
#include "document/fields.h"
#include "pipeline/cache.h"
#include "pipeline/garbage.h"
#include "pipeline/run_record.h"
#include "session/leftovers.h"
#include "session/reconfigure.h"

namespace trimtab {
namespace {

// Reads a flag as the config file's sizes and durations are read.
template <typename Read>
auto read_amount_flag(const Arguments& arguments, const std::string& flag, Read read) {
  Diagnostics diagnostics;
  const auto text = arguments.text(flag);
  Node node = read_argument(text.value_or(""));
  node.path = "--" + flag;
  const auto amount = read(text ? &node : nullptr, diagnostics);
  diagnostics.throw_if_errors();
  return amount;
}

// The cache and the experiments that `gc` is to clear.
struct Scope {
  std::string cache;
  std::vector<std::string> state_dirs;
  std::vector<Component> executors;  // of a sweep whose state folder is gone
};

Scope scope_of(const Arguments& arguments) {
  const Target target = target_alone(arguments);
  if (target.experiment.empty() && !arguments.has("dir")) {
    return {cache_root_for(os::absolute_path(".trimtab/any")), experiments_in(os::current_directory())};
  }
  try {
    const std::string state_dir = locate_state(arguments, target);
    return {is_pipeline_folder(state_dir) ? read_run_record(state_dir).cache : cache_root_for(state_dir), {state_dir}};
  } catch (const InputError&) {
    if (!os::is_file(target.experiment)) throw;
  }
  const LoadedSpec loaded = load_spec(target.experiment, all_schemas());
  const std::string state_dir = state_dir_for(arguments, loaded.folder, loaded.spec.name);
  return {cache_root_for(state_dir), {state_dir}, loaded.spec.executors};
}

std::vector<std::string> experiments_within(const std::string& state_dir) {
  if (!is_pipeline_folder(state_dir)) return {state_dir};
  std::vector<std::string> folders;
  for (const StepRecord& step : read_run_record(state_dir).steps) {
    if (!step.folder.empty()) folders.push_back(step.folder);
  }
  return folders;
}

// One experiment that cannot be read does not keep the others from being cleared.
LeftoverReport clear_scope(const Scope& scope, LeftoverRules rules) {
  LeftoverReport all;
  for (const std::string& state_dir : scope.state_dirs) {
    try {
      for (const std::string& folder : experiments_within(state_dir)) {
        const LeftoverReport report = remove_leftovers(folder, scope.executors, rules);
        std::ranges::copy(report.found, std::back_inserter(all.found));
        for (const std::string& problem : report.problems)
          all.problems.push_back(display_path(folder) + ": " + problem);
      }
    } catch (const std::runtime_error& error) {
      print_warning(error.what());
    }
  }
  return all;
}

Value leftovers_as_json(const LeftoverReport& report) {
  Value hosts = Value::list();
  for (const Leftover& one : report.found) {
    hosts.push(Value::map({{"executor", one.executor},
                           {"name", one.name},
                           {"state", one.state},
                           {"removed", one.kept_for.empty()},
                           {"reason", one.kept_for}}));
  }
  return hosts;
}

void print_leftovers(const LeftoverReport& report, bool dry_run) {
  bool any_kept = false;
  for (const Leftover& one : report.found) {
    const std::string what = one.is_folder ? "the experiment's folder on " + one.name
                                           : fmt::format("{} from {} ({})", one.name, one.executor, one.state);
    print_line(one.kept_for.empty() ? fmt::format("{} {}.", dry_run ? "Would remove" : "Removed", what)
                                    : fmt::format("Did not remove {}: {}.", what, one.kept_for));
    any_kept = any_kept || !one.kept_for.empty();
  }
  if (any_kept) print("--force removes these too, and `trimtab stop` ends an experiment's trials in good order.\n");
}

}  // namespace

int gc_command(const Arguments& arguments) {
  const GarbageRules rules{.max_bytes = read_amount_flag(arguments, "size", read_size),
                           .max_age = read_amount_flag(arguments, "age", read_duration),
                           .dry_run = arguments.has("dry-run")};
  const Scope scope = scope_of(arguments);
  const LeftoverReport leftovers = clear_scope(scope, {.force = arguments.has("force"), .dry_run = rules.dry_run});
  for (const std::string& problem : leftovers.problems) print_error(problem);
  if (!arguments.wants_json()) print_leftovers(leftovers, rules.dry_run);

  const std::string& root = scope.cache;
  const GarbageReport report = collect_garbage(root, rules);
  for (const std::string& problem : report.problems) print_warning(problem);
  if (arguments.wants_json()) {
    print_json(Value::map({{"cache", root},
                           {"removed", report.removed_entries},
                           {"kept", report.kept_entries},
                           {"in_use", report.entries_in_use},
                           {"freed_bytes", report.freed_bytes},
                           {"kept_bytes", report.kept_bytes},
                           {"hosts", leftovers_as_json(leftovers)}}));
  } else if (!os::is_directory(root)) {
    if (leftovers.found.empty() && leftovers.problems.empty())
      print_line("There is no cache in " + display_path(root) + ".");
  } else {
    std::string text = fmt::format("{} {} and {}. {} {} {} in {}.", rules.dry_run ? "Would remove" : "Removed",
                                   count_of(report.removed_entries, "result"), format_bytes(report.freed_bytes),
                                   display_path(root), rules.dry_run ? "would keep" : "keeps",
                                   count_of(report.kept_entries, "result"), format_bytes(report.kept_bytes));
    if (report.entries_in_use > 0) text += fmt::format(" A running pipeline uses {} of them.", report.entries_in_use);
    if (!rules.max_bytes && !rules.max_age && report.kept_entries > 0)
      text += "\nTo remove results, give --size or --age.";
    print_line(text);
  }
  return leftovers.problems.empty() ? kDone : kNoResult;
}

}  // namespace trimtab
