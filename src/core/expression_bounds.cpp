#include "core/expression_bounds.h"

#include <algorithm>
#include <cmath>

namespace trimtab {
namespace {

// From here on, a double is only near the whole number that it stands for.
constexpr double kFirstInexactWhole = 0x1p53;

OperandBounds with_margin(double low, double high) {
  constexpr double kMargin = 1e-15;
  return OperandBounds::between(low - (std::abs(low) * kMargin), high + (std::abs(high) * kMargin));
}

OperandBounds truth_bounds(bool may_be_true, bool may_be_false, double chance) {
  OperandBounds bounds = OperandBounds::between(may_be_false ? 0 : 1, may_be_true ? 1 : 0);
  bounds.chance = may_be_true && may_be_false ? chance : bounds.high;
  return bounds;
}

// The bounds of a function that is monotonic in each argument.
template <typename Function>
OperandBounds over_corners(const OperandBounds& left, const OperandBounds& right, Function function) {
  const auto [low, high] = std::minmax({function(left.low, right.low), function(left.low, right.high),
                                        function(left.high, right.low), function(left.high, right.high)});
  return OperandBounds::between(low, high);
}

bool holds_zero(const OperandBounds& bounds) { return bounds.low <= 0 && bounds.high >= 0; }

OperandBounds magnitude_bounds(const OperandBounds& bounds) {
  return OperandBounds::between(std::max({bounds.low, -bounds.high, 0.0}), std::max(-bounds.low, bounds.high));
}

OperandBounds power_bounds(OperandBounds base, const OperandBounds& exponent) {
  if (base.low < 0) {
    const bool is_whole_power = exponent.low == exponent.high && exponent.low == std::round(exponent.low);
    if (!is_whole_power || (exponent.low < 0 && holds_zero(base))) return OperandBounds::anything();
    if (std::fmod(exponent.low, 2) == 0) base = magnitude_bounds(base);
  }
  const OperandBounds powers = over_corners(base, exponent, [](double one, double to) { return std::pow(one, to); });
  return powers.may_be_undefined ? powers : with_margin(powers.low, powers.high);
}

OperandBounds division_bounds(Expression::Op op, const OperandBounds& dividend, const OperandBounds& divisor) {
  if (holds_zero(divisor)) return OperandBounds::anything();
  const OperandBounds quotient = over_corners(dividend, divisor, std::divides<>());
  if (op == Expression::Op::kDivide || quotient.may_be_undefined) return quotient;
  const OperandBounds widened = with_margin(quotient.low, quotient.high);
  const OperandBounds floors = OperandBounds::between(std::floor(widened.low), std::floor(widened.high));
  if (op == Expression::Op::kFloorDivide) return floors;
  if (floors.low != floors.high) return OperandBounds::between(std::min(divisor.low, 0.0), std::max(divisor.high, 0.0));
  // With one quotient throughout, the remainder is linear.
  const OperandBounds remainders =
      over_corners(dividend, divisor, [&floors](double one, double by) { return one - (floors.low * by); });
  const double margin = magnitude_bounds(dividend).high * 1e-15 + magnitude_bounds(divisor).high * 1e-15;
  return OperandBounds::between(remainders.low - margin, remainders.high + margin);
}

OperandBounds comparison_bounds(Expression::Op op, const OperandBounds& left, const OperandBounds& right) {
  const double least = left.low - right.high;
  const double most = left.high - right.low;
  const double chance = -least / (most - least);
  if (op == Expression::Op::kEqual)
    return truth_bounds(least <= 0 && most >= 0, least != 0 || most != 0, std::min(chance, 1 - chance));
  return op == Expression::Op::kLess ? truth_bounds(least < 0, most >= 0, chance)
                                     : truth_bounds(least <= 0, most > 0, chance);
}

// Both operands are finite numbers.
OperandBounds number_bounds(Expression::Op op, const OperandBounds& left, const OperandBounds& right) {
  using enum Expression::Op;
  switch (op) {
    case kNegate: return OperandBounds::between(-left.high, -left.low);
    case kAbs: return magnitude_bounds(left);
    case kLog: {
      if (left.high <= 0) return {.may_be_undefined = true};
      OperandBounds logs =
          with_margin(std::log(std::max(left.low, std::numeric_limits<double>::denorm_min())), std::log(left.high));
      logs.may_be_undefined = left.low <= 0;
      return logs;
    }
    case kAdd: return OperandBounds::between(left.low + right.low, left.high + right.high);
    case kSubtract: return OperandBounds::between(left.low - right.high, left.high - right.low);
    case kMultiply: return over_corners(left, right, std::multiplies<>());
    case kDivide:
    case kFloorDivide:
    case kModulo: return division_bounds(op, left, right);
    case kPower: return power_bounds(left, right);
    case kMin: return OperandBounds::between(std::min(left.low, right.low), std::min(left.high, right.high));
    case kMax: return OperandBounds::between(std::max(left.low, right.low), std::max(left.high, right.high));
    case kLess:
    case kAtMost:
    case kEqual: return comparison_bounds(op, left, right);
    default: return {.may_be_undefined = true};
  }
}

OperandBounds operator_bounds(Expression::Op op, const OperandBounds& left, const OperandBounds& right) {
  if (left.exact && right.exact) return OperandBounds::of(apply_operator(op, *left.exact, *right.exact));
  const auto has_values = [](const OperandBounds& bounds) { return bounds.has_numbers() || bounds.may_be_other; };
  OperandBounds result;
  if (!has_values(left) || !has_values(right)) {
    // Only the flags below remain.
  } else if (op == Expression::Op::kNot) {
    result = truth_bounds(left.may_be_false, left.may_be_true, 1 - left.chance);
  } else if (left.may_be_other || right.may_be_other) {
    result = OperandBounds::anything();
  } else {
    result = number_bounds(op, left, right);
  }
  result.may_be_inactive = left.may_be_inactive || right.may_be_inactive;
  result.may_be_undefined = result.may_be_undefined || left.may_be_undefined || right.may_be_undefined;
  return result;
}

struct BoundsEvaluation {
  const Expression& expression;
  const std::function<OperandBounds(std::size_t)>& bounds_of_parameter;

  [[nodiscard]] OperandBounds of(std::size_t index) const {
    const Expression::Term& term = expression.terms[index];
    if (term.op == Expression::Op::kConstant) return OperandBounds::of(Operand::of(term.constant));
    if (term.op == Expression::Op::kParameter) return bounds_of_parameter(term.parameter);
    if (term.op <= Expression::Op::kOr) return connective(term, term.op == Expression::Op::kAnd);
    const OperandBounds left = of(term.operands.front());
    return operator_bounds(term.op, left, term.operands.size() > 1 ? of(term.operands.back()) : left);
  }

  [[nodiscard]] OperandBounds connective(const Expression::Term& term, bool is_and) const {
    OperandBounds result{.chance = is_and ? 1.0 : 0.0};
    bool may_be_open = false;
    bool may_pass_all = true;  // whether every operand may be true for `and`, or false for `or`
    bool may_reach_end = true;
    for (std::size_t at = 0; at < term.operands.size() && may_reach_end; ++at) {
      const OperandBounds part = of(term.operands[at]);
      result.low = std::min(result.low, part.low);
      result.high = std::max(result.high, part.high);
      result.may_be_other = result.may_be_other || part.may_be_other;
      result.may_be_undefined = result.may_be_undefined || part.may_be_undefined;
      result.may_be_inactive = result.may_be_inactive || (!is_and && may_be_open && part.may_be_undefined);
      result.chance = is_and ? result.chance * part.chance : std::max(result.chance, part.chance);
      if (is_and ? part.may_be_false : part.may_be_true) (is_and ? result.may_be_false : result.may_be_true) = true;
      const bool may_pass = is_and ? part.may_be_true : part.may_be_false;
      may_pass_all = may_pass_all && may_pass;
      may_be_open = may_be_open || part.may_be_inactive;
      may_reach_end = may_pass || part.may_be_inactive;
    }
    (is_and ? result.may_be_true : result.may_be_false) = may_pass_all;
    result.may_be_inactive = result.may_be_inactive || (may_be_open && may_reach_end);
    return result;
  }
};

}  // namespace

OperandBounds OperandBounds::of(const Operand& operand) {
  OperandBounds bounds = operand.is_number() ? between(operand.number, operand.number) : OperandBounds();
  bounds.may_be_other = bounds.may_be_other || operand.kind == Operand::Kind::kOther;
  bounds.may_be_inactive = operand.kind == Operand::Kind::kInactive;
  bounds.may_be_undefined = operand.kind == Operand::Kind::kUndefined;
  bounds.may_be_true = operand.is_true();
  bounds.may_be_false = operand.is_false();
  bounds.chance = operand.satisfies_rule() ? 1 : 0;
  bounds.exact = operand;
  return bounds;
}

OperandBounds OperandBounds::between(double least, double most) {
  if (least <= -kFirstInexactWhole || least >= kFirstInexactWhole) least -= std::abs(least) * 1e-15;
  if (most <= -kFirstInexactWhole || most >= kFirstInexactWhole) most += std::abs(most) * 1e-15;
  if (!std::isfinite(least) || !std::isfinite(most)) return anything();
  return {.low = least,
          .high = most,
          .may_be_true = least <= most && (least != 0 || most != 0),
          .may_be_false = least <= 0 && most >= 0};
}

OperandBounds OperandBounds::anything() {
  return {.may_be_other = true, .may_be_undefined = true, .may_be_true = true, .may_be_false = true};
}

OperandBounds bounds_of(const Expression& expression,
                        const std::function<OperandBounds(std::size_t)>& bounds_of_parameter) {
  return BoundsEvaluation{expression, bounds_of_parameter}.of(expression.terms.size() - 1);
}

}  // namespace trimtab
