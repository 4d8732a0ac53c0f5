#include "command/invocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "command/bash_syntax.h"
#include "command/function_call.h"
#include "command/parameter_words.h"
#include "command/placeholders.h"
#include "command/shell_scanner.h"
#include "command/strict_script.h"
#include "command/template.h"
#include "core/error.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "core/shell_words.h"
#include "document/words.h"
#include "os/file.h"

namespace trimtab {
namespace {

using Kind = Placeholder::Kind;
using Quoting = Slot::Quoting;

constexpr const char* kShellPath = "/bin/sh";

// Replaces each mark by what `fill` gives for its index.
template <typename Fill>
std::string fill_marks(std::string_view marked, const Fill& fill) {
  std::string filled;
  std::size_t index = 0;
  for (std::size_t mark = marked.find(kMark); mark != std::string_view::npos; mark = marked.find(kMark)) {
    filled.append(marked.substr(0, mark)).append(fill(index++));
    marked.remove_prefix(mark + 1);
  }
  return filled.append(marked);
}

// Fills in placeholders for one trial. A value enters a script as a variable's expansion, which the shell never reads
// as code. For a person to read, the value is written out instead wherever that means the same.
class Renderer {
 public:
  enum class Reader : std::uint8_t { kShell, kPerson };

  Renderer(const Spec& spec, const TrialContext& trial, Reader reader) : spec_(spec), trial_(trial), reader_(reader) {
    for (const auto& [name, value] : spec.env) env_.push_back({name, text(value)});
  }

  // The spec's variables, and those that the scripts so far refer to.
  std::vector<NamedText> take_env() { return std::move(env_); }

  std::string script(const MarkedText& marked) {
    if (marked.placeholders.empty()) return marked.text;
    const ShellScript scanned = scan_shell(marked.text);
    return fill_marks(scanned.text, [&](std::size_t index) {
      const Placeholder& placeholder = marked.placeholders.at(index);
      const Slot& slot = scanned.slots.at(index);
      if (slot.quoting == Quoting::kComment) return std::string();
      if (placeholder.kind == Kind::kAllParams && slot.quoting == Quoting::kWord && slot.refusal.empty()) {
        std::vector<std::string> written = parameter_words(spec_, trial_.params, placeholder.name);
        for (std::string& word : written) word = write(word, slot);
        return join(written, " ");
      }
      const std::string value = value_of(placeholder);
      if (!slot.refusal.empty() || (slot.quoting == Quoting::kArithmetic && !value.empty() && !parse_integer(value))) {
        throw InputError(
            printable(fmt::format("{} cannot be given the value '{}' where it stands: {}", placeholder.spelling, value,
                                  slot.refusal.empty() ? "the shell would evaluate it" : slot.refusal)));
      }
      return write(value, slot);
    });
  }

  std::vector<std::string> words() {
    const std::optional<std::size_t> script_at = script_index(spec_.command.words);
    std::vector<std::string> rendered;
    for (std::size_t index = 0; index < spec_.command.words.size(); ++index) {
      const MarkedText word = mark_placeholders(spec_.command.words[index]);
      if (index == script_at) {
        rendered.push_back(script(word));
      } else if (word.text.size() == 1 && !word.placeholders.empty() && word.placeholders[0].kind == Kind::kAllParams) {
        std::ranges::move(parameter_words(spec_, trial_.params, word.placeholders[0].name),
                          std::back_inserter(rendered));
      } else {
        rendered.push_back(text(word));
      }
    }
    return rendered;
  }

  std::string script_words(const std::vector<std::string>& values) {
    return join(names_by(values, [this](const std::string& one) { return write(one, {.quoting = Quoting::kWord}); }),
                " ");
  }

 private:
  [[nodiscard]] std::string input_value(const std::string& name) const {
    const auto input = std::ranges::find(spec_.inputs, name, &Input::name);
    if (input == spec_.inputs.end()) throw InputError(fmt::format("there is no input '{}'", printable(name)));
    return input->path.empty() ? argument_text(input->literal) : os::absolute_path(input->path, trial_.folder);
  }

  [[nodiscard]] std::string value_of(const Placeholder& placeholder) const {
    switch (placeholder.kind) {
      case Kind::kParam: {
        if (const Value* value = trial_.params.find(placeholder.name)) return argument_text(*value);
        const Value shares = with_shares_gathered(spec_.space, trial_.params)[placeholder.name];
        return shares.is_null() ? "" : argument_text(shares);
      }
      case Kind::kAllParams: return join(parameter_words(spec_, trial_.params, placeholder.name), " ");
      case Kind::kInput: return input_value(placeholder.name);
      case Kind::kOutput: return layout::output_dir(trial_.trial_dir, placeholder.name);
      case Kind::kTrialId: return std::to_string(trial_.key.trial);
      case Kind::kAttempt: return std::to_string(trial_.key.attempt);
      case Kind::kTrialDir: return trial_.trial_dir;
      case Kind::kConfig: return trial_.trial_dir + "/" + merged_template_name(spec_);
      case Kind::kUnknown:
      case Kind::kUnclosed: break;
    }
    throw InputError("unknown placeholder " + printable(placeholder.spelling));
  }

  [[nodiscard]] std::string text(const MarkedText& marked) const {
    return fill_marks(marked.text, [&](std::size_t index) { return value_of(marked.placeholders[index]); });
  }
  [[nodiscard]] std::string text(std::string_view source) const { return text(mark_placeholders(source)); }

  std::string write(const std::string& value, const Slot& slot) {
    if (reader_ == Reader::kPerson) {
      if (auto literal = written_out(value, slot)) return std::move(*literal);
    }
    const std::string name = "TRIMTAB_ARG_" + std::to_string(variables_++);
    env_.push_back({name, value});
    if (slot.quoting == Quoting::kWord || slot.quoting == Quoting::kBare) return "\"${" + name + "}\"";
    return slot.quoting == Quoting::kSingle ? "'\"${" + name + "}\"'" : "${" + name + "}";
  }

  static std::optional<std::string> written_out(const std::string& value, const Slot& slot) {
    if (slot.nested || slot.names_command) return std::nullopt;
    std::string quoted = shell_quote(value);
    switch (slot.quoting) {
      case Quoting::kWord:
      case Quoting::kBare: return quoted;
      case Quoting::kSingle: return is_plain_word(value) ? value : quoted.substr(1, quoted.size() - 2);
      case Quoting::kDouble: return is_plain_word(value) ? value : '"' + quoted + '"';
      default: return parse_number(value) ? std::optional(value) : std::nullopt;
    }
  }

  const Spec& spec_;
  const TrialContext& trial_;
  Reader reader_;
  std::vector<NamedText> env_;
  int variables_ = 0;
};

}  // namespace

Invocation render_invocation(const Spec& spec, const TrialContext& trial) {
  Renderer renderer(spec, trial, Renderer::Reader::kShell);
  Invocation invocation;
  const bool is_line = spec.command.words.empty();
  bool is_echo = false;
  if (is_line || !spec.setup.empty() || needs_tools(spec.command.words)) {
    const MarkedText checked = checked_script({spec.setup, spec.command.line, spec.strict_shell, spec.command.words});
    std::string script = renderer.script(checked);
    // Not as "$@", which the scripts that setup sources would take for their own arguments.
    if (!is_line) script += "exec " + renderer.script_words(renderer.words());
    invocation.argv = {kShellPath, "-c", std::move(script)};
    invocation.prefers_bash = true;
    is_echo = is_portable_echo(checked.text);
  } else {
    invocation.argv = renderer.words();
  }
  invocation.env = renderer.take_env();
  const auto has_backslash = [](const NamedText& variable) { return variable.text.find('\\') != std::string::npos; };
  if (is_echo && std::ranges::none_of(invocation.env, has_backslash)) invocation.prefers_bash = false;
  std::ranges::move(function_variables(spec), std::back_inserter(invocation.env));
  if (!spec.template_path.empty()) {
    invocation.files.push_back({merged_template_name(spec), edited_template(spec, trial.params).text()});
  }
  return invocation;
}

std::string display_command(const Spec& spec, const TrialContext& trial) {
  Renderer renderer(spec, trial, Renderer::Reader::kPerson);
  const bool is_line = spec.command.words.empty();
  std::string command;
  if (is_line) {
    const auto [script, shell] = for_pasting(spec.command.line, spec.strict_shell);
    command = trim(renderer.script(script));
    if (!shell.empty()) command = shell + shell_quote(command);
  } else {
    command = renderer.script_words(renderer.words());
  }
  std::vector<std::string> assignments;
  for (const auto& [name, value] : renderer.take_env()) assignments.push_back(name + "=" + shell_quote(value));
  if (assignments.empty()) return command;
  return (is_line ? "export " : "") + join(assignments, " ") + (is_line ? "; " : " ") + command;
}

}  // namespace trimtab
