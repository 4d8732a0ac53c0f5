#include "config/shell_words.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.h"

namespace trimtab::config {
namespace {

bool is_name_character(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         (character >= '0' && character <= '9') || character == '_';
}

// `set -e` would also stop within the scripts that setup sources, and few of those are written for it.
constexpr std::string_view kSetupStart = R"(command -v source >/dev/null 2>&1 || alias source=.
trimtab_check() { [ "$1" = 0 ] || { printf 'trimtab: setup failed with exit code %s: %s\n' "$1" "$2" >&2; exit "$1"; }; }
)";

// These commands are shell functions, which a login shell defines but sh does not inherit.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kDefinitions = {{
    {"conda activate", R"sh([ "$(command -v conda)" = conda ] || eval "$("${CONDA_EXE:-conda}" shell.posix hook)")sh"},
    {"micromamba activate",
     R"sh([ "$(command -v micromamba)" = micromamba ] || eval "$("${MAMBA_EXE:-micromamba}" shell hook -s posix)")sh"},
    {"module ",
     R"(command -v module >/dev/null 2>&1 || [ ! -f "${MODULESHOME:-}/init/sh" ] || . "$MODULESHOME/init/sh")"},
}};

}  // namespace

bool is_shell_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_name_character);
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

std::string setup_script(const std::vector<SetupLine>& lines) {
  std::string script(kSetupStart);
  for (const SetupLine& line : lines) {
    for (const auto& [use, definition] : kDefinitions) {
      if (trim(line.script).starts_with(use)) script.append(definition).push_back('\n');
    }
    script += line.script + "trimtab_check $? " + shell_quote(line.shown) + "\n";
  }
  return script;
}

}  // namespace trimtab::config
