#pragma once
#include "dialects/azureml/bindings.h"

namespace trimtab::dialects::azureml {

// Gives `native` the space, objective, searcher, scheduler and limits of a sweep job.
void translate_sweep(const Node& job, Node& native, Context& context);

// A command job as a native step, or a sweep job as a native sweep, without `reuse`.
Node translate_command(const Job& job, Bindings& bindings, Context& context);

}  // namespace trimtab::dialects::azureml
