#include "core/expression.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <optional>

namespace trimtab {
namespace {

using Op = Expression::Op;

// Whole numbers are exact below this size, and become floats beyond it.
constexpr double kWholeLimit = 0x1p126;
constexpr Operand kUndefinedOperand{.kind = Operand::Kind::kUndefined};

Operand whole_operand(Int128 whole) {
  return {.kind = Operand::Kind::kWhole, .number = static_cast<double>(whole), .whole = whole};
}

Operand float_operand(double number) { return {.kind = Operand::Kind::kFloat, .number = number}; }
Operand truth_operand(bool holds) { return whole_operand(holds ? 1 : 0); }
bool is_whole_operand(const Operand& operand) { return operand.kind == Operand::Kind::kWhole; }
bool is_text_operand(const Operand& operand) { return operand.other != nullptr && operand.other->is_string(); }

// A whole number and a float are compared exactly, also where the float nearest to the first equals the second.
std::partial_ordering compare_numbers(const Operand& left, const Operand& right) {
  if (left.number != right.number || std::abs(left.number) > kWholeLimit) return left.number <=> right.number;
  const auto exact = [](const Operand& one) {
    return is_whole_operand(one) ? one.whole : static_cast<Int128>(one.number);
  };
  return exact(left) <=> exact(right);
}

bool equal_operands(const Operand& left, const Operand& right) {
  if (left.is_number() && right.is_number()) return std::is_eq(compare_numbers(left, right));
  return left.other != nullptr && right.other != nullptr && *left.other == *right.other;
}

Operand membership(const Operand& item, const Operand& holder) {
  if (is_text_operand(item) && is_text_operand(holder))
    return truth_operand(holder.other->as_string().find(item.other->as_string()) != std::string::npos);
  if (holder.other == nullptr || !holder.other->is_list()) return kUndefinedOperand;
  return truth_operand(std::ranges::any_of(
      holder.other->as_list(), [&item](const Value& listed) { return equal_operands(item, Operand::of(listed)); }));
}

Operand ordering(Op op, const Operand& left, const Operand& right) {
  std::partial_ordering order = std::partial_ordering::unordered;
  if (left.is_number() && right.is_number()) {
    order = compare_numbers(left, right);
  } else if (is_text_operand(left) && is_text_operand(right)) {
    order = left.other->as_string() <=> right.other->as_string();
  } else {
    return kUndefinedOperand;
  }
  if (op == Op::kMin) return std::is_gt(order) ? right : left;
  if (op == Op::kMax) return std::is_lt(order) ? right : left;
  return truth_operand(op == Op::kLess ? std::is_lt(order) : std::is_lteq(order));
}

Operand float_division(Op op, double dividend, double divisor) {
  if (divisor == 0) return kUndefinedOperand;
  if (op == Op::kDivide) return float_operand(dividend / divisor);
  double remainder = std::fmod(dividend, divisor);
  if (remainder != 0 && (remainder < 0) != (divisor < 0)) remainder += divisor;
  return float_operand(op == Op::kModulo ? remainder : std::round((dividend - remainder) / divisor));
}

Operand float_arithmetic(Op op, double left, double right) {
  if (op == Op::kAdd) return float_operand(left + right);
  if (op == Op::kSubtract) return float_operand(left - right);
  if (op == Op::kMultiply) return float_operand(left * right);
  if (op != Op::kPower) return float_division(op, left, right);
  const double power = std::pow(left, right);
  return std::isfinite(left) && std::isfinite(right) && !std::isfinite(power) ? kUndefinedOperand
                                                                              : float_operand(power);
}

// The result must be within kWholeLimit, and a divisor must not be 0. Nullopt where Python gives a float.
std::optional<Int128> whole_arithmetic(Op op, Int128 left, Int128 right) {
  if (op == Op::kAdd) return left + right;
  if (op == Op::kSubtract) return left - right;
  if (op == Op::kMultiply) return left * right;
  if (op == Op::kDivide || (op == Op::kPower && right < 0)) return std::nullopt;
  if (op == Op::kPower) {
    Int128 power = 1;
    for (; right > 0; right /= 2) {
      if (right % 2 == 1) power *= left;
      if (right > 1) left *= left;
    }
    return power;
  }
  const Int128 quotient = (left / right) - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
  return op == Op::kFloorDivide ? quotient : left - (quotient * right);
}

Operand arithmetic(Op op, const Operand& left, const Operand& right) {
  if (!left.is_number() || !right.is_number()) return kUndefinedOperand;
  const Operand near = float_arithmetic(op, left.number, right.number);
  if (!is_whole_operand(left) || !is_whole_operand(right) || !near.is_number() || std::abs(near.number) >= kWholeLimit)
    return near;
  const auto exact = whole_arithmetic(op, left.whole, right.whole);
  return exact ? whole_operand(*exact) : near;
}

Operand unary(Op op, const Operand& operand) {
  if (op == Op::kNot) return truth_operand(!operand.is_true());
  if (!operand.is_number()) return kUndefinedOperand;
  if (op == Op::kLog) return operand.number <= 0 ? kUndefinedOperand : float_operand(std::log(operand.number));
  if (op == Op::kAbs && !(operand.number < 0)) return operand;
  return is_whole_operand(operand) ? whole_operand(-operand.whole) : float_operand(-operand.number);
}

struct Evaluation {
  const Expression& expression;
  const std::function<Operand(std::size_t)>& operand_of;

  [[nodiscard]] Operand of(std::size_t index) const {
    const Expression::Term& term = expression.terms[index];
    if (term.op == Op::kConstant) return Operand::of(term.constant);
    if (term.op == Op::kParameter) return operand_of(term.parameter);
    if (term.op == Op::kAnd || term.op == Op::kOr) return connective(term);
    const Operand left = of(term.operands.front());
    return apply_operator(term.op, left, term.operands.size() > 1 ? of(term.operands.back()) : left);
  }

  // An inactive operand leaves the result open, unless a later operand settles it.
  [[nodiscard]] Operand connective(const Expression::Term& term) const {
    bool is_open = false;
    Operand last;
    for (const std::size_t index : term.operands) {
      last = of(index);
      if (last.kind == Operand::Kind::kUndefined) return is_open && term.op == Op::kOr ? Operand() : last;
      if (term.op == Op::kAnd ? last.is_false() : last.is_true()) return last;
      is_open = is_open || last.kind == Operand::Kind::kInactive;
    }
    return is_open ? Operand() : last;
  }
};

}  // namespace

Operand Operand::of(const Value& value) {
  if (value.is_bool()) return truth_operand(value.as_bool());
  if (value.is_whole()) return whole_operand(value.as_whole());
  return value.is_number() ? float_operand(value.as_number()) : Operand{.kind = Kind::kOther, .other = &value};
}

Operand Operand::of(const Parameter& parameter, double coordinate) {
  if (std::isnan(coordinate)) return {};
  if (!parameter.is_numeric()) return of(parameter.values[static_cast<std::size_t>(coordinate)]);
  return parameter.spacing() == 0 ? float_operand(coordinate) : of(parameter.to_value(coordinate));
}

bool Operand::is_true() const {
  if (kind != Kind::kOther) return is_number() && number != 0;
  if (other->is_string()) return !other->as_string().empty();
  return other->is_list() ? !other->as_list().empty() : !other->members().empty();
}

Operand apply_operator(Op op, const Operand& left, const Operand& right) {
  const Operand::Kind least = op <= Op::kLog ? left.kind : std::min(left.kind, right.kind);
  if (least <= Operand::Kind::kUndefined) return {.kind = least};
  if (op <= Op::kLog) return unary(op, left);
  if (op <= Op::kPower) return arithmetic(op, left, right);
  if (op <= Op::kAtMost) return ordering(op, left, right);
  return op == Op::kEqual ? truth_operand(equal_operands(left, right)) : membership(left, right);
}

Operand Expression::evaluate(const std::function<Operand(std::size_t)>& operand_of) const {
  return Evaluation{*this, operand_of}.of(terms.size() - 1);
}

}  // namespace trimtab
