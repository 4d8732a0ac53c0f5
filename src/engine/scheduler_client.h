#pragma once
#include <deque>
#include <optional>

#include "engine/advice.h"
#include "engine/recorder.h"

namespace trimtab {

// Asks the scheduler about trials and carries out its decisions. A decision that is out of date when it arrives is
// dropped.
class SchedulerClient {
 public:
  explicit SchedulerClient(Recorder& recorder) : recorder_(&recorder) {}

  // Call once a new scheduler has been told the history. Asks again about the trials that stand at a decision step.
  // Without a scheduler, waiting and paused trials go on.
  void start_over(bool has_scheduler);

  // `waits_at` is the index of the record at which the trial waits for the verdict, if it does.
  void ask_about(const Trial& trial, std::optional<std::int64_t> waits_at);

  // Has the scheduler review the paused trials, if anything has changed since the last review. Stops them when the
  // scheduler has answered and nothing else can happen.
  void review_paused(const AskReview& outlook);

  void take(const Decisions& answer);

  // Questions are answered in order, so question n is settled once answered() has reached n.
  [[nodiscard]] std::int64_t asked() const { return answered_ + static_cast<std::int64_t>(open_.size()); }
  [[nodiscard]] std::int64_t answered() const { return answered_; }
  [[nodiscard]] bool is_judging(AttemptKey key) const;
  [[nodiscard]] bool is_reviewing() const { return reviewing_; }

 private:
  // A question that the scheduler has yet to answer.
  struct OpenQuestion {
    std::optional<AttemptKey> attempt;  // none for a review of the paused trials
    std::optional<std::int64_t> waits_at;
    std::int64_t step = 0;
    Result judged;  // the objectives at that step
  };

  [[nodiscard]] std::optional<std::int64_t> value_step(const Trial& trial) const;
  void decide_running(const OpenQuestion& question, AttemptKey key, const Decisions& answer);
  void decide_paused(const Decision& decision);
  // Creates the decision's clone and returns its id. Nullopt if the clone was skipped for want of a checkpoint.
  std::optional<TrialId> clone_for(const Trial& replaced, const Decision& decision);

  Recorder* recorder_;
  std::deque<OpenQuestion> open_;
  std::int64_t answered_ = 0;
  bool has_scheduler_ = false;
  bool reviewing_ = false;
  std::int64_t reviewed_revision_ = -1;
  bool reviewed_with_more_trials_ = true;
};

}  // namespace trimtab
