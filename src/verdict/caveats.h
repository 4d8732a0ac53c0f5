#pragma once
#include <string>

#include "core/trial.h"

namespace trimtab::verdict {

// What the best trial's runs show that its mean hides: runs that failed, a constraint that noise may break, or a seed
// without effect. Whole sentences, each after a space; empty if there is nothing to say.
std::string caveats_about(const Trial& best, const Spec& spec);

}  // namespace trimtab::verdict
