#pragma once
#include <deque>
#include <optional>
#include <string>

#include "engine/advice.h"
#include "engine/goals.h"
#include "engine/races.h"
#include "engine/recorder.h"
#include "engine/repeats.h"

namespace trimtab {

// Creates new work. Trials come from `defaults`, then from `start_with` and then from the searcher, until a limit is
// reached or the space is used up. Repeated trials get their further runs, and a race follows the search.
class Proposals {
 public:
  // `population` is the scheduler's cap on trials. With `uses_all_runs`, a trial starts even if `limits.runs` has no
  // room for all its runs, for a caller that asks for exactly that many.
  Proposals(Recorder& recorder, std::optional<std::int64_t> population, bool uses_all_runs = false);

  // Queues the runs that the latest results call for, and returns whether there are any. With `must_not_wait`, a race
  // goes on without the runs that have yet to end.
  bool tend(bool must_not_wait = false);
  // Whether a free slot could take a further run of an unfinished trial.
  [[nodiscard]] bool has_spare_run() const { return repeats_.trial_for_spare_slot(!end_reason()) != nullptr; }

  // Why no more trials will come; nullopt while more may come.
  [[nodiscard]] std::optional<std::string> end_reason() const;
  [[nodiscard]] bool has_failed() const;
  [[nodiscard]] bool has_met_goal() const { return goals_.end_reason().has_value(); }
  [[nodiscard]] bool is_exhausted() const { return exhausted_; }
  [[nodiscard]] bool is_asking() const { return asked_for_.has_value(); }
  // What keeps the searcher from suggesting until some trial changes; empty when nothing does.
  [[nodiscard]] std::string obstacle() const;

  // Queues a spare run or a trial that the user gave, and returns true. Otherwise asks the searcher and returns false.
  bool propose();
  void take(Suggestion suggestion);
  // What the searcher has said of the former space being used up no longer holds, nor does an answer on its way.
  void note_new_space() {
    exhausted_ = false;
    is_asked_in_old_space_ = is_asking();
  }
  // Ends the creation of trials. If this is called twice, the first cause stands.
  void fail(std::string cause);

 private:
  [[nodiscard]] std::optional<std::string> end_of_search() const;
  [[nodiscard]] std::optional<std::string> lack_of_runs() const;
  [[nodiscard]] bool is_race_due() const;
  [[nodiscard]] bool is_waiting() const { return !waits_for_.empty() && asked_at_revision_ == recorder_->revision(); }
  [[nodiscard]] std::optional<Origin> origin_of(const Suggestion& suggestion) const;

  Recorder* recorder_;
  std::optional<std::int64_t> population_;
  bool uses_all_runs_;
  Repeats repeats_;
  Races races_;
  Goals goals_;
  bool has_raced_ = false;  // a race was open in this run
  bool owes_defaults_;
  std::deque<Params> unused_start_with_;  // the entries of start_with that have no trial yet
  std::optional<TrialId> asked_for_;
  std::int64_t asked_at_revision_ = 0;
  std::string waits_for_;  // why the searcher last declined to suggest
  bool exhausted_ = false;
  bool is_asked_in_old_space_ = false;
  std::string failure_;
};

}  // namespace trimtab
