#include "schedule/peer_policy.h"

#include <fmt/core.h>

#include <cmath>

#include "schedule/registry.h"

namespace trimtab::schedule {

PeerPolicy::PeerPolicy(const std::string& name, const Value& options, const ScheduleProblem& problem)
    : BaseScheduler(name, options, problem.objective, regular_steps(name, options)),
      min_peers_(options["min_peers"].as_int()) {}

std::vector<OptionSchema> PeerPolicy::with_shared_options(std::vector<OptionSchema> own, std::int64_t min_peers) {
  own.push_back(interval_option());
  own.push_back(delay_option());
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
  if (!own || now.step < own_steps().first) return proceed(trial);
  const Ranking& all = ranking_at(now.step);
  const Peers peers(all, all.position_of({.loss = *own, .trial = trial.id}));
  if (peers.size() < min_peers_) return proceed(trial);
  if (!std::isnan(now.loss)) return compare(trial, peers);
  if (std::isnan(peers.at(0).loss)) return proceed(trial);
  return stop(trial, fmt::format("{} is NaN, while trial {} reported a number by that step", objective().metric,
                                 peers.at(0).trial));
}

}  // namespace trimtab::schedule
