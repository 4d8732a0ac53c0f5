#include "config/shell_tools.h"

#include <array>
#include <utility>

namespace trimtab::config {
namespace {

// `trimtab_locate VARIABLE PROGRAM` takes the tools' variables, and no others, from a shell such as the user gets at a
// terminal: stock start-up files return early in any other. Where that shell only has the program on its PATH, the
// variable is set to the program. The answer goes through a file, since a daemon that they start would hold a pipe
// open.
constexpr std::string_view kLocating =
    R"sh(trimtab_locate() { trimtab_answer=$(mktemp) || return; )sh"
    R"sh(for trimtab_shell in "${SHELL:-bash} -lic" "${SHELL:-bash} -ic" "bash -lic"; do )sh"
    R"sh(eval "[ -z \"\${$1-}\" ]" || break; )sh"
    R"sh(TRIMTAB_ANSWER=$trimtab_answer timeout -s KILL 60 "${trimtab_shell% *}" "${trimtab_shell##* }" )sh"
    R"sh('env >>"$TRIMTAB_ANSWER"' </dev/null >/dev/null 2>&1; )sh"
    R"sh(trimtab_program=; while IFS= read -r trimtab_line; do case $1:$trimtab_line in )sh"
    R"sh(CONDA_EXE:CONDA_EXE=* | MAMBA_EXE:MAMBA_[ER]*=* | MODULESHOME:MODULE*=* | MODULESHOME:LMOD_*=*) )sh"
    R"sh(eval "[ -n \"\${${trimtab_line%%=*}-}\" ]" || export "$trimtab_line";; )sh"
    R"sh(*_EXE:PATH=*) trimtab_program=$(PATH=${trimtab_line#PATH=}; unset -f "$2"; command -v "$2"); )sh"
    R"sh(esac; done <"$trimtab_answer"; )sh"
    R"sh([ -z "$trimtab_program" ] || eval "export $1=\"\${$1:-\$trimtab_program}\""; )sh"
    R"sh(done; rm -f "$trimtab_answer"; }; )sh";

// `trimtab_find VARIABLE PROGRAM` leaves the program's path in $trimtab_program, and fails if there is none.
constexpr std::string_view kFinding =
    R"sh(trimtab_find() { command -v "$2" >/dev/null || trimtab_locate "$@"; )sh"
    R"sh(eval "trimtab_program=\${$1-}"; [ -n "$trimtab_program" ] || trimtab_program=$(command -v "$2"); }; )sh";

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

}  // namespace

std::string definition_of(std::string_view name, std::string_view first_argument) {
  const std::string tool(name);
  if (name == "module" || name == "ml") return "trimtab_module " + tool + "; ";
  if ((name == "source" || name == ".") && first_argument == "activate") {
    return R"sh([ -f activate ] || command -v activate >/dev/null || )sh"
           R"sh({ trimtab_find CONDA_EXE conda && PATH=$PATH:${trimtab_program%/*/*}/bin; }; )sh";
  }
  if (name != "conda" && name != "mamba" && name != "micromamba") return "";
  const std::string define = name == "conda" ? "trimtab_conda; " : "trimtab_mamba " + tool + "; ";
  // The program itself does all but these two.
  const bool needs_function = first_argument == "activate" || first_argument == "deactivate";
  return needs_function ? define : "command -v " + tool + " >/dev/null || " + define;
}

std::string tool_functions_for(std::string_view script) {
  // Each calls only those that follow it.
  constexpr auto kFunctions =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"trimtab_module", kModule},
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

}  // namespace trimtab::config
