#pragma once
// What the engine tells and asks its searcher and scheduler. They answer later, in the order of the questions.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/decision.h"
#include "core/observation.h"

namespace trimtab {

struct Configuration;

// Asks the searcher for the parameters of the next trial.
struct AskSuggestion {
  TrialId trial = 0;
};

// Asks the scheduler whether a trial that has reached a decision step goes on.
struct AskVerdict {
  TrialId trial = 0;
};

// Asks the scheduler what becomes of the paused trials.
struct AskReview {
  bool more_trials = true;  // further trials may still be created
  std::int64_t slots = 1;   // how many trials can run at once
};

// A report with all of its metrics, for ProtocolTraits::whole_reports. It is sent before the Progress that it causes.
struct WholeReport {
  TrialId trial = 0;
  std::int64_t step = 0;
  Value metrics;
  bool final = false;
};

// The learnt space or constraints have changed. Every trial is then observed again.
struct SpaceLearnt {
  std::shared_ptr<const Configuration> configuration;
};

// Only the questions whose names begin with Ask need an answer.
using Question = std::variant<Observation, Progress, WholeReport, SpaceLearnt, AskSuggestion, AskVerdict, AskReview>;

// Null unless the question is an observation that is meant for this advisor.
inline const Observation* observation_in(const Question& question, Observation::Audience advisor) {
  const auto* observation = std::get_if<Observation>(&question);
  const bool is_meant = observation != nullptr &&
                        (observation->audience == advisor || observation->audience == Observation::Audience::kBoth);
  return is_meant ? observation : nullptr;
}

// The answer to AskSuggestion.
struct Suggestion {
  std::optional<Params> params;  // none: the space is used up, the searcher waits, or there is a failure
  std::string searcher;
  std::string failure;
  std::string reason;  // this field and the next two are as in Proposal
  std::optional<TrialId> parent;
  TrialId replaces = 0;
  bool is_computing = false;  // the searcher has no answer yet, for `reason`, and is to be asked again
};

// The answer to AskVerdict, with one decision, or to AskReview.
struct Decisions {
  std::vector<Decision> decisions;
  std::string failure;
  bool is_broken = false;  // the failure lasts, so no new trial should start
};

using Advice = std::variant<Suggestion, Decisions>;

}  // namespace trimtab
