#pragma once
#include <functional>
#include <memory>

#include "engine/advisor.h"

namespace trimtab {

using AdvisorFactory = std::function<std::unique_ptr<Advisor>(const Configuration&)>;

// The searcher's advisor for a sweep whose space is learnt. `make` gives one for a fixed space, and is called again
// whenever the space has changed. Throws InputError when the sweep's searcher needs to know the space beforehand.
std::unique_ptr<Advisor> make_learning_advisor(const Configuration& configuration, AdvisorFactory make);

}  // namespace trimtab
