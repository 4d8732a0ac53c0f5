// Replays recorded learning curves under a searcher and a scheduler, for curve_quality.py. Unlike a Study, it can
// pause and resume trials. It speaks JSON, one value a line, and all numbers are losses:
//
//   {"space", "search", "scheduler", "seed", "budget"}  It asks for each trial's curve with {"params": ...}, is given a
//                                                       list, and ends with {"losses": [one for each step spent],
//                                                       "trials": [{"curve", "was_stopped"}]}.
//     "target", optional                                The run ends once a loss is this low.
//     "weights", optional                               The AutoWeights of the scheduler `auto`, by name.
//     "source", optional                                The "trials" of another run, which only the scheduler learns
//     from.
//   {"reports", "end"}                                  It gives the forecast's 5%, 50% and 95% points, or null.
#include <algorithm>
#include <deque>
#include <iostream>

#include "config/load.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "dialects/dialects.h"
#include "dialects/nni/space.h"
#include "schedule/auto.h"
#include "schedule/base_scheduler.h"
#include "schedule/curve_lesson.h"
#include "schedule/forecast.h"
#include "schedule/scheduler.h"
#include "search/searcher.h"

namespace trimtab {
namespace {

using Action = Decision::Action;
using Status = Observation::Status;

Value receive() {
  std::string line;
  return std::getline(std::cin, line) ? parse_json(line) : Value();
}

void send(const Value& message) { std::cout << to_json(message) << '\n' << std::flush; }

// The baseline "one step for all, then finish the best few" (Egele et al. 2024), in rounds. A round spends as many
// steps on first steps as on finishing, so that the baseline has results long before the budget ends.
class OneStep final : public schedule::BaseScheduler {
 public:
  OneStep(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("one-step", options, problem.objective, {.at = {1}}),
        round_(kFinished * options["mean_steps"].as_int()) {}

  std::vector<Decision> review(const SweepState& sweep_state) override {
    const std::int64_t count = std::ssize(history().trials());
    if (!history().pending().empty() || (sweep_state.more_trials && count < reviewed_ + round_)) return {};
    reviewed_ = count;
    std::vector<Decision> resumed;
    const schedule::Ranking& ranking = ranking_at(1);
    for (std::int64_t place = 0; place < ranking.size() && std::ssize(resumed) < kFinished; ++place) {
      const schedule::TrialHistory& trial = history()[ranking.at(place).trial];
      if (trial.paused()) resumed.push_back(proceed(trial));
    }
    return resumed;
  }

 private:
  static constexpr std::int64_t kFinished = 3;

  Decision verdict(const schedule::TrialHistory& trial) override { return pause(trial, "the round is not over"); }

  std::int64_t round_;
  std::int64_t reviewed_ = 0;
};

CurveLesson lesson_from(const Value& trials) {
  schedule::SourceCurves curves;
  for (const Value& trial : trials.items()) {
    schedule::Curve curve;
    std::int64_t step = 0;
    for (const Value& loss : trial["curve"].items()) curve.add(++step, loss.as_number());
    if (!curve.empty()) curves.add(curve, curve.last().best, trial["was_stopped"].as_bool());
  }
  return curves.lesson();
}

std::unique_ptr<Scheduler> scheduler_of(const Value& request, const Component& choice, const ScheduleProblem& problem) {
  if (choice.name == "one-step") return std::make_unique<OneStep>(choice.options, problem);
  const Value& weights = request["weights"];
  if (weights.is_null()) return make_scheduler(choice, problem);
  return schedule::make_auto(choice.options, problem,
                             {.rivals = weights["rivals"].as_number(),
                              .leaders = weights["leaders"].as_number(),
                              .shortfall = weights["shortfall"].as_number(),
                              .trend = weights["trend"].as_number()});
}

// One trial runs at a time, and its best loss counts.
class Replay {
 public:
  explicit Replay(const Value& request)
      : space_(load_space(native_space(request["space"]))),
        budget_(request["budget"].as_int()),
        target_(request["target"].maybe_number()) {
    const auto seed = static_cast<std::uint64_t>(request["seed"].as_int());
    const Value& choice = request["scheduler"];
    const Component scheduler = choice["name"] == "one-step"
                                    ? Component{.name = "one-step", .options = choice}
                                    : load_component(choice, "scheduler", scheduler_schemas(), space_);
    searcher_ = make_searcher(load_component(request["search"], "search", searcher_schemas(), space_),
                              {.space = space_, .seed = seed, .scheduler = scheduler});
    scheduler_ = scheduler_of(request, scheduler,
                              {.space = space_,
                               .objective = {.metric = "loss", .take = Objective::Take::kBest},
                               .seed = seed,
                               .sources = {{.curves = lesson_from(request["source"])}}});
    if (scheduler_) decision_steps_ = scheduler_->decision_steps();
  }

  // Ends short of the budget if the space is used up.
  Value run() {
    while (std::ssize(spent_) < budget_ && (!queue_.empty() || add_trial() || review(false))) {
      Trial& trial = trials_.at(static_cast<std::size_t>(queue_.front()));
      queue_.pop_front();
      train(trial);
      if (target_ && trial.seen.losses.at(0) <= *target_) break;
      review(true);
    }
    Value trials = Value::list();
    for (const Trial& trial : trials_) {
      trials.push(Value::map({{"curve", Value::List(trial.curve.begin(), trial.curve.begin() + trial.seen.step)},
                              {"was_stopped", trial.seen.status != Status::kSucceeded}}));
    }
    return Value::map({{"losses", Value::list_of(spent_)}, {"trials", std::move(trials)}});
  }

 private:
  struct Trial {
    Observation seen;
    Value::List curve;
  };

  bool add_trial() {
    const TrialId id = std::ssize(trials_);
    const std::optional<Params> params = searcher_->suggest(id);
    if (!params) return false;
    send(Value::map({{"params", params_for_trial(space_, *params)}}));
    trials_.push_back({.seen = {.id = id, .params = *params}, .curve = receive().items()});
    apply(trials_.back(), {});
    return true;
  }

  void train(Trial& trial) {
    Observation& seen = trial.seen;
    while (seen.step < std::ssize(trial.curve)) {
      const double loss = trial.curve[static_cast<std::size_t>(seen.step++)].as_number();
      spent_.push_back(loss);
      if (seen.losses.empty() || loss < seen.losses[0]) seen.losses = {loss};
      if (!scheduler_) continue;
      const Progress report{.trial = seen.id, .step = seen.step, .loss = loss};
      searcher_->progress(report);
      scheduler_->record(report);
      if (!decision_steps_.reached(seen.step - 1, seen.step)) continue;
      if (const Decision decision = scheduler_->judge(seen.id); decision.action != Action::kContinue) {
        apply(trial, decision);
        return;
      }
    }
    apply(trial, {.action = Action::kFinish});
  }

  // Whether a trial was resumed.
  bool review(bool more_trials) {
    if (!scheduler_) return false;
    for (const Decision& decision : scheduler_->review({.more_trials = more_trials})) {
      apply(trials_.at(static_cast<std::size_t>(decision.trial)), decision);
    }
    return !queue_.empty();
  }

  void apply(Trial& trial, const Decision& decision) {
    switch (decision.action) {
      case Action::kContinue: trial.seen.status = Status::kPending; break;
      case Action::kPause: trial.seen.status = Status::kPaused; break;
      case Action::kStop: trial.seen.status = Status::kStopped; break;
      case Action::kFinish: trial.seen.status = Status::kSucceeded; break;
      case Action::kReplace: throw std::runtime_error("a recorded curve cannot be cloned");
    }
    if (decision.action == Action::kContinue) queue_.push_back(trial.seen.id);
    trial.seen.predicted_loss = decision.predicted_loss;
    searcher_->observe(trial.seen);
    if (scheduler_) scheduler_->observe(trial.seen);
  }

  Space space_;
  std::int64_t budget_;
  std::optional<double> target_;
  std::unique_ptr<Searcher> searcher_;
  std::unique_ptr<Scheduler> scheduler_;
  DecisionSteps decision_steps_;
  std::vector<Trial> trials_;
  std::deque<TrialId> queue_;
  std::vector<double> spent_;
};

Value forecast(const Value& request) {
  schedule::Curve curve;
  std::int64_t step = 0;
  for (const Value& loss : request["reports"].items()) curve.add(++step, loss.as_number());
  const auto fitted = schedule::Forecast::fit(curve.reports(), request["end"].as_int(), Objective::Take::kLast);
  return fitted ? Value::list({fitted->quantile(0.05), fitted->quantile(0.5), fitted->quantile(0.95)}) : Value();
}

}  // namespace
}  // namespace trimtab

int main() {
  using namespace trimtab;
  try {
    for (Value request = receive(); !request.is_null(); request = receive()) {
      send(request.find("reports") != nullptr ? forecast(request) : Replay(request).run());
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
