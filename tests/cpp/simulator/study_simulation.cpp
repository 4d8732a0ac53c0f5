// A caller of AskAndTell that evaluates several trials at once, gives up, and is killed, beside its own books.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/error.h"
#include "engine/ask_and_tell.h"
#include "simulator/auditor.h"
#include "simulator/check.h"
#include "simulator/scenario.h"
#include "simulator/simulation.h"

namespace trimtab::simulator {
namespace {

constexpr std::int64_t kSteps = 5;

std::shared_ptr<const Configuration> random_study(Random& random) {
  const std::array<Component, 4> schedulers = {
      {{"none"}, {"median"}, {"auto"}, {"asha", Value::map({{"max_step", kSteps}})}}};
  Spec spec{.name = "study", .objectives = {{.metric = "loss", .take = take_named(kTakeNames.at(random.below(3)))}}};
  spec.space = Space({{.name = "x", .low = 0, .high = 1}});
  spec.search = {"random"};
  spec.scheduler = schedulers.at(random.below(schedulers.size()));
  if (random.chance(0.6)) spec.repeat = random_repeat(random);
  if (spec.repeat.is_set() && random.chance(0.7)) spec.limits.runs = 8 + random.below(20);
  if (random.chance(0.2)) spec.defaults = Value::map({{"x", 1.5}});
  return std::make_shared<Configuration>(Configuration{.experiment_id = "simulated", .spec = spec, .seed = 1});
}

class StudySimulation {
 public:
  StudySimulation(std::uint64_t seed, Tally& tally)
      : random_(seed), configuration_(random_study(random_)), tally_(&tally) {}

  void run() {
    open();
    for (int call = 0; call < 150; ++call) {
      study_->set_time(now_ += 1 + static_cast<Millis>(random_.below(1000)));
      act();
      commit();
    }
    check_journal(journal_, study_->experiment());
  }

 private:
  struct Evaluation {
    Millis began = 0;
    std::vector<double> losses;
  };

  void open() {
    evaluations_.clear();
    engine_.emplace(journal_.load()).set_time(now_);
    study_ = std::make_unique<AskAndTell>(*engine_, configuration_);
    study_->brief_advisors(journal_.learning_curves(study_->experiment()));
    check(study_->experiment().count_runs(TrialState::kRunning) == 0, "no evaluation outlives its caller");
  }

  void commit() {
    const std::vector<Event> events = engine_->settle().events;
    journal_.append(events, study_->experiment());
    for (const Event& event : events) {
      repeats_.before(event, stored_);
      stored_.apply(event);
      repeats_.after(event, stored_);
    }
    repeats_.check_committed(stored_);
  }

  void ask() {
    const Trial* run = study_->ask();
    if (run == nullptr) {
      const Spec& spec = configuration_->spec;
      check(spec.limits.runs || !evaluations_.empty(), "a study without limits always has a run to give");
      check(!evaluations_.empty() || study_->experiment().runs_used() >= spec.limits.runs || spec.repeat.is_auto(),
            "a study gives all its runs");
      check(!evaluations_.empty() || !is_racing(), "a race always ends");
      return;
    }
    check(evaluations_.try_emplace(run->id, Evaluation{now_}).second, "no trial is handed out twice at once");
    if (run_number(run->id) > 0) ++(*tally_)["study " + std::string(name_of(run->role->purpose)) + " runs"];
  }

  void request_race() try { study_->request_race({1 + random_.below(12), "seed"}); } catch (const InputError&) {
    ++(*tally_)["refused requests"];
  }

  [[nodiscard]] bool is_racing() const { return study_->experiment().status().race.stage != Race::Stage::kOver; }

  void act() {
    if (random_.chance(0.03)) return leave_and_come_back();
    if (random_.chance(0.004)) return request_race();
    if (evaluations_.empty() || (evaluations_.size() < 3 && random_.chance(0.2))) return ask();
    const auto chosen =
        std::next(evaluations_.begin(), static_cast<std::ptrdiff_t>(random_.below(evaluations_.size())));
    if (random_.chance(0.03)) {
      study_->abandon(chosen->first, random_.chance(0.5) ? TrialState::kFailed : TrialState::kCanceled, "given up");
    } else if (!take_step(chosen->first, chosen->second)) {
      return;
    }
    ++(*tally_)["study trials " + std::string(name_of(study_->experiment().run(chosen->first).state))];
    evaluations_.erase(chosen);
  }

  void leave_and_come_back() {
    const bool is_killed = random_.chance(0.5);
    ++(*tally_)[is_killed ? "killed studies" : "closed studies"];
    if (is_racing()) ++(*tally_)["studies left in a race"];
    if (!is_killed) study_->end_run();
    commit();
    open();
  }

  // Returns whether the trial has ended.
  bool take_step(TrialId id, Evaluation& evaluation) {
    const double loss = evaluation.losses.emplace_back(random_.uniform());
    const auto step = std::ssize(evaluation.losses);
    if (!study_->report(id, step, Value::map({{"loss", loss}})) && step < kSteps) return false;
    const Trial& trial = study_->experiment().run(id);
    const bool was_stopped = trial.state == TrialState::kStopped;
    study_->tell(id, was_stopped ? Value::map({{"loss", -1.0}, {"latency", 2}}) : Value::map({{"latency", 2}}));
    check(trial.is_concluded() && trial.result.metrics["latency"] == 2, "a closing metric is kept");
    check(trial.result.value(objective()) == expected_value(evaluation.losses), "the value is this evaluation's");
    check(trial.attempts.back().ended - trial.attempts.back().started == now_ - evaluation.began,
          "an evaluation has its duration");
    return true;
  }

  [[nodiscard]] const Objective& objective() const { return configuration_->spec.objectives.front(); }

  [[nodiscard]] double expected_value(const std::vector<double>& losses) const {
    if (objective().take == Objective::Take::kLast) return losses.back();
    if (objective().take == Objective::Take::kBest) return std::ranges::min(losses);
    return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size());
  }

  Random random_;
  std::shared_ptr<const Configuration> configuration_;
  Tally* tally_;
  Millis now_ = 1'000'000;
  Journal journal_ = Journal::in_memory();
  Experiment stored_;
  RepeatAuditor repeats_;
  std::optional<Engine> engine_;
  std::unique_ptr<AskAndTell> study_;
  std::map<TrialId, Evaluation> evaluations_;
};

}  // namespace

void simulate_study(std::uint64_t seed, Tally& tally) { StudySimulation(seed, tally).run(); }

}  // namespace trimtab::simulator
