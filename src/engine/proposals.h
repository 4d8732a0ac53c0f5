#pragma once
#include <deque>
#include <optional>
#include <string>

#include "engine/advice.h"
#include "engine/recorder.h"

namespace trimtab {

// Where new trials come from: `start_with`, then the searcher, until a limit or the space runs out.
class Proposals {
 public:
  // `population` is the scheduler's cap on trials.
  Proposals(Recorder& recorder, std::optional<std::int64_t> population);

  // Why no more trials will come; nullopt while they may.
  [[nodiscard]] std::optional<std::string> end_reason() const;
  [[nodiscard]] bool has_failed() const { return !failure_.empty(); }
  [[nodiscard]] bool is_asking() const { return asked_for_.has_value(); }
  // What keeps the searcher from suggesting until some trial changes; empty when nothing does.
  [[nodiscard]] std::string obstacle() const;

  // Creates a trial (true), or asks the searcher for one.
  bool propose();
  void take(Suggestion suggestion);
  // No more trials will come. The first cause stands.
  void fail(std::string cause);

 private:
  [[nodiscard]] bool is_waiting() const { return !waits_for_.empty() && asked_at_revision_ == recorder_->revision(); }
  [[nodiscard]] std::optional<Origin> origin_of(const Suggestion& suggestion) const;

  Recorder* recorder_;
  std::optional<std::int64_t> population_;
  std::deque<Params> openers_;  // the entries of start_with that have no trial yet
  std::optional<TrialId> asked_for_;
  std::int64_t asked_at_revision_ = 0;
  std::string waits_for_;
  bool exhausted_ = false;
  std::string failure_;
};

}  // namespace trimtab
