#include "config/sweep_reader.h"

#include <algorithm>

#include "command/function_call.h"
#include "config/component_reader.h"
#include "config/rules_reader.h"
#include "core/error.h"

namespace trimtab::config {
namespace {

// Lets the searcher or scheduler check its options as a whole, provided that each of them is valid by itself.
void try_algorithm(const Section& top, const char* key, std::span<const ComponentSchema> schemas,
                   void (*attempt)(const Spec&), const Spec& spec, Diagnostics& diagnostics) {
  Diagnostics own;
  if (attempt == nullptr || !read_component(top[key], key, schemas, SpaceReading::of(spec.space), own) ||
      own.error_count() > 0)
    return;
  try {
    attempt(spec);
  } catch (const InputError& error) {
    diagnostics.error(top[key]->at, error.what());
  }
}

// `trimtab.tune` writes its function as a command.
bool calls_function(const Section& top) {
  const Node* command = top["command"];
  return top.attempts("function") || (command != nullptr && command->is_list() && command->children.size() > 2 &&
                                      command->children[2].spelling == kCallerModule);
}

SpaceReading read_space_and_rules(const Section& top, Diagnostics& diagnostics) {
  if (!top.attempts("space") && calls_function(top)) {
    if (top["rules"] != nullptr) {
      diagnostics.error(top["rules"]->key_at, "'rules' need a 'space'",
                        "let the function choose its bounds from earlier values, or call trial.set_constraint");
    }
    return {.space = Space(), .is_learnt = true};
  }
  // A user's own searcher may know its parameters without being told.
  const Node* written = top.require("space", "list the parameters, as in space: {lr: [0.1, 0.01]}");
  const bool needs_none = written != nullptr && written->is_map() && written->children.empty() &&
                          top["search"] != nullptr && top["search"]->find("python") != nullptr;
  SpaceReading space = needs_none ? SpaceReading::of({}) : read_space(written, diagnostics);
  read_rules(top["rules"], space, diagnostics);
  return space;
}

}  // namespace

bool check_version(const Node* version, Diagnostics& diagnostics) {
  if (version == nullptr || version->is_null() || version->scalar == 1 || version->spelling == "1") return true;
  refuse(*version, "1, the only version of the format that this trimtab reads", "write 1, or update trimtab",
         diagnostics);
  return !version->scalar.is_int() || version->scalar.as_int() < 1;
}

std::string name_for_folder(std::string_view wish) {
  constexpr std::size_t kLongestName = 100;
  std::string name = printable(shortened(wish, kLongestName));
  std::ranges::replace_if(name, [](char character) { return character == '/' || character == '\\'; }, '-');
  name = trim(name.erase(0, name.find_first_not_of(".- ")));
  return name.empty() ? "sweep" : name;
}

std::string read_name(const Node& root, const std::string& fallback, Diagnostics& diagnostics) {
  const Node* node = given(&root, "name");
  const auto name = read_text(node, diagnostics);
  if (name && *name != name_for_folder(*name)) {
    refuse(*node, "fit to name a folder: at most 100 bytes, no slash or control character, no . or - at the start",
           "try '" + name_for_folder(*name) + "'", diagnostics);
  }
  return name_for_folder(name.value_or(fallback));
}

Spec read_sweep_file(const Node& root, const std::string& folder, const std::string& fallback_name,
                     const Schemas& schemas, Diagnostics& diagnostics) {
  if (!check_version(root.find("version"), diagnostics)) return {};
  Spec spec = read_sweep(root, Section(&root, "sweep", diagnostics), folder, schemas, diagnostics);
  spec.name = read_name(root, fallback_name, diagnostics);
  return spec;
}

Spec read_sweep(const Node& node, const Section& top, const std::string& folder, const Schemas& schemas,
                Diagnostics& diagnostics) {
  Spec spec;
  const std::size_t earlier_errors = diagnostics.error_count();
  const SpaceReading space = read_space_and_rules(top, diagnostics);
  spec.learns_space = space.is_learnt;
  const bool space_is_valid = space.space && diagnostics.error_count() == earlier_errors;
  spec.space = space.space.value_or(Space());
  spec.start_with = read_points(top["start_with"], space, diagnostics);
  read_defaults(top["defaults"], space, spec, diagnostics);
  read_learn_from(top["learn_from"], spec, diagnostics);
  read_repeat(top["repeat"], space, spec, diagnostics);

  read_program(top, folder, with_repeat(space, spec.repeat), spec, diagnostics);
  read_objectives(top, spec, diagnostics);
  read_metric_patterns(top, spec, diagnostics);
  read_settings(top, schemas, space, spec, diagnostics);
  if (space_is_valid && !spec.objectives.empty()) {
    try_algorithm(top, "search", schemas.searchers, schemas.try_searcher, spec, diagnostics);
    try_algorithm(top, "scheduler", schemas.schedulers, schemas.try_scheduler, spec, diagnostics);
  }
  warn_of_ineffective_settings(node, spec, schemas, diagnostics);
  return spec;
}

}  // namespace trimtab::config
