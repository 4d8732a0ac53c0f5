#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/decision_steps.h"
#include "core/events.h"
#include "engine/advice.h"

namespace trimtab {

// Answers the engine's questions. Each advisor is given all questions and answers only its own kind, so that each can
// run on its own thread and a slow model holds up no verdict. A failure becomes part of the answer.
class Advisor {
 public:
  virtual ~Advisor() = default;
  virtual std::optional<Advice> answer(const Question& question) = 0;
};

// The name of a searcher or scheduler that the user wrote. Running one needs I/O, so the controller supplies its
// advisor.
inline constexpr std::string_view kPythonAlgorithm = "python";

// Both functions throw InputError when the algorithm cannot work on this sweep.
std::unique_ptr<Advisor> make_search_advisor(const Configuration& configuration);
// Null when the sweep has no scheduler.
std::unique_ptr<Advisor> make_schedule_advisor(const Configuration& configuration);

// What the engine must know of a scheduler without waiting for an answer.
struct SchedulerTraits {
  bool present = false;  // the sweep has a scheduler
  DecisionSteps decision_steps;
  std::optional<std::int64_t> population;  // the scheduler's cap on the number of trials
  bool clones = false;                     // the scheduler may start trials from others' checkpoints
  std::optional<std::int64_t> max_step;

  // The scheduler judges only a trial's first run. Those runs share their fold or data set, and so can be compared.
  [[nodiscard]] bool judges(const Trial& run) const { return present && run_number(run.id) == 0; }
};

SchedulerTraits scheduler_traits(const Configuration& configuration);

}  // namespace trimtab
