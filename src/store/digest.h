#pragma once
#include <optional>
#include <set>
#include <vector>

#include "core/experiment.h"
#include "core/no_effect.h"

namespace trimtab {

// A summary of an experiment's trials. It is stored, so that `status` and `best` need not read every trial.
struct Digest {
  // How many trials have some problem, and the first of them.
  struct Tally {
    std::int64_t count = 0;
    TrialId first = 0;
  };
  static constexpr std::size_t kMostLive = 20;

  std::vector<std::int64_t> by_state;  // the number of trials in each TrialState
  std::optional<TrialId> best;
  std::optional<TrialId> defaults;  // the latest trial of the defaults
  std::vector<TrialId> live;        // the first running runs, and then the first queued ones
  std::int64_t live_runs = 0;       // how many are running or queued
  std::int64_t runs_used = 0;
  bool any_result = false;    // whether any trial that may win has a result
  bool any_feasible = false;  // whether any of those is within the constraints
  Tally ambiguous;
  Tally without_objective;
  Tally with_nan;
  Tally with_remarks;
  std::vector<NoEffect> no_effect;

  [[nodiscard]] std::int64_t count(TrialState state) const { return by_state.at(static_cast<std::size_t>(state)); }
};

// Keeps a Digest up to date, at a cost that depends on the changes alone. A new spec needs a new Digester.
class Digester {
 public:
  explicit Digester(const Experiment& experiment);

  void note_change(const Trial& trial, const Experiment& experiment);
  [[nodiscard]] Digest digest(const Experiment& experiment) const;

 private:
  // Counts the trials that have a property. A trial may lose the property again when it is retried.
  class Count {
   public:
    void set(TrialId id, bool has_it);
    [[nodiscard]] bool any() const { return count_ > 0; }

   private:
    std::vector<bool> by_id_;
    std::int64_t count_ = 0;
  };

  // How many trials of one group have a result, and how many a feasible one.
  struct ResultCounts {
    Count result;
    Count feasible;
  };

  void tally(const Trial& trial, const Experiment& experiment);

  std::optional<TrialId> best_;  // the trial that ranks first, even if it may not win
  std::optional<TrialId> defaults_;
  ResultCounts competitors_;
  ResultCounts guides_;
  std::set<TrialId> ambiguous_;
  std::set<TrialId> running_;
  std::set<TrialId> queued_;
  std::set<TrialId> without_objective_;
  std::set<TrialId> with_nan_;
  std::set<TrialId> with_remarks_;
  NoEffectFinder no_effect_;
};

}  // namespace trimtab
