#pragma once
// Builds the schemas of searchers' and schedulers' options. A null fallback makes an option that may be left out.
#include "core/options.h"

namespace trimtab {

OptionSchema count_option(std::string name, Value fallback, double min, std::string help);
OptionSchema number_option(std::string name, Value fallback, double min, std::optional<double> max, std::string help);
// A number from 0 to 1.
OptionSchema share_option(std::string name, Value fallback, std::string help);
// False by default.
OptionSchema flag_option(std::string name, std::string help);

}  // namespace trimtab
