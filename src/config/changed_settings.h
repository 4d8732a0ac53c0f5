#pragma once
// The settings of a sweep are the keys that `trimtab set` may change while it runs; see apply_settings in load.h.
#include "config/load.h"

namespace trimtab::config {

// A KEY=VALUE for each setting in which `after` differs from `before`.
std::vector<std::string> changed_settings(const Spec& before, const Spec& after, const Schemas& schemas);

}  // namespace trimtab::config
