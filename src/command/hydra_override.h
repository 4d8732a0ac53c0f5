#pragma once
// The grammar of Hydra's overrides, KEY=VALUE.
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// Such as lr, model.layers.0.width, +seed or db/engine@backup.
bool is_hydra_key(std::string_view name);

// The text that Hydra reads as this value. Where there is none, `problem` is set to the reason.
std::string hydra_value(const Value& value, std::string& problem);

// A number as Python prints it, which is also how Hydra writes it: 3, 1.0, 1e-05, inf, nan.
std::string python_number(const Value& number);

}  // namespace trimtab
