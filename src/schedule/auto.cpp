// trimtab's own early stopping rule. It ranks a trial among the others at the same step, and learns from the sweep's
// best trials (the leaders) how low a rank can still win. That alone would confirm its own bias, since a stopped trial
// never becomes a leader. So a share of the steps goes to scouts: trials that continue at any rank while they improve
// fast enough.
#include "schedule/auto.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule/base_scheduler.h"
#include "schedule/curve_lesson.h"
#include "schedule/registry.h"
#include "schedule/rungs.h"
#include "schedule/trend_ranking.h"

namespace trimtab::schedule {
namespace {

constexpr double kRungFactor = 1.3;
constexpr TrialId kWindow = 1000;             // only so many of the latest trials are compared, to bound the cost
constexpr double kEarliestShare = 1.0 / 500;  // no trial is stopped before this share of the horizon
constexpr double kUnknownHorizon = 20;        // until a trial has finished, the horizon is this times the present step

constexpr double kScoutsUnderALimit = 20;  // extra scouts under a limit on trials, where a stopped one is not replaced
constexpr double kLeastPace = 0.5;
constexpr double kUpsetShare = 0.4;       // every trial is a scout if this share of trials started ahead of the leaders
constexpr double kSlowStartShare = 0.02;  // a slow starter has made less than this share of its whole gain
constexpr double kNegligibleGap = 0.05;

// After so many full trials' worth of steps without a new best, stagnation is 1. The next best result is then more
// likely to be among the trials that are cut short, so the cutoff is relaxed.
constexpr double kFullStagnation = 8;

// The sources count as much as so many full trials of this sweep. They can at most halve or quadruple the leaders'
// rank, since stopping too early costs more than stopping too late.
constexpr double kSourcesWorth = 10;
constexpr double kLeastSourceFactor = 0.5;
constexpr double kMostSourceFactor = 4;

// What the cutoff, the worst rank that continues, is computed from.
struct CutoffInputs {
  double earliness = 0;     // 0 at the horizon, and 1 at about a fiftieth of it
  double rivals = 0;        // how many trials are ranked
  double leader_rank = 1;   // where the best trials stood at this step
  double gap = 0;           // the trial's shortfall if it gains what the best trial gained from here
  double lag = 0;           // its shortfall if it follows its own trend
  double stagnation = 0;    // the steps spent since the best trial, scaled to [0, 1]
  double source_share = 0;  // how much of `leader_rank` is from sources

  [[nodiscard]] double cutoff(const AutoWeights& weights) const {
    // The leaders of a sweep may just be those that were let through, so more ranks continue than theirs. Sources are a
    // second opinion, which halves that margin.
    const double margin = weights.rivals * earliness * std::log(rivals) * (1 - (source_share / 2));
    const double learnt = weights.leaders * (1 + earliness) * std::log(leader_rank);
    const double own = weights.shortfall * (gap + lag) * (1 - stagnation);
    return std::max(std::floor(0.5 + std::exp(margin + learnt + stagnation - own)), 1.0);
  }
};

// The log of the gain that a trial needs over the gain that it can expect, within [-1, 1].
double shortfall(double needed, double expected) {
  const double ratio = needed / expected;
  return ratio > 0 ? std::clamp(std::log(ratio), -1.0, 1.0) : 1;
}

double length_of(const TrialHistory& trial) {
  return static_cast<double>(std::max<std::int64_t>(trial.curve.last_step(), 0));
}

double scout_share(const Value& options, const ScheduleProblem& problem) {
  const double extra = problem.trial_budget ? kScoutsUnderALimit / static_cast<double>(*problem.trial_budget) : 0;
  return options["scouts"].maybe_number().value_or(0.08 + extra);
}

class Auto final : public BaseScheduler {
 public:
  Auto(const Value& options, const ScheduleProblem& problem, const AutoWeights& weights = {})
      : BaseScheduler("auto", options, problem.objective, geometric_rungs("auto", options, kRungFactor)),
        weights_(weights),
        scout_share_(scout_share(options, problem)) {
    for (const EarlierSweep& source : problem.sources) {
      if (!source.curves.is_blank()) lessons_.push_back(source.curves);
    }
  }

  void observe(const Observation& trial) override {
    scores_.erase(score_of(trial.id));
    BaseScheduler::observe(trial);
    final_losses_.resize(history().trials().size());
    const bool has_result = !history()[trial.id].live() && !trial.losses.empty();
    final_losses_[static_cast<std::size_t>(trial.id)] = has_result ? std::optional(trial.losses.front()) : std::nullopt;
    add_score(trial.id);
  }

  void record(const Progress& report) override {
    scores_.erase(score_of(report.trial));
    BaseScheduler::record(report);
    final_losses_.resize(history().trials().size());
    add_score(report.trial);
  }

 private:
  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const Curve::Report& now = trial.curve.last();
    const std::vector<const TrialHistory*> leaders = leaders_other_than(trial.id);
    if (now.step < own_steps().at.front() || leaders.empty()) return proceed(trial);
    const TrendRanking ranking = ranking_for(trial, leaders);
    const double projected = ranking.projected_loss(trial).value_or(NAN);
    if (!may_stop_any(ranking, projected)) return proceed(trial);
    const TrialScore best = score_of(leaders.front()->id);
    if (std::isnan(now.loss)) {
      return stop(trial, fmt::format("{} is NaN, while trial {} has reached {}", objective().metric, best.trial,
                                     number(best.loss)));
    }
    if (static_cast<double>(now.step) < kEarliestShare * ranking.end()) return proceed(trial);

    const CutoffInputs inputs = cutoff_inputs(trial, ranking, best);
    const double cutoff = inputs.cutoff(weights_);
    const std::int64_t rank = ranking.rank_of(projected);
    if (static_cast<double>(rank) <= cutoff || sets_records(trial, best.loss)) return proceed(trial);
    if (inputs.gap < kNegligibleGap && started_slowly(best, now.step)) return proceed(trial);
    if (may_catch_up(trial, best.loss, ranking.end()) && is_scout(trial.id, ranking)) return proceed(trial);
    return stop(
        trial, fmt::format("{} ranks {} of {} trials by value and rate of improvement, and {}. That cutoff "
                           "follows from how early the step is, the gap to the best result ({} in trial {}), "
                           "and the rank that the best trials{} had at this step (about {:.0f})",
                           named(now.loss), rank, inputs.rivals, only_the_best(std::llround(cutoff)), number(best.loss),
                           best.trial, lessons_.empty() ? "" : " of this sweep and its sources", inputs.leader_rank));
  }

  // Whether the trial has beaten `record`, and has done so since about the rung before.
  [[nodiscard]] static bool sets_records(const TrialHistory& trial, double record) {
    const Curve::Report& now = trial.curve.last();
    const auto best_report = std::ranges::partition_point(
        trial.curve.reports(), [&](const Curve::Report& report) { return ranks_before(now.best, report.best); });
    return now.best < record && static_cast<double>(now.step) <= kRungFactor * static_cast<double>(best_report->step);
  }

  [[nodiscard]] std::vector<const TrialHistory*> leaders_other_than(TrialId judged) const {
    std::vector<const TrialHistory*> leaders;
    for (auto next = scores_.begin(); next != scores_.end() && leaders.size() < kLeaders; ++next) {
      if (next->trial != judged) leaders.push_back(&history()[next->trial]);
    }
    return leaders;
  }

  [[nodiscard]] TrendRanking ranking_for(const TrialHistory& judged,
                                         const std::vector<const TrialHistory*>& leaders) const {
    const TrialId first = std::max<TrialId>(std::ssize(history().trials()) - kWindow, 0);
    std::vector<const TrialHistory*> rivals = leaders;
    std::erase_if(rivals, [first](const TrialHistory* leader) { return leader->id >= first; });
    for (const TrialHistory& trial : history().trials().subspan(static_cast<std::size_t>(first))) {
      if (trial.id != judged.id && is_comparable(trial)) rivals.push_back(&trial);
    }
    const std::int64_t step = judged.curve.last_step();
    double end = static_cast<double>(step) * (results().empty() ? kUnknownHorizon : 1);
    for (const TrialHistory* rival : rivals) end = std::max(end, static_cast<double>(rival->curve.last_step()));
    if (const auto given = max_step()) end = static_cast<double>(*given);
    return {std::move(rivals), leaders, {.step = step, .end = end, .trend = weights_.trend}};
  }

  // Whether some trial has finished, or a better one is still running. This keeps a sweep from stopping every trial.
  [[nodiscard]] bool may_stop_any(const TrendRanking& ranking, double projected) const {
    return !results().empty() || std::ranges::any_of(history().pending(), [&](TrialId id) {
      const auto other = ranking.projected_loss(history()[id]);
      return other && ranks_before(*other, projected);
    });
  }

  [[nodiscard]] CutoffInputs cutoff_inputs(const TrialHistory& trial, const TrendRanking& ranking,
                                           TrialScore best) const {
    const Curve::Report& now = trial.curve.last();
    const double distance = log_distance(now.step, ranking.end());
    CutoffInputs inputs{.earliness = distance / 4,
                        .rivals = static_cast<double>(ranking.size() + 1),
                        .leader_rank = ranking.leaders_rank(),
                        .stagnation = std::min(steps_after(best.trial) / (kFullStagnation * ranking.end()), 1.0)};
    if (!lessons_.empty()) add_sources(inputs, static_cast<double>(now.step), ranking.end());
    if (now.best <= best.loss) return inputs;
    const double needed = now.best - best.loss;
    const TrialHistory& leader = history()[best.trial];
    const Curve::Report* then = leader.curve.as_of(now.step);
    if (then != nullptr && !leader.live()) inputs.gap = shortfall(needed, then->best - best.loss);
    // A trial without a trend yet is given the best one.
    const auto slope = slope_at(trial.curve, now);
    inputs.lag = slope ? shortfall(needed, -*slope * distance) : -1;
    return inputs;
  }

  // Moves the leaders' rank towards the one that the sources foretell, by less as this sweep spends more steps.
  void add_sources(CutoffInputs& inputs, double step, double end) const {
    const double factor = foretold_rank(lessons_, step / end, inputs.rivals) / inputs.leader_rank;
    inputs.source_share = kSourcesWorth / (kSourcesWorth + (steps_after(-1) / end));
    inputs.leader_rank *= std::pow(std::clamp(factor, kLeastSourceFactor, kMostSourceFactor), inputs.source_share);
  }

  [[nodiscard]] double steps_after(TrialId id) const {
    const TrialId count = std::ssize(history().trials());
    double steps = 0;
    for (TrialId later = std::max(id + 1, count - kWindow); later < count; ++later)
      steps += length_of(history()[later]);
    return steps;
  }

  // Whether the best trial had not begun to learn by twice this step.
  [[nodiscard]] bool started_slowly(TrialScore best, std::int64_t step) const {
    const Curve& curve = history()[best.trial].curve;
    const double start = curve.reports().front().loss;
    const Curve::Report* later = curve.as_of(std::min(step, INT64_MAX / 2) * 2);
    return later != nullptr && start - later->best < kSlowStartShare * (start - best.loss);
  }

  // Whether the trial reaches `goal` by `end` if it gains as step^pace from here. That is optimistic, since most curves
  // flatten sooner. The larger the scouts' share, the higher the pace, up to a straight line.
  [[nodiscard]] bool may_catch_up(const TrialHistory& trial, double goal, double end) const {
    const double pace = std::clamp(scout_share_, kLeastPace, 1.0);
    const Curve::Report& now = trial.curve.last();
    const auto slope = slope_at(trial.curve, now);
    const double reach = std::expm1(pace * log_distance(now.step, end)) / pace;
    return !slope || now.best + (std::min(*slope, 0.0) * reach) <= goal;
  }

  [[nodiscard]] bool is_scout(TrialId id, const TrendRanking& ranking) const {
    if (scout_share_ == 0) return false;
    return is_scouts_turn(id) || ranking.share_ahead_of_leaders(own_steps().at.front()) >= kUpsetShare;
  }

  // Whether the scouts before this trial have used less than their share of the steps. A scout that set a new best
  // result was worth its steps anyway, and is not charged.
  [[nodiscard]] bool is_scouts_turn(TrialId id) const {
    double steps = 0;
    double scouted = 0;
    double record = INFINITY;
    for (TrialId earlier = std::max<TrialId>(id - kWindow, 0); earlier < id; ++earlier) {
      const TrialHistory& trial = history()[earlier];
      if (trial.curve.empty()) continue;
      const double length = length_of(trial);
      const double result = score_of(earlier).loss;
      if (scouted < scout_share_ * steps && !(trial.succeeded() && result < record)) scouted += length;
      steps += length;
      record = std::fmin(record, result);
    }
    return scouted < scout_share_ * steps;
  }

  // Whether others are compared with this trial. One that crashed or broke a constraint sets no standard. A stopped one
  // counts, since it may just not have reported the constraint's metric yet.
  [[nodiscard]] static bool is_comparable(const TrialHistory& trial) {
    const bool sound = trial.live() || trial.status == Observation::Status::kStopped;
    return !trial.curve.empty() && (sound || (trial.succeeded() && trial.feasible));
  }

  // The trial's result, or what the result would be if the trial ended now.
  [[nodiscard]] TrialScore score_of(TrialId id) const {
    const Curve& curve = history()[id].curve;
    if (curve.empty()) return {.loss = NAN, .trial = id};
    return {.loss = final_losses_[static_cast<std::size_t>(id)].value_or(score(curve.last())), .trial = id};
  }

  void add_score(TrialId id) {
    const TrialScore entry = score_of(id);
    if (is_comparable(history()[id]) && std::isfinite(entry.loss)) scores_.insert(entry);
  }

  AutoWeights weights_;
  double scout_share_;
  std::vector<CurveLesson> lessons_;
  std::vector<std::optional<double>> final_losses_;  // by id: the result of a trial that has ended
  std::set<TrialScore> scores_;                      // the comparable trials with a finite result, best first
};

}  // namespace

std::unique_ptr<Scheduler> make_auto(const Value& options, const ScheduleProblem& problem, const AutoWeights& weights) {
  return std::make_unique<Auto>(auto_kind().schema.with_defaults(options), problem, weights);
}

SchedulerKind auto_kind() {
  return {.schema = {.name = "auto",
                     .help = "stops trials that rank lower than this sweep's best did at the same step",
                     .options = {max_step_option(), min_step_option(),
                                 number_option("scouts", {}, 0, 1,
                                               "the share of all steps that goes to looking for slow starters; by "
                                               "default 0.08 + 20 / limits.trials")}},
          .make = construct<Auto>};
}

}  // namespace trimtab::schedule
