#include <fmt/core.h>

#include <map>

#include "command/parameter_words.h"
#include "config/parameter_reader.h"
#include "config/sweep_reader.h"
#include "core/json.h"
#include "core/shell_words.h"

namespace trimtab::config {
namespace {

bool has_unknown_field(std::string_view pattern) {
  for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{', open + 1)) {
    const std::string_view field = pattern.substr(open + 1, pattern.find('}', open) - open - 1);
    if (field != "name" && field != "value" && field != "python" && is_shell_name(trim(field))) return true;
  }
  return false;
}

bool is_pattern(std::string_view text) {
  const bool has_both =
      text.find("{value}") != std::string_view::npos && text.find("{python}") != std::string_view::npos;
  return has_value_field(text) && !has_both && !has_unknown_field(text);
}

bool is_option_name(std::string_view text) {
  return text.size() > 1 && text.starts_with('-') && text.find_first_of(" =") == std::string_view::npos &&
         !has_unknown_field(text);
}

Value read_words_by_value(const Node& map, const Parameter& parameter, Diagnostics& diagnostics) {
  Value words = Value::map();
  for (const Node& entry : map.children) {
    if (const auto value = parameter.admit(value_for(parameter, entry.key))) {
      words.set(to_text(*value), entry.is_null() ? "" : read_text(&entry, diagnostics).value_or(""));
    } else {
      diagnostics.error(entry.key_at,
                        fmt::format("'{}' names {}, but parameter '{}' is {}", map.path, shortened(entry.key),
                                    parameter.name, shortened(parameter.describe(), 200)),
                        "its keys are values of the parameter, as in {true: --augment, false: --no-augment}");
    }
  }
  return words;
}

// Why a value would not reach the program; empty if all would.
// A range is judged by one value, since every format can spell every number.
std::string first_problem(const Parameter& parameter, const std::string& format) {
  if (!parameter.share_of.empty()) {
    const Value shares = Value::map({{parameter.name.substr(parameter.share_of.size() + 1), 1.0}});
    return spell_shares(parameter.share_of, shares, format, parameter.argument).problem;
  }
  const std::vector<Value> values =
      parameter.is_numeric() ? std::vector{parameter.to_value(parameter.from_unit(0.5))} : parameter.values;
  std::map<std::vector<std::string>, const Value*> spelled;
  for (const Value& value : values) {
    const auto [words, problem] = spell_parameter(parameter.name, value, format, parameter.argument);
    if (!problem.empty()) return fmt::format("{} cannot be passed: {}", shortened(to_program_json(value)), problem);
    if (const auto [earlier, is_new] = spelled.emplace(words, &value); !is_new) {
      return fmt::format("{} and {} cannot be told apart: both give {}", shortened(to_program_json(*earlier->second)),
                         shortened(to_program_json(value)),
                         words.empty() ? "no argument" : shortened(join(words, " ")));
    }
  }
  return "";
}

}  // namespace

bool is_params_format(std::string_view text) {
  return is_listed(text, "argparse hydra switches json") || is_pattern(text);
}

void read_params_format(const Node* node, Spec& spec, Diagnostics& diagnostics) {
  const auto format = read_text(node, diagnostics);
  if (!format) return;
  if (is_params_format(*format)) {
    spec.params_format = *format;
  } else {
    refuse(*node, "argparse, hydra, or text with {value} and no other field than {name}",
           R"(write a pattern like "--{name} {value}" or "{name}={value}")", diagnostics);
  }
}

void read_own_argument(const Node* node, Parameter& parameter, Diagnostics& diagnostics) {
  if (node == nullptr || node->is_null()) return;
  if (node->is_map()) {
    parameter.argument = read_words_by_value(*node, parameter, diagnostics);
  } else if (node->scalar.is_string() && (is_pattern(node->spelling) || is_option_name(node->spelling))) {
    parameter.argument = node->spelling;
  } else {
    refuse(*node, "an option's name, a pattern with {value}, or a map from values to their words",
           R"(write it like --batch-size, --no-augment, "+seed={value}" or {true: --fp16, false: --fp32})",
           diagnostics);
  }
}

void check_arguments(const Node& space_node, const Spec& spec, const std::string& format, Diagnostics& diagnostics) {
  for (const Parameter& parameter : spec.space.parameters()) {
    const std::string problem = first_problem(parameter, format);
    if (problem.empty()) continue;
    diagnostics.error(
        space_node.find(parameter.written_name())->key_at,
        fmt::format("for parameter '{}' in ${{{{ params }}}}, {}", parameter.name, problem),
        R"(give it an 'argument' of its own: {VALUE: WORDS} spells single values, and "--{name} {value}" )"
        "passes lists and maps as JSON");
  }
}

}  // namespace trimtab::config
