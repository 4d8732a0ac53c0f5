#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::config {

// Letters, digits and _, not starting with a digit: what a shell takes for a variable's name.
bool is_shell_name(std::string_view text);

// Whether the text means itself wherever it stands in a script.
bool is_plain_word(std::string_view text);

// The text as one word of a script.
std::string shell_quote(std::string_view text);

// For [sh, -c, SCRIPT] and its like, the index of the script.
std::optional<std::size_t> script_index(const std::vector<std::string>& words);

// The lines of `setup`, which have no placeholders left, as a script that exits when one of them fails.
// `shown` gives each line as a message names it.
struct SetupLine {
  std::string script;
  std::string shown;
};
std::string setup_script(const std::vector<SetupLine>& lines);

}  // namespace trimtab::config
