#pragma once
#include <optional>
#include <string>

#include "dialects/azureml/job.h"

namespace trimtab::dialects::azureml {

// Resolves Azure ML's ${{parent...}} bindings, through nested pipelines, to values as a native step would write them.
class Bindings {
 public:
  Bindings(const Job& root, Context& context) : root_(root), context_(context), inputs_(empty_map(root.node.at)) {}

  // Nullopt when the input is optional and has no value, and after an error.
  std::optional<Node> input_of(const Job& job, const std::string& name);
  // `binding` is what stands between the braces, in a text of `job`.
  std::optional<Node> follow(const Job& job, const std::string& binding, const Position& at);
  std::optional<Node> output_of(const Job& job, const std::string& name, const Position& at);

  // The root pipeline's inputs that bindings have led to so far.
  [[nodiscard]] const Node& pipeline_inputs() const { return inputs_; }

 private:
  std::optional<Node> given_value(const Job& job, const Node& input);
  std::optional<Node> default_value(const Job& job, const Node& declaration);
  void check_value(const Node& value, const Node& declaration);

  const Job& root_;
  Context& context_;
  Node inputs_;
  int depth_ = 0;
};

// What stands between the braces of a text that is one binding; else empty.
std::string binding_in(const Node& node);
// Whether an input's or a declaration's value is a path.
bool is_data_input(const Node& input);

}  // namespace trimtab::dialects::azureml
