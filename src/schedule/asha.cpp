// Asynchronous successive halving (Li et al. 2020), in its stopping and its promoting form.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.h"
#include "schedule/base_scheduler.h"
#include "schedule/kinds.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

class Asha : public BaseScheduler {
 public:
  Asha(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("asha", options, problem.objective),
        factor_(options["reduction_factor"].as_number()),
        rungs_(geometric_rungs(options["min_step"].as_int(), factor_, max_step())) {
    check_below_max_step("asha", options, "min_step");
  }

 protected:
  struct Place {
    std::int64_t rung = 0;  // its step
    Standing standing;
  };

  // A trial that skipped over several rungs is judged at the highest.
  [[nodiscard]] std::optional<Place> place_of(const TrialHistory& trial) const {
    const auto index = rung_reached(rungs_, trial.curve.last_step());
    if (!index) return std::nullopt;
    const std::int64_t rung = rungs_[*index];
    return Place{.rung = rung, .standing = {.loss = score(*trial.curve.reaching(rung)), .trial = trial.id}};
  }

  [[nodiscard]] Decision rule(const Place& place, Decision::Action action, std::string_view why) const {
    const TrialId id = place.standing.trial;
    return decide_at(history()[id].curve.reaching(place.rung)->step, id, action, why);
  }

  [[nodiscard]] std::int64_t quota(const Ranking& ranking) const {
    return whole_part(static_cast<double>(ranking.size()) / factor_);
  }

  [[nodiscard]] std::string describe(const Place& place, const Ranking& ranking) const {
    return fmt::format("{} ranks {} of {} at the rung of step {}", named(place.standing.loss),
                       ranking.position_of(place.standing) + 1, ranking.size(), place.rung);
  }

  [[nodiscard]] std::string shortfall(const Place& place, const Ranking& ranking, std::int64_t going_on) const {
    if (going_on == 0) return describe(place, ranking) + ", too few for any to go on";
    return fmt::format("{}; going on takes rank {} ({})", describe(place, ranking), going_on,
                       number(ranking.at(going_on - 1).loss));
  }

 private:
  [[nodiscard]] DecisionSteps own_steps() const override { return {.at = rungs_}; }

  double factor_;
  std::vector<std::int64_t> rungs_;
};

// Decides on arrival and for good, so it needs no checkpoints. The best so far always goes on, and so do ties.
class StoppingAsha final : public Asha {
 public:
  using Asha::Asha;

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto place = place_of(trial);
    if (!place) return proceed(trial);
    const Ranking& ranking = ranking_at(place->rung);
    const std::int64_t going_on = std::max<std::int64_t>(quota(ranking), 1);
    const std::int64_t better = ranking.better_than(place->standing.loss);
    if (better > 0 && std::isnan(place->standing.loss))
      return rule(*place, Decision::Action::kStop, describe(*place, ranking));
    return better < going_on ? proceed(trial)
                             : rule(*place, Decision::Action::kStop, shortfall(*place, ranking, going_on));
  }
};

// Pauses a trial until enough worse ones have come for it to be among the best of its rung.
class PromotingAsha final : public Asha {
 public:
  using Asha::Asha;

  void observe(const Observation& trial) override {
    unlist(trial.id);
    Asha::observe(trial);
    enlist(trial.id);
  }

  void record(const Progress& report) override {
    unlist(report.trial);
    Asha::record(report);
    enlist(report.trial);
  }

  [[nodiscard]] std::vector<Decision> review(const Outlook& outlook) override {
    std::vector<Decision> decisions;
    for (const auto& [rung, paused] : waiting_) {
      for (const Standing& standing : paused) {
        const TrialHistory& trial = history()[standing.trial];
        if (rung == kNoStep) {
          decisions.push_back(at_max_step(trial) ? finish(trial) : proceed(trial));
        } else if (promotable({.rung = rung, .standing = standing})) {
          decisions.push_back(promote({.rung = rung, .standing = standing}, "so it is promoted"));
        } else {
          break;
        }
      }
    }
    const bool last_call = decisions.empty() && !outlook.more_trials && history().pending().empty();
    return last_call ? conclude() : decisions;
  }

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto place = place_of(trial);
    if (!place || promotable(*place)) return proceed(trial);
    const Ranking& ranking = ranking_at(place->rung);
    return rule(*place, Decision::Action::kPause, shortfall(*place, ranking, quota(ranking)));
  }

  [[nodiscard]] bool promotable(const Place& place) {
    const Ranking& ranking = ranking_at(place.rung);
    return ranking.position_of(place.standing) < quota(ranking);
  }

  [[nodiscard]] Decision promote(const Place& place, std::string_view why) {
    return rule(place, Decision::Action::kContinue,
                fmt::format("{}, {}", describe(place, ranking_at(place.rung)), why));
  }

  // No more trials will come. A sweep too small to fill its top rung still trains its best trial to the end.
  [[nodiscard]] std::vector<Decision> conclude() {
    std::vector<Decision> decisions;
    for (const auto& [rung, paused] : waiting_) {
      for (const Standing& standing : paused) {
        const Place place{.rung = rung, .standing = standing};
        if (history().succeeded().empty() && !std::isnan(standing.loss)) {
          return {promote(place, "and is the best hope of a sweep in which no trial has finished")};
        }
        const Ranking& ranking = ranking_at(rung);
        decisions.push_back(rule(place, Decision::Action::kStop, shortfall(place, ranking, quota(ranking))));
      }
    }
    return decisions;
  }

  // A trial that another scheduler paused may be at no rung of this one.
  [[nodiscard]] Place waiting_place(const TrialHistory& trial) const {
    const Place nowhere{.rung = kNoStep, .standing = {.trial = trial.id}};
    return at_max_step(trial) ? nowhere : place_of(trial).value_or(nowhere);
  }

  void enlist(TrialId id) {
    if (!history()[id].paused()) return;
    const Place place = waiting_place(history()[id]);
    waiting_[place.rung].insert(place.standing);
  }

  void unlist(TrialId id) {
    if (!history()[id].paused()) return;
    const Place place = waiting_place(history()[id]);
    waiting_[place.rung].erase(place.standing);
  }

  std::map<std::int64_t, std::set<Standing>, std::greater<>> waiting_;  // paused trials, highest rung first
};

std::unique_ptr<Scheduler> make_asha(const Value& options, const ScheduleProblem& problem) {
  return options["promote"].as_bool() ? construct<PromotingAsha>(options, problem)
                                      : construct<StoppingAsha>(options, problem);
}

}  // namespace

Kind asha_kind() {
  std::vector<OptionSchema> options = rung_options();
  options.push_back(flag_option("promote", "pause trials instead of stopping them, and resume those that rise"));
  return {.schema = {.name = "asha",
                     .help = "asynchronous successive halving: only the best third goes on from steps 1, 3, 9...",
                     .options = std::move(options)},
          .make = make_asha};
}

}  // namespace trimtab::schedule
