#include "config/template.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/document.h"
#include "config/document_editor.h"
#include "config/encoding.h"
#include "config/fields.h"
#include "config/paths.h"
#include "core/error.h"
#include "core/json.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

bool is_json(const Spec& spec) { return lower_case(spec.template_path).ends_with(".json"); }

// How far a dotted path leads into a document.
struct Reach {
  const Node* node;
  std::string_view rest;          // empty when all of the path exists
  std::vector<std::string> keys;  // those that lead to `node`

  // Whether the rest can be added as new keys.
  [[nodiscard]] bool fits() const { return rest.empty() || node->is_map() || node->is_null(); }
};

const Node* child_named(const Node& parent, std::string_view name) {
  if (!parent.is_list()) return parent.find(name);
  const std::int64_t index = parse_integer(name).value_or(-1);
  return index >= 0 && std::cmp_less(index, parent.children.size()) ? &parent.children[index] : nullptr;
}

// A key of the document may hold dots itself; the longest that matches is taken.
Reach follow(const Node& node, std::string_view path, std::vector<std::string> keys = {}) {
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1)) {
    if (const Node* child = child_named(node, path.substr(0, end))) {
      keys.emplace_back(path.substr(0, end));
      if (end == path.size()) return {child, "", std::move(keys)};
      return follow(*child, path.substr(end + 1), std::move(keys));
    }
  }
  return {&node, path, std::move(keys)};
}

std::string no_place(std::string_view name, const Reach& reach) {
  const std::string_view walked = name.substr(0, name.size() - reach.rest.size() - 1);
  return fmt::format("parameter '{}' has no place in the template, where '{}' is {}", name, walked, found(*reach.node));
}

std::vector<std::string> keys_for(const Node& root, const std::string& name) {
  Reach reach = follow(root, name);
  if (!reach.fits()) throw InputError(printable(no_place(name, reach)));
  if (!reach.rest.empty()) std::ranges::move(split(reach.rest, '.'), std::back_inserter(reach.keys));
  return std::move(reach.keys);
}

// Whether one parameter is set within the value of another, as 'model.depth' is within a conditional 'model'.
bool lies_within_another(const std::string& name, const Params& params) {
  for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    if (params.find(name.substr(0, dot)) != nullptr) return true;
  }
  return false;
}

DocumentEditor edited_template(const Spec& spec, const Params& params) {
  struct Edit {
    const Member* parameter;
    std::vector<std::string> keys;  // empty if they are known only after the other edits
    std::size_t rank = SIZE_MAX;
  };
  DocumentEditor editor(spec.template_text,
                        is_json(spec) ? DocumentEditor::Syntax::kJson : DocumentEditor::Syntax::kYaml);
  std::vector<Edit> edits;
  for (const Member& parameter : params.members()) {
    Edit& edit = edits.emplace_back(Edit{.parameter = &parameter});
    if (lies_within_another(parameter.key, params)) continue;
    edit.keys = keys_for(editor.root(), parameter.key);
    edit.rank = editor.rank(edit.keys);
  }
  std::ranges::stable_sort(edits, {}, &Edit::rank);
  for (const auto& [parameter, keys, rank] : edits)
    editor.set(keys.empty() ? keys_for(editor.root(), parameter->key) : keys, parameter->value);
  return editor;
}

// A few rare forms cannot be edited in place, such as an anchor on a key within a map that is replaced.
void try_editing(const Node& node, const Spec& spec, Diagnostics& diagnostics) {
  Random random(0);
  const Params sample = spec.space.decode(spec.space.sample(random));
  std::string problem;
  try {
    DocumentEditor editor = edited_template(spec, sample);
    for (const Member& parameter : sample.members()) {
      if (!follow(editor.root(), parameter.key).rest.empty()) problem = "the copy would lack '" + parameter.key + "'";
    }
  } catch (const InputError& error) {
    problem = split(error.what(), '\n').front();
  }
  if (problem.empty()) return;
  diagnostics.error(node.at, "the parameters cannot be set in this template: " + problem,
                    "write the keys that they set plainly, as KEY: VALUE");
}

// What experiments and pipelines compare, and have always stored with integers from 2^63 on as floats.
Value comparable(Value document) {
  if (document.type() == Value::Type::kUnsigned) return document.as_number();
  if (document.is_list()) {
    for (Value& item : document.as_list()) item = comparable(std::move(item));
  } else if (document.is_map()) {
    for (Member& member : document.as_map()) member.value = comparable(std::move(member.value));
  }
  return document;
}

void check_place(const Node& root, const Node& parameter, Diagnostics& diagnostics) {
  const Reach reach = follow(root, parameter.key);
  if (!reach.fits()) {
    diagnostics.error(parameter.key_at, no_place(parameter.key, reach),
                      "rename it to a path of the template; items of a list are numbered from 0");
    return;
  }
  if (reach.rest.empty()) return;
  std::vector<std::string> keys;
  keys.reserve(reach.node->children.size());
  for (const Node& child : reach.node->children) keys.push_back(child.key);
  const std::string_view added = reach.rest.substr(0, reach.rest.find('.'));
  if (const auto meant = added.size() > 3 ? closest_word(added, keys) : std::nullopt) {
    diagnostics.warn(parameter.key_at,
                     fmt::format("parameter '{}' adds the new key '{}' to the template", parameter.key, added),
                     fmt::format("did you mean '{}'? If not, add the key to the template", *meant));
  }
}

// 'model' and 'model.depth' would overwrite one another.
void check_overlap(const Node& space, const Node& parameter, Diagnostics& diagnostics) {
  for (std::size_t dot = parameter.key.find('.'); dot != std::string::npos; dot = parameter.key.find('.', dot + 1)) {
    const Node* outer = space.find(parameter.key.substr(0, dot));
    if (outer == nullptr || outer->find("when") != nullptr) continue;
    diagnostics.error(parameter.key_at,
                      fmt::format("parameter '{}' would go inside the value of parameter '{}' in the template",
                                  parameter.key, outer->key),
                      fmt::format("give that one a key of its own, such as '{}.name'", outer->key));
  }
}

}  // namespace

void read_template(const Node* node, const std::string& folder, const Node* space_node, Spec& spec,
                   Diagnostics& diagnostics) {
  const auto path = read_path(node, folder, diagnostics);
  if (!path || !os::exists(os::absolute_path(*path, folder))) return;
  spec.template_path = *path;
  const auto bytes = try_read_document_file(os::absolute_path(*path, folder));
  const std::string extension = lower_case(path->substr(path->rfind('.') + 1));
  if (!bytes || extension == "toml" || extension == "ini" || extension == "py") {
    refuse(*node, "a YAML or JSON file that can be read", "name one; for other formats use ${{ params }}", diagnostics);
    return;
  }
  auto root = read_document(*path, *bytes, diagnostics, ForeignTags::kKeep);
  if (!root) return;
  if (!root->is_map() && !root->is_null()) {
    diagnostics.error(root->at, fmt::format("a template must be a map (found {})", found(*root)),
                      "parameters are merged into it by their keys");
    return;
  }
  spec.template_document = root->is_map() ? comparable(root->value()) : Value::map();
  spec.template_text = root->at.source->text;
  if (space_node == nullptr || !space_node->is_map()) return;
  for (const Node& parameter : space_node->children) {
    check_place(*root, parameter, diagnostics);
    check_overlap(*space_node, parameter, diagnostics);
  }
  if (diagnostics.error_count() == 0) try_editing(*node, spec, diagnostics);
}

std::string merged_template_name(const Spec& spec) { return is_json(spec) ? "config.json" : "config.yaml"; }

std::string merge_template(const Spec& spec, const Params& params) { return edited_template(spec, params).text(); }

}  // namespace trimtab::config
