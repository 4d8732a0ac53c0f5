#pragma once
#include <functional>
#include <set>

#include "core/random.h"
#include "schedule/base_scheduler.h"

namespace trimtab::schedule {

// Population-based training (Jaderberg et al. 2017): the worst members are replaced by clones of the best. How a
// clone's parameters differ from its donor's is left to a subclass.
class Population : public BaseScheduler {
 public:
  Population(const std::string& name, const Value& options, const ScheduleProblem& problem);

  // The options that all population schedulers have, followed by their own.
  static std::vector<OptionSchema> with_shared_options(const std::vector<OptionSchema>& own);

  void observe(const Observation& trial) final;
  void record(const Progress& report) final;
  [[nodiscard]] std::vector<Decision> review(const SweepState& sweep_state) final;
  [[nodiscard]] std::optional<std::int64_t> population() const final { return size_; }
  [[nodiscard]] bool clones() const final { return true; }

 protected:
  // The report with which a member reached a decision step. Clones start from its checkpoint.
  struct Milestone {
    std::int64_t round = 0;  // that decision step
    std::int64_t step = 0;
    double loss = 0;
    CheckpointId checkpoint;
  };

  // One trial of the population.
  struct Member {
    Params params;
    std::vector<Milestone> milestones;
  };

  // A clone's parameters. `planned` holds those of the clones that this review has already decided on.
  [[nodiscard]] virtual Params explore(TrialId donor, std::span<const Params> planned, Random& random) const = 0;

  // Returns parameters that respect bounds, grids, conditions and rules. `change` maps each unfrozen parameter and its
  // coordinate to any number. A parameter that the donor lacks is drawn afresh. A frozen one is kept even if the space
  // no longer allows its value, because the donor's weights depend on it.
  [[nodiscard]] Params derive(const Params& donor, const std::function<double(const Parameter&, double)>& change,
                              Random& random) const;

  [[nodiscard]] const Space& space() const { return space_; }
  // Every trial so far, by id.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Member& member(TrialId id) const { return members_[static_cast<std::size_t>(id)]; }
  // The trial's last milestone at or before the round, or null.
  [[nodiscard]] const Milestone* milestone_as_of(TrialId id, std::int64_t round) const;

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) final;

  Member& entry(TrialId id);
  // The step that the trial was at before its last report.
  [[nodiscard]] std::int64_t step_before(const TrialHistory& trial) const;
  // The trial's latest decision step; 0 before its first.
  [[nodiscard]] std::int64_t round_of(TrialId id) const;
  // Whether members of the first generation have yet to be created.
  [[nodiscard]] bool filling() const;
  [[nodiscard]] std::set<TrialId> trials_needing_slots() const;
  [[nodiscard]] std::optional<std::string> reason_to_wait(const TrialHistory& trial) const;
  [[nodiscard]] std::vector<TrialScore> scores(TrialId judged) const;
  [[nodiscard]] bool can_donate(TrialId id) const;
  [[nodiscard]] Decision select(const TrialHistory& trial, std::span<const Params> planned) const;

  Space space_;
  std::vector<bool> frozen_;  // for each parameter: whether a clone keeps its donor's value
  std::int64_t size_;
  std::int64_t first_generation_size_;
  double fraction_;
  bool synchronous_;
  std::uint64_t seed_;
  SweepState sweep_state_;  // as of the last review; if out of date, it costs a pause until the next review
  std::vector<Member> members_;
  std::set<TrialId> first_generation_;  // the first generation: neither clones nor imported trials
};

}  // namespace trimtab::schedule
