#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/arguments.h"
#include "config/idle_settings.h"
#include "config/native.h"
#include "config/settings_reader.h"
#include "document/fields.h"
#include "os/file.h"

namespace trimtab {
namespace config {
namespace {

void read_into(LoadedSpec& loaded, Node root, const std::vector<std::string>& overrides, const std::string& name,
               const Schemas& schemas, Diagnostics& diagnostics) {
  for (const std::string& assignment : overrides) apply_override(root, assignment, diagnostics);
  name_paths(root);
  loaded.format = "trimtab";
  loaded.spec = read_native(root, loaded.folder, name, schemas, diagnostics);
  diagnostics.throw_if_errors();
  loaded.warnings = diagnostics.warnings();
}

// Reports a key of the file that `set` does not change.
bool refuse_fixed_key(const std::string& assignment, const Node& settings, Diagnostics& diagnostics) {
  const std::string key = assignment.substr(0, assignment.find_first_of(".="));
  if (settings.find(key) != nullptr || std::ranges::count(sweep_keys(), key) == 0) return false;
  const std::vector<std::string> only_at_start = split("name version space start_with seed executor", ' ');
  diagnostics.error({.source = &diagnostics.add_source("", assignment)},
                    fmt::format("'{}' cannot be set here: {}", key,
                                std::ranges::count(only_at_start, key) > 0 ? "it is taken up when a run starts"
                                                                           : "it changes what the results mean"),
                    "change it in the file and run again; `set` takes limits, resources, checkpoints, search and "
                    "scheduler");
  return true;
}

std::vector<std::string> idle_warnings(const Spec& spec, const Schemas& schemas) {
  Diagnostics diagnostics;
  warn_of_idle_settings({}, spec, schemas, diagnostics);
  return diagnostics.warnings();
}

}  // namespace
}  // namespace config

LoadedSpec load_inline(const InlineSweep& sweep, const Schemas& schemas) {
  Diagnostics diagnostics;
  LoadedSpec loaded{.folder = os::current_directory()};
  config::read_into(loaded, config::inline_document(sweep, diagnostics), sweep.overrides,
                    config::name_from_command(sweep.command), schemas, diagnostics);
  return loaded;
}

Spec apply_settings(const Spec& spec, const std::vector<std::string>& assignments, const Schemas& schemas,
                    std::vector<std::string>* warnings) {
  Diagnostics diagnostics;
  const Node current = node_from_value(config::settings_as_written(spec, schemas));
  Node root = current;
  for (const std::string& assignment : assignments) {
    if (!config::refuse_fixed_key(assignment, current, diagnostics))
      config::apply_override(root, assignment, diagnostics);
  }
  name_paths(root);
  std::vector<std::string> keys;
  keys.reserve(current.children.size());
  for (const Node& section : current.children) keys.push_back(section.key);
  Spec changed = spec;
  config::read_settings(Section(&root, "", keys, diagnostics), schemas, config::SpaceReading::of(spec.space), changed,
                        diagnostics);
  diagnostics.throw_if_errors();
  if (warnings != nullptr) {
    const std::vector<std::string> old = config::idle_warnings(spec, schemas);
    for (std::string& warning : config::idle_warnings(changed, schemas)) {
      if (std::ranges::count(old, warning) == 0) warnings->push_back(std::move(warning));
    }
  }
  return changed;
}

std::string starter_config() {
  return R"(# A sweep. `trimtab check FILE` shows what it means, and `trimtab run FILE` runs it.

# What one trial runs. Put your own program here, such as:
#   command: python train.py --lr ${{ params.lr }} --layers ${{ params.layers }}
command: >-
  python3 -c 'import math, sys; lr, layers = map(float, sys.argv[1:]);
  print("loss =", (math.log10(lr) + 3) ** 2 + abs(layers - 3) / 10)'
  ${{ params.lr }} ${{ params.layers }}

# Reads results from what the program prints. With trimtab.report(loss=...) in it, this can go.
metrics:
  patterns:
    loss: 'loss = (\S+)'

objective: {metric: loss, goal: minimize}

space:
  lr: {type: float, low: 1e-5, high: 1e-1, log: true}
  layers: {type: int, low: 1, high: 6}
  # optimizer: [adam, sgd]
  # momentum: {type: float, low: 0, high: 0.99, when: {optimizer: sgd}}

limits: {trials: 20, concurrency: 2}
# resources: {gpus: 1}
# scheduler: {name: asha, max_step: 30}
)";
}

}  // namespace trimtab
