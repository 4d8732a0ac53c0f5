// Hyperband (Li et al. 2018): rounds of successive halving, the brackets, each starting at a later step than the last.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "schedule/base_scheduler.h"
#include "schedule/registry.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

// One run of successive halving.
struct Bracket {
  TrialId first = 0;  // the bracket's members are the trials numbered from here
  std::int64_t size = 0;
  std::vector<std::int64_t> rungs;   // the step of each rung
  std::vector<std::int64_t> quotas;  // how many trials continue from each rung
};

// One pass over the brackets, from the one that starts earliest to the one that stops nothing.
std::vector<Bracket> plan_brackets(std::string_view name, const Value& options) {
  check_below_max_step(name, options, "min_step");
  const double factor = options["reduction_factor"].as_number();
  const double max_step = options["max_step"].as_number();
  const auto most_rungs = whole_part(std::log(max_step / options["min_step"].as_number()) / std::log(factor));
  std::vector<Bracket> brackets;
  TrialId first = 0;
  for (std::int64_t rungs = most_rungs; rungs >= 0; --rungs) {
    const double size = static_cast<double>(most_rungs + 1) * std::pow(factor, rungs) / static_cast<double>(rungs + 1);
    Bracket bracket{.first = first, .size = -whole_part(-size)};
    for (std::int64_t rung = 0; rung < rungs; ++rung) {
      bracket.rungs.push_back(whole_part(max_step * std::pow(factor, rung - rungs)));
      const auto quota = whole_part(static_cast<double>(bracket.size) / std::pow(factor, rung + 1));
      bracket.quotas.push_back(std::max<std::int64_t>(quota, 1));
    }
    first += bracket.size;
    brackets.push_back(std::move(bracket));
  }
  return brackets;
}

// A rung keeps the same trials as if it waited for all members, but decides on each once no arrival can change that.
class Hyperband final : public BaseScheduler {
 public:
  // The decision steps are the first bracket's rungs, since later brackets use the upper ones of those.
  Hyperband(const Value& options, const ScheduleProblem& problem, const char* name = "hyperband")
      : BaseScheduler(name, options, problem.objective, {.at = plan_brackets(name, options).front().rungs}),
        plan_(plan_brackets(name, options)) {}

  void observe(const Observation& trial) override {
    if (trial.id >= std::ssize(history().trials())) more_trials_ = true;
    BaseScheduler::observe(trial);
  }

  [[nodiscard]] std::vector<Decision> review(const SweepState& sweep_state) override {
    more_trials_ = sweep_state.more_trials;
    std::vector<Decision> decisions;
    // Rungs are decided from the lowest up, so that none waits for trials that are being stopped below it.
    std::map<std::pair<TrialId, std::size_t>, std::vector<TrialId>> waiting;
    for (const TrialId id : history().paused()) {
      const TrialHistory& trial = history()[id];
      const Bracket bracket = bracket_of(id);
      const auto rung = rung_reached(bracket.rungs, trial.curve.last_step());
      if (rung && !at_max_step(trial)) {
        waiting[{bracket.first, *rung}].push_back(id);
      } else {
        decisions.push_back(at_max_step(trial) ? finish(trial) : proceed(trial));
      }
    }
    std::set<TrialId> stopping;
    for (const auto& [where, ids] : waiting) {
      const RungState state = rung_state(bracket_of(where.first), where.second, stopping);
      for (const TrialId id : ids) {
        Decision decision = decide_at_rung(history()[id], state);
        if (decision.action == Decision::Action::kStop) stopping.insert(id);
        if (decision.action != Decision::Action::kPause) decisions.push_back(std::move(decision));
      }
    }
    return decisions;
  }

 private:
  // Who has reached one rung of one bracket, and how many may still come.
  struct RungState {
    std::int64_t step = 0;
    std::int64_t quota = 0;
    Ranking arrived;
    std::int64_t expected = 0;  // members that may still arrive
  };

  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const Bracket bracket = bracket_of(trial.id);
    const auto rung = rung_reached(bracket.rungs, trial.curve.last_step());
    if (!rung) return proceed(trial);
    Decision decision = decide_at_rung(trial, rung_state(bracket, *rung, {}));
    return decision.action == Decision::Action::kContinue ? proceed(trial) : decision;
  }

  [[nodiscard]] Bracket bracket_of(TrialId id) const {
    const std::int64_t within_pass = id % (plan_.back().first + plan_.back().size);
    Bracket bracket = *std::prev(std::ranges::upper_bound(plan_, within_pass, {}, &Bracket::first));
    bracket.first += id - within_pass;
    return bracket;
  }

  // A member that failed or was canceled gives up its place.
  [[nodiscard]] RungState rung_state(const Bracket& bracket, std::size_t rung,
                                     const std::set<TrialId>& stopping) const {
    RungState state{.step = bracket.rungs[rung], .quota = bracket.quotas[rung]};
    const TrialId end = std::min<TrialId>(bracket.first + bracket.size, std::ssize(history().trials()));
    if (more_trials_) state.expected = bracket.first + bracket.size - end;
    for (TrialId id = bracket.first; id < end; ++id) {
      const TrialHistory& member = history()[id];
      if (member.status == Observation::Status::kFailed || member.status == Observation::Status::kCanceled) continue;
      if (const Curve::Report* report = member.curve.reaching(state.step)) {
        state.arrived.insert({.loss = score(*report), .trial = id});
      } else if (member.live() && !stopping.contains(id)) {
        ++state.expected;
      }
    }
    // No more trials can arrive than the rung below lets through.
    if (rung > 0) {
      const std::int64_t places = std::max<std::int64_t>(bracket.quotas[rung - 1] - state.arrived.size(), 0);
      state.expected = std::min(state.expected, places);
    }
    return state;
  }

  [[nodiscard]] Decision decide_at_rung(const TrialHistory& trial, const RungState& state) const {
    using enum Decision::Action;
    const Curve::Report& report = *trial.curve.reaching(state.step);
    const auto rule = [&](Decision::Action action, const std::string& why) {
      return decide_at(report.step, trial.id, action, why);
    };
    const TrialScore own{.loss = score(report), .trial = trial.id};
    const std::int64_t ahead = state.arrived.position_of(own);
    const std::string place =
        fmt::format("{} ranks {} of {} at its bracket's rung of step {}, where {}", named(own.loss), ahead + 1,
                    count_of(state.arrived.size(), "trial"), state.step, only_the_best(state.quota));
    if (ahead >= state.quota) {
      return rule(kStop, fmt::format("{} (the cutoff is {})", place, number(state.arrived.at(state.quota - 1).loss)));
    }
    if (std::isnan(own.loss) && state.arrived.better_than(own.loss) > 0)
      return rule(kStop, place + ", and a NaN never does");
    if (ahead + state.expected < state.quota) return rule(kContinue, place);
    return rule(kPause, fmt::format("{}; the trial waits for {} to reach that rung", place,
                                    count_of(state.expected, "more trial")));
  }

  std::vector<Bracket> plan_;
  bool more_trials_ = true;  // as of the last review; if wrongly true, it costs a pause until the next review
};

std::vector<OptionSchema> bracket_options() {
  std::vector<OptionSchema> options = rung_options();
  options.front().required = true;  // max_step
  return options;
}

}  // namespace

SchedulerKind hyperband_kind() {
  return {.schema = {.name = "hyperband",
                     .help = "brackets of successive halving, from bold to cautious; pauses and resumes trials",
                     .options = bracket_options()},
          .make = construct<Hyperband>};
}

// BOHB (Falkner et al. 2018) is Hyperband's schedule; its model is the searcher's.
SchedulerKind bohb_kind() {
  return {.schema = {.name = "bohb",
                     .help = "hyperband, with which `search: auto` uses BOHB's model",
                     .options = bracket_options()},
          .make = [](const Value& options, const ScheduleProblem& problem) -> std::unique_ptr<Scheduler> {
            return std::make_unique<Hyperband>(options, problem, "bohb");
          }};
}

}  // namespace trimtab::schedule
