#pragma once
#include <span>
#include <vector>

#include "search/history.h"
#include "search/models/samples.h"

// Turns outcomes into targets that a regression model can learn: lower is better, with mean 0 and variance 1.
namespace trimtab {

// Shifts and scales finite values of moderate size to mean 0 and variance 1; equal ones become 0.
void standardise(std::vector<double>& values);

// Each value's rank as a quantile of the standard normal. Ties share one, and infinities rank as they compare.
std::vector<double> normal_scores(std::span<const double> values);

// How losses become targets. The median loss is 1 behind the best.
struct LossWarp {
  double bend = 1;    // the larger, the more the short distances behind the best count
  double tail = 0.7;  // how far behind the median a loss lies for each unit of its rank's normal score
};

// Standardised targets in the order of the losses, with the worst results capped. Infinity marks a failure.
std::vector<double> warp_losses(std::span<const double> losses, LossWarp warp = {});

// Keeps each violation's sign, and brings them all to a size of about 1.
std::vector<double> warp_violations(std::vector<double> violations);

// Draws random weights for the objectives of one suggestion, which sum to 1.
std::vector<double> draw_tradeoff(std::size_t objectives, Random& random);

// One loss for each of these finished trials, and infinity for a failure. Several objectives are scalarised by an
// augmented Chebyshev norm of their ranks, as in ParEGO (Knowles 2006), which can reach the whole Pareto front.
std::vector<double> scalar_losses(const History& history, std::span<const TrialId> trials,
                                  std::span<const double> tradeoff);

// The warped scalar losses. Once a scheduler has stopped trials early only the ranks count, since the distances would
// mostly show how far each trial ran.
std::vector<double> loss_targets(const History& history, std::span<const TrialId> trials,
                                 std::span<const double> tradeoff, LossWarp warp = {});

// Like loss_targets, for a model that knows no constraints: infeasible trials rank behind the feasible.
std::vector<double> penalised_targets(const History& history, std::span<const TrialId> trials,
                                      std::span<const double> tradeoff);

Samples samples_of(const History& history, std::span<const TrialId> trials, std::vector<double> targets);

}  // namespace trimtab
