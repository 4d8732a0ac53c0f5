// Reads `learn_from`. The sources themselves are opened only when the sweep is checked or configured.
#include <fmt/core.h>

#include <algorithm>

#include "config/sweep_reader.h"
#include "core/earlier_sweep.h"

namespace trimtab::config {
namespace {

// Null after an error.
Value read_source_entry(const Node& node, Diagnostics& diagnostics) {
  constexpr const char* kHint = "name an experiment, its config or folder, or a file of trials";
  Value entry;
  if (node.is_map()) {
    const Section section(&node, "source", diagnostics);
    if (section.require("path", kHint) == nullptr) return {};
    for (const ConfigKey& key : config_key("source").keys) {
      if (const Node* given = section[key.name]) entry.set(key.name, read_ordinary_value(*given, key, diagnostics));
    }
  } else {
    entry.set("path", read_text(&node, diagnostics));
  }
  if (entry["path"].is_null()) return {};
  if (trim(entry["path"].as_string()).empty()) refuse(node, "a name or a path", kHint, diagnostics);
  return entry;
}

}  // namespace

void read_learn_from(const Node* node, Spec& spec, Diagnostics& diagnostics) {
  if (node == nullptr) return;
  for (const Node* item : node->one_or_many()) {
    Value entry = read_source_entry(*item, diagnostics);
    if (!entry.is_null() && std::ranges::count(spec.learn_from, entry) == 0)
      spec.learn_from.push_back(std::move(entry));
  }
  if (spec.learn_from.size() > kMostSources) {
    diagnostics.error(node->at,
                      fmt::format("'learn_from' has {} sources, and takes {}", spec.learn_from.size(), kMostSources),
                      "keep those that are most like this sweep");
  }
}

}  // namespace trimtab::config
