#include "verdict/evidence.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/json.h"
#include "core/ranking.h"
#include "core/runs.h"
#include "search/models/transformed.h"
#include "verdict/caveats.h"

namespace trimtab::verdict {
namespace {

using Outcome = PointResults::Outcome;

// Reading stops when the trials' weights add up to this, which is after about 1,500 small trials.
constexpr std::size_t kReadingBudget = 40'000;
// A larger loss counts as diverged, so that sums of squares stay finite.
constexpr double kLargestLoss = 1e100;

// Roughly what it costs to read a trial from the journal, in stored values.
std::size_t weight_of(const Trial& trial) {
  constexpr std::size_t kRecord = 12;
  std::size_t weight = 0;
  for (const Trial& run : runs_of(trial)) {
    const std::size_t metrics = run.result.metrics.members().size() + (4 * run.result.series.size());
    weight += (run.params.members().size() / 2) + (kRecord * run.attempts.size()) +
              ((kRecord + metrics) * (1 + run.checkpoints.size()));
  }
  return weight;
}

// Multiples of this stride visit each id once, and any number of them are spread evenly, also over a grid's axes.
std::int64_t golden_stride(std::int64_t count) {
  auto stride = static_cast<std::int64_t>(static_cast<double>(count) * 0.6180339887);
  while (std::gcd(stride, count) != 1) ++stride;
  return stride;
}

bool is_usable(double loss) { return std::abs(loss) < kLargestLoss; }

// A trial's parameters as a text that does not depend on their order.
std::string key_of(const Params& params) {
  Value::Map members = params.members();
  std::ranges::sort(members, {}, &Member::key);
  return to_json(members);
}

std::int64_t round_of(const Trial& run) { return run.role ? run.role->round : 0; }

// Which runs give one loss. Under a list of repeats, points are compared fold by fold. Once a race has measured the
// winner anew, they are compared by its runs, or by its rounds if each of those went through the list.
enum class RunGrouping : std::uint8_t { kByRun, kByFold, kByRound };

RunGrouping grouping_for(const Trial& best, const Spec& spec) {
  if (!spec.repeat.is_list()) return RunGrouping::kByRun;
  const RunList counted = counted_runs(best, spec);
  if (counted.empty() || round_of(counted.front()) == 0) return RunGrouping::kByFold;
  return measurements(counted, spec.objectives.front()).size() < counted.size() ? RunGrouping::kByRound
                                                                                : RunGrouping::kByRun;
}

std::vector<RunLoss> losses_of_runs(const Trial& trial, const Spec& spec, RunGrouping grouping) {
  const bool has_won = trial.standing && trial.standing->win;
  std::vector<RunLoss> losses;
  std::map<std::int64_t, std::vector<RunLoss>> by_round;
  for (const Trial& run : finished_runs(trial, spec)) {
    const double loss = first_loss(run.result, spec);
    if (run.state != TrialState::kSucceeded || !is_usable(loss)) continue;
    const bool has_seed = run.role && !run.role->params.members().empty();
    by_round[round_of(run)].push_back({.repeat_value = has_seed ? run.role->params : Value(),
                                       .loss = loss,
                                       .confirms = has_won && round_of(run) >= trial.standing->win->first_round});
  }
  if (grouping == RunGrouping::kByFold) return by_round[0];
  for (const auto& [round, runs] : by_round) {
    if (grouping == RunGrouping::kByRun) {
      losses.insert(losses.end(), runs.begin(), runs.end());
    } else if (runs.size() >= spec.repeat.values.size()) {
      losses.push_back({runs.front().repeat_value, mean_loss(runs), runs.front().confirms});
    }
  }
  return losses;
}

PointResults point_of(const Trial& trial, const Evidence& evidence, RunGrouping grouping) {
  const Spec& spec = *evidence.spec;
  PointResults point{.id = trial.id, .step = step_shown(trial, spec), .loss = first_loss(trial.result, spec)};
  if (const auto encoded = spec.space.encode(trial.params)) point.row = evidence.cube.to_row(*encoded);
  if (!has_result(trial, spec) || !is_usable(point.loss)) return point;
  point.feasible = broken_constraint(trial.result, spec) == nullptr;
  point.has_failed_run = std::ranges::any_of(trial.runs, &Trial::has_failed);
  point.runs = losses_of_runs(trial, spec, grouping);
  point.outcome = point.runs.empty() ? Outcome::kStoppedEarly : Outcome::kCompleted;
  if (lacks_runs(trial, spec) && trial.predicted_loss && is_usable(*trial.predicted_loss))
    point.loss = *trial.predicted_loss;
  return point;
}

bool is_point(const Trial& trial, const Spec& spec) {
  return !trial.is_live() && trial.state != TrialState::kCanceled && !trial.origin &&
         ambiguous_objective(trial, spec) == nullptr;
}

// A second run with the same seed is no further evidence.
void merge(PointResults& point, PointResults other) {
  for (RunLoss& run : other.runs) {
    if (run.repeat_value.is_null() || std::ranges::count(point.runs, run.repeat_value, &RunLoss::repeat_value) == 0)
      point.runs.push_back(std::move(run));
  }
  if (other.outcome > point.outcome) std::tie(point.step, point.loss) = std::pair(other.step, other.loss);
  point.outcome = std::max(point.outcome, other.outcome);
  point.feasible = point.feasible && other.feasible;
}

// Takes each fold's own effect out of the runs' mean, so that a point which skipped the hard folds gains nothing.
void allow_for_skipped_runs(Evidence& evidence) {
  const std::size_t folds = evidence.spec->repeat.values.size();
  std::map<std::string, std::vector<double>> deviations;
  for (const PointResults& point : evidence.points) {
    if (point.runs.size() < folds) continue;
    for (const RunLoss& run : point.runs) deviations[to_json(run.repeat_value)].push_back(run.loss - point.loss);
  }
  std::map<std::string, double> effects;
  for (const auto& [fold, values] : deviations) effects[fold] = median_of(values);
  for (PointResults& point : evidence.points) {
    if (point.runs.size() >= folds) continue;
    for (const RunLoss& run : point.runs)
      point.loss -= effects[to_json(run.repeat_value)] / static_cast<double>(point.runs.size());
  }
}

// A searcher's later trials crowd around the best, so its first ones show better what is typical.
double scale_of(const Evidence& evidence) {
  std::vector<double> losses;
  for (const PointResults& point : evidence.points) {
    if (point.outcome != Outcome::kFailed) losses.push_back(point.loss);
  }
  if (losses.empty()) return 0;
  const auto [lowest, highest] = std::ranges::minmax(losses);
  double typical = median_of(losses);
  for (const std::size_t first : {12, 6}) {
    losses.resize(std::min(losses.size(), first));
    typical = std::max(typical, median_of(losses));
  }
  return (typical > lowest ? typical : highest) - lowest;
}

}  // namespace

std::vector<RunLoss> PointResults::counted_runs() const {
  std::vector<RunLoss> counted = runs;
  if (is_confirmed()) std::erase_if(counted, [](const RunLoss& run) { return !run.confirms; });
  return counted;
}

bool PointResults::is_confirmed() const { return std::ranges::any_of(runs, &RunLoss::confirms); }

std::vector<const PointResults*> Evidence::leaders() const {
  std::vector<const PointResults*> found;
  for (const PointResults& point : points) {
    if (point.competes()) found.push_back(&point);
  }
  std::ranges::stable_sort(found, {}, &PointResults::loss);
  return found;
}

Evidence gather_evidence(const SweepReader& sweep) {
  const Spec& spec = *sweep.spec;
  Evidence evidence{.spec = &spec, .cube = Cube(spec.space), .trials = sweep.trials};
  const RunGrouping grouping = sweep.best ? grouping_for(sweep.read(*sweep.best), spec) : RunGrouping::kByRun;
  const bool guides_compete = sweep.best && is_guide(sweep.read(*sweep.best));
  if (sweep.best) evidence.caveats = caveats_about(sweep.read(*sweep.best), spec);
  evidence.is_paired = grouping == RunGrouping::kByFold;
  std::map<TrialId, std::pair<std::string, PointResults>> by_trial;
  const auto take = [&](const Trial& trial) {
    evidence.is_population = evidence.is_population || trial.origin;
    if ((is_point(trial, spec) && (guides_compete || !is_guide(trial))) || trial.id == sweep.best)
      by_trial.try_emplace(trial.id, trial.origin ? "" : key_of(trial.params), point_of(trial, evidence, grouping));
  };
  ComputeTally tally(spec, sweep.now);
  const std::int64_t stride = sweep.trials > 0 ? golden_stride(sweep.trials) : 0;
  std::int64_t read = 0;
  for (std::size_t weight = 0; read < sweep.trials && weight < kReadingBudget; ++read) {
    const Trial& trial = sweep.read(read * stride % sweep.trials);
    weight += weight_of(trial);
    tally.add(trial);
    take(trial);
  }
  evidence.trials_read = read;
  evidence.is_sample = read < sweep.trials;
  evidence.compute = tally.total(read > 0 ? static_cast<double>(sweep.trials) / static_cast<double>(read) : 1);
  std::vector<std::optional<TrialId>> named(sweep.finalists.begin(), sweep.finalists.end());
  named.insert(named.end(), {sweep.best, sweep.defaults});
  for (const std::optional<TrialId>& id : named) {
    if (id && !by_trial.contains(*id)) take(sweep.read(*id));
  }

  std::map<std::string, std::size_t> indices;
  for (auto& [id, entry] : by_trial) {
    const auto [known, is_new] = indices.try_emplace(std::move(entry.first), evidence.points.size());
    const std::size_t index = known->second;
    const bool is_best = id == sweep.best && entry.second.outcome != Outcome::kFailed;
    if (is_best) evidence.best_loss = entry.second.loss;
    if (is_new) {
      evidence.points.push_back(std::move(entry.second));
    } else {
      merge(evidence.points[index], std::move(entry.second));
    }
    if (id == sweep.defaults) evidence.defaults_index = index;
    if (is_best) evidence.best_index = index;
  }
  if (evidence.best_index) {
    evidence.points[*evidence.best_index].id = *sweep.best;
    evidence.points[*evidence.best_index].feasible = true;
  }
  for (PointResults& point : evidence.points) {
    if (!point.runs.empty()) point.loss = mean_loss(point.runs);
  }
  if (evidence.is_paired) allow_for_skipped_runs(evidence);
  evidence.scale = scale_of(evidence);
  return evidence;
}

double PointResults::stated_loss() const { return runs.empty() ? loss : mean_loss(counted_runs()); }

double mean_loss(const std::vector<RunLoss>& runs) { return mean_of(transformed(runs, &RunLoss::loss)); }

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace trimtab::verdict
