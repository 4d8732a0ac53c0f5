#pragma once
// `conda`, `module` and their like are shell functions. The user's start-up files define them, and a script reads none.
#include <string>
#include <string_view>

namespace trimtab::config {

// Shell text that makes this command available where it is not. Empty for other commands.
std::string definition_of(std::string_view name, std::string_view first_argument);

// The functions that such text calls, as far as `script` has any of it. They have no newline.
std::string tool_functions_for(std::string_view script);

}  // namespace trimtab::config
