#pragma once
#include <array>
#include <optional>
#include <set>
#include <vector>

#include "core/experiment.h"
#include "core/no_effect.h"

namespace trimtab {

// What an experiment's trials come to. It is stored, so that `status` and `best` need not read them all.
struct Digest {
  struct Tally {
    std::int64_t count = 0;
    TrialId first = 0;
  };
  static constexpr std::size_t kMostLive = 20;

  std::vector<std::int64_t> by_state;  // in the order of TrialState
  std::optional<TrialId> best;
  std::vector<TrialId> live;  // the first of those that run, and then of those that are queued
  bool any_result = false;    // of the trials that may win
  bool any_feasible = false;  // one of those is within the constraints
  Tally ambiguous;
  Tally without_objective;
  Tally with_nan;
  Tally with_remarks;
  std::vector<NoEffect> no_effect;

  [[nodiscard]] std::int64_t count(TrialState state) const { return by_state.at(static_cast<std::size_t>(state)); }
};

// Keeps a digest up to date, at a cost that depends on the changes alone. A new spec needs a new one.
class Digester {
 public:
  explicit Digester(const Experiment& experiment);

  void note_change(const Trial& trial, const Experiment& experiment);
  [[nodiscard]] Digest digest(const Experiment& experiment) const;

 private:
  // How many trials have a property, which one that is retried may lose.
  class Count {
   public:
    void set(TrialId id, bool has_it);
    [[nodiscard]] bool any() const { return count_ > 0; }

   private:
    std::vector<bool> by_id_;
    std::int64_t count_ = 0;
  };

  struct Seen {
    Count result;
    Count feasible;
  };

  void tally(const Trial& trial, const Experiment& experiment);

  std::optional<TrialId> best_;  // it ranks first, but need not be able to win
  Seen competitors_;
  Seen guides_;
  std::set<TrialId> ambiguous_;
  std::set<TrialId> running_;
  std::set<TrialId> queued_;
  std::set<TrialId> without_objective_;
  std::set<TrialId> with_nan_;
  std::set<TrialId> with_remarks_;
  NoEffectFinder no_effect_;
};

}  // namespace trimtab
