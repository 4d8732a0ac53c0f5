#pragma once
// Makes a trial's copy of the sweep's `template`: the user's own config file, with each parameter set at its dotted
// path.
#include <string>
#include <vector>

#include "core/spec.h"
#include "document/document_editor.h"

namespace trimtab {

// How far a dotted path leads into a document.
struct PathMatch {
  const Node* node;
  std::string_view rest;          // empty when all of the path exists
  std::vector<std::string> keys;  // those that lead to `node`

  // Whether the rest can be added as new keys.
  [[nodiscard]] bool fits() const { return rest.empty() || node->is_map() || node->is_null(); }
};

// A key of the document may hold dots itself; the longest that matches is taken.
PathMatch match_path(const Node& node, std::string_view path, std::vector<std::string> keys = {});
// The message for a parameter whose path does not fit.
std::string no_place_message(std::string_view name, const PathMatch& reach);

// Throws InputError for a parameter that has no place in the template.
DocumentEditor edited_template(const Spec& spec, const Params& params);

// config.json for a JSON template, else config.yaml.
std::string merged_template_name(const Spec& spec);

}  // namespace trimtab
