#pragma once
#include "config/dialect.h"

namespace trimtab::dialects::azureml {

// Azure ML's CLI v2 YAML. A sweep job becomes a sweep; a command job and a pipeline job become pipelines.
extern const config::Dialect kDialect;

}  // namespace trimtab::dialects::azureml
