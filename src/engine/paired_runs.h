#pragma once
// Estimates what a trial would give on all of `repeat`'s list, from its runs so far. Folds and data sets differ far
// more than trials do, so only differences from good complete trials on the same values are used.
#include <cstddef>
#include <optional>

#include "core/experiment.h"

namespace trimtab {

struct PairedEstimate {
  double rival = 0;  // the complete trial's mean
  double gap = 0;    // how much higher this trial's mean is expected to be
  // The true gap lies above gap - margin with a probability of 85%. Nullopt while too few runs have been compared.
  std::optional<double> margin;

  [[nodiscard]] double mean() const { return rival + gap; }
};

// `quantity` is an index into the objectives' losses, followed by the constraints' violations. `trial` must have a run
// with a result, and `rival` must have made all its runs.
PairedEstimate estimate_from_pairs(const Trial& trial, const Trial& rival, std::size_t quantity,
                                   const Experiment& experiment);

}  // namespace trimtab
