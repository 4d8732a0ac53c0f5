#pragma once
// Recognizes and quotes the words of a POSIX shell.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// Whether a shell takes the text for a variable's name: letters, digits and _, not starting with a digit.
bool is_shell_name(std::string_view text);

// Whether the word is NAME=VALUE, or bash's NAME+=VALUE.
bool is_shell_assignment(std::string_view word);

// Whether the text means itself wherever it stands in a script.
bool is_plain_word(std::string_view text);

// The text as one word of a script.
std::string shell_quote(std::string_view text);

// The index of the script in a command such as [sh, -c, SCRIPT]. Nullopt for any other command.
std::optional<std::size_t> script_index(const std::vector<std::string>& words);

}  // namespace trimtab
