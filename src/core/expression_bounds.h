#pragma once
// Interval arithmetic: what an expression can come to when its parameters lie anywhere in given ranges.
#include <functional>
#include <limits>
#include <optional>

#include "core/expression.h"

namespace trimtab {

// A superset of the operands that a term can come to. By default it holds none.
struct OperandBounds {
  double low = std::numeric_limits<double>::infinity();  // of the numbers; above `high` if there are none
  double high = -std::numeric_limits<double>::infinity();
  bool may_be_other = false;  // NaN, or no number at all
  bool may_be_inactive = false;
  bool may_be_undefined = false;
  bool may_be_true = false;
  bool may_be_false = false;
  double chance = 0.5;           // a rough share of the ranges in which it is true, to guide a search
  std::optional<Operand> exact;  // set only if there is just this one

  [[nodiscard]] static OperandBounds of(const Operand& operand);
  [[nodiscard]] static OperandBounds between(double least, double most);
  [[nodiscard]] static OperandBounds anything();

  [[nodiscard]] bool has_numbers() const { return low <= high; }
};

// `bounds_of_parameter` gives the bounds of the parameter with an index.
OperandBounds bounds_of(const Expression& expression,
                        const std::function<OperandBounds(std::size_t)>& bounds_of_parameter);

}  // namespace trimtab
