#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/objective.h"
#include "schedule/history.h"

namespace trimtab::schedule {

// A learning curve's forecast: the posterior of a trial's final loss, held as draws. forecast.cpp has the model.
class Forecast {
 public:
  // Extrapolates the reports to step `end`, which lies beyond them. With Take::kBest it is the best loss up to there
  // that is forecast. Nullopt when there are fewer than four finite reports, or the last is not finite.
  // The work is bounded however long the curve is, and the same reports give the same forecast.
  static std::optional<Forecast> fit(std::span<const Curve::Report> reports, std::int64_t end, Objective::Take take);

  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] double chance_at_most(double loss) const;

 private:
  std::vector<double> draws_;  // sorted
};

}  // namespace trimtab::schedule
