#include "search/source_mapping.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

// A value counts as lying at most this many widths of the range beyond a bound.
constexpr double kFarthestOutside = 3;

double position_in_range(const Parameter& parameter, double number) {
  const bool has_no_logarithm = parameter.log && number <= 0;
  if (parameter.kind == Parameter::Kind::kNormal) return has_no_logarithm ? 0 : parameter.to_unit(number);
  if (has_no_logarithm) return -1;
  const auto scaled = [&parameter](double plain) { return parameter.log ? std::log(plain) : plain; };
  const double low = scaled(parameter.low_value().as_number());
  const double high = scaled(parameter.high_value().as_number());
  const double share = (scaled(number) - low) / (high - low);
  if (share >= 0 && share <= 1 && !parameter.wide) return parameter.to_unit(parameter.snap(number));
  return std::clamp(share, -kFarthestOutside, 1 + kFarthestOutside);
}

// The options of an ordered choice lie one cell apart, by rank.
double position_among_options(const Parameter& parameter, double cell, double number) {
  std::vector<double> options = transformed(parameter.values, &Value::as_number);
  std::ranges::sort(options);
  const auto above = std::ranges::lower_bound(options, number) - options.begin();
  if (above < std::ssize(options) && options[static_cast<std::size_t>(above)] == number)
    return (static_cast<double>(above) + 0.5) * cell;
  const auto upper = static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(above, 1, std::ssize(options) - 1));
  const double low = options[upper - 1];
  const double high = options[upper];
  const double part =
      low > 0 && number > 0 ? std::log(number / low) / std::log(high / low) : (number - low) / (high - low);
  const double position =
      std::clamp((static_cast<double>(upper) - 0.5 + part) * cell, -kFarthestOutside, 1 + kFarthestOutside);
  if (above == 0) return std::min(position, -cell / 2);
  return above == std::ssize(options) ? std::max(position, 1 + (cell / 2)) : position;
}

}  // namespace

double position_of_value(const Cube& cube, std::size_t axis, const Value& value) {
  const Parameter& parameter = cube.space()[cube.parameter_index(axis)];
  if (cube.categories()[axis] > 0) return parameter.from_value(value).value_or(NAN);
  if (!value.is_number() || std::isnan(value.as_number())) return NAN;
  return parameter.is_numeric() ? position_in_range(parameter, value.as_number())
                                : position_among_options(parameter, cube.cell(axis), value.as_number());
}

std::vector<Row> rows_of_source(const Cube& cube, const EarlierSweep& source) {
  std::vector<Row> rows(source.trials.size(), Row(cube.size(), NAN));
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const auto name = std::ranges::find(source.parameters, cube.space()[cube.parameter_index(axis)].name);
    if (name == source.parameters.end()) continue;
    const auto column = static_cast<std::size_t>(name - source.parameters.begin());
    for (std::size_t index = 0; index < rows.size(); ++index)
      rows[index][axis] = position_of_value(cube, axis, source.trials[index].values.at(column));
  }
  return rows;
}

std::vector<std::string> describe_mapping(const Space& space, const EarlierSweep& source) {
  const Cube cube(space);
  const std::vector<Row> rows = rows_of_source(cube, source);
  std::vector<std::string> phrases;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const std::string& name = space[cube.parameter_index(axis)].name;
    const auto found = std::ranges::find(source.parameters, name);
    if (found == source.parameters.end()) {
      phrases.push_back(fmt::format("'{}' is new, and is searched without its help", name));
      continue;
    }
    const auto column = static_cast<std::size_t>(found - source.parameters.begin());
    std::size_t outside = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const double position = rows[index][axis];
      const bool is_given = !source.trials[index].values[column].is_null();
      const bool is_beyond = cube.categories()[axis] == 0 && (position < 0 || position > 1);
      if (is_beyond || (is_given && std::isnan(position))) ++outside;
    }
    if (outside > 0)
      phrases.push_back(fmt::format("'{}' is outside this space in {} of {} trials", name, outside, rows.size()));
  }
  if (!source.ignored.empty()) phrases.push_back("not in this space, and ignored: " + join(source.ignored, ", "));
  return phrases;
}

}  // namespace trimtab
