#include "pipeline/recipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "command/invocation.h"
#include "core/error.h"
#include "core/ingredients.h"
#include "core/json.h"
#include "document/words.h"
#include "os/process.h"
#include "pipeline/differences.h"

namespace trimtab {
namespace {

// Without `passes` a step has a result only where `last` gives the same.
Value averaged_objectives(const Spec& spec) {
  Value averaged = Value::map();
  for (const Objective& objective : spec.objectives) {
    if (objective.passes == Objective::Passes::kMean) averaged.set(objective.metric, name_of(objective.passes));
  }
  return averaged;
}

// The file's extension with its dot; empty if it has none.
std::string extension_of(const std::string& path) {
  const std::string name = os::file_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos || dot == 0 ? "" : valid_utf8(name.substr(dot));
}

Value sorted_by_key(Value map) {
  if (map.is_map()) std::ranges::sort(map.as_map(), {}, &Member::key);
  return map;
}

// A file's name does not count, but for its extension, by which programs choose a format.
Value describe_path(const Listing& listing) {
  if (listing.is_folder) return Value::map({{"kind", "folder"}, {"files", listing.digest}});
  const SourceFile& file = listing.files.front();
  return Value::map(
      {{"kind", trim(extension_of(file.path) + " file")}, {"sha256", file.sha256}, {"executable", file.executable}});
}

Value referenced_value(const Reference& source, const Entry& entry) {
  using enum Reference::Kind;
  const Value& best = entry.best;
  if (source.kind == kAllParams) return best["params"];
  if (source.kind == kValue) return best["value"];
  if (source.kind == kParam) return best["params"].find(source.name) != nullptr ? best["params"][source.name] : "";
  if (const Value* metric = best["metrics"].find(source.name)) return *metric;
  const std::vector<std::string> names = names_by(best["metrics"].members(), &Member::key);
  throw InputError(fmt::format("step '{}' did not report the metric '{}'; it reported {}", source.step, source.name,
                               names.empty() ? "none" : join(names, ", ")));
}

// Gathers the ingredients of one step, in the order that its fingerprint depends on.
class RecipeBuilder {
 public:
  RecipeBuilder(const Step& step, const Results& earlier, Workspace& workspace)
      : step_(step),
        earlier_(earlier),
        workspace_(workspace),
        stored_(to_value(step.spec)),
        recipe_{.spec = step.spec} {}

  Recipe make() {
    recipe_.code = workspace_.code_of(step_);
    const Value declared = declared_ingredients(step_.spec);
    for (const auto& [name, value] : declared.members()) {
      add(name, name == "env" || name == "patterns" ? sorted_by_key(value) : value);
      add_own_after(name);
    }
    if (!step_.reuse) add("reuse", false);
    if (!step_.fingerprint_command.empty()) recipe_.ingredients.set("fingerprint", printed_fingerprint());
    if (is_complete_) recipe_.fingerprint_without_passes = hash_text(to_json(recipe_.ingredients));
    add("passes", averaged_objectives(step_.spec));
    if (is_complete_) recipe_.fingerprint = hash_text(to_json(recipe_.ingredients));
    return std::move(recipe_);
  }

 private:
  // What is not set is left out, so that a later release can add ingredients without changing fingerprints.
  void add(std::string_view key, Value value) {
    if (value.is_null() || value == Value::map() || value == Value::list()) return;
    recipe_.ingredients.set(key, std::move(value));
  }

  // Adds the ingredients that a step has and a lone sweep lacks, each after the declared ingredient that it follows.
  void add_own_after(std::string_view declared) {
    const Spec& spec = step_.spec;
    if (declared == "command") {
      add_files();
    } else if (declared == "template" && !spec.template_path.empty()) {
      add("template_file",
          Value::map({{"extension", extension_of(spec.template_path)}, {"sha256", hash_text(spec.template_text)}}));
    } else if (declared == "objective" && !spec.is_plain_step()) {
      for (const char* key : {"constraints", "space", "rules", "start_with", "seed"}) add(key, stored_[key]);
      add("repeat", stored_["repeat"]);
      // Empty defaults are not the same as none.
      if (!spec.defaults.is_null()) recipe_.ingredients.set("defaults", spec.defaults);
    } else if (declared == "params_format" && !spec.is_plain_step()) {
      for (const char* key : {"search", "scheduler"}) add_component(key);
    }
  }

  void add_files() {
    Value inputs = Value::map();
    for (Input& input : recipe_.spec.inputs) inputs.set(input.name, describe(input));
    std::vector<std::string> outputs = step_.spec.outputs;
    std::ranges::sort(outputs);
    add("code", Value::map({{"files", recipe_.code->digest}}));
    add("inputs", sorted_by_key(std::move(inputs)));
    add("outputs", Value::list_of(outputs));
  }

  void add_component(const char* key) {
    Value component = Value::map({{"name", stored_[key]["name"]}});
    const Value options = sorted_by_key(stored_[key]["options"]);
    for (const auto& [name, option] : options.members()) component.set(name, option);
    add(key, std::move(component));
  }

  Value describe(Input& input) {
    const auto binding = std::ranges::find(step_.bindings, input.name, &Binding::input);
    if (binding != step_.bindings.end()) return describe_bound(input, binding->source);
    if (input.path.empty()) return Value::map({{"value", input.literal}});
    recipe_.path_names.set(input.name, input.path);
    const std::string path = os::absolute_path(input.path, workspace_.loaded().folder);
    return describe_path(
        *recipe_.paths.emplace_back(PathInput{input.name, path, "", workspace_.data_at(path)}).listing);
  }

  Value describe_bound(Input& input, const Reference& source) {
    const auto result = earlier_.find(source.step);
    if (result == earlier_.end()) {
      is_complete_ = false;
      return {};
    }
    if (source.kind != Reference::Kind::kOutput) {
      input.literal = referenced_value(source, result->second);
      return Value::map({{"value", input.literal}});
    }
    const std::string digest = result->second.digest_of(source.name);
    recipe_.path_names.set(input.name, fmt::format("{}.{}{}{}", source.step, source.name,
                                                   source.within.empty() ? "" : "/", source.within));
    input.path = os::absolute_path("./" + source.within, workspace_.cache().tree_path(digest));
    if (!source.within.empty() && !os::exists(input.path)) {
      throw InputError(
          fmt::format("step '{}' left no '{}' in its output '{}'", source.step, source.within, source.name));
    }
    return describe_path(
        *recipe_.paths.emplace_back(PathInput{input.name, input.path, digest, workspace_.data_at(input.path)}).listing);
  }

  // The command runs after the step's `setup` and with its `env`, since those choose the software that it asks about.
  Value printed_fingerprint() {
    constexpr std::size_t kMostShownBytes = 65536;
    if (!is_complete_) return {};
    Spec probe = recipe_.spec;
    probe.command = {.line = step_.fingerprint_command};
    probe.template_path.clear();
    const Params none = Value::map();
    const Invocation invocation =
        render_invocation(probe, {{}, none, workspace_.state_dir(), workspace_.loaded().folder});
    const std::string printed = workspace_.output_of(
        invocation.prefers_bash ? os::with_bash_if_present(invocation.argv) : invocation.argv, invocation.env);
    return Value::map({{"sha256", hash_text(printed)},
                       {"lines", Value::list_of(split(trim(valid_utf8(printed.substr(0, kMostShownBytes))), '\n'))}});
  }

  const Step& step_;
  const Results& earlier_;
  Workspace& workspace_;
  Value stored_;
  Recipe recipe_;
  bool is_complete_ = true;
};

}  // namespace

Recipe make_recipe(const Step& step, const Results& earlier, Workspace& workspace) {
  return RecipeBuilder(step, earlier, workspace).make();
}

std::vector<std::string> changed_inputs(const Recipe& recipe, Workspace& workspace) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> lines;
  for (const PathInput& input : recipe.paths) {
    const std::string name = recipe.path_names[input.name].as_string();
    if (!input.tree.empty()) {
      const bool in_place = std::ranges::find(recipe.spec.inputs, input.name, &Input::name)->shared;
      const std::string damage = in_place ? workspace.damage(input.tree) : "";
      if (!damage.empty()) lines.push_back(fmt::format("{} {}", name, damage));
    } else if (!os::exists(input.path)) {
      lines.push_back(name + " was removed");
    } else if (const SharedListing now = workspace.read_data(input.path); now->digest != input.listing->digest) {
      const auto changes =
          listing_differences(listing_text(input.listing->files), listing_text(now->files), kMostNamed, name + "/");
      lines.push_back(now->is_folder ? join(changes, ", ") : name + " changed");
    }
  }
  return lines;
}

}  // namespace trimtab
