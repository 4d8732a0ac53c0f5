#pragma once
#include <optional>
#include <string_view>

namespace trimtab::kubernetes {

// An amount as Kubernetes spells it: "500m", "2", "1e9", "1.5Gi". Nullopt for any other text.
std::optional<double> parse_quantity(std::string_view text);

}  // namespace trimtab::kubernetes
