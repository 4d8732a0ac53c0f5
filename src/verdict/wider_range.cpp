#include "verdict/wider_range.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/text.h"

namespace trimtab::verdict {
namespace {

bool is_named_with(const Parameter& parameter, std::string_view words) {
  const std::string name = lower_case(parameter.name);
  return std::ranges::any_of(split(words, ' '), [&](const std::string& word) { return name.find(word) != name.npos; });
}

// Only its name tells a fraction from another number that happens to end at 1.
bool is_fraction(const Parameter& parameter, double low) {
  const bool spans_decades = parameter.log && low < 0.01;
  return is_named_with(parameter, "drop momentum sample ratio frac prob smooth share quantile discount top_p") ||
         (!spans_decades && (lower_case(parameter.name) == "p" ||
                             is_named_with(parameter, "rate beta decay gamma lambda alpha tau rho mix keep thresh")));
}

// Leaves out the digits that arithmetic on decimals adds.
double tidied(double number) { return parse_number(fmt::format("{:.12g}", number)).value_or(number); }

// The present bounds, and how far the bound would move if nothing stood in its way.
struct Reach {
  double low = 0;
  double high = 0;
  double wanted = 0;
  bool is_whole = false;
};

// The new bound, which is the present one if there is no room.
double lowered(const Parameter& parameter, const Reach& reach) {
  if (reach.low == 0 || (reach.low == -1 && reach.is_whole)) return reach.low;  // -1 often means "no limit"
  if (reach.low < 0) return reach.wanted;
  if (!reach.is_whole) return reach.wanted > 0 ? reach.wanted : reach.low / (parameter.is_numeric() ? 10 : 2);
  const double least = is_named_with(parameter, "split leaves clusters") ? 2 : 1;
  return std::min(reach.low, std::max(least, std::round(reach.wanted > 0 ? reach.wanted : reach.low / 4)));
}

double raised(const Parameter& parameter, const Reach& reach) {
  if (reach.is_whole) return std::round(reach.wanted);
  if (reach.high < 0) return std::min(reach.wanted, reach.high / 2);
  if (reach.low < 0 || reach.high > 1) return reach.wanted;
  const bool stays_below_one = is_fraction(parameter, reach.low);
  if (reach.high == 1) return stays_below_one ? 1 : reach.wanted;
  if (reach.wanted < 1) return reach.wanted;
  return stays_below_one || !parameter.log ? (1 + reach.high) / 2 : 1;
}

double moved_bound(const Parameter& parameter, const Reach& reach, Side side) {
  return tidied(side == Side::kLow ? lowered(parameter, reach) : raised(parameter, reach));
}

std::optional<WiderRange> widen_range(Parameter parameter, Side side) {
  const bool is_low = side == Side::kLow;
  const double bound = is_low ? parameter.low : parameter.high;
  const double outward = is_low ? -1 : 1;
  const bool is_int = parameter.kind == Parameter::Kind::kInt;
  const double factor = is_int ? 4 : 10;
  const double wanted =
      parameter.log ? bound * std::pow(factor, outward) : bound + (outward * (parameter.high - parameter.low));
  double new_bound = moved_bound(parameter, {parameter.low, parameter.high, wanted, is_int}, side);
  // A grid starts at `low`, so the bound moves by whole steps.
  if (const double step = parameter.spacing(); step > 0)
    new_bound = tidied(bound + (outward * step * std::floor((std::abs(new_bound - bound) / step) + 1e-9)));
  if (!((new_bound - bound) * outward > 0) || !(std::abs(new_bound) < (is_int ? 0x1p53 : INFINITY)))
    return std::nullopt;
  const Value former = is_low ? parameter.low_value() : parameter.high_value();
  (is_low ? parameter.low : parameter.high) = new_bound;
  return WiderRange{parameter, former, is_low ? parameter.low_value() : parameter.high_value()};
}

// Adds one option, which continues the list by its last ratio if the list grows that way, or else by its last gap.
std::optional<WiderRange> widen_list(Parameter parameter, Side side) {
  std::vector<Value> sorted = parameter.values;
  std::ranges::sort(sorted, {}, &Value::as_number);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  const double low = sorted.front().as_number();
  const double high = sorted.back().as_number();
  if (sorted.size() < 3 || !std::isfinite(high - low)) return std::nullopt;
  const double first_gap = sorted[1].as_number() - low;
  const double last_gap = high - sorted[sorted.size() - 2].as_number();
  if (side == Side::kHigh) std::ranges::reverse(sorted);
  const double bound = sorted[0].as_number();
  const double next = sorted[1].as_number();
  const bool is_geometric = bound > 0 && next > 0 && last_gap > 1.5 * first_gap;
  const bool is_whole = std::ranges::all_of(sorted, &Value::is_whole);
  Parameter scaled = parameter;
  scaled.log = is_geometric;
  const double added =
      moved_bound(scaled, {low, high, is_geometric ? bound * bound / next : (2 * bound) - next, is_whole}, side);
  if (added == bound || !(std::abs(added) < (is_whole ? 0x1p53 : INFINITY))) return std::nullopt;
  const Value option = is_whole ? Value(std::llround(added)) : Value(parse_number(fmt::format("{:.4g}", added)));
  if (!((option.as_number() - bound) * (bound - next) > 0)) return std::nullopt;
  parameter.values.insert(side == Side::kLow ? parameter.values.begin() : parameter.values.end(), option);
  return WiderRange{parameter, sorted.front(), option};
}

}  // namespace

std::optional<WiderRange> widen(const Parameter& parameter, Side side) {
  using enum Parameter::Kind;
  // The order of seeds and folds means nothing, and options with their own spelling cannot be added to. A share
  // has no bounds to move.
  if (!parameter.share_of.empty() || parameter.wide || !parameter.beta.empty() || parameter.argument.is_map() ||
      !parameter.nest.empty() || is_named_with(parameter, "seed fold"))
    return std::nullopt;
  if (parameter.kind == kFloat || parameter.kind == kInt) return widen_range(parameter, side);
  return parameter.kind == kChoice ? widen_list(parameter, side) : std::nullopt;
}

}  // namespace trimtab::verdict
