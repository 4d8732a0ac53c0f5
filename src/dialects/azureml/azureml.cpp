#include "dialects/azureml/azureml.h"

#include <algorithm>

#include "config/overrides.h"
#include "dialects/azureml/translate.h"
#include "document/document.h"
#include "document/fields.h"
#include "os/file.h"

namespace trimtab::dialects::azureml {
namespace {

// Whether --set names a key of the job, as `az ml job create --set` would, and not one of the native form.
bool is_own_key(const std::vector<std::string>& keys, const Node& root) {
  if (keys[0] == "inputs")
    return keys.size() > 1 && (given(given(&root, "inputs"), keys[1]) != nullptr || root.find("jobs") == nullptr);
  if (keys.size() > 1 && is_listed(keys[0], "limits resources objective")) {
    return is_listed(keys[1],
                     "max_total_trials max_concurrent_trials timeout trial_timeout instance_count instance_type "
                     "primary_metric goal");
  }
  return is_listed(keys[0],
                   "jobs settings trial search_space sampling_algorithm early_termination command code environment "
                   "environment_variables compute distribution display_name experiment_name description tags");
}

// Applies an assignment to the job. False for one that names a key of trimtab's own format instead.
bool apply_own_override(Node& root, const std::string& assignment, Diagnostics& diagnostics) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) return false;
  std::vector<std::string> keys = split(trim(assignment.substr(0, equals)), '.');
  if (keys.empty()) return false;
  if (keys.size() == 1 && given(given(&root, "inputs"), keys[0]) != nullptr) keys.insert(keys.begin(), "inputs");
  if (!is_own_key(keys, root)) return false;
  const Position at{.source = &diagnostics.add_source("", assignment)};
  Node value = read_argument(trim(assignment.substr(equals + 1)), at);
  Node* parent = &root;
  for (std::size_t index = 0; index + 1 < keys.size(); ++index) {
    Node* child = parent->find(keys[index]);
    // `sampling_algorithm: random` is short for a map.
    if (child != nullptr && keys[index] == "sampling_algorithm" && child->is_scalar()) child->set("type", Node(*child));
    parent = child != nullptr ? child : &parent->set(keys[index], empty_map(at));
  }
  // A new value for a data input is its path, and for a declared one its default.
  Node* input = keys.size() > 1 && keys[keys.size() - 2] == "inputs" ? parent->find(keys.back()) : nullptr;
  if (input != nullptr && input->is_map() && value.is_scalar()) {
    parent = input;
    keys.emplace_back(is_data_input(*input) ? "path" : "default");
  }
  if (value.is_scalar() && is_listed(keys.back(), "path code component"))
    value = config::path_argument(value.spelling, at);
  parent->set(keys.back(), std::move(value));
  return true;
}

bool is_deterministic(const Job& job, Diagnostics& diagnostics) {
  for (const Node* owner : {&job.node, &job.body()}) {
    if (!read_flag(given(owner, "is_deterministic"), diagnostics).value_or(true)) return false;
  }
  return true;
}

void add_steps(const Job& job, bool reuse, Node& steps, Bindings& bindings, Context& context) {
  if (const Node* settings = given(&job.node, "settings")) {
    context.check_keys(*settings, "force_rerun continue_on_step_failure",
                       "default_compute default_datastore on_init on_finalize");
    reuse = reuse && !read_flag(given(settings, "force_rerun"), context.diagnostics).value_or(false);
  }
  for (const auto& child : job.children) add_steps(*child, reuse, steps, bindings, context);
  if (job.type != "command" && job.type != "sweep") return;
  Node& step = steps.set(job.parent != nullptr ? job.step : "job", translate_command(job, bindings, context));
  step.key_at = job.node.key_at;
  if (!reuse || !is_deterministic(job, context.diagnostics)) step.set("reuse", node_from_value(false, job.node.at));
}

Node translate_pipeline(const Job& root, Bindings& bindings, Context& context) {
  const Position& at = root.node.at;
  Node steps = empty_map(at);
  // Azure ML reuses only the steps of a pipeline.
  add_steps(root, root.type == "pipeline", steps, bindings, context);
  Node outputs = empty_map(at);
  for (const std::string& name : root.type == "pipeline" ? root.output_names() : std::vector<std::string>()) {
    if (auto source = bindings.output_of(root, name, at)) outputs.set(name, std::move(*source));
  }
  // An input that only gave a count of workers is used by no step, and is dropped.
  Node inputs = bindings.pipeline_inputs();
  std::erase_if(inputs.children, [&steps](const Node& input) {
    return std::ranges::none_of(steps.children, [&input](const Node& step) {
      return std::ranges::count(children_of(step.find("inputs")), "inputs." + input.key, binding_in) > 0;
    });
  });
  Node native = empty_map(at);
  if (!inputs.children.empty()) native.set("inputs", std::move(inputs));
  if (!read_flag(given(given(&root.node, "settings"), "continue_on_step_failure"), context.diagnostics)
           .value_or(true)) {
    native.set("on_failure", text_node("stop", at));
  }
  native.set("steps", std::move(steps));
  if (!outputs.children.empty()) native.set("outputs", std::move(outputs));
  return native;
}

bool is_azureml(const Node& root) {
  const auto has = [&root](std::string_view key) { return root.find(key) != nullptr; };
  if (has("space") || has("steps")) return false;
  if (word_at(&root, "$schema").find("azureml") != std::string::npos || has("jobs")) return true;
  if (is_listed(word_at(&root, "type"), "command sweep pipeline")) return true;
  return (has("trial") && has("sampling_algorithm")) ||
         (has("command") && !has("objective") && (has("environment") || has("compute")));
}

Node azureml_to_native(Node root, config::Translation& translation, Diagnostics& diagnostics) {
  std::erase_if(translation.overrides,
                [&](const std::string& one) { return apply_own_override(root, one, diagnostics); });
  name_paths(root);
  Context context{diagnostics, translation.folder, os::parent_path(translation.path)};
  const auto job = load_jobs(std::move(root), context);
  Bindings bindings(*job, context);
  Node native =
      job->type == "sweep" ? translate_command(*job, bindings, context) : translate_pipeline(*job, bindings, context);
  if (const Node* name = given(&job->node, "name")) native.children.insert(native.children.begin(), *name);
  context.warn_of_cloud_settings(job->node);
  return native;
}

}  // namespace

const config::Dialect kDialect{"azureml", is_azureml, azureml_to_native};

}  // namespace trimtab::dialects::azureml
