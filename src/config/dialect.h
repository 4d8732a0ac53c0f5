#pragma once
// Another tool's config format. A dialect only rewrites a document into trimtab's own, keeping each value's position,
// and the native reader does the rest; so `check`, `run` and `convert` need nothing more of it.
#include <string>
#include <string_view>
#include <vector>

#include "document/diagnostics.h"
#include "document/node.h"

namespace trimtab::config {

struct Translation {
  std::string path;    // of the file, as the user gave it
  std::string folder;  // absolute; relative paths in the result start here
  // From --set. A dialect applies and removes those that name its own keys; the rest then apply to its result.
  std::vector<std::string> overrides;
};

struct Dialect {
  std::string_view name;
  bool (*recognizes)(const Node& root);
  // The result counts only if no error was reported. Nodes that have a `path` keep it for messages.
  Node (*to_native)(Node root, Translation& translation, Diagnostics& diagnostics);
  // For a dialect that does not call it `name`: the sweep's name as written, or nothing.
  std::string (*name_in)(const Node& root) = nullptr;
};

}  // namespace trimtab::config
