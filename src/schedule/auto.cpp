// Ranks a trial among the others at the same step, and learns from the sweep's best trials how low a rank can still
// win. That alone would confirm its own bias, since a trial that is stopped never becomes one of the best. So a share
// of the training goes to scouts, which go on at any rank for as long as they improve fast enough.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule/base_scheduler.h"
#include "schedule/field.h"
#include "schedule/kinds.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

constexpr double kRungFactor = 1.3;
constexpr TrialId kWindow = 1000;             // of the latest trials; it bounds the cost of a verdict
constexpr double kEarliestShare = 1.0 / 500;  // of the horizon
constexpr double kUnknownHorizon = 20;        // times the present step
constexpr std::size_t kLeaders = 5;

constexpr std::int64_t kFirstScouts = 8;  // so few trials have taught nothing yet
constexpr double kScoutsOfALimit = 20;    // where trials are limited, one that is stopped is not made up for by another
constexpr double kLeastPace = 0.5;
constexpr double kUpsetShare = 0.4;     // with so many trials ahead of the best at first, every trial is a scout
constexpr double kDormantShare = 0.02;  // of the best trial's whole gain
constexpr double kNoDistance = 0.05;

// When fresh trials have long stopped bringing records, the next is more likely among those that were cut short.
constexpr double kFullDrought = 8;  // in trials of full length
constexpr double kScoutsOfADrought = 0.3;

// What the worst rank that goes on depends on.
struct Situation {
  double earliness = 0;    // 0 at the horizon, and 1 at a fiftieth of it
  double rivals = 0;       // how many trials are ranked
  double leader_rank = 1;  // where the best trials stood at this step
  double distance = 0;     // log of how much more it has to gain than the best had, from -1 to 1
  double staleness = 0;    // log of its step over that of its best report
  double drought = 0;      // the steps spent since the best trial, from 0 to 1
  bool has_trend = false;

  // The weights were fitted to recorded and made-up curves. bench/curve_quality.py measures them.
  [[nodiscard]] double worst_rank() const {
    const double prior = (earliness * (0.68 + (0.34 * std::log(rivals)))) + (has_trend ? -0.25 : 0.25);
    const double learnt = (0.56 + (0.68 * earliness)) * std::log(leader_rank);
    const double own = (0.93 * distance * (1 - drought)) + (0.38 * staleness);
    return std::max(std::floor(0.5 + std::exp(prior + learnt + drought - own)), 1.0);
  }
};

double length_of(const TrialHistory& trial) {
  return static_cast<double>(std::max<std::int64_t>(trial.curve.last_step(), 0));
}

double scout_share(const Value& options, const ScheduleProblem& problem) {
  const double extra = problem.trial_budget ? kScoutsOfALimit / static_cast<double>(*problem.trial_budget) : 0;
  return options["scouts"].maybe_number().value_or(0.08 + extra);
}

class Auto final : public BaseScheduler {
 public:
  Auto(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("auto", options, problem.objective),
        rungs_(geometric_rungs(options["min_step"].as_int(), kRungFactor, max_step())),
        scout_share_(scout_share(options, problem)) {
    check_below_max_step("auto", options, "min_step");
  }

  void observe(const Observation& trial) override {
    standings_.erase(standing_of(trial.id));
    BaseScheduler::observe(trial);
    told_.resize(history().trials().size());
    const bool told = !history()[trial.id].live() && !trial.losses.empty();
    told_[static_cast<std::size_t>(trial.id)] = told ? std::optional(trial.losses.front()) : std::nullopt;
    enlist(trial.id);
  }

  void record(const Progress& report) override {
    standings_.erase(standing_of(report.trial));
    BaseScheduler::record(report);
    told_.resize(history().trials().size());
    enlist(report.trial);
  }

 private:
  [[nodiscard]] DecisionSteps own_steps() const override { return {.at = rungs_}; }

  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const Curve::Report& now = trial.curve.last();
    const std::vector<const TrialHistory*> leaders = leaders_beside(trial.id);
    if (now.step < rungs_.front() || leaders.empty()) return proceed(trial);
    const Field field = field_for(trial, leaders);
    const double prospect = field.prospect_of(trial).value_or(NAN);
    if (!has_successor(field, prospect)) return proceed(trial);
    const Standing best = standing_of(leaders.front()->id);
    if (std::isnan(now.loss)) {
      return stop(trial,
                  fmt::format("{} is NaN, where trial {} has {}", objective().metric, best.trial, number(best.loss)));
    }
    if (static_cast<double>(now.step) < kEarliestShare * field.end()) return proceed(trial);

    const Situation situation = situation_of(trial, field, best);
    const std::int64_t rank = field.rank_of(prospect);
    const bool sets_records = now.best < best.loss && situation.staleness <= std::log(kRungFactor);
    if (static_cast<double>(rank) <= situation.worst_rank() || sets_records) return proceed(trial);
    if (situation.distance < kNoDistance && was_dormant(best, now.step)) return proceed(trial);
    if (may_catch_up(trial, best.loss, field.end()) && is_scout(trial.id, field, situation.drought)) {
      return proceed(trial);
    }
    return stop(trial, fmt::format("{} ranks {} of {} by level and trend; the best trials ranked about {:.0f} here "
                                   "(trial {} has reached {}), and going on takes rank {:.0f}",
                                   named(now.loss), rank, situation.rivals, situation.leader_rank, best.trial,
                                   number(best.loss), situation.worst_rank()));
  }

  [[nodiscard]] std::vector<const TrialHistory*> leaders_beside(TrialId judged) const {
    std::vector<const TrialHistory*> leaders;
    for (auto next = standings_.begin(); next != standings_.end() && leaders.size() < kLeaders; ++next) {
      if (next->trial != judged) leaders.push_back(&history()[next->trial]);
    }
    return leaders;
  }

  [[nodiscard]] Field field_for(const TrialHistory& judged, const std::vector<const TrialHistory*>& leaders) const {
    const TrialId first = std::max<TrialId>(std::ssize(history().trials()) - kWindow, 0);
    std::vector<const TrialHistory*> rivals = leaders;
    std::erase_if(rivals, [first](const TrialHistory* leader) { return leader->id >= first; });
    for (const TrialHistory& trial : history().trials().subspan(static_cast<std::size_t>(first))) {
      if (trial.id != judged.id && counts(trial)) rivals.push_back(&trial);
    }
    const std::int64_t step = judged.curve.last_step();
    double end = static_cast<double>(step) * (results().empty() ? kUnknownHorizon : 1);
    for (const TrialHistory* rival : rivals) end = std::max(end, static_cast<double>(rival->curve.last_step()));
    if (const auto given = max_step()) end = static_cast<double>(*given);
    return {std::move(rivals), leaders, step, end};
  }

  // Whether a trial has finished, or a better one is on its way there. So one always does.
  [[nodiscard]] bool has_successor(const Field& field, double prospect) const {
    return !results().empty() || std::ranges::any_of(history().pending(), [&](TrialId id) {
      const auto other = field.prospect_of(history()[id]);
      return other && ranks_before(*other, prospect);
    });
  }

  [[nodiscard]] Situation situation_of(const TrialHistory& trial, const Field& field, Standing best) const {
    const Curve::Report& now = trial.curve.last();
    const auto best_report = std::ranges::partition_point(
        trial.curve.reports(), [&](const Curve::Report& report) { return ranks_before(now.best, report.best); });
    Situation situation{
        .earliness = std::min(log_distance(now.step, field.end()) / 4, 1.25),
        .rivals = static_cast<double>(field.size() + 1),
        .leader_rank = field.leaders_rank(),
        .staleness = log_distance(std::max<std::int64_t>(best_report->step, 1), static_cast<double>(now.step)),
        .drought = std::min(steps_after(best.trial) / (kFullDrought * field.end()), 1.0),
        .has_trend = slope_at(trial.curve, now).has_value()};
    const TrialHistory& leader = history()[best.trial];
    const Curve::Report* then = leader.curve.as_of(now.step);
    if (then != nullptr && !leader.live() && now.best > best.loss) {
      const double ratio = (now.best - best.loss) / (then->best - best.loss);
      situation.distance = ratio > 0 ? std::clamp(std::log(ratio), -1.0, 1.0) : 1;
    }
    return situation;
  }

  [[nodiscard]] double steps_after(TrialId id) const {
    const TrialId count = std::ssize(history().trials());
    double steps = 0;
    for (TrialId later = std::max(id + 1, count - kWindow); later < count; ++later)
      steps += length_of(history()[later]);
    return steps;
  }

  // Whether the best trial had not begun to learn by twice this step.
  [[nodiscard]] bool was_dormant(Standing best, std::int64_t step) const {
    const Curve& curve = history()[best.trial].curve;
    const double start = curve.reports().front().loss;
    const Curve::Report* later = curve.as_of(std::min(step, INT64_MAX / 2) * 2);
    return later != nullptr && start - later->best < kDormantShare * (start - best.loss);
  }

  // If it gains as step^pace from here, which is hopeful: most curves flatten sooner. The more steps there are for
  // scouts, the more hope is allowed, up to a straight line.
  [[nodiscard]] bool may_catch_up(const TrialHistory& trial, double goal, double end) const {
    const double pace = std::clamp(scout_share_, kLeastPace, 1.0);
    const Curve::Report& now = trial.curve.last();
    const auto slope = slope_at(trial.curve, now);
    const double reach = std::expm1(pace * log_distance(now.step, end)) / pace;
    return !slope || now.best + (std::min(*slope, 0.0) * reach) <= goal;
  }

  [[nodiscard]] bool is_scout(TrialId id, const Field& field, double drought) const {
    if (scout_share_ == 0) return false;
    return field.size() < kFirstScouts || field.share_ahead_of_leaders(rungs_.front()) >= kUpsetShare ||
           is_scouts_turn(id, scout_share_ + (kScoutsOfADrought * drought));
  }

  // It is if the scouts before it have used less than their share of the steps. One that set a record was
  // worth its steps anyway, and is not charged.
  [[nodiscard]] bool is_scouts_turn(TrialId id, double share) const {
    double steps = 0;
    double scouted = 0;
    double record = INFINITY;
    for (TrialId earlier = std::max<TrialId>(id - kWindow, 0); earlier < id; ++earlier) {
      const TrialHistory& trial = history()[earlier];
      if (trial.curve.empty()) continue;
      const double length = length_of(trial);
      const double result = standing_of(earlier).loss;
      if (scouted < share * steps && !(trial.succeeded() && result < record)) scouted += length;
      steps += length;
      record = std::fmin(record, result);
    }
    return scouted < share * steps;
  }

  // A trial that crashed or broke a constraint sets no standard. A stopped one may just not have reported that metric.
  [[nodiscard]] static bool counts(const TrialHistory& trial) {
    const bool sound = trial.live() || trial.status == Observation::Status::kStopped;
    return !trial.curve.empty() && (sound || (trial.succeeded() && trial.feasible));
  }

  // By its result, or by what that would be if it ended now.
  [[nodiscard]] Standing standing_of(TrialId id) const {
    const Curve& curve = history()[id].curve;
    if (curve.empty()) return {.loss = NAN, .trial = id};
    return {.loss = told_[static_cast<std::size_t>(id)].value_or(score(curve.last())), .trial = id};
  }

  void enlist(TrialId id) {
    const Standing standing = standing_of(id);
    if (counts(history()[id]) && std::isfinite(standing.loss)) standings_.insert(standing);
  }

  std::vector<std::int64_t> rungs_;
  double scout_share_;
  std::vector<std::optional<double>> told_;  // by id: the result of a trial that has ended
  std::set<Standing> standings_;             // all that count and have a finite result, best first
};

}  // namespace

Kind auto_kind() {
  return {.schema = {.name = "auto",
                     .help = "stops trials that rank lower than this sweep's best did at the same step",
                     .options = {max_step_option(), min_step_option(),
                                 number_option("scouts", {}, 0, 1,
                                               "the share of all steps that goes to looking for slow starters; by "
                                               "default 0.08 + 20 / limits.trials")}},
          .make = construct<Auto>};
}

}  // namespace trimtab::schedule
