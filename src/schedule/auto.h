#pragma once
// The weights of the scheduler `auto`. bench/curve_fit.py refits them with each family of tasks left out.
#include <memory>

#include "schedule/scheduler.h"

namespace trimtab::schedule {

// The first three are the powers of what the cutoff is a product of.
struct AutoWeights {
  double rivals = 0.4;     // the number of trials
  double leaders = 0.8;    // the rank that the best trials had at the step
  double shortfall = 0.8;  // the gain that the trial can expect, over the gain that it needs
  double trend = 0.25;     // as in TrendRanking::Setup
};

// `auto` with other weights than its own. `options` have been checked against its schema.
std::unique_ptr<Scheduler> make_auto(const Value& options, const ScheduleProblem& problem, const AutoWeights& weights);

}  // namespace trimtab::schedule
