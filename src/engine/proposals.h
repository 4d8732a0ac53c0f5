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

  // Creates a trial (true), or asks the searcher for one.
  bool propose();
  void take(Suggestion suggestion);

 private:
  Recorder* recorder_;
  std::optional<std::int64_t> population_;
  std::deque<Params> openers_;  // the entries of start_with that have no trial yet
  std::optional<TrialId> asked_for_;
  bool exhausted_ = false;
  std::string failure_;
};

}  // namespace trimtab
