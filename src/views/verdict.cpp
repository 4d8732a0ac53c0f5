// The verdict of a stored experiment.
#include "verdict/verdict.h"

#include <fmt/core.h>

#include <bit>
#include <memory>

#include "os/clock.h"
#include "views/summary.h"

namespace trimtab {

// Each page of the dashboard asks after every change. So while a sweep runs, its verdict is due again only with a new
// best trial, when the ended trials have grown by about one part in kRefits, or after some seconds.
std::string Summary::verdict_version() const {
  constexpr std::uint64_t kRefits = 64;
  constexpr Millis kLongestUse = 5000;
  const std::string& id = configuration().experiment_id;
  if (!is_running()) return fmt::format("{} {}", id, revision_);
  const auto ended =
      static_cast<std::uint64_t>(trial_count() - count(TrialState::kQueued) - count(TrialState::kRunning));
  return fmt::format("{} {} {} {} {}", id, configured_at_, digest_.best.value_or(kNoTrial),
                     ended - (ended % std::bit_ceil(ended / kRefits)), os::now_ms() / kLongestUse);
}

verdict::SweepReader Summary::reader() const {
  const auto read = [this, loaded = std::make_shared<Trial>()](TrialId id) -> const Trial& {
    if (id < experiment_.next_id()) return experiment_.trial(id);
    // A running sweep may have changed the best trial since the digest was read.
    if (const auto named = named_trials_.find(id); named != named_trials_.end()) return named->second;
    return *loaded = journal_.load_trial(id, spec());
  };
  return {.spec = &spec(),
          .trials = trial_count(),
          .read = read,
          .best = digest_.best,
          .defaults = digest_.defaults,
          .finalists = experiment_.status().race.finalists,
          .no_effect = digest_.no_effect,
          .now = is_running() ? os::now_ms() : experiment_.status().updated};
}

const Value& Summary::verdict() const {
  std::string version = verdict_version();
  if (version == verdict_version_) return verdict_;
  verdict_ = verdict::findings_of(reader());
  verdict_version_ = std::move(version);
  return verdict_;
}

}  // namespace trimtab
