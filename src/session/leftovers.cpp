#include "session/leftovers.h"

#include <algorithm>
#include <map>
#include <set>

#include "executors/platform.h"
#include "fleet/leftover_home.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Returns null unless the executor makes jobs or pods.
const ExecutorKind* on_demand_kind_of(const Component& executor) {
  const auto kinds = executor_kinds();
  const auto kind = std::ranges::find(kinds, executor.name, [](const ExecutorKind& one) { return one.schema.name; });
  return kind != kinds.end() && kind->on_demand ? &*kind : nullptr;
}

// The hosts that an experiment's open attempts still need.
struct HostClaims {
  std::string experiment_id = "none";
  std::map<std::string, TrialId> trial_by_host;

  [[nodiscard]] std::string reason_to_keep(const ExistingHost& existing) const {
    if (!existing.of_this_experiment) return "its experiment was deleted, or was moved and may go on elsewhere";
    const auto claim = trial_by_host.find(existing.name);
    return claim == trial_by_host.end() ? "" : "the next run collects trial " + id_in_words(claim->second) + " from it";
  }
};

HostClaims claims_of(const Experiment& experiment) {
  HostClaims claims{.experiment_id = experiment.configuration().experiment_id};
  for (const Trial& trial : experiment.runs()) {
    const Attempt* attempt = trial.open_attempt();
    for (std::int64_t rank = 0; attempt != nullptr && rank < attempt->size(); ++rank)
      claims.trial_by_host[attempt->worker(rank).placement.host] = trial.id;
  }
  return claims;
}

LeftoverReport clear_clusters(const std::string& state_dir, std::span<const Component> executors,
                              const HostClaims& claims, LeftoverRules rules) {
  LeftoverReport report;
  os::EventLoop loop;
  for (const Component& executor : executors) {
    const ExecutorKind* kind = on_demand_kind_of(executor);
    if (kind == nullptr) continue;
    const auto platform = kind->make({.loop = &loop,
                                      .experiment_id = claims.experiment_id,
                                      .state_dir = state_dir,
                                      .options = kind->schema.with_defaults(executor.options)});
    try {
      std::vector<Leftover> found;
      std::vector<std::string> to_remove;
      for (const ExistingHost& existing : platform->existing_hosts()) {
        if (std::ranges::count(report.found, existing.name, &Leftover::name) > 0) continue;  // two may share a cluster
        found.push_back(
            {executor.name, existing.name, existing.state, rules.force ? "" : claims.reason_to_keep(existing)});
        if (found.back().kept_for.empty()) to_remove.push_back(existing.name);
      }
      if (!rules.dry_run && !to_remove.empty()) platform->purge(to_remove);
      std::ranges::move(found, std::back_inserter(report.found));
    } catch (const std::runtime_error& error) {
      report.problems.emplace_back(error.what());
    }
  }
  return report;
}

// A host that never ran a trial holds nothing of worth and may not exist, so failing to reach it is no problem.
void clear_standing_hosts(const Experiment& experiment, const HostClaims& claims, LeftoverRules rules,
                          LeftoverReport& report) {
  std::set<HostId> used;
  for (const Trial& trial : experiment.runs()) {
    for (const Attempt& attempt : trial.attempts) {
      for (std::int64_t rank = 0; rank < attempt.size(); ++rank) used.insert(host_of(attempt.worker(rank).placement));
    }
  }
  for (const fleet::Executor& executor : fleet::executors_of(experiment)) {
    if (executor.kind == nullptr) continue;
    for (const auto& host : executor.terms.hosts) {
      const std::string kept_for = rules.force ? "" : claims.reason_to_keep({.name = host.id});
      try {
        if (fleet::find_leftover_home(executor, claims.experiment_id, host.id, kept_for.empty() && !rules.dry_run))
          report.found.push_back({executor.terms.label, host.id, "folder", kept_for, true});
      } catch (const std::runtime_error& error) {
        if (used.contains(host.id)) report.problems.emplace_back(error.what());
      }
    }
  }
}

}  // namespace

LeftoverReport remove_leftovers(const std::string& state_dir, std::span<const Component> fallback,
                                LeftoverRules rules) {
  if (!is_state_folder(state_dir)) return clear_clusters(state_dir, fallback, {}, rules);
  const Experiment outline = Journal::open_to_read(state_dir).load_without_trials();
  if (!outline.is_configured()) return {};
  if (!leaves_this_machine(outline.spec()) && outline.configuration().former_executors.empty()) return {};
  const auto lock = try_lock_state_folder(state_dir, Holder::Role::kCommand);
  if (!lock) return {};
  const Experiment experiment = Journal::open_to_read(state_dir).load();
  const HostClaims claims = claims_of(experiment);
  std::vector<Component> executors = experiment.spec().executors;
  std::ranges::copy(experiment.configuration().former_executors, std::back_inserter(executors));
  LeftoverReport report = clear_clusters(state_dir, executors, claims, rules);
  clear_standing_hosts(experiment, claims, rules, report);
  return report;
}

}  // namespace trimtab
