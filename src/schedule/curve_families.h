#pragma once
#include <span>
#include <string_view>

namespace trimtab::schedule {

// A family of learning curves: level + amplitude * shape(x), for x >= 1. Level and amplitude may be any numbers, so
// every family fits rising and falling, positive and negative metrics. The shape rises, and is finite everywhere.
struct CurveFamily {
  // Picks one curve of the family: each shape parameter's position between its bounds, from 0 to 1.
  struct Setting {
    double first = 0;
    double second = 0;
    double end = 1;  // the x of the last step, which bounds the time scales
  };

  std::string_view name;
  int parameters = 0;  // how many shape parameters there are, besides level and amplitude
  double (*shape)(double x, const Setting& setting) = nullptr;
};

// The eleven parametric families of Domhan et al. (2015), and the straight line.
std::span<const CurveFamily> curve_families();

}  // namespace trimtab::schedule
