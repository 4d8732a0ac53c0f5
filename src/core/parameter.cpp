#include "core/parameter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/beta_distribution.h"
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

// The interval that [0, 1] maps onto, on the parameter's own scale. A grid's end values get whole cells.
struct Interval {
  double start;
  double end;
};

Interval interval_of(const Parameter& parameter) {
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

Int128 whole_spacing(const Parameter& range) { return static_cast<Int128>(range.spacing()); }

Int128 last_wide_value(const Parameter& range) {
  return range.wide->high - ((range.wide->high - range.wide->low) % whole_spacing(range));
}

Value wide_value_at(const Parameter& range, double coordinate) {
  if (coordinate >= range.high) return Value::whole(last_wide_value(range));
  const auto index = static_cast<Int128>(std::max(std::round((coordinate - range.low) / range.spacing()), 0.0));
  return Value::whole(std::min(range.wide->low + (index * whole_spacing(range)), last_wide_value(range)));
}

// The value as a whole number; nullopt unless it is in the range and on its grid.
std::optional<Int128> wide_number(const Parameter& range, const Value& value) {
  if (!value.is_number()) return std::nullopt;
  const double near = value.as_number();
  if (near != std::round(near) || std::abs(near) > 0x1p64) return std::nullopt;
  const Int128 number = value.is_whole() ? value.as_whole() : static_cast<Int128>(near);
  const bool within = number >= range.wide->low && number <= range.wide->high;
  return within && (number - range.wide->low) % whole_spacing(range) == 0 ? std::optional(number) : std::nullopt;
}

// The share of the weight that the options before this index have.
double weight_before(const std::vector<double>& weights, double index) {
  return std::accumulate(weights.begin(), weights.begin() + static_cast<std::ptrdiff_t>(index), 0.0) /
         std::accumulate(weights.begin(), weights.end(), 0.0);
}

double weighted_index(const std::vector<double>& weights, double unit) {
  double rest = unit * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t index = 0;
  while (index + 1 < weights.size() && rest >= weights[index]) rest -= weights[index++];
  return static_cast<double>(index);
}

std::optional<double> option_index(const std::vector<Value>& options, const Value& value) {
  auto found = std::ranges::find_if(options, [&value](const Value& option) { return identical(option, value); });
  if (found == options.end()) found = std::ranges::find(options, value);
  if (found == options.end()) {
    const std::string json = to_json(value);
    if (json.find("Infinity\"") == std::string::npos && json.find("NaN\"") == std::string::npos) return std::nullopt;
    found = std::ranges::find_if(options, [&json](const Value& option) { return to_json(option) == json; });
  }
  return found == options.end() ? std::nullopt : std::optional(static_cast<double>(found - options.begin()));
}

}  // namespace

void Parameter::set_whole_bounds(Int128 least, Int128 most) {
  low = static_cast<double>(least);
  high = static_cast<double>(most);
  if (std::max(-low, high) < kLargestExactInteger) return;
  wide = {least, most};
  // Coordinates start near 0, where doubles are dense, so that a narrow range far from 0 keeps all its values. A log
  // scale needs the true ratio of its ends, unless the range is so narrow that the scale is linear anyway.
  const Int128 span = last_wide_value(*this) - least;
  if (!log) {
    low = 0;
  } else if (span < Int128{1} << 32) {
    low = static_cast<double>(span + 1) * 1024;
  }
  high = low + static_cast<double>(span);
}

Value Parameter::low_value() const {
  if (kind != Kind::kInt) return low;
  return Value::whole(wide ? wide->low : static_cast<Int128>(low));
}

Value Parameter::high_value() const {
  if (kind != Kind::kInt) return high;
  return Value::whole(wide ? wide->high : static_cast<Int128>(high));
}

std::optional<std::uint64_t> Parameter::count() const {
  if (!is_numeric()) return values.size();
  if (kind == Kind::kNormal) return std::nullopt;
  if (low == high) return 1;
  if (spacing() == 0 || last_index(*this) > kLargestExactInteger) return std::nullopt;
  return static_cast<std::uint64_t>(last_index(*this)) + 1;
}

double Parameter::nth(std::uint64_t index) const {
  if (!is_numeric()) return static_cast<double>(index);
  if (unclipped) return grid_point(0, step, first_multiple(*this) + static_cast<double>(index));
  if (rounded) return std::clamp((first_multiple(*this) + static_cast<double>(index)) * step, low, high) + 0.0;
  if (wide) return std::min(low + (static_cast<double>(index) * spacing()), high);
  return index == 0 ? low : std::min(grid_point(low, spacing(), static_cast<double>(index)), high);
}

double Parameter::snap(double coordinate) const {
  if (!is_numeric()) return std::clamp(std::round(coordinate), 0.0, static_cast<double>(values.size() - 1));
  if (kind == Kind::kNormal) {
    if (step == 0) return log ? std::max(coordinate, 1e-300) : coordinate;
    if (unclipped) return grid_point(0, step, std::nearbyint((log ? std::max(coordinate, 0.0) : coordinate) / step));
    if (rounded) return (std::nearbyint((log ? std::max(coordinate, 0.0) : coordinate) / step) * step) + 0.0;
    return grid_point(0, step, std::max(std::round(coordinate / step), log ? 1.0 : -kLargestExactInteger));
  }
  if (spacing() == 0) return std::clamp(coordinate, low, high);
  if (wide && !count()) return std::clamp(low + (std::round((coordinate - low) / spacing()) * spacing()), low, high);
  const double last = std::min(last_index(*this), kLargestExactInteger);
  const double index =
      rounded ? std::nearbyint(coordinate / step) - first_multiple(*this) : std::round((coordinate - low) / spacing());
  return nth(static_cast<std::uint64_t>(std::clamp(index, 0.0, last)));
}

double Parameter::from_unit(double unit) const {
  if (!weights.empty()) return weighted_index(weights, unit);
  if (!is_numeric()) return snap(std::floor(unit * static_cast<double>(values.size())));
  double position = 0;
  if (kind == Kind::kNormal) {
    position = mean + (sd * normal_quantile(unit));
  } else if (unit <= 0 || unit >= 1) {
    return snap(unit <= 0 ? low : high);
  } else {
    const Interval interval = interval_of(*this);
    position = std::lerp(interval.start, interval.end, beta.empty() ? unit : beta_quantile(unit, beta[0], beta[1]));
  }
  return snap(log ? std::exp(position) : position);
}

double Parameter::to_unit(double coordinate) const {
  if (!weights.empty()) return (weight_before(weights, coordinate) + weight_before(weights, coordinate + 1)) / 2;
  if (!is_numeric()) return (coordinate + 0.5) / static_cast<double>(values.size());
  if (rounded) coordinate = typical_draw(*this, coordinate);
  const double position = log ? std::log(coordinate) : coordinate;
  if (kind == Kind::kNormal) return normal_cdf((position - mean) / sd);
  const Interval interval = interval_of(*this);
  if (interval.start == interval.end) return 0.5;
  // Halved, so that the widest range of doubles does not overflow.
  const double share =
      std::clamp(((position / 2) - (interval.start / 2)) / ((interval.end / 2) - (interval.start / 2)), 0.0, 1.0);
  return beta.empty() ? share : beta_cdf(share, beta[0], beta[1]);
}

Value Parameter::to_value(double coordinate) const {
  if (!is_numeric()) return values.at(static_cast<std::size_t>(coordinate));
  if (wide) return wide_value_at(*this, coordinate);
  const bool whole_grid = (!rounded || unclipped) && spacing() > 0 && is_whole(spacing()) && is_whole(coordinate);
  return whole_grid ? Value(std::llround(coordinate)) : Value(coordinate);
}

std::optional<double> Parameter::from_value(const Value& value) const {
  if (!is_numeric()) return option_index(values, value);
  if (wide) {
    const auto number = wide_number(*this, value);
    return number ? std::optional(snap(low + static_cast<double>(*number - wide->low))) : std::nullopt;
  }
  if (!value.is_number() || !std::isfinite(value.as_number())) return std::nullopt;
  const double nearest = snap(value.as_number());
  const double tolerance = spacing() > 0 ? spacing() * 1e-6 : std::abs(nearest) * 1e-12;
  return std::abs(nearest - value.as_number()) <= tolerance ? std::optional(nearest) : std::nullopt;
}

std::optional<Value> Parameter::admit(const Value& value) const {
  const auto coordinate = from_value(value);
  if (!coordinate) return std::nullopt;
  return wide && is_numeric() ? Value::whole(*wide_number(*this, value)) : to_value(*coordinate);
}

std::string Parameter::describe() const {
  if (!share_of.empty()) return "a share from 0 to 1";
  if (!is_numeric()) {
    std::vector<std::string> options;
    options.reserve(values.size());
    for (const Value& value : values) options.push_back(to_text(value));
    for (std::size_t index = 0; index < weights.size(); ++index)
      options[index] += fmt::format(" (weight {})", format_number(weights[index]));
    return (kind == Kind::kConstant ? "the constant " : "one of ") + join(options, ", ");
  }
  const auto shown = [](const Value& bound) {
    return bound.is_whole() ? to_text(bound) : format_number(bound.as_number());
  };
  std::string text = kind == Kind::kNormal
                         ? fmt::format("a {}normal number with mean {} and sd {}", log ? "log-" : "",
                                       format_number(mean), format_number(sd))
                         : fmt::format("a {}number from {} to {}{}", kind == Kind::kInt ? "whole " : "",
                                       shown(low_value()), shown(high_value()), log ? " on a log scale" : "");
  if (!beta.empty()) text += fmt::format(", drawn as beta({}, {})", format_number(beta[0]), format_number(beta[1]));
  if (rounded) return text + ", rounded to a multiple of " + format_number(step);
  if (step > 0 && (kind != Kind::kInt || step != 1)) text += " in steps of " + format_number(step);
  return text;
}

std::vector<Parameter> split_into_shares(const Parameter& whole, const std::vector<std::string>& names) {
  std::vector<Parameter> shares;
  shares.reserve(names.size());
  for (const std::string& name : names) {
    shares.push_back({.name = whole.name + "." + name,
                      .high = 1,
                      .when = whole.when,
                      .argument = whole.argument,
                      .when_expression = whole.when_expression,
                      .share_of = whole.name});
  }
  return shares;
}

}  // namespace trimtab
