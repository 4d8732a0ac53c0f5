#pragma once
// Keeping pods on nodes that can run this program.
#include <string>

#include "core/value.h"

namespace trimtab::kubernetes {

inline constexpr const char* kArchitectureLabel = "kubernetes.io/arch";

// As that label spells it: "amd64".
const std::string& own_architecture();

// Whether the pod's own selector or affinity rules out every node of this architecture.
bool excludes_own_architecture(const Value& pod_spec);

}  // namespace trimtab::kubernetes
