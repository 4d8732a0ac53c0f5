#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dialects/azureml/context.h"

namespace trimtab::config::azureml {

// A job, with the component that it names and the jobs within that.
struct Job {
  Node node;
  std::string type;    // command, sweep or pipeline
  std::string step;    // its name as a step: those of the pipelines around it and its own, joined by -
  std::string folder;  // where its own paths start, from the user's file's folder; empty for that one
  const Job* parent = nullptr;

  std::optional<Node> component;  // also a sweep's trial
  std::string component_folder;
  std::vector<std::unique_ptr<Job>> children;

  // Where its command or its jobs are written.
  [[nodiscard]] const Node& body() const { return component ? *component : node; }
  [[nodiscard]] const std::string& body_folder() const { return component ? component_folder : folder; }
  // What its component says of its inputs; null when there is no such thing.
  [[nodiscard]] const Node* declared_inputs() const { return component ? given(&*component, "inputs") : nullptr; }
  [[nodiscard]] const Job* child(std::string_view name) const;
  // A uri_file, which here is a file of the output's name in its folder.
  [[nodiscard]] bool writes_one_file(const std::string& output) const;
  [[nodiscard]] std::vector<std::string> output_names() const;
};

// Reads the files of all components, and checks the keys.
std::unique_ptr<Job> load_jobs(Node root, Context& context);

// A path that a job in `folder` wrote, as seen from the user's file. An address stays as it is.
Node rebased_path(const Node& path, const std::string& folder);

}  // namespace trimtab::config::azureml
