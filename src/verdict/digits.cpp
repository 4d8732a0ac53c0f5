#include "verdict/digits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace trimtab::verdict {
namespace {

int exponent_of(double number) { return static_cast<int>(std::floor(std::log10(std::abs(number)))); }

// `place` is the power of ten of the last digit to keep.
std::string format_to_place(double number, int place) {
  const double unit = std::pow(10.0, place);
  const double rounded = (std::round(number / unit) * unit) + 0.0;
  if (!std::isfinite(rounded)) return format_number(number);
  const int exponent = rounded == 0 ? place : exponent_of(rounded);
  if (exponent >= -4 && exponent < 7) return fmt::format("{:.{}f}", rounded, std::max(0, -place));
  return rounded == 0 ? "0" : fmt::format("{:.{}e}", rounded, std::max(0, exponent - place));
}

}  // namespace

std::string format_within(double number, double uncertainty) {
  constexpr int kMostDigits = 12;
  if (!(uncertainty > 0) || !std::isfinite(uncertainty) || !std::isfinite(number)) return format_number(number);
  const int place = exponent_of(uncertainty / 3);
  return format_to_place(number, number == 0 ? place : std::max(place, exponent_of(number) + 1 - kMostDigits));
}

std::string format_estimate(double number) {
  return number == 0 || !std::isfinite(number) ? format_number(number)
                                               : format_to_place(number, exponent_of(number * 1.005) - 1);
}

}  // namespace trimtab::verdict
