#include "core/shell_words.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace trimtab {
namespace {

bool is_name_character(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         (character >= '0' && character <= '9') || character == '_';
}

}  // namespace

bool is_shell_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_name_character);
}

bool is_shell_assignment(std::string_view word) {
  std::string_view name = word.substr(0, word.find('='));
  if (name.size() == word.size()) return false;
  if (name.ends_with('+')) name.remove_suffix(1);
  return is_shell_name(name);
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char character) {
    return is_name_character(character) || std::string_view("-+./:=,@%").find(character) != std::string_view::npos;
  });
}

std::string shell_quote(std::string_view text) {
  if (is_plain_word(text)) return std::string(text);
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

std::optional<std::size_t> script_index(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 6> kShells = {"sh", "bash", "dash", "ash", "ksh", "zsh"};
  if (words.empty() || std::ranges::count(kShells, words[0].substr(words[0].rfind('/') + 1)) == 0) return std::nullopt;
  bool takes_script = false;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (!word.starts_with('-')) return takes_script ? std::optional(index) : std::nullopt;
    if (word.starts_with("--")) continue;
    takes_script = takes_script || word.find('c') != std::string::npos;
    if (word.ends_with('o') || word.ends_with('O')) ++index;
  }
  return std::nullopt;
}

}  // namespace trimtab
