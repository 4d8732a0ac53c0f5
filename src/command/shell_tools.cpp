#include "command/shell_tools.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace trimtab {
namespace {

// `trimtab_locate VARIABLE PROGRAM` takes the tools' variables, and no others, from a shell such as the user gets at a
// terminal: stock start-up files return early in any other. Where that shell only has the program on its PATH, the
// variable is set to the program. The answer goes through a file, since a daemon that they start would hold a pipe
// open. The stubs are left out, since they would lead here again.
//
// A start-up file may `exec` another program, and the command is then never run. So the command is also on the input,
// for a shell that takes over. If there is still no answer, as with tmux, `exec` itself is made to give it.
constexpr std::string_view kLocating =
    R"sh(trimtab_locate() { trimtab_answer=$(mktemp) || return; )sh"
    R"sh(for trimtab_shell in "${SHELL:-bash} -lic" "${SHELL:-bash} -ic" "bash -lic"; do )sh"
    R"sh(eval "[ -z \"\${$1-}\" ]" || break; )sh"
    R"sh((unset -f module ml command_not_found_handle; export TRIMTAB_ANSWER="$trimtab_answer"; )sh"
    R"sh(trimtab_ask='env >>"$TRIMTAB_ANSWER"'; )sh"
    R"sh(set -- timeout -s KILL 60 "${trimtab_shell% *}" "${trimtab_shell##* }" "$trimtab_ask"; )sh"
    R"sh(echo "$trimtab_ask" | "$@"; [ $? = 137 ] || [ -s "$trimtab_answer" ] || )sh"
    R"sh(env "BASH_FUNC_exec%%=() { [ ! -O \"\$TRIMTAB_ANSWER\" ] || $trimtab_ask; builtin exec \"\$@\"; }" "$@" )sh"
    R"sh() </dev/null >/dev/null 2>&1; )sh"
    R"sh(trimtab_program=; while IFS= read -r trimtab_line; do case $1:$trimtab_line in )sh"
    R"sh(CONDA_EXE:CONDA_EXE=* | MAMBA_EXE:MAMBA_[ER]*=* | MODULESHOME:MODULE*=* | MODULESHOME:LMOD_*=*) )sh"
    R"sh(eval "[ -n \"\${${trimtab_line%%=*}-}\" ]" || export "$trimtab_line";; )sh"
    R"sh(CONDA_EXE:PATH=* | MAMBA_EXE:PATH=*) )sh"
    R"sh(trimtab_program=$(PATH=${trimtab_line#PATH=}; unset -f "$2"; command -v "$2"); )sh"
    R"sh(esac; done <"$trimtab_answer"; )sh"
    R"sh([ -z "$trimtab_program" ] || eval "export $1=\"\${$1:-\$trimtab_program}\""; )sh"
    R"sh(done; rm -f "$trimtab_answer"; }; )sh";

// `trimtab_find VARIABLE PROGRAM` leaves the program's path in $trimtab_program, and fails if there is none.
constexpr std::string_view kFinding =
    R"sh(trimtab_find() { trimtab_path=$(unset -f "$2"; command -v "$2") || trimtab_locate "$@"; )sh"
    R"sh(eval "trimtab_program=\${$1:-\$trimtab_path}"; [ -n "$trimtab_program" ]; }; )sh";

// `trimtab_reach PROGRAM` adds to the end of the PATH, so that no other program changes. `condabin` has no Python.
constexpr std::string_view kReaching =
    R"sh(trimtab_reach() { set -- $? "$1" MAMBA_EXE; [ $2 != conda ] || set -- $1 $2 CONDA_EXE; )sh"
    R"sh((unset -f $2; command -v $2) >/dev/null || ! trimtab_find $3 $2 || )sh"
    R"sh(if [ -x "${trimtab_program%/*/*}/condabin/$2" ]; then PATH=$PATH:${trimtab_program%/*/*}/condabin; )sh"
    R"sh(else PATH=$PATH:${trimtab_program%/*}; fi; return $1; }; )sh";

constexpr std::string_view kConda =
    R"sh(trimtab_conda() { [ "$(command -v conda)" = conda ] || )sh"
    R"sh({ trimtab_find CONDA_EXE conda && eval "$("$trimtab_program" shell.posix hook)"; }; }; )sh";

// The hook names its function after the program, which may be either of the two. Before version 2, mamba has no hook.
constexpr std::string_view kMamba =
    R"sh(trimtab_mamba() { [ "$(command -v $1)" != $1 ] || return 0; trimtab_find MAMBA_EXE $1 || return; )sh"
    R"sh(trimtab_other=${trimtab_program##*/}; eval "$("$trimtab_program" shell hook -s posix 2>/dev/null)"; )sh"
    R"sh([ "$(command -v $1)" != $1 ] || return 0; )sh"
    R"sh([ "$(command -v "$trimtab_other")" = "$trimtab_other" ] || { trimtab_conda && trimtab_other=conda; } || return; )sh"
    R"sh(eval "$1() { \"\$trimtab_other\" \"\$@\"; }"; }; )sh";

// Both Lmod and Environment Modules keep these files there.
constexpr std::string_view kModule =
    R"sh(trimtab_module() { command -v $1 >/dev/null && return; trimtab_locate MODULESHOME module; )sh"
    R"sh(for trimtab_file in "${MODULESHOME-}/init/${BASH_VERSION:+ba}sh" "${MODULESHOME-}/init/sh"; do )sh"
    R"sh([ ! -f "$trimtab_file" ] || { . "$trimtab_file"; return; }; done; }; )sh";

// Scripts choose their way by `command -v conda`, so a tool gets a stub only on a host that shows a sign of it.
// `trimtab_signs NAME TEXT` looks, without starting a process, at the names of the site's start-up files and the text
// of the user's.
constexpr std::string_view kSigns =
    R"sh(trimtab_signs() { for trimtab_start in /etc/profile.d/*$1*; do [ ! -e "$trimtab_start" ] || return 0; done; )sh"
    R"sh(for trimtab_start in ~/.bashrc ~/.bash_profile ~/.profile ~/.zshrc; do [ -r "$trimtab_start" ] || continue; )sh"
    R"sh(read -r -d '' trimtab_line <"$trimtab_start"; case $trimtab_line in *$2*) return 0; esac; done; return 1; }; )sh";

// A stub replaces itself with the tool's own function. Conda's program does all but two things without that function.
constexpr std::string_view kModuleStub =
    R"sh(trimtab_first_module() { unset -f module ml; trimtab_module $1 || :; "$@"; }; )sh";
constexpr std::string_view kCondaStub =
    R"sh(trimtab_first_conda() { case ${2-} in activate | deactivate) ;; *) )sh"
    R"sh(if type -P $1 >/dev/null; then command "$@"; return; fi; esac; unset -f $1; )sh"
    R"sh(if [ $1 = conda ]; then trimtab_conda; else trimtab_mamba $1; fi || :; "$@"; }; )sh";

// For a file that is sourced. These stubs are not exported: the function that replaced one would be exported too,
// without those that it calls.
constexpr std::string_view kOffering =
    R"sh(trimtab_offer() { set -- $?; [ -z "${BASH_VERSION-}" ] || for trimtab_tool in conda mamba micromamba; do )sh"
    R"sh(case $trimtab_tool in conda) trimtab_path=${CONDA_EXE-};; *) trimtab_path=${MAMBA_EXE-}; esac; )sh"
    R"sh(declare -F $trimtab_tool >/dev/null || { [ "${trimtab_path##*/}" != $trimtab_tool ] && )sh"
    R"sh(! type -P $trimtab_tool >/dev/null && ! trimtab_signs $trimtab_tool $trimtab_tool; } || )sh"
    R"sh(eval "$trimtab_tool() { trimtab_first_conda $trimtab_tool \"\$@\"; }"; done; return $1; }; )sh";

// A script gets what it would from a login shell: `module` as a function, and conda as a program. Bash calls the
// handler in a subshell, which does for a program.
constexpr std::string_view kSharing =
    R"sh(trimtab_missing() { case $2 in conda | mamba | micromamba) trimtab_reach $2 || :; )sh"
    R"sh(if type -P $2 >/dev/null; then shift; command "$@"; return; fi; esac; )sh"
    R"sh(printf '%s: %s: command not found\n' "$1" "$2" >&2; return 127; }; )sh"
    R"sh(trimtab_share() { [ -n "${BASH_VERSION-}" ] || return 0; declare -F command_not_found_handle >/dev/null || )sh"
    R"sh(eval 'command_not_found_handle() { trimtab_missing "${BASH_SOURCE[1]:-$0}: line $BASH_LINENO" "$@"; }'; )sh"
    R"sh(export -f command_not_found_handle trimtab_missing trimtab_reach trimtab_find trimtab_locate; )sh"
    R"sh(! command -v module >/dev/null || return 0; [ -n "${MODULESHOME-}" ] || trimtab_signs '[Mm]odules' )sh"
    R"sh('[Mm]odules*/init/' || trimtab_signs '[Ll]mod' '/[Ll]mod/' || return 0; )sh"
    R"sh(module() { trimtab_first_module module "$@"; }; export -f module trimtab_first_module trimtab_module; )sh"
    R"sh(command -v ml >/dev/null || { ml() { trimtab_first_module ml "$@"; }; export -f ml; }; }; )sh";

// Quotes separate words too, so that the words of a script within an argument are found.
std::vector<std::string_view> words_in(std::string_view text) {
  constexpr std::string_view kBetween = " \t\n;&|()<>'\"`";
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(kBetween); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kBetween, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kBetween, end);
  }
  return words;
}

}  // namespace

std::string programs_named_in(std::string_view arguments) {
  const std::vector<std::string_view> words = words_in(arguments);
  std::string text;
  for (const std::string_view tool : {"conda", "mamba", "micromamba"}) {
    if (std::ranges::count(words, tool) > 0) text.append("trimtab_reach ").append(tool).append(" && :; ");
  }
  return text;
}

bool names_bash_script(std::string_view text) {
  bool follows_sh = false;
  for (const std::string_view word : words_in(text)) {
    if (word == "bash" || word.ends_with("/bash") || word.ends_with(".bash")) return true;
    if (word.ends_with(".sh") && !follows_sh) return true;
    follows_sh = word == "sh" || word.ends_with("/sh");
  }
  return false;
}

std::string definition_of(std::string_view name, std::string_view first_argument) {
  const std::string tool(name);
  if (name == "module" || name == "ml") return "trimtab_module " + tool + "; ";
  if ((name == "source" || name == ".") && first_argument == "activate") {
    return R"sh([ -f activate ] || command -v activate >/dev/null || )sh"
           R"sh({ trimtab_find CONDA_EXE conda && PATH=$PATH:${trimtab_program%/*/*}/bin; }; )sh";
  }
  if (name == "source" || name == "." || name == "\\.") return "trimtab_offer && :; ";
  if (name != "conda" && name != "mamba" && name != "micromamba") return "";
  const std::string define = name == "conda" ? "trimtab_conda; " : "trimtab_mamba " + tool + "; ";
  // Only `activate` and `deactivate` need the shell function. The program does all else.
  const bool needs_function = first_argument == "activate" || first_argument == "deactivate";
  return needs_function ? define : "command -v " + tool + " >/dev/null || " + define;
}

std::string tool_functions_for(std::string_view script) {
  // Each function calls only those that follow it in this list.
  constexpr auto kFunctions =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"trimtab_share", kSharing},
                                                                    {"trimtab_offer", kOffering},
                                                                    {"trimtab_signs", kSigns},
                                                                    {"trimtab_first_module", kModuleStub},
                                                                    {"trimtab_first_conda", kCondaStub},
                                                                    {"trimtab_reach", kReaching},
                                                                    {"trimtab_module", kModule},
                                                                    {"trimtab_mamba", kMamba},
                                                                    {"trimtab_conda", kConda},
                                                                    {"trimtab_find", kFinding},
                                                                    {"trimtab_locate", kLocating}});
  std::string functions;
  for (const auto& [name, definition] : kFunctions) {
    if (script.find(name) != std::string_view::npos || functions.find(name) != std::string::npos)
      functions += definition;
  }
  return functions;
}

}  // namespace trimtab
