#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/earlier_sweep.h"
#include "core/observation.h"
#include "core/options.h"
#include "core/space.h"

namespace trimtab {

// A searcher's answer when it is asked for the next trial.
struct Proposal {
  std::optional<Params> params;
  std::string reason;             // why this trial; without params, what the searcher waits for, or empty at its end
  std::optional<TrialId> parent;  // the trial that this one continues, from its checkpoint if it has one
  TrialId replaces = 0;           // with a parent: the trial whose place this one takes
};

// Chooses what to try next. Does no I/O and reads no clock. Not thread-safe.
//
// A searcher is never stored: a continued run builds a new one and tells it each trial's latest observation.
// Randomness comes from the seed and the trial's number, so that this rebuilt one proposes the same.
class Searcher {
 public:
  virtual ~Searcher() = default;

  // Called when a trial is created, whatever its source, and whenever its status changes. It replaces what was
  // known of that trial: a failed one may be retried, and so be pending again.
  virtual void observe(const Observation& trial) = 0;

  // Called for each report, in order of step for each trial, and only in sweeps that have a scheduler. A step that is
  // not above the trial's last means that the trial went back, so its later reports no longer count.
  virtual void progress(const Progress& /*report*/) {}

  // Parameters for trial `id` that no observed trial has; nullopt once the space is used up. The caller observes the
  // new trial before it asks again. Bad numerics never throw.
  [[nodiscard]] virtual std::optional<Params> suggest(TrialId id) = 0;

  // Like suggest, with a reason. A searcher that works in stages overrides it, since it may have to wait for results.
  [[nodiscard]] virtual Proposal propose(TrialId id) { return {.params = suggest(id)}; }

  // The algorithm in use at present, for `status`: "tpe", or "auto: gp".
  [[nodiscard]] virtual std::string describe() const = 0;
};

// What a searcher is told of the sweep when it is made.
struct SearchProblem {
  Space space;
  std::size_t objectives = 1;
  std::size_t constraints = 0;
  std::uint64_t seed = 0;
  std::optional<std::int64_t> trial_budget;
  Component scheduler{.name = "none"};
  bool is_noisy = false;  // the user expects two runs of a point to differ, and most points run once
  std::vector<EarlierSweep> sources;
  Params defaults;  // null for none
};

std::span<const ComponentSchema> searcher_schemas();

// `choice` has been checked against its schema. Throws InputError if it cannot work on this problem.
std::unique_ptr<Searcher> make_searcher(const Component& choice, const SearchProblem& problem);

}  // namespace trimtab
