#include "schedule/curve_families.h"

#include <array>
#include <cmath>

namespace trimtab::schedule {
namespace {

using Setting = CurveFamily::Setting;

double log_between(double low, double high, double unit) { return low * std::pow(high / low, unit); }

// (x / time scale)^exponent, with a time scale between half a step and the end.
double progress(double x, const Setting& setting, double low_exponent, double high_exponent) {
  const double time_scale = log_between(0.5, setting.end, setting.first);
  return std::pow(x / time_scale, log_between(low_exponent, high_exponent, setting.second));
}

double hyperbolic(double progress) { return -1 / (1 + progress); }
double exponential(double progress) { return -std::exp(-progress); }

double vapor_pressure(double x, const Setting& setting) {
  return std::exp((-log_between(0.05, 5, setting.first) / x) + (0.2 * setting.second * std::log(x)));
}
double pow3(double x, const Setting& setting) { return -std::pow(x, -log_between(0.1, 3, setting.first)); }
double pow4(double x, const Setting& setting) {
  return -std::pow(x - 1 + log_between(0.2, setting.end, setting.first), -log_between(0.2, 3, setting.second));
}
double linear(double x, const Setting& /*setting*/) { return x; }
double logx_linear(double x, const Setting& /*setting*/) { return std::log(x); }
// x is shifted by one, or the shape would be infinite at the first step.
double ilog2(double x, const Setting& /*setting*/) { return -1 / std::log(x + 1); }

// With a free level, hill, log_power and mmf are one formula, and so are exp4, janoschek and weibull. Each has its own
// bounds on the exponent, from a curve that is steepest at once to one that starts late.
double hill(double x, const Setting& setting) { return hyperbolic(progress(x, setting, 0.3, 1)); }
double log_power(double x, const Setting& setting) { return hyperbolic(progress(x, setting, 0.7, 2)); }
double mmf(double x, const Setting& setting) { return hyperbolic(progress(x, setting, 1.5, 5)); }
double exp4(double x, const Setting& setting) { return exponential(progress(x, setting, 0.2, 0.7)); }
double janoschek(double x, const Setting& setting) { return exponential(progress(x, setting, 0.6, 1.3)); }
double weibull(double x, const Setting& setting) { return exponential(progress(x, setting, 1, 3)); }

constexpr std::array<CurveFamily, 12> kFamilies = {{
    {.name = "vap", .parameters = 2, .shape = vapor_pressure},
    {.name = "pow3", .parameters = 1, .shape = pow3},
    {.name = "pow4", .parameters = 2, .shape = pow4},
    {.name = "linear", .parameters = 0, .shape = linear},
    {.name = "logx_linear", .parameters = 0, .shape = logx_linear},
    {.name = "ilog2", .parameters = 0, .shape = ilog2},
    {.name = "dr_hill_zero_background", .parameters = 2, .shape = hill},
    {.name = "log_power", .parameters = 2, .shape = log_power},
    {.name = "mmf", .parameters = 2, .shape = mmf},
    {.name = "exp4", .parameters = 2, .shape = exp4},
    {.name = "janoschek", .parameters = 2, .shape = janoschek},
    {.name = "weibull", .parameters = 2, .shape = weibull},
}};

}  // namespace

std::span<const CurveFamily> curve_families() { return kFamilies; }

}  // namespace trimtab::schedule
