#include "config/placeholder_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sweep_reader.h"

namespace trimtab::config {
namespace {

using Kind = Placeholder::Kind;

bool has_too_many(const Node& node, const MarkedText& marked, Diagnostics& diagnostics) {
  constexpr std::size_t kMostPlaceholders = 5000;
  if (marked.placeholders.size() <= kMostPlaceholders) return false;
  diagnostics.error(node.at, fmt::format("'{}' has more than {} placeholders", node.path, kMostPlaceholders),
                    "${{ params }} stands for all parameters at once");
  return true;
}

// Each placeholder is looked for after the one before it, so that one written twice has two positions.
std::vector<Position> positions_of(const Node& node, const std::vector<Placeholder>& placeholders) {
  std::vector<Position> positions;
  Node cursor{.at = node.at};
  for (const Placeholder& placeholder : placeholders) {
    cursor.at = positions.emplace_back(cursor.position_of(placeholder.spelling));
    ++cursor.at.column;
  }
  return positions;
}

// ${params.lr} and {{ params.lr }} would reach the program as they stand.
void warn_of_near_misses(const Node& node, const MarkedText& marked, Diagnostics& diagnostics) {
  for (const std::string_view start : {"{params.", "{ params.", "{search_space."}) {
    const std::size_t at = marked.text.find(start);
    if (at == std::string::npos || (at >= 2 && marked.text.compare(at - 2, 3, "${{") == 0)) continue;
    diagnostics.warn(node.position_of(start), fmt::format("'{}...' in '{}' is not a placeholder", start, node.path),
                     "write ${{ params.NAME }}, with a $ and two braces");
  }
}

}  // namespace

void PlaceholderChecker::check_text(const Node& node) {
  const MarkedText marked = mark_placeholders(node.spelling);
  if (has_too_many(node, marked, *diagnostics_)) return;
  const std::vector<Position> positions = positions_of(node, marked.placeholders);
  for (std::size_t index = 0; index < positions.size(); ++index)
    check_name(marked.placeholders[index], positions[index]);
  seen_.insert(seen_.end(), marked.placeholders.begin(), marked.placeholders.end());
  warn_of_near_misses(node, marked, *diagnostics_);
}

void PlaceholderChecker::check_script(const Node& node) {
  const std::size_t errors_before = diagnostics_->error_count();
  const MarkedText marked = mark_placeholders(node.spelling);
  if (has_too_many(node, marked, *diagnostics_)) return;
  const ShellScript script = scan_shell(marked.text + "\n");
  const std::vector<Position> positions = positions_of(node, marked.placeholders);
  for (std::size_t index = 0; index < positions.size(); ++index) {
    if (script.slots.at(index).quoting == Slot::Quoting::kComment) continue;
    check_name(marked.placeholders[index], positions[index]);
    check_slot(marked.placeholders[index], script.slots.at(index), positions[index]);
    seen_.push_back(marked.placeholders[index]);
  }
  warn_of_near_misses(node, marked, *diagnostics_);
  warn_of_typography(node, *diagnostics_);
  if (script.unclosed.empty() || diagnostics_->error_count() > errors_before) return;
  diagnostics_->error(node.at, fmt::format("in '{}', the shell's {} is never closed", node.path, script.unclosed),
                      "close it or escape it; where a line holds ' #', put all of it in YAML's quotes");
}

bool PlaceholderChecker::saw(Kind kind, std::string_view name) const {
  return std::ranges::any_of(seen_, [&](const Placeholder& one) { return one.kind == kind && one.name == name; });
}

std::set<std::string> PlaceholderChecker::formats() const {
  std::set<std::string> named;
  for (const Placeholder& one : seen_) {
    if (one.kind == Kind::kAllParams) named.insert(one.name);
  }
  return named;
}

void PlaceholderChecker::check_name(const Placeholder& placeholder, const Position& at) {
  const std::string spelling = shortened(trim(placeholder.spelling));
  if (placeholder.spelling.find("\u00a0") != std::string::npos) {
    diagnostics_->error(at, fmt::format("the placeholder {} holds a no-break space (U+00A0)", spelling),
                        "type it again; those come with text that is copied from a web page");
  } else if (placeholder.kind == Kind::kParam) {
    space_->check_name(placeholder.name, at, spelling, *diagnostics_);
  } else if (placeholder.kind == Kind::kAllParams && !placeholder.name.empty() && !is_params_format(placeholder.name)) {
    diagnostics_->error(at, spelling + " names no format",
                        "after the bar write argparse, hydra, switches, json, or a pattern such as {name}={value}");
  } else if (placeholder.kind == Kind::kInput) {
    check_input(placeholder, at);
  } else if (placeholder.kind == Kind::kOutput) {
    check_output(placeholder, at);
  } else if (placeholder.kind == Kind::kConfig && !top_->attempts("template")) {
    diagnostics_->error(at, spelling + " is the merged template, but there is no 'template'",
                        "add template: FILE; the parameters alone are in the JSON file at $TRIMTAB_PARAMS");
  } else if (placeholder.kind == Kind::kUnclosed) {
    diagnostics_->error(at, fmt::format("the placeholder '{}' is never closed", spelling),
                        "end it with }}; for the literal text ${{ write $${{");
  } else if (placeholder.kind == Kind::kUnknown) {
    diagnostics_->error(at, "unknown placeholder " + spelling, unknown_hint(placeholder.name));
  }
}

void PlaceholderChecker::check_input(const Placeholder& placeholder, const Position& at) {
  const std::vector<std::string> names = names_by(*inputs_, &Input::name);
  const Node* section = (*top_)["inputs"];
  const bool unreadable = top_->attempts("inputs") && (section == nullptr || !section->is_map());
  if (unreadable || std::ranges::count(names, placeholder.name) > 0) return;
  if (placeholder.name.starts_with("steps.")) {
    return diagnostics_->error(at, shortened(placeholder.spelling) + " names a step, but this file is a single sweep",
                               "a pipeline lists its steps under 'steps'");
  }
  diagnostics_->error(
      at, fmt::format("{} names '{}', which is not in 'inputs'", shortened(placeholder.spelling), placeholder.name),
      names.empty() ? fmt::format("declare it, as in inputs: {{{}: {{path: ...}}}}", placeholder.name)
                    : suggest_name(placeholder.name, names, "the inputs are"));
}

void PlaceholderChecker::check_output(const Placeholder& placeholder, const Position& at) {
  if (std::ranges::count(*outputs_, placeholder.name) > 0) return;
  diagnostics_->error(
      at, fmt::format("{} names '{}', which is not in 'outputs'", shortened(placeholder.spelling), placeholder.name),
      outputs_->empty() ? fmt::format("declare it, as in outputs: [{}]", placeholder.name)
                        : suggest_name(placeholder.name, *outputs_, "the outputs are"));
}

std::string PlaceholderChecker::unknown_hint(const std::string& name) const {
  std::vector<std::string> known = {"params", "trial.id", "trial.attempt", "trial.dir", "trial.config"};
  for (const std::string& parameter : space_->names) {
    if (name == parameter || name.ends_with("." + parameter)) return "did you mean ${{ params." + parameter + " }}?";
    known.push_back("params." + parameter);
  }
  for (const Input& input : *inputs_) known.push_back("inputs." + input.name);
  for (const std::string& output : *outputs_) known.push_back("outputs." + output);
  if (const auto meant = closest_word(name, known)) return "did you mean ${{ " + *meant + " }}?";
  return "there are params, params.NAME, inputs.NAME, outputs.NAME, trial.id, trial.attempt, trial.dir and "
         "trial.config; for the literal text ${{ write $${{";
}

void PlaceholderChecker::check_slot(const Placeholder& placeholder, const Slot& slot, const Position& at) {
  const auto refuse_because = [&](std::string_view reason, std::string_view hint) {
    diagnostics_->error(at, fmt::format("{} cannot stand here: {}", shortened(placeholder.spelling), reason),
                        std::string(hint));
  };
  if (!slot.refusal.empty()) {
    refuse_because(slot.refusal, slot.hint);
  } else if (slot.quoting == Slot::Quoting::kArithmetic && !is_always_whole(placeholder)) {
    refuse_because("the shell evaluates what stands in arithmetic, and this is not always a whole number",
                   "use a parameter of 'type: int', or compute it in the program");
  } else if (slot.names_command && placeholder.kind == Kind::kAllParams) {
    refuse_because("its first word would be run as a program",
                   "put it after the program; to set variables, write env ${{ params }} PROGRAM");
  }
}

// Also true for an unknown name, which has been reported already.
bool PlaceholderChecker::is_always_whole(const Placeholder& placeholder) const {
  if (placeholder.kind == Kind::kInput) {
    const auto input = std::ranges::find(*inputs_, placeholder.name, &Input::name);
    return input == inputs_->end() || input->literal.is_int();
  }
  if (placeholder.kind != Kind::kParam) {
    return placeholder.kind != Kind::kAllParams && placeholder.kind != Kind::kTrialDir &&
           placeholder.kind != Kind::kOutput && placeholder.kind != Kind::kConfig;
  }
  const Parameter* parameter = space_->find(placeholder.name);
  if (parameter == nullptr) return std::ranges::count(space_->valid, placeholder.name, &Parameter::share_of) == 0;
  if (parameter->is_numeric())
    return parameter->to_value(parameter->low).is_int() &&
           parameter->to_value(parameter->high).type() != Value::Type::kUnsigned;
  return std::ranges::all_of(parameter->values, &Value::is_int);
}

}  // namespace trimtab::config
