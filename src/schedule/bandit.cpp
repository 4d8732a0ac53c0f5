#include <fmt/core.h>

#include "core/error.h"
#include "core/text.h"
#include "schedule/peer_policy.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

// The bandit policy: stops a trial whose best value so far is not within a slack of the best peer's at that step.
class Bandit final : public PeerPolicy {
 public:
  Bandit(const Value& options, const ScheduleProblem& problem)
      : PeerPolicy("bandit", options, problem),
        by_factor_(!options["slack_factor"].is_null()),
        slack_(options[slack_name()].maybe_number().value_or(0)) {
    if (by_factor_ == options["slack_amount"].is_null()) return;
    throw InputError(
        fmt::format("scheduler 'bandit' needs exactly one of 'slack_factor' and 'slack_amount' (found {}); "
                    "for example {{name: bandit, slack_factor: 0.1}}",
                    by_factor_ ? "both" : "neither"));
  }

 private:
  [[nodiscard]] const char* slack_name() const { return by_factor_ ? "slack_factor" : "slack_amount"; }
  [[nodiscard]] double statistic(const Curve::Report& report) const override { return report.best; }

  // A factor moves the limit to the worse side, whatever the goal and the sign.
  [[nodiscard]] double limit_from(double leading_loss) const {
    if (!by_factor_) return leading_loss + slack_;
    return leading_loss < 0 ? leading_loss / (1 + slack_) : leading_loss * (1 + slack_);
  }

  [[nodiscard]] Decision compare(const TrialHistory& trial, const Peers& peers) const override {
    const TrialScore leader = peers.at(0);
    const double limit = limit_from(leader.loss);
    const double best = trial.curve.last().best;
    if (!ranks_before(limit, best)) return proceed(trial);
    return stop(trial,
                fmt::format("the trial's best {} is worse than the cutoff {}, which is trial {}'s {} relaxed by {} {}",
                            named(best), number(limit), leader.trial, number(leader.loss), slack_name(),
                            format_number(slack_)));
  }

  bool by_factor_;
  double slack_;
};

}  // namespace

SchedulerKind bandit_kind() {
  return {.schema = {.name = "bandit",
                     .help = "stops a trial that is not within a slack of the best one at the same step",
                     .options = PeerPolicy::with_shared_options(
                         {number_option("slack_factor", {}, 0, {}, "the slack as a ratio to the best value"),
                          number_option("slack_amount", {}, 0, {}, "the slack in the metric's own unit")},
                         1)},
          .make = construct<Bandit>};
}

}  // namespace trimtab::schedule
