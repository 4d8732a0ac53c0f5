#pragma once
#include <string_view>

#include "dialects/nni/reading.h"

namespace trimtab::config::nni {

// The metric under which a bare number is reported, and which a dict must have.
inline constexpr std::string_view kDefaultMetric = "default";

// Gives the native document its space, objective, searcher and scheduler.
void translate_algorithms(Fields& top, Reading& reading);

}  // namespace trimtab::config::nni
