#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dialects/azureml/context.h"

namespace trimtab::dialects::azureml {

// A job, with the component that it names and the jobs within that.
struct Job {
  Node node;
  std::string type;    // command, sweep or pipeline
  std::string step;    // the names of the enclosing jobs and of this job, joined by -
  std::string folder;  // where the job's paths start, seen from Context::folder; empty for that folder itself
  const Job* parent = nullptr;

  std::optional<Node> component;  // for a sweep, its `trial`
  std::string component_folder;
  std::vector<std::unique_ptr<Job>> children;

  // The map that holds the job's command or its inner jobs.
  [[nodiscard]] const Node& body() const { return component ? *component : node; }
  [[nodiscard]] const std::string& body_folder() const { return component ? component_folder : folder; }
  // The inputs that the job's component declares; null without a component.
  [[nodiscard]] const Node* declared_inputs() const { return component ? given(&*component, "inputs") : nullptr; }
  [[nodiscard]] const Job* child(std::string_view name) const;
  // Whether the output is a uri_file, which becomes a file of the output's name in the output's folder.
  [[nodiscard]] bool writes_one_file(const std::string& output) const;
  [[nodiscard]] std::vector<std::string> output_names() const;
};

// Reads the files of all components, and checks the keys.
std::unique_ptr<Job> load_jobs(Node root, Context& context);

// A path that a job in `folder` wrote, as seen from the user's file. An address stays as it is.
Node rebased_path(const Node& path, const std::string& folder);

}  // namespace trimtab::dialects::azureml
