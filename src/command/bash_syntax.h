#pragma once
// Whether a script means something else to bash than to a POSIX sh. `marked` is a MarkedText's text.
#include <string_view>

namespace trimtab {

// Whether the script has any of bash's own syntax or commands. In doubt, the answer is yes.
bool may_need_bash(std::string_view marked);

// Whether the script is one `echo` that does the same under sh as under bash, provided that no value has a backslash.
// Starting bash would take longer than all else in such a trial.
bool is_portable_echo(std::string_view marked);

}  // namespace trimtab
