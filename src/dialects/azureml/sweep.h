#pragma once
#include "dialects/azureml/context.h"

namespace trimtab::dialects::azureml {

// Gives `native` the space, objective, searcher, scheduler and limits of a sweep job.
void translate_sweep(const Node& job, Node& native, Context& context);

}  // namespace trimtab::dialects::azureml
