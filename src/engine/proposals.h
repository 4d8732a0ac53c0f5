#pragma once
#include <deque>
#include <optional>
#include <string>

#include "engine/advice.h"
#include "engine/recorder.h"

namespace trimtab {

// Creates new trials: first from `start_with`, then from the searcher, until a limit is reached or the space is used
// up.
class Proposals {
 public:
  // `population` is the scheduler's cap on trials.
  Proposals(Recorder& recorder, std::optional<std::int64_t> population);

  // Why no more trials will come; nullopt while more may come.
  [[nodiscard]] std::optional<std::string> end_reason() const;
  [[nodiscard]] bool has_failed() const { return !failure_.empty(); }
  [[nodiscard]] bool is_asking() const { return asked_for_.has_value(); }
  // What keeps the searcher from suggesting until some trial changes; empty when nothing does.
  [[nodiscard]] std::string obstacle() const;

  // Creates a trial from `start_with` and returns true, or asks the searcher for one and returns false.
  bool propose();
  void take(Suggestion suggestion);
  // Ends the creation of trials. If this is called twice, the first cause stands.
  void fail(std::string cause);

 private:
  [[nodiscard]] bool is_waiting() const { return !waits_for_.empty() && asked_at_revision_ == recorder_->revision(); }
  [[nodiscard]] std::optional<Origin> origin_of(const Suggestion& suggestion) const;

  Recorder* recorder_;
  std::optional<std::int64_t> population_;
  std::deque<Params> unused_start_with_;  // the entries of start_with that have no trial yet
  std::optional<TrialId> asked_for_;
  std::int64_t asked_at_revision_ = 0;
  std::string waits_for_;  // why the searcher last declined to suggest
  bool exhausted_ = false;
  std::string failure_;
};

}  // namespace trimtab
