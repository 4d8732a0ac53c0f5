#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "document/node.h"

namespace trimtab::config {

// What a dialect needs to know about the file that it translates.
struct Translation {
  std::string path;    // of the file, as the user gave it
  std::string folder;  // absolute; relative paths in the result start here
  // The arguments of --set. A dialect applies and removes those that name its own keys. The rest apply to its result.
  std::vector<std::string> overrides;
};

// Another tool's config format. A dialect only rewrites a document into trimtab's own format, keeping each value's
// position, and trimtab's readers do the rest. So `check`, `run` and `convert` need nothing more of it.
struct Dialect {
  std::string_view name;
  bool (*recognizes)(const Node& root);
  // The result counts only if no error was reported. Nodes that have a `path` keep it for messages.
  Node (*to_native)(Node root, Translation& translation, Diagnostics& diagnostics);
  // The sweep's name as written, or an empty text. Null for a dialect whose key for the name is `name`.
  std::string (*name_in)(const Node& root) = nullptr;
};

}  // namespace trimtab::config
