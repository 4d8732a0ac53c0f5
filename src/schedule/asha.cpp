// ASHA, asynchronous successive halving (Li et al. 2020), in its stopping and its promoting form.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.h"
#include "schedule/base_scheduler.h"
#include "schedule/registry.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

// What both forms share: the rungs, and the words for a trial's rank at a rung.
class Asha : public BaseScheduler {
 public:
  Asha(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("asha", options, problem.objective,
                      geometric_rungs("asha", options, options["reduction_factor"].as_number())),
        factor_(options["reduction_factor"].as_number()) {}

 protected:
  struct RungEntry {
    std::int64_t rung = 0;  // the rung's step
    TrialScore entry;
  };

  // A trial that skipped over several rungs is judged at the highest.
  [[nodiscard]] std::optional<RungEntry> rung_entry_of(const TrialHistory& trial) const {
    const auto index = rung_reached(own_steps().at, trial.curve.last_step());
    if (!index) return std::nullopt;
    const std::int64_t rung = own_steps().at[*index];
    return RungEntry{.rung = rung, .entry = {.loss = score(*trial.curve.reaching(rung)), .trial = trial.id}};
  }

  [[nodiscard]] Decision decide_at_rung(const RungEntry& place, Decision::Action action, std::string_view why) const {
    const TrialId id = place.entry.trial;
    return decide_at(history()[id].curve.reaching(place.rung)->step, id, action, why);
  }

  [[nodiscard]] std::int64_t quota(const Ranking& ranking) const {
    return whole_part(static_cast<double>(ranking.size()) / factor_);
  }

  [[nodiscard]] std::string describe(const RungEntry& place, const Ranking& ranking) const {
    return fmt::format("{} ranks {} of {} at the rung of step {}", named(place.entry.loss),
                       ranking.position_of(place.entry) + 1, count_of(ranking.size(), "trial"), place.rung);
  }

  [[nodiscard]] std::string describe_cutoff(const RungEntry& place, const Ranking& ranking,
                                            std::int64_t survivors) const {
    if (survivors == 0) return describe(place, ranking) + ", which is too few trials to promote one";
    return fmt::format("{}, and {} (the cutoff is {})", describe(place, ranking), only_the_best(survivors),
                       number(ranking.at(survivors - 1).loss));
  }

 private:
  double factor_;
};

// Stops or continues a trial as it reaches a rung, so needs no checkpoints. The best so far, and its ties, continue.
class StoppingAsha final : public Asha {
 public:
  using Asha::Asha;

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto place = rung_entry_of(trial);
    if (!place) return proceed(trial);
    const Ranking& ranking = ranking_at(place->rung);
    const std::int64_t survivors = std::max<std::int64_t>(quota(ranking), 1);
    const std::int64_t better = ranking.better_than(place->entry.loss);
    if (better > 0 && std::isnan(place->entry.loss))
      return decide_at_rung(*place, Decision::Action::kStop, describe(*place, ranking) + ", and a NaN never continues");
    return better < survivors
               ? proceed(trial)
               : decide_at_rung(*place, Decision::Action::kStop, describe_cutoff(*place, ranking, survivors));
  }
};

// Pauses a trial at a rung until enough worse trials have arrived there to put it among the rung's best.
class PromotingAsha final : public Asha {
 public:
  using Asha::Asha;

  void observe(const Observation& trial) override {
    remove_waiting(trial.id);
    Asha::observe(trial);
    add_waiting(trial.id);
  }

  void record(const Progress& report) override {
    remove_waiting(report.trial);
    Asha::record(report);
    add_waiting(report.trial);
  }

  [[nodiscard]] std::vector<Decision> review(const SweepState& sweep_state) override {
    std::vector<Decision> decisions;
    for (const auto& [rung, paused] : waiting_) {
      for (const TrialScore& entry : paused) {
        const TrialHistory& trial = history()[entry.trial];
        if (rung == kNoStep) {
          decisions.push_back(at_max_step(trial) ? finish(trial) : proceed(trial));
        } else if (promotable({.rung = rung, .entry = entry})) {
          decisions.push_back(promote({.rung = rung, .entry = entry}, "so it is promoted"));
        } else {
          break;
        }
      }
    }
    const bool is_final = decisions.empty() && !sweep_state.more_trials && history().pending().empty();
    return is_final ? final_decisions() : decisions;
  }

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const auto place = rung_entry_of(trial);
    if (!place || promotable(*place)) return proceed(trial);
    const Ranking& ranking = ranking_at(place->rung);
    return decide_at_rung(*place, Decision::Action::kPause, describe_cutoff(*place, ranking, quota(ranking)));
  }

  [[nodiscard]] bool promotable(const RungEntry& place) {
    const Ranking& ranking = ranking_at(place.rung);
    return ranking.position_of(place.entry) < quota(ranking);
  }

  [[nodiscard]] Decision promote(const RungEntry& place, std::string_view why) {
    return decide_at_rung(place, Decision::Action::kContinue,
                          fmt::format("{}, {}", describe(place, ranking_at(place.rung)), why));
  }

  // Decides on all paused trials once no more will come. A sweep too small to fill its top rung still finishes one.
  [[nodiscard]] std::vector<Decision> final_decisions() {
    std::vector<Decision> decisions;
    for (const auto& [rung, paused] : waiting_) {
      for (const TrialScore& entry : paused) {
        const RungEntry place{.rung = rung, .entry = entry};
        if (history().succeeded().empty() && !std::isnan(entry.loss)) {
          return {promote(place, "and is promoted as the best paused trial, because no trial has finished yet")};
        }
        const Ranking& ranking = ranking_at(rung);
        decisions.push_back(
            decide_at_rung(place, Decision::Action::kStop, describe_cutoff(place, ranking, quota(ranking))));
      }
    }
    return decisions;
  }

  // A trial that another scheduler paused may be at no rung of this one.
  [[nodiscard]] RungEntry waiting_entry(const TrialHistory& trial) const {
    const RungEntry nowhere{.rung = kNoStep, .entry = {.trial = trial.id}};
    return at_max_step(trial) ? nowhere : rung_entry_of(trial).value_or(nowhere);
  }

  void add_waiting(TrialId id) {
    if (!history()[id].paused()) return;
    const RungEntry place = waiting_entry(history()[id]);
    waiting_[place.rung].insert(place.entry);
  }

  void remove_waiting(TrialId id) {
    if (!history()[id].paused()) return;
    const RungEntry place = waiting_entry(history()[id]);
    waiting_[place.rung].erase(place.entry);
  }

  std::map<std::int64_t, std::set<TrialScore>, std::greater<>> waiting_;  // paused trials, highest rung first
};

std::unique_ptr<Scheduler> make_asha(const Value& options, const ScheduleProblem& problem) {
  return options["promote"].as_bool() ? construct<PromotingAsha>(options, problem)
                                      : construct<StoppingAsha>(options, problem);
}

}  // namespace

SchedulerKind asha_kind() {
  std::vector<OptionSchema> options = rung_options();
  options.push_back(flag_option("promote", "pause trials instead of stopping them, and resume those that rise"));
  return {.schema = {.name = "asha",
                     .help = "asynchronous successive halving: only the best third goes on from steps 1, 3, 9...",
                     .options = std::move(options)},
          .make = make_asha};
}

}  // namespace trimtab::schedule
