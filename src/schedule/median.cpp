#include <fmt/core.h>

#include <numeric>

#include "core/text.h"
#include "schedule/peer_policy.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

// The median stopping rule (Golovin et al. 2017): compares a trial's best value with its peers' running means.
class Median final : public PeerPolicy {
 public:
  Median(const Value& options, const ScheduleProblem& problem) : PeerPolicy("median", options, problem) {}

 private:
  [[nodiscard]] double statistic(const Curve::Report& report) const override { return report.mean; }

  [[nodiscard]] Decision compare(const TrialHistory& trial, const Peers& peers) const override {
    const double median = std::midpoint(peers.at((peers.size() - 1) / 2).loss, peers.at(peers.size() / 2).loss);
    const double best = trial.curve.last().best;
    if (!ranks_before(median, best)) return proceed(trial);
    return stop(trial, fmt::format("the trial's best {} is worse than {}, the median of the running means of {}",
                                   named(best), number(median), count_of(peers.size(), "other trial")));
  }
};

}  // namespace

SchedulerKind median_kind() {
  return {.schema = {.name = "median",
                     .help = "stops a trial whose best value trails the median of the others' running means",
                     .options = PeerPolicy::with_shared_options({goal_option()}, 3)},
          .make = construct<Median>};
}

}  // namespace trimtab::schedule
