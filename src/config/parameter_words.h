#pragma once
// How parameters are spelled on a command line.
#include <string>
#include <vector>

#include "core/spec.h"

namespace trimtab::config {

// The words that ${{ params }} stands for.
std::vector<std::string> parameter_words(const Spec& spec, const Params& params);

// The text that ${{ params.NAME }} stands for.
std::string parameter_text(const Spec& spec, const Params& params, const std::string& name);

}  // namespace trimtab::config
