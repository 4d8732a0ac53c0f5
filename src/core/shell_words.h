#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// Letters, digits and _, not starting with a digit: what a shell takes for a variable's name.
bool is_shell_name(std::string_view text);

// NAME=VALUE, or bash's NAME+=VALUE.
bool is_shell_assignment(std::string_view word);

// Whether the text means itself wherever it stands in a script.
bool is_plain_word(std::string_view text);

// The text as one word of a script.
std::string shell_quote(std::string_view text);

// For [sh, -c, SCRIPT] and its like, the index of the script.
std::optional<std::size_t> script_index(const std::vector<std::string>& words);

}  // namespace trimtab
