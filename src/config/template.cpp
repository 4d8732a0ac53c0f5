#include "config/template.h"

#include <fmt/core.h>

#include <utility>

#include "config/document.h"
#include "config/encoding.h"
#include "config/fields.h"
#include "config/paths.h"
#include "config/yaml_writer.h"
#include "core/error.h"
#include "core/json.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

bool is_json(const Spec& spec) { return lower_case(spec.template_path).ends_with(".json"); }

// How far a dotted path leads into a document.
struct Reach {
  Node* node;
  std::string_view rest;  // empty when all of the path exists

  // Whether the rest can be added as new keys.
  [[nodiscard]] bool fits() const { return rest.empty() || node->is_map() || node->is_null(); }
};

Node* child_named(Node& parent, std::string_view name) {
  if (!parent.is_list()) return parent.find(name);
  const std::int64_t index = parse_integer(name).value_or(-1);
  return index >= 0 && std::cmp_less(index, parent.children.size()) ? &parent.children[index] : nullptr;
}

// A key of the document may hold dots itself; the longest that matches is taken.
Reach follow(Node& node, std::string_view path) {
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1)) {
    if (Node* child = child_named(node, path.substr(0, end))) {
      return end == path.size() ? Reach{child, ""} : follow(*child, path.substr(end + 1));
    }
  }
  return {&node, path};
}

std::string no_place(std::string_view name, const Reach& reach) {
  const std::string_view walked = name.substr(0, name.size() - reach.rest.size() - 1);
  return fmt::format("parameter '{}' has no place in the template, where '{}' is {}", name, walked, found(*reach.node));
}

void set_path(Node& root, const std::string& name, const Value& value) {
  const Reach reach = follow(root, name);
  if (!reach.fits()) throw InputError(printable(no_place(name, reach)));
  Node* target = reach.node;
  if (!reach.rest.empty()) {
    for (const std::string& key : split(reach.rest, '.')) target = &target->set(key, {});
  }
  Node replacement = node_from_value(value);
  replacement.key = std::move(target->key);
  replacement.plain_key = target->plain_key;
  *target = std::move(replacement);
}

void check_place(Node& root, const Node& parameter, Diagnostics& diagnostics) {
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
  spec.template_document = root->is_map() ? root->value() : Value::map();
  spec.template_text = root->at.source->text;
  if (space_node == nullptr || !space_node->is_map()) return;
  for (const Node& parameter : space_node->children) {
    check_place(*root, parameter, diagnostics);
    check_overlap(*space_node, parameter, diagnostics);
  }
}

std::string merged_template_name(const Spec& spec) { return is_json(spec) ? "config.json" : "config.yaml"; }

std::string merge_template(const Spec& spec, const Params& params) {
  Diagnostics diagnostics;
  Node root = spec.template_text.empty()
                  ? node_from_value(spec.template_document)
                  : read_document("", spec.template_text, diagnostics, ForeignTags::kKeep).value_or(Node());
  diagnostics.throw_if_errors();
  for (const auto& [name, value] : params.members()) set_path(root, name, value);
  return is_json(spec) ? write_json(root) : write_yaml(root);
}

}  // namespace trimtab::config
