#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/value.h"

namespace trimtab {

// Makes a parameter conditional. It holds when the parameter `parent` is active and has one of these values.
struct Condition {
  std::string parent;
  std::vector<Value> any_of;
};

// The bounds of an int that reaches 2^53 or beyond, where a double no longer holds every whole number.
struct WideBounds {
  Int128 low = 0;
  Int128 high = 0;
};

// One axis of a space. Algorithms see it through a coordinate: the number itself, or the index of a choice.
struct Parameter {
  enum class Kind : std::uint8_t { kFloat, kInt, kNormal, kChoice, kConstant };

  std::string name;
  Kind kind = Kind::kFloat;
  double low = 0;  // the bounds of a float or an int; both are included
  double high = 0;
  double mean = 0;  // of a normal; with `log`, the mean and sd are those of the logarithm
  double sd = 1;
  bool log = false;
  double step = 0;              // 0 means no grid, or 1 for an int. The grid starts at `low`, and a normal's at 0
  std::vector<Value> values;    // a choice's options, or a constant's one value
  std::vector<Condition> when;  // the parameter is active when all of these hold
  // The key `round`: a draw is rounded to a multiple of `step` and then clipped to the bounds, and stays a float.
  bool rounded = false;
  // `nest` and `spread` say in which shape a choice reaches the trial; see param_shapes.h.
  std::vector<Value> nest;  // the `_name` of each option
  bool spread = false;
  // If this is set, `low` and `high` are only the coordinates of the first and the last value; see set_whole_bounds.
  std::optional<WideBounds> wide;
  // How ${{ params }} spells this parameter, where that differs from the sweep's format: a pattern, or a map from a
  // value's text to its words.
  Value argument;
  // `when`, if it is written as an expression. The parameter is active where the expression is true.
  std::string when_expression;
  // A parameter of type `shares` is held as a float from 0 to 1 for each share, such as mix.web. They follow each other
  // in the space, and each has the name of the whole here.
  std::string share_of;
  // The key `multiple_of`, which also sets `rounded`: the multiple is not clipped, and is whole if `step` is.
  bool unclipped = false;
  std::vector<double> weights;  // of a choice's options, all above 0; empty if the options are equally likely
  std::vector<double> beta;     // the two shapes of a float's beta distribution; empty for a uniform one
  // The keys of the nested maps in which the trial finds the parameter. Its name begins with them; see param_shapes.h.
  std::vector<std::string> within;

  // Sets the bounds of an int. Set `log` and `step` first. `least` must not exceed `most`.
  void set_whole_bounds(Int128 least, Int128 most);
  // The bounds of a float or an int, as the user gave them.
  [[nodiscard]] Value low_value() const;
  [[nodiscard]] Value high_value() const;

  // The key under which the config's `space` has this parameter.
  [[nodiscard]] const std::string& written_name() const { return share_of.empty() ? name : share_of; }
  [[nodiscard]] bool is_conditional() const { return !when.empty() || !when_expression.empty(); }
  [[nodiscard]] bool is_numeric() const { return kind != Kind::kChoice && kind != Kind::kConstant; }
  // The distance between neighbouring values; 0 for a continuous parameter.
  [[nodiscard]] double spacing() const { return kind == Kind::kInt && step == 0 ? 1 : step; }
  // How many values there are; nullopt when they have no end.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
  // The coordinate of the value with this index, which is below count().
  [[nodiscard]] double nth(std::uint64_t index) const;

  // The nearest coordinate that is within the bounds and on the grid.
  [[nodiscard]] double snap(double coordinate) const;
  // Maps a uniform number in [0, 1] to a valid coordinate with the declared distribution.
  [[nodiscard]] double from_unit(double unit) const;
  // The inverse of from_unit. A discrete value lands inside its cell.
  [[nodiscard]] double to_unit(double coordinate) const;

  // What the trial receives. A grid of whole numbers gives integers.
  [[nodiscard]] Value to_value(double coordinate) const;
  // The coordinate of a value; nullopt if the value has the wrong type, or is out of bounds or off the grid. Among a
  // choice's options an identical one is preferred, then an equal one (1.0 for 1), then one with the same JSON
  // (infinity for "Infinity").
  [[nodiscard]] std::optional<double> from_value(const Value& value) const;
  // What the trial receives when a user asks for this value; nullopt as for from_value. Unlike the way through a
  // coordinate, this keeps every digit of a wide int.
  [[nodiscard]] std::optional<Value> admit(const Value& value) const;

  // "a number from 1e-05 to 0.1 on a log scale", for messages.
  [[nodiscard]] std::string describe() const;
};

// The floats that stand for a parameter of type `shares`. Each gets the name, `when` and `argument` of `whole`.
std::vector<Parameter> split_into_shares(const Parameter& whole, const std::vector<std::string>& names);

}  // namespace trimtab
