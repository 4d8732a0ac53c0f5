#include "schedule/sweep.h"

#include <algorithm>
#include <cmath>

namespace trimtab::schedule {
namespace {

constexpr std::int64_t kMostSteps = 200'000;

std::string spelled(const std::vector<Decision>& decisions) {
  Value all = Value::list();
  for (const Decision& decision : decisions) {
    all.push(Value::list({decision.trial, static_cast<int>(decision.action), decision.reason, decision.predicted_loss,
                          decision.clone ? decision.clone->params : Value()}));
  }
  return to_json(all);
}

}  // namespace

Sweep::Sweep(Setup setup)
    : setup_(std::move(setup)),
      problem_{.space = Space({{.name = "x", .low = 0, .high = 1}}),
               .objective = {.metric = "loss"},
               .seed = setup_.seed,
               .slots = setup_.slots,
               .trial_budget = setup_.trials},
      scheduler_(scheduler_from(setup_.name, setup_.options, problem_)),
      random_(setup_.seed) {
  while (steps_ < kMostSteps && !testing::Test::HasFailure()) {
    while (std::exchange(changed_, false)) review();
    if (std::ssize(running_) < setup_.slots && !queue_.empty()) {
      running_.push_back(queue_.front());
      queue_.pop_front();
    } else if (std::ssize(running_) < setup_.slots && more_trials()) {
      Random draw(setup_.seed + 1, static_cast<std::uint64_t>(suggested_++));
      create({.params = problem_.space.decode(problem_.space.sample(draw))});
    } else if (!running_.empty()) {
      advance(running_[random_.below(running_.size())]);
    } else {
      EXPECT_EQ(count(Status::kPaused), 0) << "trials were left waiting";
      return;
    }
  }
  EXPECT_LT(steps_, kMostSteps) << "the sweep has no end";
}

std::int64_t Sweep::count(Status status) const {
  return std::ranges::count(trials_, status, [](const Trial& trial) { return trial.seen.status; });
}

double Sweep::best_loss() const {
  double best = kNaN;
  for (const Trial& trial : trials_) {
    if (trial.seen.status != Status::kSucceeded || trial.reports.empty()) continue;
    best = std::fmin(best, trial.reports.back().loss);
  }
  return best;
}

bool Sweep::more_trials() const {
  return suggested_ < std::min(setup_.trials, scheduler_->population().value_or(setup_.trials));
}

std::unique_ptr<Scheduler> Sweep::rebuilt() const {
  auto scheduler = scheduler_from(setup_.name, setup_.options, problem_);
  for (const Trial& trial : trials_) {
    scheduler->observe(trial.seen);
    for (const Progress& report : trial.reports) scheduler->record(report);
  }
  return scheduler;
}

void Sweep::create(Observation seen) {
  seen.id = std::ssize(trials_);
  trials_.push_back({.seen = seen, .saved_step = seen.step});
  requeue(seen.id);
}

void Sweep::set(TrialId id, Status status) {
  std::erase(running_, id);
  trials_[id].seen.status = status;
  scheduler_->observe(trials_[id].seen);
  changed_ = true;
}

void Sweep::requeue(TrialId id) {
  set(id, Status::kPending);
  trials_[id].seen.step = trials_[id].saved_step;
  queue_.push_back(id);
}

void Sweep::advance(TrialId id) {
  Trial& trial = trials_[id];
  if (trial.seen.step >= setup_.length || random_.chance(setup_.fault_chance)) {
    set(id, trial.seen.step >= setup_.length ? Status::kSucceeded : Status::kFailed);
    return;
  }
  if (random_.chance(setup_.fault_chance)) {
    requeue(id);
    return;
  }
  ++steps_;
  const std::int64_t step = trial.seen.step += setup_.stride;
  Progress report{.trial = id, .step = step, .loss = setup_.loss(trial.seen.params["x"].as_number(), step, random_)};
  const bool decisive = scheduler_->decision_steps().reached(step - setup_.stride, step);
  if (setup_.checkpoints && decisive) {
    trial.saved_step = step;
    report.checkpoint = std::to_string(step);
  }
  std::erase_if(trial.reports, [step](const Progress& earlier) { return earlier.step >= step; });
  trial.reports.push_back(report);
  scheduler_->record(report);
  if (decisive) judge(id);
}

void Sweep::judge(TrialId id) {
  const Decision decision = scheduler_->judge(id);
  EXPECT_EQ(decision.trial, id);
  if (setup_.compare_with_rebuilt) {
    EXPECT_EQ(spelled({scheduler_->judge(id)}), spelled({decision}));
    const auto other = rebuilt();
    // The last outlook is a hint that may save a pause.
    if (reviewed_ && !reviewed_->more_trials) std::ignore = other->review(*reviewed_);
    EXPECT_EQ(spelled({other->judge(id)}), spelled({decision}));
  }
  apply(decision);
}

void Sweep::review() {
  if (count(Status::kPaused) == 0) return;
  reviewed_ = {.more_trials = more_trials(), .slots = setup_.slots};
  const std::vector<Decision> decisions = scheduler_->review(*reviewed_);
  if (setup_.compare_with_rebuilt) {
    EXPECT_EQ(spelled(rebuilt()->review(*reviewed_)), spelled(decisions));
  }
  for (const Decision& decision : decisions) {
    ASSERT_EQ(trials_[decision.trial].seen.status, Status::kPaused);
    apply(decision);
  }
}

void Sweep::apply(const Decision& decision) {
  const TrialId id = decision.trial;
  if (decision.action == Action::kContinue || (decision.clone && decision.clone->checkpoint.empty())) {
    if (trials_[id].seen.status == Status::kPaused) requeue(id);
    return;
  }
  EXPECT_TRUE(decision.reason.starts_with(setup_.name + ": ")) << decision.reason;
  EXPECT_TRUE(std::isfinite(decision.predicted_loss.value_or(0)));
  trials_[id].reason = decision.reason;
  trials_[id].seen.predicted_loss = decision.predicted_loss;
  const Status ended = decision.action == Action::kFinish ? Status::kSucceeded : Status::kStopped;
  set(id, decision.action == Action::kPause ? Status::kPaused : ended);
  if (!decision.clone) return;
  const Clone& clone = *decision.clone;
  EXPECT_EQ(std::stoll(clone.checkpoint), trials_[clone.donor].saved_step) << "only the latest checkpoint is held";
  create({.params = clone.params, .step = std::stoll(clone.checkpoint), .parent = clone.donor, .replaces = id});
}

}  // namespace trimtab::schedule
