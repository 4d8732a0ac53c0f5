// Finds what is wrong with an expression from the types of its parameters alone.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/expression.h"
#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

// What a term can come to.
struct TermType {
  bool number = false;
  bool text = false;
  bool truth = false;       // true or false, which is also a number
  bool continuous = false;  // a float that never hits a given value
  bool fraction = false;    // a parameter's value that is not a whole number
  bool rounded = false;     // arithmetic on such a value
};

TermType type_of_values(std::span<const Value> values) {
  TermType type;
  for (const Value& value : values) {
    type.number = type.number || value.is_number() || value.is_bool();
    type.text = type.text || value.is_string();
    type.truth = type.truth || value.is_bool();
  }
  return type;
}

TermType type_of_parameter(const Parameter& parameter) {
  // Halves, quarters and the like are exact in binary.
  const auto is_inexact = [](const Value& value) {
    return value.is_number() && value.as_number() * 1024 != std::round(value.as_number() * 1024);
  };
  if (!parameter.is_numeric()) {
    TermType type = type_of_values(parameter.values);
    type.fraction = std::ranges::any_of(parameter.values, is_inexact);
    return type;
  }
  return {.number = true,
          .continuous = parameter.spacing() == 0 && parameter.count() != 1,
          .fraction = is_inexact(parameter.step) || is_inexact(parameter.low)};
}

class ExpressionChecker {
 public:
  ExpressionChecker(const Expression& expression, std::span<const Parameter> parameters)
      : expression_(expression), parameters_(parameters), is_negated_(expression.terms.size()) {
    for (std::size_t index = expression.terms.size(); index-- > 0;) {
      const Term& term = expression.terms[index];
      for (const std::size_t operand : term.operands) {
        is_negated_[operand] = is_negated_[index] != (term.op == Op::kNot);
        const bool tests_it = term.op == Op::kEqual || term.op == Op::kAnd || term.op == Op::kOr || term.op == Op::kNot;
        if (tests_it && parameter_at(operand) != nullptr) tested_.insert(parameter_at(operand));
      }
    }
  }

  std::vector<ExpressionProblem> check() && {
    if (expression_.parameters.empty()) throw ExpressionError({0, "it names no parameter", ""});
    for (const Term& term : expression_.terms) types_.push_back(type_of(term));
    if (!types_.back().truth)
      throw ExpressionError({0, "it is not true or false", "compare it with something, as in batch * length <= 65536"});
    return std::move(warnings_);
  }

 private:
  using Op = Expression::Op;
  using Term = Expression::Term;

  [[nodiscard]] const Parameter* parameter_at(std::size_t index) const {
    const Term& term = expression_.terms[index];
    return term.op == Op::kParameter ? &parameters_[term.parameter] : nullptr;
  }

  TermType type_of(const Term& term) {
    if (term.op == Op::kConstant) return type_of_values({&term.constant, 1});
    if (term.op == Op::kParameter) return type_of_parameter(parameters_[term.parameter]);
    if (term.op == Op::kAnd || term.op == Op::kOr) return type_of_connective(term);
    const TermType left = types_[term.operands.front()];
    const TermType right = types_[term.operands.back()];
    const bool orders_text = term.op >= Op::kMin && left.text && right.text;
    if (term.op == Op::kEqual) {
      check_equality(term);
    } else if (term.op == Op::kIn) {
      check_holder(term.operands.back());
    } else if (term.op != Op::kNot && !orders_text) {
      for (const std::size_t operand : term.operands) check_number(operand);
    }
    if (term.op == Op::kNot || term.op >= Op::kLess) return {.number = true, .truth = true};
    if (term.op >= Op::kMin)
      return {.number = true, .text = orders_text, .continuous = left.continuous && right.continuous};
    const bool fraction = term.op != Op::kFloorDivide && (left.fraction || right.fraction);
    return {.number = true,
            .continuous = term.op != Op::kFloorDivide && (left.continuous || right.continuous),
            .fraction = fraction,
            .rounded = fraction && term.op >= Op::kLog};
  }

  [[nodiscard]] TermType type_of_connective(const Term& term) const {
    const bool is_condition = std::ranges::any_of(term.operands, [this](std::size_t one) { return types_[one].truth; });
    TermType type{.truth = is_condition};
    for (const std::size_t operand : term.operands) {
      const Term& part = expression_.terms[operand];
      if (is_condition && part.op == Op::kConstant && !part.constant.is_bool()) {
        throw ExpressionError({part.offset, fmt::format("{} is compared with nothing", to_json(part.constant)),
                               "test for one of several values with 'in', as in optimizer in ['adam', 'sgd']"});
      }
      type.number = type.number || types_[operand].number;
      type.text = type.text || types_[operand].text;
    }
    return type;
  }

  void check_number(std::size_t index) {
    const Term& term = expression_.terms[index];
    const Parameter* parameter = parameter_at(index);
    if (!types_[index].number) {
      const std::string found =
          parameter != nullptr ? fmt::format("'{}' is {}", parameter->name, parameter->describe())
                               : fmt::format("this is {}", types_[index].text ? "text" : term.constant.type_name());
      throw ExpressionError({term.offset, "a number is needed, but " + found, "test such a value with ==, != or 'in'"});
    }
    if (parameter == nullptr || !tested_.insert(parameter).second) return;
    const auto odd =
        std::ranges::find_if(parameter->values, [](const Value& one) { return !Operand::of(one).is_number(); });
    if (odd == parameter->values.end()) return;
    warnings_.push_back(
        {term.offset,
         fmt::format("it is never true where '{}' is {}, which is no number", parameter->name, to_json(*odd)),
         fmt::format("to allow that value, write {} == {} or ...", parameter->name, to_json(*odd))});
  }

  void check_holder(std::size_t index) const {
    const Term& term = expression_.terms[index];
    const Parameter* parameter = parameter_at(index);
    if (types_[index].text || (parameter != nullptr && std::ranges::any_of(parameter->values, &Value::is_list))) return;
    throw ExpressionError({term.offset, "'in' needs a list", "write it like layers in [2, 4]"});
  }

  void check_equality(const Term& term) {
    const bool must_be_equal = !is_negated_[types_.size()];
    for (const std::size_t operand : term.operands) {
      if (must_be_equal && types_[operand].continuous) {
        throw ExpressionError({term.offset, "a float from a range never equals a given value",
                               "for numbers that sum to 1, use {type: shares, names: [a, b]}; else compare with <= or "
                               ">=, or give the float a 'step'"});
      }
      if (types_[operand].rounded) {
        warnings_.push_back({term.offset, "rounding can make equal floats differ, as 0.1 + 0.2 does from 0.3",
                             "for numbers that sum to 1, use 'type: shares'; else write abs(a - b) < 1e-9"});
      }
    }
    check_option(term.operands.front(), term.operands.back());
    check_option(term.operands.back(), term.operands.front());
  }

  // A constant parameter is often a choice that the user has pinned for a while, so any value may be compared with it.
  void check_option(std::size_t name, std::size_t value) {
    const Parameter* parameter = parameter_at(name);
    const Term& literal = expression_.terms[value];
    if (parameter == nullptr || literal.op != Op::kConstant || parameter->kind == Parameter::Kind::kConstant) return;
    const auto equals_it = [&literal](const Value& option) {
      return apply_operator(Op::kEqual, Operand::of(option), Operand::of(literal.constant)).is_true();
    };
    if (parameter->is_numeric() ? types_[value].number : std::ranges::any_of(parameter->values, equals_it)) return;
    warnings_.push_back({literal.offset, fmt::format("'{}' is never {}", parameter->name, to_json(literal.constant)),
                         "it is " + parameter->describe()});
  }

  const Expression& expression_;
  std::span<const Parameter> parameters_;
  std::vector<bool> is_negated_;       // for each term: whether it stands under an odd number of `not`s
  std::set<const Parameter*> tested_;  // those whose odd values the expression may guard against, or was warned of
  std::vector<TermType> types_;
  std::vector<ExpressionProblem> warnings_;
};

}  // namespace

std::vector<ExpressionProblem> check_expression(const Expression& expression, std::span<const Parameter> parameters) {
  return ExpressionChecker(expression, parameters).check();
}

}  // namespace trimtab
