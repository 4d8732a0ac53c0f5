#include "command/bash_syntax.h"

#include <algorithm>
#include <initializer_list>

#include "command/placeholders.h"
#include "command/shell_structure.h"
#include "core/shell_words.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [text](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

// As in ${name/a/b}, ${name:1} and ${name[0]}.
bool has_bash_expansion(std::string_view word) {
  for (std::size_t at = word.find("${"); at != std::string_view::npos; at = word.find("${", at + 1)) {
    const std::string_view rest = word.substr(std::min(word.find_first_of("}/[^,!:#%-", at), word.size()));
    if (rest.find_first_of("/[^,!") == 0 || (rest.starts_with(':') && rest.find_first_of("-=+?") != 1)) return true;
  }
  return false;
}

bool is_bash_token(std::string_view token) {
  if (is_listed(token, "&> &>> |& <<< ;& ;;& [[ function select time")) return true;
  const std::string_view unquoted = token.substr(0, token.find_first_of("'\""));
  const bool has_braces = token != "{" && unquoted.find('{') < unquoted.find("${");
  return has_braces || token.starts_with("((") || holds_any(unquoted, {"<(", ">("}) || has_bash_expansion(token) ||
         holds_any(token, {"$'", "$[", "$_", "PIPESTATUS", "$RANDOM", "$SECONDS", "$HOSTNAME", "$UID", "BASH"});
}

bool is_bash_command(const SimpleCommand& command, std::string_view script) {
  const std::string_view whole = command.extent.in(script);
  if (command.words.empty()) return holds_any(whole, {"=(", "+="});
  const std::string_view name = command.words.front().in(script);
  if (name == "echo") return holds_any(whole, {"\\", " -e", " -E", " -ne"});
  if (name == "printf") return holds_any(whole, {" -v", "%q"});
  if (name == "[" || name == "test") return holds_any(whole, {" == ", " -v "});
  if (name == "set" || name == "trap" || name == "wait") return holds_any(whole, {"pipefail", "ERR", " -n"});
  return is_listed(name, "source . declare typeset let shopt mapfile readarray read pushd popd disown builtin eval");
}

// The length of the start of `text` that is made of plain characters, placeholders and quotes without expansions.
std::size_t literal_length(std::string_view text) {
  char quote = 0;
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    const char next = text[at];
    if (quote == '"' && text.substr(at).starts_with("\\\"")) {
      ++at;
    } else if (next == quote || (quote == 0 && (next == '\'' || next == '"'))) {
      quote = next == quote ? '\0' : next;
    } else if (next == '\\' || (quote == '"' && (next == '$' || next == '`')) ||
               (quote == 0 && next != ' ' && next != kMark && !is_plain_word(text.substr(at, 1)))) {
      break;
    }
  }
  return quote == 0 ? at : 0;
}

}  // namespace

bool may_need_bash(std::string_view marked) {
  const ShellScript scanned = scan_shell(marked);
  const std::optional<ShellStructure> structure = parse_shell(marked, scanned);
  const auto has_bash_token = [marked](const std::vector<ShellToken>& tokens) {
    return std::ranges::any_of(
        tokens, [marked](const ShellToken& token) { return is_bash_token(Extent{token.start, token.end}.in(marked)); });
  };
  return !structure || has_bash_token(scanned.tokens) || std::ranges::any_of(scanned.substitutions, has_bash_token) ||
         std::ranges::any_of(structure->commands, [marked](const auto& one) { return is_bash_command(one, marked); });
}

bool is_portable_echo(std::string_view marked) {
  constexpr std::string_view kEcho = "echo ";
  std::string_view text = trim(marked);
  if (!text.starts_with(kEcho)) return false;
  text.remove_prefix(kEcho.size());
  // The shells disagree on echo's options, and a value could be one.
  const std::size_t first = text.find_first_not_of(" '\"");
  if (first == std::string_view::npos || text[first] == '-' || text[first] == kMark) return false;
  text.remove_prefix(literal_length(text));
  return text.empty() || (text.starts_with(">>") && trim(text.substr(2)) == "\"$TRIMTAB_METRICS\"");
}

}  // namespace trimtab
