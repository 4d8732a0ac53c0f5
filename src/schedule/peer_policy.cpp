#include "schedule/peer_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule/kinds.h"

namespace trimtab::schedule {

PeerPolicy::PeerPolicy(const std::string& name, const Value& options, const ScheduleProblem& problem)
    : BaseScheduler(name, options, problem.objective),
      interval_(options["interval"].as_int()),
      first_(std::max<std::int64_t>((options["delay"].as_int() + interval_ - 1) / interval_, 1) * interval_),
      min_peers_(options["min_peers"].as_int()) {
  check_below_max_step(name, options, "interval");
  check_below_max_step(name, options, "delay");
}

std::vector<OptionSchema> PeerPolicy::with_shared_options(std::vector<OptionSchema> own, std::int64_t min_peers) {
  own.push_back(whole_option("interval", 1, 1, "judge at the steps that are multiples of this"));
  own.push_back(whole_option("delay", 0, 0, "judge no earlier than this step"));
  own.push_back(whole_option("min_peers", min_peers, 1, "judge only where this many other trials have been"));
  own.push_back(max_step_option());
  return own;
}

std::optional<double> PeerPolicy::ranked_loss(const TrialHistory& trial, std::int64_t step) const {
  const Curve::Report* report = trial.curve.as_of(step);
  if (report == nullptr) return std::nullopt;
  return std::isnan(report->loss) ? report->loss : statistic(*report);
}

Decision PeerPolicy::verdict(const TrialHistory& trial) {
  const Curve::Report& now = trial.curve.last();
  const auto own = ranked_loss(trial, now.step);
  if (!own || now.step < first_) return proceed(trial);
  const Ranking& all = ranking_at(now.step);
  const Peers peers(all, all.position_of({.loss = *own, .trial = trial.id}));
  if (peers.size() < min_peers_) return proceed(trial);
  if (!std::isnan(now.loss)) return compare(trial, peers);
  if (std::isnan(peers.at(0).loss)) return proceed(trial);
  return stop(trial, fmt::format("{} is NaN, where trial {} had a number", objective().metric, peers.at(0).trial));
}

}  // namespace trimtab::schedule
