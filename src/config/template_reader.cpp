#include <fmt/core.h>

#include "command/template.h"
#include "config/sweep_reader.h"
#include "core/error.h"
#include "core/text.h"
#include "document/document.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::config {
namespace {

// Sets one sample in the template, since a few rare forms cannot be edited in place, such as an anchor on a key
// within a map that is replaced.
void try_editing(const Node& node, const Spec& spec, Diagnostics& diagnostics) {
  Random random(0);
  const Params sample = spec.space.decode(spec.space.sample(random));
  std::string problem;
  try {
    DocumentEditor editor = edited_template(spec, sample);
    for (const Member& parameter : sample.members()) {
      if (!match_path(editor.root(), parameter.key).rest.empty())
        problem = "the copy would lack '" + parameter.key + "'";
    }
  } catch (const InputError& error) {
    problem = split(error.what(), '\n').front();
  }
  if (problem.empty()) return;
  diagnostics.error(node.at, "the parameters cannot be set in this template: " + problem,
                    "write the keys that they set plainly, as KEY: VALUE");
}

// The document as experiments and pipelines store and compare it: with integers from 2^63 on as floats.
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
  const PathMatch reach = match_path(root, parameter.key);
  if (!reach.fits()) {
    diagnostics.error(parameter.key_at, no_place_message(parameter.key, reach),
                      "rename it to a path of the template; items of a list are numbered from 0");
    return;
  }
  if (reach.rest.empty()) return;

  const std::string_view added = reach.rest.substr(0, reach.rest.find('.'));
  if (const auto meant = added.size() > 3 ? closest_word(added, keys_in(reach.node)) : std::nullopt) {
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

// The dotted path of the first key with this name in the template's nested maps; empty if there is none.
std::string path_of_key(const Node& node, const std::string& name) {
  if (!node.is_map()) return "";
  for (const Node& child : node.children) {
    if (child.key == name) return name;
    if (const std::string rest = path_of_key(child, name); !rest.empty()) return child.key + "." + rest;
  }
  return "";
}

// A seed that lands beside the one which the program reads would make all runs the same.
void check_place_of_repeat(const Node& root, const Node& repeat, Diagnostics& diagnostics) {
  const std::string nested = match_path(root, repeat.key).rest.empty() ? "" : path_of_key(root, repeat.key);
  if (nested.empty()) return check_place(root, repeat, diagnostics);
  diagnostics.error(
      repeat.key_at,
      fmt::format("'repeat' would add the new key '{}' to the template, which has '{}'", repeat.key, nested),
      fmt::format("name '{}' in 'repeat', or add '{}' to the template's top level", nested, repeat.key));
}

}  // namespace

void read_template(const Section& top, const std::string& folder, Spec& spec, Diagnostics& diagnostics) {
  const Node* node = top["template"];
  const Node* space_node = top["space"];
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
  if (spec.repeat.is_set()) check_place_of_repeat(*root, top["repeat"]->children.front(), diagnostics);
  for (const Parameter& share : spec.space.parameters()) {
    if (!share.share_of.empty())
      check_place(*root, {.key = share.name, .key_at = space_node->find(share.share_of)->key_at}, diagnostics);
  }
  if (diagnostics.error_count() == 0) try_editing(*node, spec, diagnostics);
}

}  // namespace trimtab::config
