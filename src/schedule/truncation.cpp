#include <fmt/core.h>

#include "schedule/peer_policy.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

// Truncation selection: stops a trial that is in the worst `percentage` of those that have reached its step.
class Truncation final : public PeerPolicy {
 public:
  Truncation(const Value& options, const ScheduleProblem& problem)
      : PeerPolicy("truncation", options, problem),
        percentage_(options["percentage"].as_int()),
        exclude_finished_(options["exclude_finished"].as_bool()) {}

 private:
  [[nodiscard]] double statistic(const Curve::Report& report) const override { return score(report); }

  [[nodiscard]] std::optional<double> ranked_loss(const TrialHistory& trial, std::int64_t step) const override {
    return exclude_finished_ && !trial.live() ? std::nullopt : PeerPolicy::ranked_loss(trial, step);
  }

  [[nodiscard]] Decision compare(const TrialHistory& trial, const Peers& peers) const override {
    const std::int64_t ranked = peers.size() + 1;
    const std::int64_t cut = ranked * percentage_ / 100;
    if (cut == 0) return proceed(trial);
    const double last_kept = peers.at(ranked - cut - 1).loss;
    const double own = score(trial.curve.last());
    if (!ranks_before(last_kept, own)) return proceed(trial);
    return stop(trial, fmt::format("{} is in the worst {}% of {} trials at this step (the cutoff is {})", named(own),
                                   percentage_, ranked, number(last_kept)));
  }

  std::int64_t percentage_;
  bool exclude_finished_;
};

}  // namespace

SchedulerKind truncation_kind() {
  OptionSchema percentage = whole_option("percentage", 25, 1, "the share of trials to stop at each decision step");
  percentage.max = 99;
  return {
      .schema = {.name = "truncation",
                 .help = "stops a trial that is among the worst at the same step",
                 .options = PeerPolicy::with_shared_options(
                     {percentage, flag_option("exclude_finished", "compare only with trials that have not ended")}, 1)},
      .make = construct<Truncation>};
}

}  // namespace trimtab::schedule
