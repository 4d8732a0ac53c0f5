#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "document/words.h"

namespace trimtab {
namespace {

// Experiments' names are folder names: they reach the shell's list through a glob, and are never evaluated.
constexpr const char* kBash = R"bash(_trimtab() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags= journal name
  COMPREPLY=()
  if [ "$COMP_CWORD" -eq 1 ]; then
    COMPREPLY=($(compgen -W "{0}" -- "$word"))
    return
  fi
  case ${{COMP_WORDS[1]}} in
{1}  esac
  case $word in
    -*) COMPREPLY=($(compgen -W "$flags --help" -- "$word")); return ;;
  esac
  case ${{COMP_WORDS[1]}} in run|check|convert|plan|init|list|completion) return ;; esac
  [ "$COMP_CWORD" -eq 2 ] && [ -d .trimtab ] || return
  for journal in .trimtab/"$word"*/journal.sqlite; do
    name=${{journal#.trimtab/}}
    [ -f "$journal" ] && COMPREPLY+=("$(printf %q "${{name%/*}}")")
  done
}}
complete -o default -F _trimtab trimtab
)bash";

std::string bash_script() {
  std::string cases;
  for (const Subcommand& command : subcommands()) {
    const auto flags = names_by(command.flags, [](const Flag& flag) { return std::string("--") + flag.name; });
    cases += fmt::format("    {}) flags=\"{}\" ;;\n", command.name, join(flags, " "));
  }
  return fmt::format(fmt::runtime(kBash), join(names_by(subcommands(), &Subcommand::name), " "), cases);
}

std::string fish_quoted(std::string_view text) { return "'" + join(split(text, '\''), "\\'") + "'"; }

std::string fish_script() {
  std::string script;
  for (const Subcommand& command : subcommands()) {
    script += fmt::format("complete -c trimtab -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          fish_quoted(command.summary));
    for (const Flag& flag : command.flags) {
      script += fmt::format("complete -c trimtab -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", command.name,
                            flag.name, *flag.value != '\0' ? " -r" : "", fish_quoted(flag.help));
    }
  }
  return script;
}

}  // namespace

int completion_command(const Arguments& arguments) {
  const std::string shell = arguments.words.size() == 1 ? arguments.words.front() : "";
  if (shell == "bash") {
    print(bash_script());
  } else if (shell == "zsh") {
    print("autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" +
          bash_script());
  } else if (shell == "fish") {
    print(fish_script());
  } else {
    arguments.refuse("name the shell: bash, zsh or fish");
  }
  return kDone;
}

}  // namespace trimtab
