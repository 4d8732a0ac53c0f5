#pragma once
// The verdict and the best value, for people. Inputs are as `status --json` has them.
#include <cstdint>
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

enum class ProvenNoEffect : std::uint8_t { kShown, kLeftToWarnings };

// Several lines, printable: the heading, and a line for each finding. Empty without findings.
std::string describe_verdict(const Value& verdict, std::string_view heading, ProvenNoEffect proven);

// The best trial's first objective, rounded by its interval or by the noise that the verdict has measured.
struct RoundedBest {
  std::string value;
  std::string interval;  // "0.761 to 0.785"; empty without one
};
RoundedBest rounded_best(const Value& best, const Value& verdict);

}  // namespace trimtab
