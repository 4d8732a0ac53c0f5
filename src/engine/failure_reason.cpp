#include "engine/failure_reason.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <functional>

#include "core/shell_failure.h"

namespace trimtab {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

std::string signal_behind(std::int64_t code) {
  // sigabbrev_np would give these names, but the wheels must run on a glibc that lacks it.
  constexpr std::array<std::pair<int, const char*>, 17> kNames = {{{SIGHUP, "SIGHUP"},
                                                                   {SIGINT, "SIGINT"},
                                                                   {SIGQUIT, "SIGQUIT"},
                                                                   {SIGILL, "SIGILL"},
                                                                   {SIGTRAP, "SIGTRAP"},
                                                                   {SIGABRT, "SIGABRT"},
                                                                   {SIGBUS, "SIGBUS"},
                                                                   {SIGFPE, "SIGFPE"},
                                                                   {SIGKILL, "SIGKILL"},
                                                                   {SIGUSR1, "SIGUSR1"},
                                                                   {SIGSEGV, "SIGSEGV"},
                                                                   {SIGUSR2, "SIGUSR2"},
                                                                   {SIGPIPE, "SIGPIPE"},
                                                                   {SIGALRM, "SIGALRM"},
                                                                   {SIGTERM, "SIGTERM"},
                                                                   {SIGXCPU, "SIGXCPU"},
                                                                   {SIGXFSZ, "SIGXFSZ"}}};
  for (const auto& [signal, name] : kNames) {
    if (code != kShellSignalBase + signal) continue;
    return fmt::format(" (killed by {}{})", name,
                       signal == SIGKILL ? ", which is also how the system ends a process when memory runs out" : "");
  }
  return "";
}

// A trial's stderr, split at the line in which the shell names the statement that failed.
struct ErrorOutput {
  std::string_view of_program;
  std::string place;  // " at line 2, `python train.py`"; empty when the shell has named none
};

// What follows the shell's line is the output of clean-up, and says nothing of the cause.
ErrorOutput split_off_place(std::string_view tail, std::int64_t code) {
  const std::string middle = fmt::format("{}{}: ", kShellFailureMiddle, code);
  const std::size_t found = tail.rfind(middle);
  const std::size_t start = found == kNowhere ? kNowhere : tail.rfind(kShellFailureStart, found);
  if (start == kNowhere || tail.find('\n', start) < found) return {.of_program = tail};
  const std::string_view place = tail.substr(0, found).substr(start + kShellFailureStart.size());
  const std::string_view statement = tail.substr(0, tail.find('\n', found)).substr(found + middle.size());
  return {tail.substr(0, start),
          valid_utf8(fmt::format(" {} {}, `{}`", place == kSetupPlace ? "in" : "at", place, statement))};
}

// Bash reports a program's death as "bash: line 1:  4242 Killed   COMMAND", with the command as it was rewritten.
bool is_shells_report_of_signal(std::string_view line) {
  const std::size_t colon = line.find(": ", std::min(line.find(": line "), line.size()) + 1);
  const std::string_view rest = colon == kNowhere ? line : trim(line.substr(colon + 2));
  return parse_integer(rest.substr(0, rest.find(' '))) && (colon != kNowhere || contains(rest, " | "));
}

// The last line of a traceback or of a shell's error usually names the cause.
std::string_view last_error_line(const std::vector<std::string>& lines, bool was_signaled) {
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [was_signaled](const std::string& line) {
    const std::string_view text = trim(line);
    return !text.empty() && !contains(text, "HYDRA_FULL_ERROR=1") &&
           !(was_signaled && is_shells_report_of_signal(text));
  });
  return last != lines.rend() ? trim(*last) : "";
}

enum class ArgumentErrorKind : std::uint8_t { kUnknownName, kBadValue, kMissing, kHydraKey, kHydraSyntax };

struct ArgumentError {
  std::string_view line;
  ArgumentErrorKind kind;
};

// Finds a program's refusal of its arguments, as argparse, click, typer, Hydra, absl, Fire, Transformers, getopt, clap
// and Go's flag word it.
std::optional<ArgumentError> find_argument_error(const std::vector<std::string>& lines) {
  using enum ArgumentErrorKind;
  static const std::vector<std::pair<ArgumentErrorKind, std::vector<std::string_view>>> kPhrases = {
      {kUnknownName,
       {"error: unrecognized arguments", "error: ambiguous option", "No such option", "Got unexpected extra argument",
        "Unknown command line flag", "Could not consume arg", "not used by the HfArgumentParser",
        ": unrecognized option", "error: unexpected argument", "flag provided but not defined"}},
      {kBadValue,
       {"error: argument ", "Invalid value for '-", "does not take a value", "Flags parsing error",
        "error: invalid value"}},
      {kMissing, {"the following arguments are required", "Missing option '", "Missing argument '"}},
      {kHydraKey, {"Could not override '"}},
      {kHydraSyntax,
       {"Error parsing override", "Ambiguous value for argument", "LexerNoViableAltException",
        "no viable alternative at input", "mismatched input '", "extraneous input '"}},
  };
  // After such an error in the middle of the output, the program has gone on and failed for another reason.
  constexpr std::size_t kMostLinesAfter = 14;
  for (std::size_t after = 0; after < std::min(lines.size(), kMostLinesAfter); ++after) {
    const std::string& line = lines[lines.size() - 1 - after];
    // A traceback indents the lines of source that it quotes.
    if (line.starts_with(' ')) continue;
    for (const auto& [kind, phrases] : kPhrases) {
      if (std::ranges::any_of(phrases, std::bind_front(contains, line))) return ArgumentError{trim(line), kind};
    }
    if (line.starts_with("Traceback (")) break;
  }
  return std::nullopt;
}

bool spells_all_params(const Spec& spec) {
  std::string command = spec.command.line + join(spec.command.words, " ");
  std::erase(command, ' ');
  return contains(command, "${{params}}");
}

std::string hint_for(ArgumentErrorKind kind, std::string_view output, const Spec& spec) {
  const bool is_hydra = kind >= ArgumentErrorKind::kHydraKey || contains(output, "--hydra-help");
  if (kind == ArgumentErrorKind::kHydraKey)
    return "each parameter must be named as a key of Hydra's config; one that is not there needs `argument: "
           "+NAME={value}`";
  if (kind == ArgumentErrorKind::kMissing)
    return "give that argument in the command, or add a parameter with the same name";
  if (!spells_all_params(spec)) {
    return fmt::format("check the command's arguments; ${{{{ params }}}} with `params_format: {}` spells them for you",
                       is_hydra ? "hydra" : "argparse");
  }
  if (is_hydra && spec.params_format != "hydra") return "for a Hydra program, set `params_format: hydra`";
  constexpr std::string_view kOwnSpelling = "a parameter's `argument` key sets how that parameter is spelled";
  if (is_hydra || spec.params_format == "argparse")
    return fmt::format("the parameters' names and values must be ones that the program accepts; {}", kOwnSpelling);
  return fmt::format(
      "${{{{ params }}}} spelled each parameter as `{}`; `params_format: argparse` knows switches and lists, and {}",
      spec.params_format, kOwnSpelling);
}

}  // namespace

bool lacks_named_program(const Exit& exit, const Spec& spec) {
  constexpr std::int64_t kNotFound = 127;
  if (exit.cause == Exit::Cause::kNotStarted)
    return exit.code == ENOENT && !spec.command.words.empty() && !contains(spec.command.words.front(), "${{");
  if (exit.cause != Exit::Cause::kExited || exit.code != kNotFound) return false;
  std::string script = join(spec.setup, " ") + " " + spec.command.line + " " + join(spec.command.words, " ");
  std::ranges::replace_if(script, [](char one) { return contains("\n\t;&|()'\"", {&one, 1}); }, ' ');
  const std::vector<std::string> lines = split(split_off_place(exit.stderr_tail, exit.code).of_program, '\n');
  // As in "bash: line 1: python: command not found".
  const std::string_view error = last_error_line(lines, false);
  return std::ranges::any_of(split(script, ' '), [error](const std::string& word) {
    return !word.empty() && !parse_integer(word) && contains(error, ": " + word + ": ");
  });
}

std::string failure_reason(const Exit& exit, const Spec& spec) {
  constexpr std::size_t kLongest = 200;
  if (exit.cause == Exit::Cause::kSignaled)
    return exit.detail + split_off_place(exit.stderr_tail, kShellSignalBase + exit.code).place;
  const auto [of_program, place] = split_off_place(exit.stderr_tail, exit.code);
  const std::string signal = signal_behind(exit.code);
  std::string output(trim(of_program));
  std::ranges::replace(output, '\r', '\n');
  const std::vector<std::string> lines = split(output, '\n');
  const std::optional<ArgumentError> refusal = signal.empty() ? find_argument_error(lines) : std::nullopt;
  const std::string_view words = refusal ? refusal->line : last_error_line(lines, !signal.empty());

  std::string reason = fmt::format("the command exited with code {}{}{}", exit.code, signal, place);
  if (!words.empty()) reason += ": " + valid_utf8(words.substr(0, kLongest));
  if (refusal) reason += "; hint: " + hint_for(refusal->kind, output, spec);
  return reason;
}

}  // namespace trimtab
