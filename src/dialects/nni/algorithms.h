#pragma once
#include <string_view>

#include "dialects/nni/translator.h"

namespace trimtab::dialects::nni {

// The metric under which a bare number is reported, and which a dict must have.
inline constexpr std::string_view kDefaultMetric = "default";

// Gives the native document its space, objective, searcher and scheduler.
void translate_algorithms(Fields& top, Translator& translator);

}  // namespace trimtab::dialects::nni
