#pragma once
#include "core/spec.h"

namespace trimtab {

// A map of all that a spec declares, apart from files, that could give the same parameters another result. A sweep with
// results refuses a change to an ingredient, and ingredients enter a pipeline's fingerprints in the map's order.
// An ingredient that is not set is null or empty.
Value declared_ingredients(const Spec& spec);

// The config key that an ingredient comes from, such as "resources.workers" for "workers".
std::string key_of_ingredient(const std::string& name);

}  // namespace trimtab
