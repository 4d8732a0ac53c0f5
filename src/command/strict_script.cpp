#include "command/strict_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "command/bash_syntax.h"
#include "command/shell_structure.h"
#include "command/shell_tools.h"
#include "core/shell_failure.h"
#include "core/shell_words.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

// The parts of the preamble have no newline, so that the shell's own messages keep the command's line numbers. The
// functions that stand before a user's command return the status that they found, since that command may read $?.

// Names the failing statement. Bash's ERR trap still does so when the script has an EXIT trap of its own.
constexpr std::string_view kNaming =
    R"sh(trimtab_at() {{ set -- $? "$@"; trimtab_place=$2 trimtab_text=$3; return $1; }}; )sh"
    R"sh(trimtab_tell() {{ [ $1 = 0 ] || [ -z "$trimtab_place" ] || )sh"
    R"sh(printf '{}%s{}%s: %s\n' "$trimtab_place" $1 "$trimtab_text" >&2; trimtab_place=; }}; )sh"
    R"sh(trimtab_place=; trap 'trimtab_tell $?' EXIT; )sh";

constexpr std::string_view kStrictness =
    R"sh([ -z "${BASH_VERSION-}" ] || trap 'trimtab_status=$?; case $- in *e*) trimtab_tell $trimtab_status; esac' ERR; )sh"
    R"sh(command set -o pipefail 2>/dev/null; set -e; )sh";

// Runs in the subshell of a command that writes into a pipe. SIGPIPE ends either that subshell or its program.
constexpr std::string_view kForgiving =
    R"sh(trimtab_writer() { set -- $?; trap 'exit 0' PIPE; trap '[ $? != 141 ] || exit 0' EXIT; return $1; }; )sh";

// The options in force are kept on a stack, one word for each level, since such commands may be nested.
constexpr std::string_view kRelaxing =
    R"sh(trimtab_relax() { set -- $?; trimtab_saved=" ${trimtab_saved-}"; )sh"
    R"sh(case $- in *e*) trimtab_saved=e$trimtab_saved; esac; set +e; )sh"
    R"sh(false | true || { trimtab_saved=P$trimtab_saved; set +o pipefail; }; return $1; }; )sh"
    R"sh(trimtab_resume() { set -- $? "${trimtab_saved%% *}"; trimtab_saved=${trimtab_saved#* }; )sh"
    R"sh(case $2 in P*) set -o pipefail; esac; case $2 in *e) set -e; esac; return $1; }; )sh";

// A POSIX sh has no `source`, and its `.` passes no arguments and does not look in the working folder.
constexpr std::string_view kSourcing =
    R"sh(command -v source >/dev/null || eval 'source() { trimtab_file=$1; shift; )sh"
    R"sh([ ! -f "./$trimtab_file" ] || case $trimtab_file in */*) ;; *) trimtab_file=./$trimtab_file; esac; )sh"
    R"sh(. "$trimtab_file"; }'; )sh";

// Unlike sh, bash ignores aliases in a script.
constexpr std::string_view kAliasing = R"sh([ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases; )sh";

// `set -e` alone would pass over a line of `setup` such as `cd data && source env`.
constexpr std::string_view kChecking = R"sh(trimtab_check() { [ $1 = 0 ] || exit $1; }; )sh";

// A marked text, its grammar, and the additions to it. Where the grammar is unknown, no commands or pipes are found,
// and each whole line that the scanner has found stands for its statements.
class ScriptEditor {
 public:
  explicit ScriptEditor(std::string_view source)
      : source_(mark_placeholders(std::string(source) + "\n")),
        scanned_(scan_shell(source_.text)),
        structure_(parse_shell(source_.text, scanned_).value_or(ShellStructure{.statements = whole_lines()})) {}

  [[nodiscard]] bool is_one_program() const {
    return structure_.statements.size() == 1 && structure_.commands.size() == 1 &&
           scanned_.tokens.front().start == structure_.commands.front().extent.start &&
           !runs_others_code(structure_.commands.front()) && word(structure_.commands.front(), 0) != "eval" &&
           programs_for(structure_.commands.front()).empty();
  }

  // A program that is named by a path within the project or the home folder may be a script, whatever its name.
  [[nodiscard]] bool may_run_script() const {
    const auto is_script = [this](const SimpleCommand& command) {
      const std::string_view name = word(command, 0);
      return name == "source" || name == "." || name == "\\." ||
             (name.find('/') != std::string_view::npos && !name.starts_with('/'));
    };
    return names_bash_script(source_.text) || std::ranges::any_of(structure_.commands, is_script);
  }

  void name_statements(bool is_setup) {
    for (const Extent& statement : structure_.statements) {
      // Naming the statement would overwrite PIPESTATUS and $_, which describe the statement before it.
      const std::string_view text = statement.in(source_.text);
      if (text.find("PIPESTATUS") != std::string_view::npos || text.find("$_") != std::string_view::npos) continue;
      const auto line = 1 + std::ranges::count(std::string_view(source_.text).substr(0, statement.start), '\n');
      const std::string place = is_setup ? std::string(kSetupPlace) : fmt::format("'line {}'", line);
      insert(statement.start, Order::kStatement,
             fmt::format(" trimtab_at {} {} && :; ", place, shell_quote(shown(statement))));
    }
  }

  void check_each_line() {
    for (const std::size_t end : scanned_.command_ends) insert(end, Order::kLineEnd, "trimtab_check $?; ");
  }

  void forgive_sigpipe() {
    for (const PipeWriter& writer : structure_.writers) {
      // Within $(...), bash 5.2 loses the first semicolon after a here-document, so one is used only to keep $?.
      const bool reads_status = writer.extent.in(source_.text).find("$?") != std::string_view::npos;
      wrap(writer.extent, reads_status ? " { trimtab_writer && :; " : " { trimtab_writer || : && ", "; } ");
    }
  }

  // Returns whether there was a pipe whose status is tested.
  bool forgive_sigpipe_where_tested() {
    for (const PipeWriter& writer : structure_.writers) {
      if (writer.is_tested) wrap(writer.extent, " { ", " || [ $? = 141 ]; }");
    }
    return !insertions_.empty();
  }

  // Few files that are meant to be sourced are written for `set -e`.
  void relax_for_others_code() {
    for (const SimpleCommand& command : structure_.commands) {
      if (!runs_others_code(command)) continue;
      wrap(command.extent, " { trimtab_relax && :; " + definition_for(command), "; trimtab_resume; } ");
    }
  }

  void find_programs_in_arguments() {
    for (const SimpleCommand& command : structure_.commands) {
      if (const std::string finding = programs_for(command); !finding.empty())
        wrap(command.extent, " { " + finding, "; } ");
    }
  }

  MarkedText edited() {
    std::ranges::stable_sort(insertions_, {}, [](const Insertion& one) { return std::pair(one.at, one.order); });
    MarkedText result{.placeholders = source_.placeholders};
    std::size_t done = 0;
    for (const Insertion& insertion : insertions_) {
      result.text.append(source_.text, done, insertion.at - done).append(insertion.text);
      done = insertion.at;
    }
    result.text.append(source_.text, done);
    return result;
  }

 private:
  // The order of insertions at one place. Those of a later `wrap` lie within those of an earlier one.
  enum class Order : std::uint8_t { kCloser, kLineEnd, kStatement, kOpener };
  struct Insertion {
    std::size_t at;
    Order order;
    std::string text;
  };

  void insert(std::size_t at, Order order, std::string text) { insertions_.push_back({at, order, std::move(text)}); }

  void wrap(const Extent& extent, std::string before, std::string after) {
    insert(extent.start, Order::kOpener, std::move(before));
    insertions_.insert(insertions_.begin(), {extent.end, Order::kCloser, std::move(after)});
  }

  [[nodiscard]] std::string_view word(const SimpleCommand& command, std::size_t index) const {
    const std::string_view first = command.words.empty() ? "" : command.words.front().in(source_.text);
    if (first == "command" || first == "builtin") ++index;
    return index < command.words.size() ? command.words[index].in(source_.text) : "";
  }

  // `command -v conda` needs the definition of `conda` as well.
  [[nodiscard]] std::string definition_for(const SimpleCommand& command) const {
    return word(command, 0) == "-v" ? definition_of(word(command, 1), "")
                                    : definition_of(word(command, 0), word(command, 1));
  }

  [[nodiscard]] std::string programs_for(const SimpleCommand& command) const {
    if (command.words.size() < 2 || runs_others_code(command)) return "";
    return programs_named_in(Extent{command.words[1].start, command.words.back().end}.in(source_.text));
  }

  // Whether the command runs shell code from elsewhere in this shell, as `source` and eval "$(tool hook)" do.
  [[nodiscard]] bool runs_others_code(const SimpleCommand& command) const {
    if (word(command, 0) == "-v") return !definition_for(command).empty();
    if (word(command, 0) != "eval") return is_listed(word(command, 0), "source . \\. conda mamba micromamba module ml");
    const std::string_view code = word(command, 1).substr(word(command, 1).starts_with('"') ? 1 : 0);
    return code.starts_with("$(") || code.starts_with('`');
  }

  [[nodiscard]] std::vector<Extent> whole_lines() const {
    std::vector<Extent> lines;
    for (std::size_t start = 0; const std::size_t end : scanned_.command_ends) {
      if (!trim(Extent{start, end}.in(source_.text)).empty()) lines.push_back({start, end});
      start = end;
    }
    return lines;
  }

  // The text on one line, with the placeholders as they were written.
  [[nodiscard]] std::string shown(const Extent& extent) const {
    constexpr std::size_t kLongest = 120;
    auto placeholder = source_.placeholders.begin() +
                       std::ranges::count(std::string_view(source_.text).substr(0, extent.start), kMark);
    std::vector<std::string> lines;
    for (const std::string_view line : split(trim(extent.in(source_.text)), '\n')) {
      std::string& text = lines.emplace_back();
      for (const char character : trim(line.substr(0, line.size() - (line.ends_with('\\') ? 1 : 0))))
        text += character == kMark ? (placeholder++)->spelling : std::string(1, character);
    }
    const std::string text = join(lines, " ");
    return text.size() > kLongest ? valid_utf8(text.substr(0, kLongest)) + "..." : text;
  }

  MarkedText source_;
  ShellScript scanned_;
  ShellStructure structure_;
  std::vector<Insertion> insertions_;
};

MarkedText edit_part(ScriptEditor& editor, bool is_setup, bool is_strict) {
  if (is_setup || is_strict) editor.name_statements(is_setup);
  if (is_setup) editor.check_each_line();
  if (is_strict) editor.forgive_sigpipe();
  editor.relax_for_others_code();
  editor.find_programs_in_arguments();
  return editor.edited();
}

// Only what the body uses is defined, since the shell reads all of it for each trial.
std::string preamble_for(std::string_view body, bool is_strict) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kOnDemand = {{{"trimtab_writer", kForgiving},
                                                                                       {"trimtab_relax", kRelaxing},
                                                                                       {"trimtab_check", kChecking},
                                                                                       {"source", kSourcing},
                                                                                       {"alias", kAliasing}}};
  std::string preamble = fmt::format(kNaming, kShellFailureStart, kShellFailureMiddle);
  for (const auto& [use, definition] : kOnDemand) {
    if (body.find(use) != std::string_view::npos) preamble += definition;
  }
  return preamble.append(tool_functions_for(body)).append(is_strict ? kStrictness : "");
}

}  // namespace

bool needs_tools(std::span<const std::string> words) {
  const std::string text = join(words, " ");
  return names_bash_script(text) || !programs_named_in(text).empty();
}

MarkedText checked_script(const ScriptSource& source) {
  ScriptEditor command(source.command);
  bool may_run_script = command.may_run_script() || names_bash_script(join(source.words, " "));
  if (source.setup.empty() && command.is_one_program()) {
    MarkedText script = command.edited();
    script.text.pop_back();
    if (may_run_script) script.text.insert(0, tool_functions_for(kToolsForScripts).append(kToolsForScripts));
    return script;
  }
  MarkedText script;
  if (!source.setup.empty()) {
    ScriptEditor setup(join(source.setup, "\n"));
    may_run_script = may_run_script || setup.may_run_script();
    script = edit_part(setup, true, source.is_strict);
    script.text += "trimtab_place=; ";
  }
  MarkedText rest = edit_part(command, false, source.is_strict);
  script.text += rest.text;
  std::ranges::move(rest.placeholders, std::back_inserter(script.placeholders));
  script.text += programs_named_in(join(source.words, " "));
  if (may_run_script) script.text.insert(0, kToolsForScripts);
  script.text.insert(0, preamble_for(script.text, source.is_strict));
  return script;
}

PastedCommand for_pasting(std::string_view command, bool is_strict) {
  ScriptEditor editor(command);
  const bool needs_pipefail = is_strict && editor.forgive_sigpipe_where_tested();
  PastedCommand pasted{.script = editor.edited()};
  if (needs_pipefail || may_need_bash(pasted.script.text))
    pasted.shell = needs_pipefail ? "bash -o pipefail -c " : "bash -c ";
  return pasted;
}

}  // namespace trimtab
