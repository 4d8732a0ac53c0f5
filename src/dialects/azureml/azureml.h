#pragma once
// Azure ML's CLI v2 YAML. A sweep job becomes a sweep; a command job and a pipeline job become pipelines.
#include "config/dialect.h"

namespace trimtab::config {

bool is_azureml(const Node& root);
Node azureml_to_native(Node root, Translation& translation, Diagnostics& diagnostics);

}  // namespace trimtab::config
