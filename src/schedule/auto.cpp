// Ranks a trial among the others at the same step, and learns from the sweep's best trials how low a rank can still
// win. That alone would confirm its own bias, since a trial that is stopped never becomes one of the best. So a share
// of the training goes to scouts, which go on at any rank for as long as they improve fast enough.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schedule/base_scheduler.h"
#include "schedule/kinds.h"
#include "schedule/rungs.h"

namespace trimtab::schedule {
namespace {

constexpr double kRungFactor = 1.3;
constexpr TrialId kWindow = 1000;             // of the latest trials; it bounds the cost of a verdict
constexpr double kEarliestShare = 1.0 / 500;  // of the horizon
constexpr double kUnknownHorizon = 20;        // times the present step
constexpr std::size_t kLeaders = 5;

// These were fitted to recorded and made-up curves; bench/curve_quality.py measures them.
constexpr double kLeaderDecay = 0.37;  // each leader's weight, relative to the one before
constexpr double kTrendWeight = 0.27;
constexpr double kTrendReach = 1.5;  // in log steps
constexpr double kScoutPace = 0.3;   // a scout is taken to gain as step^this
constexpr double kUpsetShare = 0.4;  // of all trials: with so many ahead of the best at first, every trial is a scout
constexpr double kDormantShare = 0.02;  // of the best trial's whole gain
constexpr double kLevelDistance = 0.05;

// What the worst rank that goes on depends on.
struct Situation {
  double earliness = 0;    // 0 at the horizon, and 1 at a fiftieth of it
  double rivals = 0;       // how many trials are ranked
  double leader_rank = 1;  // where the best trials stood at this step
  double distance = 0;     // log of how much more it has to gain than the best had, from -1 to 1
  double staleness = 0;    // log of its step over that of its best report
  bool has_trend = false;

  [[nodiscard]] double worst_rank() const {
    const double prior = (earliness * (0.68 + (0.34 * std::log(rivals)))) + (has_trend ? 0 : 0.5);
    const double learnt = (0.56 + (0.68 * earliness)) * std::log(leader_rank);
    return std::max(std::floor(0.5 + std::exp(prior + learnt - (0.93 * distance) - (0.38 * staleness))), 1.0);
  }
};

double log_ratio(double later, std::int64_t earlier) { return std::log(later / static_cast<double>(earlier)); }

// Halfway to the best so far, so that one bad report counts for less than a lasting decline.
double level_of(const Curve::Report& report) { return (report.loss / 2) + (report.best / 2); }

// How much the level changed for each unit of log step, over the second half of the way to this report.
std::optional<double> slope_at(const Curve& curve, const Curve::Report& report) {
  const Curve::Report* before = curve.as_of(report.step - (report.step / 2));
  if (before == nullptr || before->step < 1) before = curve.reaching(1);
  if (before == nullptr || before->step >= report.step) return std::nullopt;
  const double slope =
      (level_of(report) - level_of(*before)) / log_ratio(static_cast<double>(report.step), before->step);
  return std::isfinite(slope) ? slope : 0;
}

class Auto final : public BaseScheduler {
 public:
  Auto(const Value& options, const ScheduleProblem& problem)
      : BaseScheduler("auto", options, problem.objective),
        rungs_(geometric_rungs(options["min_step"].as_int(), kRungFactor, max_step())),
        scout_share_(options["scouts"].as_number()) {
    check_below_max_step("auto", options, "min_step");
  }

  void observe(const Observation& trial) override {
    leaders_.erase(standing_of(trial.id));
    BaseScheduler::observe(trial);
    told_.resize(history().trials().size());
    const bool told = !history()[trial.id].live() && !trial.losses.empty();
    told_[static_cast<std::size_t>(trial.id)] = told ? std::optional(trial.losses.front()) : std::nullopt;
    enlist(trial.id);
  }

  void record(const Progress& report) override {
    leaders_.erase(standing_of(report.trial));
    BaseScheduler::record(report);
    told_.resize(history().trials().size());
    enlist(report.trial);
  }

 private:
  // The other trials at one step.
  struct Field {
    std::int64_t step = 0;
    double end = 0;  // the horizon, beyond that step
    std::vector<const TrialHistory*> rivals;
    std::vector<const TrialHistory*> leaders;  // the best of them
    std::vector<double> prospects;             // sorted

    [[nodiscard]] std::int64_t rank_of(double prospect) const {
      return std::ranges::partition_point(prospects, [&](double other) { return ranks_before(other, prospect); }) -
             prospects.begin() + 1;
    }

    // The better a leader, the more it weighs. Those for which `measure` gives nullopt are left out.
    [[nodiscard]] std::optional<double> mean_over_leaders(const auto& measure) const {
      double sum = 0;
      double weights = 0;
      double weight = 1;
      for (const TrialHistory* leader : leaders) {
        if (const std::optional<double> value = measure(leader)) {
          sum += weight * *value;
          weights += weight;
        }
        weight *= kLeaderDecay;
      }
      return weights > 0 ? std::optional(sum / weights) : std::nullopt;
    }

    // The level, moved along its trend. Nullopt for a trial that has yet to get here; one that ended earlier stays
    // where it was.
    [[nodiscard]] std::optional<double> prospect_of(const TrialHistory& trial) const {
      const Curve::Report* report = trial.curve.as_of(step);
      const bool short_of_it = trial.curve.last_step() < step;
      if (report == nullptr || (short_of_it && trial.live())) return std::nullopt;
      const double reach = short_of_it ? 0 : std::min(log_ratio(end, step), kTrendReach);
      return level_of(*report) + (kTrendWeight * reach * slope_at(trial.curve, *report).value_or(0));
    }
  };

  [[nodiscard]] DecisionSteps own_steps() const override { return {.at = rungs_}; }

  [[nodiscard]] Decision verdict(const TrialHistory& trial) override {
    const Curve::Report& now = trial.curve.last();
    if (now.step < rungs_.front()) return proceed(trial);
    const Field field = field_for(trial);
    const double prospect = *field.prospect_of(trial);
    if (field.leaders.empty() || !has_successor(field, prospect)) return proceed(trial);
    const Standing best = standing_of(field.leaders.front()->id);
    if (std::isnan(now.loss)) {
      return stop(trial,
                  fmt::format("{} is NaN, where trial {} has {}", objective().metric, best.trial, number(best.loss)));
    }
    if (static_cast<double>(now.step) < kEarliestShare * field.end) return proceed(trial);

    const Situation situation = situation_of(trial, field);
    const std::int64_t rank = field.rank_of(prospect);
    const bool sets_records = now.best < best.loss && situation.staleness <= std::log(kRungFactor);
    if (static_cast<double>(rank) <= situation.worst_rank() || sets_records) return proceed(trial);
    if (situation.distance < kLevelDistance && was_dormant(*field.leaders.front(), now.step)) return proceed(trial);
    if (may_catch_up(trial, best.loss, field.end) && (won_from_behind(field) || is_scout(trial.id))) {
      return proceed(trial);
    }
    return stop(trial, fmt::format("{} ranks {} of {} by level and trend; the best trials ranked about {:.0f} here "
                                   "(trial {} has reached {}), and going on takes rank {:.0f}",
                                   named(now.loss), rank, situation.rivals, situation.leader_rank, best.trial,
                                   number(best.loss), situation.worst_rank()));
  }

  [[nodiscard]] Field field_for(const TrialHistory& judged) const {
    Field field{.step = judged.curve.last_step()};
    const TrialId first = std::max<TrialId>(std::ssize(history().trials()) - kWindow, 0);
    std::vector<const TrialHistory*>& rivals = field.rivals;
    for (auto leader = leaders_.begin(); leader != leaders_.end() && field.leaders.size() < kLeaders; ++leader) {
      if (leader->trial == judged.id) continue;
      field.leaders.push_back(&history()[leader->trial]);
      if (leader->trial < first) rivals.push_back(field.leaders.back());
    }
    for (const TrialHistory& trial : history().trials().subspan(static_cast<std::size_t>(first))) {
      if (trial.id != judged.id && counts(trial)) rivals.push_back(&trial);
    }
    field.end = static_cast<double>(field.step) * (results().empty() ? kUnknownHorizon : 1);
    for (const TrialHistory* rival : rivals) {
      field.end = std::max(field.end, static_cast<double>(rival->curve.last_step()));
    }
    if (max_step()) field.end = static_cast<double>(*max_step());
    for (const TrialHistory* rival : rivals) {
      if (const auto prospect = field.prospect_of(*rival)) field.prospects.push_back(*prospect);
    }
    std::ranges::sort(field.prospects, [](double left, double right) { return ranks_before(left, right); });
    return field;
  }

  // Whether a trial has finished, or a better one is on its way there. So one always does.
  [[nodiscard]] bool has_successor(const Field& field, double prospect) const {
    return !results().empty() || std::ranges::any_of(history().pending(), [&](TrialId id) {
      const auto other = field.prospect_of(history()[id]);
      return other && ranks_before(*other, prospect);
    });
  }

  [[nodiscard]] Situation situation_of(const TrialHistory& trial, const Field& field) const {
    const Curve::Report& now = trial.curve.last();
    const auto best_report = std::ranges::partition_point(
        trial.curve.reports(), [&](const Curve::Report& report) { return ranks_before(now.best, report.best); });
    Situation situation{
        .earliness = std::min(log_ratio(field.end, now.step) / 4, 1.25),
        .rivals = static_cast<double>(field.prospects.size() + 1),
        .staleness = log_ratio(static_cast<double>(now.step), std::max<std::int64_t>(best_report->step, 1)),
        .has_trend = slope_at(trial.curve, now).has_value()};

    const auto rank_here = [&](const TrialHistory* leader) -> std::optional<double> {
      const auto prospect = field.prospect_of(*leader);
      if (!prospect || (!leader->succeeded() && leader->curve.last_step() < now.step)) return std::nullopt;
      return static_cast<double>(field.rank_of(*prospect));
    };
    situation.leader_rank = field.mean_over_leaders(rank_here).value_or(1);

    const TrialHistory& best = *field.leaders.front();
    const double goal = standing_of(best.id).loss;
    const Curve::Report* then = best.curve.as_of(now.step);
    if (then != nullptr && !best.live() && now.best > goal) {
      const double ratio = (now.best - goal) / (then->best - goal);
      situation.distance = ratio > 0 ? std::clamp(std::log(ratio), -1.0, 1.0) : 1;
    }
    return situation;
  }

  // Whether the best trial had not begun to learn by this step, nor did soon after.
  [[nodiscard]] bool was_dormant(const TrialHistory& best, std::int64_t step) const {
    const double start = best.curve.reports().front().loss;
    const Curve::Report* later = best.curve.as_of(step + std::min(step, best.curve.last_step() - step));
    return later != nullptr && start - later->best < kDormantShare * (start - standing_of(best.id).loss);
  }

  // Whether the best trials started no better than most.
  [[nodiscard]] bool won_from_behind(const Field& field) const {
    const auto start_of = [this](const TrialHistory* trial) {
      const Curve::Report* first = trial->curve.reaching(rungs_.front());
      return first != nullptr ? first->loss : NAN;
    };
    const auto share_ahead = [&](const TrialHistory* leader) -> std::optional<double> {
      const auto ahead = std::ranges::count_if(
          field.rivals, [&](const TrialHistory* rival) { return ranks_before(start_of(rival), start_of(leader)); });
      return static_cast<double>(ahead) / static_cast<double>(field.rivals.size());
    };
    return field.mean_over_leaders(share_ahead).value_or(0) >= kUpsetShare;
  }

  // By a hopeful extrapolation: most curves flatten sooner.
  [[nodiscard]] static bool may_catch_up(const TrialHistory& trial, double goal, double end) {
    const Curve::Report& now = trial.curve.last();
    const auto slope = slope_at(trial.curve, now);
    const double reach = std::expm1(kScoutPace * log_ratio(end, now.step)) / kScoutPace;
    return !slope || now.best + (std::min(*slope, 0.0) * reach) <= goal;
  }

  // A trial is a scout if those before it have used less than their share of the steps. One that set a record was
  // worth its steps anyway, and is not charged.
  [[nodiscard]] bool is_scout(TrialId id) const {
    double steps = 0;
    double scouted = 0;
    double record = INFINITY;
    for (TrialId earlier = std::max<TrialId>(id - kWindow, 0); earlier < id; ++earlier) {
      const TrialHistory& trial = history()[earlier];
      if (trial.curve.empty()) continue;
      const auto length = static_cast<double>(std::max<std::int64_t>(trial.curve.last_step(), 0));
      const double result = standing_of(earlier).loss;
      if (scouted < scout_share_ * steps && !(trial.succeeded() && result < record)) scouted += length;
      steps += length;
      record = std::fmin(record, result);
    }
    return scouted < scout_share_ * steps;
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
    if (counts(history()[id]) && std::isfinite(standing.loss)) leaders_.insert(standing);
  }

  std::vector<std::int64_t> rungs_;
  double scout_share_;
  std::vector<std::optional<double>> told_;  // by id: the result of a trial that has ended
  std::set<Standing> leaders_;               // all that count and have a finite result, best first
};

}  // namespace

Kind auto_kind() {
  return {.schema = {.name = "auto",
                     .help = "stops trials that rank lower than this sweep's best did at the same step",
                     .options = {max_step_option(), min_step_option(),
                                 number_option("scouts", 0.08, 0, 1,
                                               "the share of all steps that goes to looking for slow starters")}},
          .make = construct<Auto>};
}

}  // namespace trimtab::schedule
