#pragma once
// What the engine tells and asks its searcher and scheduler. They answer in order, in their own time.
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/decision.h"
#include "core/observation.h"

namespace trimtab {

struct AskSuggestion {
  TrialId trial = 0;
};

struct AskVerdict {
  TrialId trial = 0;
};

struct AskReview {
  bool more_trials = true;
  std::int64_t slots = 1;
};

// A report with all of its metrics, for ProtocolTraits::whole_reports. It comes before the progress that it makes.
struct WholeReport {
  TrialId trial = 0;
  std::int64_t step = 0;
  Value metrics;
  bool final = false;
};

// Observations, progress and reports need no answer.
using Question = std::variant<Observation, Progress, WholeReport, AskSuggestion, AskVerdict, AskReview>;

struct Suggestion {
  std::optional<Params> params;  // none: the space is used up, the searcher waits, or there is a failure
  std::string searcher;
  std::string failure;
  std::string reason;  // as in Proposal, like the next two
  std::optional<TrialId> parent;
  TrialId replaces = 0;
  bool is_thinking = false;  // it has no answer yet, for that reason, and is to be asked again
};

// The answer to AskVerdict, with one decision, or to AskReview.
struct Decisions {
  std::vector<Decision> decisions;
  std::string failure;
  bool is_broken = false;  // the failure lasts, so no new trial should start
};

using Advice = std::variant<Suggestion, Decisions>;

}  // namespace trimtab
