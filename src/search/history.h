#pragma once
#include <compare>
#include <cstdint>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/observation.h"
#include "search/cube.h"

namespace trimtab {

// The sort key of a finished trial: feasible trials first, then infeasible, then failed. Lower is better.
struct RankKey {
  enum class Tier : std::uint8_t { kFeasible, kInfeasible, kFailed };

  Tier tier = Tier::kFailed;
  double measure = 0;  // the first loss of a feasible trial, or else the sum of the violations
  TrialId id = 0;

  friend auto operator<=>(const RankKey&, const RankKey&) = default;
};

// What is known of one trial that lies in the space.
struct Record {
  // The bound on losses and violations, under which their sums stay finite. An unreported metric violates this much.
  static constexpr double kHuge = 1e300;

  Point point;
  Row row;
  std::vector<double> losses;      // finite, one for each objective; empty without a result
  std::vector<double> violations;  // finite, one for each constraint; empty without a result
  RankKey rank_key;
  double runs = 1;       // the losses are means over so many runs
  bool partial = false;  // whether the result is from a trial that was stopped or paused

  [[nodiscard]] bool failed() const { return losses.empty(); }
  [[nodiscard]] bool feasible() const { return rank_key.tier == RankKey::Tier::kFeasible; }
};

// The trials of a search, ordered and indexed for the models. Its answers depend only on each trial's latest
// observation, not on earlier ones or their order. Trials outside the space are left out.
class History {
 public:
  History(Space space, std::size_t objectives, std::size_t constraints, bool repeats = false);

  void record(const Observation& trial);

  [[nodiscard]] const Cube& cube() const { return cube_; }
  [[nodiscard]] const Space& space() const { return cube_.space(); }
  [[nodiscard]] std::size_t objectives() const { return objectives_; }
  [[nodiscard]] std::size_t constraints() const { return constraints_; }
  [[nodiscard]] bool repeats() const { return repeats_; }

  [[nodiscard]] const Record& operator[](TrialId id) const { return records_[static_cast<std::size_t>(id)]; }
  // The trial's row in single precision, from one array, for models that read thousands of rows for a suggestion.
  [[nodiscard]] std::span<const float> compact_row(TrialId id) const {
    return std::span(compact_rows_).subspan(static_cast<std::size_t>(id) * cube_.size(), cube_.size());
  }
  // Trials with an outcome, failures included, in order of id.
  [[nodiscard]] const std::vector<TrialId>& finished() const { return finished_; }
  // The last `count` finished trials.
  [[nodiscard]] std::span<const TrialId> latest(std::size_t count) const;
  // The last `count` of the trials that are waiting or running.
  [[nodiscard]] std::span<const TrialId> latest_pending(std::size_t count) const;
  // How many finished trials did not fail.
  [[nodiscard]] std::size_t results() const { return results_; }
  // Rises whenever an outcome is entered or withdrawn. For caches only, since a rebuilt history counts differently.
  [[nodiscard]] std::size_t revision() const { return revision_; }
  // Up to `count` trials that did not fail, best first: feasible ones by loss, or with several objectives by
  // Pareto front, and then the others by violation.
  [[nodiscard]] std::vector<TrialId> best(std::size_t count) const;
  // At most `count` finished trials for a model to learn from, in order of id: the best, the latest, and an even
  // spread of the rest.
  [[nodiscard]] std::vector<TrialId> training_set(std::size_t count) const;
  // An even spread of at most `count` finished trials. It changes only when the history has grown by some 5%, so most
  // suggestions can reuse what was fitted to it, and yet a rebuilt searcher fits the same.
  [[nodiscard]] std::vector<TrialId> settled(std::size_t count) const;

  // How many trials have these parameters, pending and canceled ones included.
  [[nodiscard]] std::size_t uses(const Point& point) const;
  // Whether this point may be proposed.
  [[nodiscard]] bool is_available(const Point& point) const { return repeats_ || uses(point) == 0; }
  // A hash that is equal for points that give a trial the same parameters.
  [[nodiscard]] std::uint64_t key(const Point& point) const;

 private:
  void withdraw(TrialId id);
  void enter_outcome(const Observation& trial);
  void forget_archive_from(TrialId id);
  void clear_archive() const;
  // The best `count` trials by Pareto front, among the archive and the feasible trials of `newer`.
  [[nodiscard]] std::vector<TrialId> best_with_archive(std::span<const TrialId> newer, std::size_t count) const;

  Cube cube_;
  std::size_t objectives_;
  std::size_t constraints_;
  bool repeats_;
  std::vector<std::vector<double>> first_equal_;  // for each option of a choice, the first with the same value

  std::vector<Record> records_;
  std::vector<float> compact_rows_;
  std::vector<bool> placed_;  // by id: whether the trial lies in the space
  std::vector<TrialId> finished_;
  std::vector<TrialId> pending_;
  std::set<RankKey> rank_keys_;
  std::size_t results_ = 0;
  std::size_t revision_ = 0;
  std::unordered_map<std::uint64_t, std::size_t> uses_;

  // With several objectives, the best of the first `archived_` finished trials. best() brings it up to date.
  mutable std::vector<TrialId> archive_;
  mutable std::size_t archived_ = 0;
};

}  // namespace trimtab
