#pragma once
// Applies KEY=VALUE arguments of the command line to a document, which is then read like a file's.
#include <optional>
#include <string>

#include "document/node.h"

namespace trimtab::config {

// An argument of the form NAME=VALUE. Its position is the argument as a whole.
struct Assignment {
  std::string name;
  std::string value;
  Position at;
};

// Nullopt, and an error that shows `examples`, for a text of another form.
std::optional<Assignment> split_assignment(const std::string& text, std::string_view examples,
                                           Diagnostics& diagnostics);

// Applies an assignment such as limits.trials=20 to a sweep's document.
void apply_override(Node& root, const std::string& assignment, Diagnostics& diagnostics);

// The same for a pipeline's document. The key is an input (NAME or STEP.NAME), a key of the pipeline, a key of one step
// (steps.STEP.KEY or STEP.KEY), or a sweep's setting such as limits.trials, which goes to every sweep.
void apply_pipeline_override(Node& root, const std::string& assignment, Diagnostics& diagnostics);

// A path from the command line starts at the working directory if something lies there, else at the config's folder.
Node path_argument(const std::string& path, const Position& at);

}  // namespace trimtab::config
