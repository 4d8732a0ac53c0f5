#include "engine/advisor.h"

#include <fmt/core.h>

#include <exception>
#include <utility>

#include "core/error.h"
#include "engine/learning_advisor.h"
#include "schedule/scheduler.h"
#include "search/searcher.h"

namespace trimtab {
namespace {

class SearchAdvisor final : public Advisor {
 public:
  explicit SearchAdvisor(std::unique_ptr<Searcher> searcher) : searcher_(std::move(searcher)) {}

  std::optional<Advice> answer(const Question& question) override {
    const auto* ask = std::get_if<AskSuggestion>(&question);
    try {
      if (const auto* observation = observation_in(question, Observation::Audience::kSearcher))
        searcher_->observe(*observation);
      if (const auto* progress = std::get_if<Progress>(&question)) searcher_->progress(*progress);
      if (ask != nullptr && failure_.empty()) {
        Proposal proposal = searcher_->propose(ask->trial);
        return Suggestion{.params = std::move(proposal.params),
                          .searcher = searcher_->describe(),
                          .reason = std::move(proposal.reason),
                          .parent = proposal.parent,
                          .replaces = proposal.replaces};
      }
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    return ask != nullptr ? std::optional<Advice>(Suggestion{.failure = failure_}) : std::nullopt;
  }

 private:
  std::unique_ptr<Searcher> searcher_;
  std::string failure_;
};

class ScheduleAdvisor final : public Advisor {
 public:
  explicit ScheduleAdvisor(std::unique_ptr<Scheduler> scheduler) : scheduler_(std::move(scheduler)) {}

  std::optional<Advice> answer(const Question& question) override {
    const auto* verdict = std::get_if<AskVerdict>(&question);
    const auto* review = std::get_if<AskReview>(&question);
    Decisions answer;
    try {
      if (const auto* observation = observation_in(question, Observation::Audience::kScheduler))
        scheduler_->observe(*observation);
      if (const auto* progress = std::get_if<Progress>(&question)) scheduler_->record(*progress);
      if (verdict != nullptr) answer.decisions.push_back(scheduler_->judge(verdict->trial));
      if (review != nullptr) answer.decisions = scheduler_->review({review->more_trials, review->slots});
    } catch (const std::exception& error) {
      unreported_failure_ = error.what();
    }
    if (verdict == nullptr && review == nullptr) return std::nullopt;
    answer.failure = std::exchange(unreported_failure_, {});
    return answer;
  }

 private:
  std::unique_ptr<Scheduler> scheduler_;
  std::string unreported_failure_;
};

// At most how many trials the sweep makes.
std::optional<std::int64_t> trial_budget(const Spec& spec) {
  const Limits& limits = spec.limits;
  return limits.runs ? std::min(*limits.runs, limits.trials.value_or(*limits.runs)) : limits.trials;
}

void refuse_repeat_with(std::string_view role, const Component& algorithm, const Spec& spec) {
  if (!spec.repeat.is_set()) return;
  throw InputError(
      fmt::format("'repeat' cannot be used with the {} '{}': its trials continue from each other's checkpoints, so a "
                  "result belongs "
                  "to a line of trials and not to parameters that could be run again. Remove one of the two",
                  role, algorithm.name));
}

std::unique_ptr<Scheduler> scheduler_for(const Configuration& configuration) {
  const Spec& spec = configuration.spec;
  Component choice = spec.scheduler;
  if (spec.learns_space && (choice.name == "pbt" || choice.name == "pb2")) {
    throw InputError(fmt::format(
        "the scheduler '{}' needs a 'space', and this sweep learns its space from the function. Choose one that only "
        "stops trials, such as median or asha",
        choice.name));
  }
  // Functions that ask for their values were written for this form of the rule.
  if (spec.learns_space && choice.name == "median" && choice.options["against"].is_null())
    choice.options.set("against", "finished");
  auto scheduler = make_scheduler(choice, {.space = spec.space,
                                           .objective = spec.objectives.front(),
                                           .seed = static_cast<std::uint64_t>(configuration.seed),
                                           .slots = spec.limits.concurrency.value_or(1),
                                           .trial_budget = trial_budget(spec),
                                           .sources = earlier_sweeps_from(configuration.sources)});
  if (scheduler && scheduler->clones()) refuse_repeat_with("scheduler", spec.scheduler, spec);
  return scheduler;
}

std::unique_ptr<Advisor> make_advisor_for_fixed_space(const Configuration& configuration) {
  const Spec& spec = configuration.spec;
  if (spec.search.name == "generations") refuse_repeat_with("searcher", spec.search, spec);
  return std::make_unique<SearchAdvisor>(
      make_searcher(spec.search, {.space = spec.space,
                                  .objectives = spec.objectives.size(),
                                  .constraints = spec.constraints.size(),
                                  .seed = static_cast<std::uint64_t>(configuration.seed),
                                  .trial_budget = trial_budget(spec),
                                  .scheduler = spec.scheduler,
                                  .is_noisy = spec.repeat.is_auto(),
                                  .sources = earlier_sweeps_from(configuration.sources),
                                  .defaults = spec.defaults}));
}

}  // namespace

std::unique_ptr<Advisor> make_search_advisor(const Configuration& configuration) {
  return configuration.spec.learns_space ? make_learning_advisor(configuration, make_advisor_for_fixed_space)
                                         : make_advisor_for_fixed_space(configuration);
}

std::unique_ptr<Advisor> make_schedule_advisor(const Configuration& configuration) {
  auto scheduler = scheduler_for(configuration);
  return scheduler ? std::make_unique<ScheduleAdvisor>(std::move(scheduler)) : nullptr;
}

SchedulerTraits scheduler_traits(const Configuration& configuration) {
  if (configuration.spec.scheduler.name == kPythonAlgorithm) return {true, {.first = 1, .every = 1}};
  const auto scheduler = scheduler_for(configuration);
  if (!scheduler) return {};
  return {true, scheduler->decision_steps(), scheduler->population(), scheduler->clones(),
          configuration.spec.scheduler.options["max_step"].maybe_int()};
}

}  // namespace trimtab
