#pragma once
// `conda`, `module` and their like are shell functions. The user's start-up files define them, and a script reads none.
#include <string>
#include <string_view>

namespace trimtab {

// Shell text that makes this command available where it is not. Empty for other commands.
std::string definition_of(std::string_view name, std::string_view first_argument);

// Shell text that puts on the PATH those of `conda`, `mamba` and `micromamba` that are words in `arguments`, for a
// program such as `timeout`, which sees no function. It keeps $?.
std::string programs_named_in(std::string_view arguments);

// Whether the text has the word `bash`, or the name of a file of shell code that is not given to `sh`.
bool names_bash_script(std::string_view text);

// Shell text after which the bash scripts that the shell starts have the tools. Nothing is looked up until one is used.
inline constexpr std::string_view kToolsForScripts = "trimtab_share; ";

// The definitions, on one line, of the functions that `script` calls through any of the shell texts above.
std::string tool_functions_for(std::string_view script);

}  // namespace trimtab
