#include "core/parameter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/json.h"
#include "core/random.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr double kLargestExactInteger = 9007199254740992.0;

bool is_whole(double number) { return number == std::round(number) && std::abs(number) <= kLargestExactInteger; }

// origin + index * step without the rounding error that would turn 0.3 into 0.30000000000000004.
double grid_point(double origin, double step, double index) {
  const double point = origin + (index * step);
  if (is_whole(origin) && is_whole(step)) return point + 0.0;
  if (std::abs(point) < step * 1e-9 && index != 0) return 0;
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.begin(), digits.end(), point, std::chars_format::scientific, 13);
  return parse_number({digits.begin(), written.ptr}).value_or(point);
}

// Of the multiples of a rounded range's step, the first and the last that a draw can be rounded to.
double first_multiple(const Parameter& range) { return std::floor((range.low / range.step) + 0.5 + 1e-9); }
double last_multiple(const Parameter& range) {
  return std::max(std::ceil((range.high / range.step) - 0.5 - 1e-9), first_multiple(range));
}

double last_index(const Parameter& parameter) {
  if (parameter.rounded) return last_multiple(parameter) - first_multiple(parameter);
  return std::floor(((parameter.high - parameter.low) / parameter.spacing()) + 1e-9);
}

// The stretch that [0, 1] maps onto, on the parameter's own scale. A grid's end values get whole cells.
struct Stretch {
  double start;
  double end;
};

Stretch stretch_of(const Parameter& parameter) {
  const double half = parameter.rounded ? 0 : parameter.spacing() / 2;
  const double end = half > 0 ? parameter.low + (last_index(parameter) * 2 * half) + half : parameter.high;
  if (!parameter.log) return {parameter.low - half, end};
  return {std::log(std::max(parameter.low - half, parameter.low / 2)), std::log(end)};
}

// The middle of the draws that are rounded to this value, which may itself be a bound, or 0 on a log scale.
double typical_draw(const Parameter& parameter, double value) {
  if (parameter.kind == Parameter::Kind::kNormal) return parameter.log ? std::max(value, parameter.step / 4) : value;
  const double multiple =
      std::clamp(std::nearbyint(value / parameter.step), first_multiple(parameter), last_multiple(parameter));
  const auto edge = [&](double side) {
    return std::clamp((multiple + side) * parameter.step, parameter.low, parameter.high);
  };
  return (edge(-0.5) + edge(0.5)) / 2;
}

}  // namespace

std::optional<std::uint64_t> Parameter::count() const {
  if (!is_numeric()) return values.size();
  if (kind == Kind::kNormal) return std::nullopt;
  if (low == high) return 1;
  if (spacing() == 0 || last_index(*this) > kLargestExactInteger) return std::nullopt;
  return static_cast<std::uint64_t>(last_index(*this)) + 1;
}

double Parameter::nth(std::uint64_t index) const {
  if (!is_numeric()) return static_cast<double>(index);
  if (rounded) return std::clamp((first_multiple(*this) + static_cast<double>(index)) * step, low, high) + 0.0;
  return index == 0 ? low : std::min(grid_point(low, spacing(), static_cast<double>(index)), high);
}

double Parameter::snap(double coordinate) const {
  if (!is_numeric()) return std::clamp(std::round(coordinate), 0.0, static_cast<double>(values.size() - 1));
  if (kind == Kind::kNormal) {
    if (step == 0) return log ? std::max(coordinate, 1e-300) : coordinate;
    if (rounded) return (std::nearbyint((log ? std::max(coordinate, 0.0) : coordinate) / step) * step) + 0.0;
    return grid_point(0, step, std::max(std::round(coordinate / step), log ? 1.0 : -kLargestExactInteger));
  }
  if (spacing() == 0) return std::clamp(coordinate, low, high);
  const double last = std::min(last_index(*this), kLargestExactInteger);
  const double index =
      rounded ? std::nearbyint(coordinate / step) - first_multiple(*this) : std::round((coordinate - low) / spacing());
  return nth(static_cast<std::uint64_t>(std::clamp(index, 0.0, last)));
}

double Parameter::from_unit(double unit) const {
  if (!is_numeric()) return snap(std::floor(unit * static_cast<double>(values.size())));
  double position = 0;
  if (kind == Kind::kNormal) {
    position = mean + (sd * normal_quantile(unit));
  } else if (unit <= 0 || unit >= 1) {
    return snap(unit <= 0 ? low : high);
  } else {
    const Stretch stretch = stretch_of(*this);
    position = std::lerp(stretch.start, stretch.end, unit);
  }
  return snap(log ? std::exp(position) : position);
}

double Parameter::to_unit(double coordinate) const {
  if (!is_numeric()) return (coordinate + 0.5) / static_cast<double>(values.size());
  if (rounded) coordinate = typical_draw(*this, coordinate);
  const double position = log ? std::log(coordinate) : coordinate;
  if (kind == Kind::kNormal) return normal_cdf((position - mean) / sd);
  const Stretch stretch = stretch_of(*this);
  if (stretch.start == stretch.end) return 0.5;
  // Halved, so that the widest range of doubles does not overflow.
  return std::clamp(((position / 2) - (stretch.start / 2)) / ((stretch.end / 2) - (stretch.start / 2)), 0.0, 1.0);
}

Value Parameter::to_value(double coordinate) const {
  if (!is_numeric()) return values.at(static_cast<std::size_t>(coordinate));
  const bool whole_grid = !rounded && spacing() > 0 && is_whole(spacing()) && is_whole(coordinate);
  return whole_grid ? Value(std::llround(coordinate)) : Value(coordinate);
}

std::optional<double> Parameter::from_value(const Value& value) const {
  if (!is_numeric()) {
    const auto found = std::ranges::find(values, value);
    return found == values.end() ? std::nullopt : std::optional(static_cast<double>(found - values.begin()));
  }
  if (!value.is_number() || !std::isfinite(value.as_number())) return std::nullopt;
  const double nearest = snap(value.as_number());
  const double tolerance = spacing() > 0 ? spacing() * 1e-6 : std::abs(nearest) * 1e-12;
  return std::abs(nearest - value.as_number()) <= tolerance ? std::optional(nearest) : std::nullopt;
}

std::string Parameter::describe() const {
  if (!is_numeric()) {
    std::vector<std::string> options;
    options.reserve(values.size());
    for (const Value& value : values) options.push_back(to_text(value));
    return (kind == Kind::kConstant ? "the constant " : "one of ") + join(options, ", ");
  }
  std::string text = kind == Kind::kNormal
                         ? fmt::format("a {}normal number with mean {} and sd {}", log ? "log-" : "",
                                       format_number(mean), format_number(sd))
                         : fmt::format("a {}number from {} to {}{}", kind == Kind::kInt ? "whole " : "",
                                       format_number(low), format_number(high), log ? " on a log scale" : "");
  if (rounded) return text + ", rounded to a multiple of " + format_number(step);
  if (step > 0 && (kind != Kind::kInt || step != 1)) text += " in steps of " + format_number(step);
  return text;
}

}  // namespace trimtab
