#pragma once
#include "config/dialect.h"

namespace trimtab::dialects::ludwig {

// A Ludwig config with a `hyperopt` section. It becomes a sweep whose function is kFunction.
extern const config::Dialect kDialect;

// Defined in python/trimtab/ludwig.
inline constexpr const char* kFunction = "trimtab.ludwig:train";

}  // namespace trimtab::dialects::ludwig
