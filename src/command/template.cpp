#include "command/template.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "document/fields.h"

namespace trimtab {
namespace {

bool is_json(const Spec& spec) { return lower_case(spec.template_path).ends_with(".json"); }

std::vector<std::string> keys_for(const Node& root, const std::string& name) {
  PathMatch reach = match_path(root, name);
  if (!reach.fits()) throw InputError(printable(no_place_message(name, reach)));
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

}  // namespace

PathMatch match_path(const Node& node, std::string_view path, std::vector<std::string> keys) {
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1)) {
    if (const Node* child = child_at(node, std::string(path.substr(0, end)))) {
      keys.emplace_back(path.substr(0, end));
      if (end == path.size()) return {child, "", std::move(keys)};
      return match_path(*child, path.substr(end + 1), std::move(keys));
    }
  }
  return {&node, path, std::move(keys)};
}

std::string no_place_message(std::string_view name, const PathMatch& reach) {
  const std::string_view walked = name.substr(0, name.size() - reach.rest.size() - 1);
  return fmt::format("parameter '{}' has no place in the template, where '{}' is {}", name, walked, found(*reach.node));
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

std::string merged_template_name(const Spec& spec) { return is_json(spec) ? "config.json" : "config.yaml"; }

}  // namespace trimtab
