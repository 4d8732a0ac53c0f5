#pragma once
#include <cstdint>
#include <vector>

namespace trimtab {

// The steps at which a scheduler judges a trial: those in `at`, and first, first + every, and so on.
struct DecisionSteps {
  std::vector<std::int64_t> at;
  std::int64_t first = 0;
  std::int64_t every = 0;  // 0: only the steps in `at`

  // Steps may skip, so a report is judged when a decision step lies in (previous, step].
  [[nodiscard]] bool reached(std::int64_t previous, std::int64_t step) const {
    for (const std::int64_t listed : at) {
      if (previous < listed && listed <= step) return true;
    }
    if (every <= 0 || step < first || step <= previous) return false;
    return previous < first || (previous - first) / every < (step - first) / every;
  }
};

}  // namespace trimtab
