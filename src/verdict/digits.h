#pragma once
#include <string>

namespace trimtab::verdict {

// The number, rounded to the place at which `uncertainty` has one or two digits: "0.773" for 0.012, "0.77" for 0.05.
// Without an uncertainty above 0 it is as format_number gives it.
std::string format_within(double number, double uncertainty);

// Two significant digits, for a figure that is itself an estimate.
std::string format_estimate(double number);

}  // namespace trimtab::verdict
