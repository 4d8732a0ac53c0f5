// The old spellings that bear on the `hyperopt` section. Ludwig itself upgrades the rest of the config in each trial.
#include "dialects/ludwig/sweep.h"
#include "dialects/nni/yaml11.h"

namespace trimtab::dialects::ludwig {
namespace {

// Unlike PyYAML, this leaves 1e-5 a number and a feature named `no` a text, since Ludwig would only refuse them.
void retype_texts(Node& node) {
  for (Node& child : node.children) retype_texts(child);
  if (!node.plain || !node.scalar.is_string() || node.key == "name" || node.key == "column") return;
  nni::retype_as_yaml11(node);
  if (!node.scalar.is_string()) node.spelling = node_from_value(node.scalar).spelling;
}

// Removes the key from `from`, and gives it to `to` unless that has it.
void move_key(Node& from, const std::string& key, Node& to) {
  const Node* found = given(&from, key);
  if (found == nullptr) return;
  Node moved = *found;
  std::erase_if(from.children, [&key](const Node& child) { return child.key == key; });
  if (given(&to, key) == nullptr) to.set(key, std::move(moved));
}

}  // namespace

std::string upgraded_path(const std::string& path) {
  constexpr std::string_view kOld = "training.";
  return path.starts_with(kOld) ? "trainer." + path.substr(kOld.size()) : path;
}

void upgrade(Node& root) {
  retype_texts(root);
  if (Node* training = root.find("training"); training != nullptr) {
    std::erase_if(root.children, [](const Node& child) { return child.key == "trainer"; });
    root.find("training")->key = "trainer";
  }
  Node* hyperopt = root.find("hyperopt");
  if (hyperopt == nullptr || !hyperopt->is_map()) return;
  if (Node* parameters = hyperopt->find("parameters"); parameters != nullptr && parameters->is_map()) {
    for (Node& parameter : parameters->children) {
      if (parameters->find(upgraded_path(parameter.key)) == nullptr) parameter.key = upgraded_path(parameter.key);
    }
  }
  const Node* written = given(hyperopt, "executor");
  if (written != nullptr && !written->is_map()) return;
  Node executor = written != nullptr ? *written : empty_map(hyperopt->key_at);
  move_key(executor, "search_alg", *hyperopt);
  if (const Node* old = given(hyperopt, "sampler"); old != nullptr && old->is_map()) {
    Node sampler = *old;
    std::erase_if(hyperopt->children, [](const Node& child) { return child.key == "sampler"; });
    move_key(sampler, "search_alg", *hyperopt);
    move_key(sampler, "num_samples", executor);
    move_key(sampler, "scheduler", executor);
  }
  hyperopt->set("executor", std::move(executor));
}

}  // namespace trimtab::dialects::ludwig
