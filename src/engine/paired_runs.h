#pragma once
// Estimates what a trial would give on all of `repeat`'s list, from its runs so far. Folds and data sets differ far
// more than trials do, so only differences from good complete trials on the same values are used.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/experiment.h"

namespace trimtab {

// A search spends the runs that it saves on further trials, which make up for a good trial that was skipped. A sweep
// that tries every point has no further trials, and its users expect the very best point.
enum class Caution : std::uint8_t { kForSearch, kForWholeSpace };

struct PairedEstimate {
  double rival = 0;  // the complete trial's mean
  double gap = 0;    // how much higher this trial's mean is expected to be
  // The true gap lies above gap - margin with a probability of 85%, or of 99.9% for a whole space. Nullopt while too
  // few runs have been compared.
  std::optional<double> margin;

  [[nodiscard]] double mean() const { return rival + gap; }
};

// `quantity` is an index into the objectives' losses, followed by the constraints' violations. `trial` must have a run
// with a result, and `rival` must have made all its runs.
PairedEstimate estimate_from_pairs(const Trial& trial, const Trial& rival, std::size_t quantity, Caution caution,
                                   const Experiment& experiment);

}  // namespace trimtab
