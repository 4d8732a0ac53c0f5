#pragma once
// What the parts of the Azure ML reader share.
#include <string>
#include <string_view>
#include <vector>

#include "dialects/native_nodes.h"

namespace trimtab::dialects::azureml {

// The state of one file's translation.
struct Context {
  Diagnostics& diagnostics;
  std::string folder;            // the absolute folder of the file that the user named
  std::string shown_folder;      // the same folder, as the user wrote it
  std::vector<Node> cloud_only;  // settings that have no effect here, for one warning

  // Both lists hold keys separated by spaces. A key in neither is an error if it looks like a misspelling, and else a
  // warning, since Azure ML keeps adding keys.
  void check_keys(const Node& map, std::string_view used, std::string_view for_cloud = "");
  void warn_of_cloud_settings(const Node& root);
};

// The value under the key. Null, and an error, when it is absent.
const Node* required(const Node& map, std::string_view key, std::string hint, Diagnostics& diagnostics);
// The scalar under the key in lower case; empty when there is none.
std::string word_at(const Node* map, std::string_view key);

// A literal as Azure ML spells it on a command line, which for a boolean is Python's way.
Node literal_node(const Node& literal);

}  // namespace trimtab::dialects::azureml
