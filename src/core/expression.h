#pragma once
// The expressions of `rules` and `when`. Operators mean what they do in Python.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/parameter.h"
#include "core/value.h"

namespace trimtab {

// What a part of an expression comes to. As in Python, true and false are the whole numbers 1 and 0.
struct Operand {
  enum class Kind : std::uint8_t {
    kInactive,   // it depends on a parameter that the trial does not have
    kUndefined,  // Python would raise an exception, as for a division by zero
    kWhole,
    kFloat,
    kOther,  // text, null, a list or a map
  };

  Kind kind = Kind::kInactive;
  double number = 0;  // for a whole number, the nearest float
  Int128 whole = 0;
  const Value* other = nullptr;

  // Unless the value is a number, it must outlive the operand.
  [[nodiscard]] static Operand of(const Value& value);
  [[nodiscard]] static Operand of(const Parameter& parameter, double coordinate);

  [[nodiscard]] bool is_number() const { return kind == Kind::kWhole || kind == Kind::kFloat; }
  // An inactive or undefined operand is neither true nor false.
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] bool is_false() const { return kind > Kind::kUndefined && !is_true(); }
  // Whether a rule with this result allows the trial.
  [[nodiscard]] bool satisfies_rule() const { return kind == Kind::kInactive || is_true(); }
};

// A mistake in an expression, or a likely one.
struct ExpressionProblem {
  std::size_t offset = 0;  // in bytes, from the start of the text
  std::string message;
  std::string hint;
};

class ExpressionError : public InputError {
 public:
  explicit ExpressionError(ExpressionProblem found) : InputError(found.message), problem(std::move(found)) {}

  ExpressionProblem problem;
};

// A parsed expression, whose names are bound to the indices of parameters.
struct Expression {
  enum class Op : std::uint8_t {
    kConstant,
    kParameter,
    kAnd,  // like kOr, it has any number of operands
    kOr,
    kNot,  // from here to kLog there is one operand, and after it there are two
    kNegate,
    kAbs,
    kLog,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kFloorDivide,
    kModulo,
    kPower,
    kMin,
    kMax,
    kLess,
    kAtMost,
    kEqual,
    kIn,  // a part of a text, or an item of a parameter's list
  };

  // The parser writes the other comparisons with these operators: a < b < c is a < b and b < c.
  struct Term {
    Op op = Op::kConstant;
    std::size_t offset = 0;
    std::vector<std::size_t> operands;  // indices of earlier terms
    Value constant;
    std::size_t parameter = 0;
  };

  std::string text;
  std::vector<Term> terms;              // the last one is the whole expression
  std::vector<std::size_t> parameters;  // those that the text names, in order of first mention

  // `operand_of` gives the value of the parameter with an index.
  [[nodiscard]] Operand evaluate(const std::function<Operand(std::size_t)>& operand_of) const;
};

// Applies an operator from kNot on. One with a single operand ignores `right`.
Operand apply_operator(Expression::Op op, const Operand& left, const Operand& right);

// Throws ExpressionError for bad syntax and for a name that is not among the parameters.
Expression parse_expression(std::string_view text, std::span<const Parameter> parameters);

// Throws ExpressionError if the expression cannot be what the user meant, as with arithmetic on text. Returns warnings.
std::vector<ExpressionProblem> check_expression(const Expression& expression, std::span<const Parameter> parameters);

}  // namespace trimtab
