#include "config/rules_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/objective.h"
#include "core/region.h"
#include "document/fields.h"

namespace trimtab::config {
namespace {

std::string in_quotes(std::string_view expression) { return "\"" + shortened(trim(expression), 100) + "\""; }

int characters_in(std::string_view text) {
  return static_cast<int>(
      std::ranges::count_if(text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; }));
}

// The place of an offset in the node's text. It is the node's own place where the source has the text with escapes, or
// folded over several lines.
Position position_within(const Node& node, std::size_t offset) {
  const Position start = node.position_of(node.spelling);
  if (start.source == nullptr ||
      !start.source->text.substr(offset_of(start), node.spelling.size()).starts_with(node.spelling))
    return node.at;
  return position_at(*start.source, offset_of(start) + offset);
}

std::string describe_problem(const Node& node, const ExpressionProblem& problem) {
  return fmt::format("in {}, at character {}: {}", in_quotes(node.spelling),
                     characters_in(std::string_view(node.spelling).substr(0, problem.offset)) + 1,
                     shortened(problem.message, 200));
}

// Whether the text at the offset names a parameter that could not be read.
bool names_invalid_parameter(std::string_view text, std::size_t offset, const SpaceReading& space) {
  text.remove_prefix(offset + (text.substr(offset).starts_with('`') ? 1 : 0));
  return space.names.empty() || std::ranges::any_of(space.names, [&](const std::string& name) {
           return text.starts_with(name) && std::ranges::count(space.valid, name, &Parameter::written_name) == 0 &&
                  space.find(name) == nullptr;
         });
}

void refuse_conflict(const std::vector<const Node*>& rules, const std::vector<std::size_t>& conflict,
                     Diagnostics& diagnostics) {
  const auto quoted = names_by(conflict, [&rules](std::size_t rule) { return in_quotes(rules[rule]->spelling); });
  diagnostics.error(rules[conflict.back()]->at,
                    quoted.size() == 1
                        ? fmt::format("the rule {} leaves no point of the space", quoted.front())
                        : fmt::format("together, the rules {} leave no point of the space", join(quoted, ", ")),
                    "loosen a rule, or widen the ranges of its parameters");
}

}  // namespace

std::optional<Expression> read_expression(const Node& node, const SpaceReading& space, Diagnostics& diagnostics) {
  if (!node.is_scalar() || !node.scalar.is_string()) {
    refuse(node, "an expression", R"(write it in quotes, like "batch * length <= 65536")", diagnostics);
    return std::nullopt;
  }
  try {
    Expression expression = parse_expression(node.spelling, space.valid);
    for (const ExpressionProblem& warning : check_expression(expression, space.valid))
      diagnostics.warn(position_within(node, warning.offset), describe_problem(node, warning),
                       shortened(warning.hint, 200));
    return expression;
  } catch (const ExpressionError& error) {
    const ExpressionProblem& problem = error.problem;
    if (diagnostics.error_count() == 0 || !names_invalid_parameter(node.spelling, problem.offset, space))
      diagnostics.error(position_within(node, problem.offset), describe_problem(node, problem),
                        shortened(problem.hint, 200));
    return std::nullopt;
  }
}

void read_rules(const Node* node, SpaceReading& space, Diagnostics& diagnostics) {
  const std::vector<const Node*> items = items_in(node);
  std::vector<std::string> rules;
  for (const Node* item : items) {
    if (auto rule = read_expression(*item, space, diagnostics)) rules.push_back(std::move(rule->text));
  }
  if (!space.space || rules.empty() || rules.size() < items.size()) return;
  const Space ruled(space.valid, std::move(rules));
  if (const auto conflict = ruled.region().conflicting_rules(); !conflict.empty())
    return refuse_conflict(items, conflict, diagnostics);
  for (std::size_t index = 0; index < ruled.size(); ++index) {
    if (!ruled[index].is_conditional() || ruled.region().may_be_active(index) ||
        !space.space->region().may_be_active(index))
      continue;
    diagnostics.warn(node->at,
                     fmt::format("under these rules, parameter '{}' is never active", ruled[index].written_name()),
                     "loosen a rule, or remove the parameter");
  }
  space.space = ruled;
}

std::string objection_to_constraint(std::string_view text, const Space& space) {
  const auto constraint = Constraint::parse(text);
  bool is_on_parameters = constraint && space.index_of(constraint->metric);
  try {
    is_on_parameters = is_on_parameters || !parse_expression(text, space.parameters()).parameters.empty();
  } catch (const ExpressionError&) {  // NOLINT(bugprone-empty-catch): a metric's name is no expression
  }
  if (!is_on_parameters) return "";
  return printable(
      fmt::format("the constraint {} is on parameters, and a constraint looks only at reported metrics: "
                  "move it to 'rules', so that no trial breaks it",
                  in_quotes(text)));
}

}  // namespace trimtab::config
