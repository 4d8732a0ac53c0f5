#pragma once
#include "core/spec.h"

namespace trimtab {

// What a spec declares that could give the same parameters another result, apart from files. A sweep is refused when
// one of these changes, and they enter a pipeline's fingerprints in this order. What is not set is null or empty.
Value declared_ingredients(const Spec& spec);

// The parameters that have only one value, with that value.
Value constants_of(const Space& space);

}  // namespace trimtab
