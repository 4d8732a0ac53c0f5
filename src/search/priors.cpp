#include "search/priors.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "search/models/targets.h"
#include "search/models/transformed.h"
#include "search/source_mapping.h"
#include "search/source_model.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostFavourites = 5;
// Trust rests on at most so many trials, since it compares all pairs of them.
constexpr std::size_t kMostJudges = 64;
// A prior with less trust is not consulted.
constexpr double kLeastTrust = 0.05;
// With so many results the priors would hardly count, and are not consulted.
constexpr std::size_t kResultsThatOutweigh = 200;
constexpr double kResultsThatHalve = 10;
// Before there are results, a prior is trusted at odds of e to 1.
constexpr double kInitialLogOdds = 1;
// Even an informative prior orders some pairs wrongly that it is sure of.
constexpr double kMostCertainty = 0.9;
// Prior describes these.
constexpr double kSourceSharpness = 1.4;
constexpr double kSourcePull = 2.7;
constexpr double kDefaultsSharpness = 6;
constexpr double kDefaultsPull = 1;
// These are in units of the cube. The gap is the mean over the axes, between any two favourites.
constexpr double kDefaultsWidth = 0.5;
constexpr double kDrawWidth = 0.2;
constexpr double kLeastSquaredGap = 0.01;
// The favourites' random stream, which no trial has.
constexpr std::uint64_t kFavouritesStream = ~std::uint64_t{0};

// The squared distance along one axis. Two categories are half of the cube apart.
double squared_gap(const Cube& cube, std::size_t axis, double one, double other) {
  if (std::isnan(one) || std::isnan(other)) return 0;
  if (cube.categories()[axis] > 0) return one == other ? 0 : 0.25;
  return (one - other) * (one - other);
}

// NaN on each axis of which the defaults say nothing.
Row row_of_defaults(const Cube& cube, const Params& defaults) {
  Row row(cube.size(), NAN);
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const Value* value = defaults.find(cube.space()[cube.parameter_index(axis)].name);
    if (value == nullptr) continue;
    row[axis] = position_of_value(cube, axis, *value);
    if (cube.categories()[axis] == 0) row[axis] = std::clamp(row[axis], 0.0, 1.0);
  }
  return row;
}

// The score that defaults expect: it rises with the distance along each axis, and levels off.
std::vector<double> distances_from(const Cube& cube, const Row& centre, std::span<const double> rows) {
  const auto known = std::ranges::count_if(centre, [](double position) { return !std::isnan(position); });
  const double scale = 3 / std::sqrt(static_cast<double>(known));
  std::vector<double> scores(rows.size() / centre.size());
  for (std::size_t index = 0; index < scores.size(); ++index) {
    for (std::size_t axis = 0; axis < centre.size(); ++axis) {
      const double gap = squared_gap(cube, axis, centre[axis], rows[(index * centre.size()) + axis]);
      scores[index] += scale * gap / (gap + (kDefaultsWidth * kDefaultsWidth));
    }
  }
  return scores;
}

// Keys that order the trials, and are equal for equal results. Several objectives count equally.
std::vector<RankKey> ranks_of(const History& history, std::span<const TrialId> trials) {
  if (history.objectives() == 1 || trials.empty()) {
    return transformed(trials, [&history](TrialId id) {
      return RankKey{.tier = history[id].rank_key.tier, .measure = history[id].rank_key.measure};
    });
  }
  const std::vector<double> evenly(history.objectives(), 1 / static_cast<double>(history.objectives()));
  return transformed(penalised_targets(history, trials, evenly),
                     [](double target) { return RankKey{.measure = target}; });
}

// The log likelihood ratio of a prior being informative and not a coin's toss, given how it orders each pair of
// results. A pair that the prior can hardly tell apart says little. A negative sharpness asks about the opposite order.
double evidence_for(std::span<const double> scores, std::span<const RankKey> results, double sharpness) {
  double evidence = 0;
  for (std::size_t one = 0; one < scores.size(); ++one) {
    double likelihood_ratio = 1;
    for (std::size_t other = 0; other < one; ++other) {
      if (results[one] == results[other]) continue;
      const double margin = sharpness * (scores[one] - scores[other]) * (results[one] > results[other] ? 1 : -1);
      likelihood_ratio *= 1 + (kMostCertainty * margin / (1 + std::abs(margin)));
    }
    evidence += std::log(likelihood_ratio);
  }
  // The n results have n (n - 1) / 2 pairs, but make only n - 1 independent comparisons.
  return 2 * evidence / std::max(1.0, static_cast<double>(scores.size()));
}

double chance_at(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

}  // namespace

Priors::Priors(const History& history, const SearchProblem& problem) : history_(history) {
  const Cube& cube = history.cube();
  if (cube.size() == 0) return;
  std::vector<Row> candidates;
  std::size_t noisy_sources = 0;
  for (const EarlierSweep& source : problem.sources) {
    const auto model = std::make_shared<const SourceModel>(cube, source);
    if (model->is_noisy()) ++noisy_sources;
    candidates.insert(candidates.end(), model->best_rows().begin(), model->best_rows().end());
    priors_.push_back({.expected = [model](std::span<const double> rows) { return model->expected(rows); },
                       .sharpness = kSourceSharpness,
                       .pull = kSourcePull,
                       .is_source = true,
                       .length_scales = model->length_scales()});
  }
  expect_noise_ = 2 * noisy_sources > problem.sources.size();
  const std::size_t from_sources = candidates.size();
  const Row centre = row_of_defaults(cube, problem.defaults);
  if (!std::ranges::all_of(centre, [](double position) { return std::isnan(position); })) {
    candidates.push_back(centre);
    priors_.push_back(
        {.expected = [&cube, centre](std::span<const double> rows) { return distances_from(cube, centre, rows); },
         .sharpness = kDefaultsSharpness,
         .pull = kDefaultsPull});
  }
  Random random(problem.seed, kFavouritesStream);
  if (!priors_.empty()) choose_favourites(candidates, from_sources, random);
}

// The first `from_sources` candidates are taken in the order of their mean score, apart from each other.
void Priors::choose_favourites(const std::vector<Row>& candidates, std::size_t from_sources, Random& random) {
  const Cube& cube = history_.cube();
  std::vector<Row> rows = candidates;
  std::vector<double> scores(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    for (std::size_t axis = 0; axis < cube.size(); ++axis) {
      if (std::isnan(rows[index][axis]) && cube.categories()[axis] == 0) rows[index][axis] = 0.5;
    }
    cube.make_valid(rows[index], random);
    for (const Prior& prior : priors_)
      scores[index] += prior.expected(rows[index]).front() / static_cast<double>(priors_.size());
  }
  std::vector<std::size_t> order(from_sources);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&scores](std::size_t index) { return scores[index]; });
  for (const std::size_t index : order) {
    const auto is_close = [&](const Row& chosen) {
      double squares = 0;
      for (std::size_t axis = 0; axis < cube.size(); ++axis)
        squares += squared_gap(cube, axis, chosen[axis], rows[index][axis]);
      return squares <= kLeastSquaredGap * static_cast<double>(cube.size());
    };
    if (favourites_.size() < kMostFavourites && std::ranges::none_of(favourites_, is_close))
      favourites_.push_back(rows[index]);
  }
  starting_points_ = favourites_.size();
  if (from_sources < rows.size()) favourites_.push_back(rows.back());
}

double Priors::score_of(const Prior& prior, TrialId id) const {
  const auto index = static_cast<std::size_t>(id);
  if (index >= prior.of_trials.size()) prior.of_trials.resize(index + 1, NAN);
  if (std::isnan(prior.of_trials[index])) prior.of_trials[index] = prior.expected(history_[id].row).front();
  return prior.of_trials[index];
}

const std::vector<double>& Priors::trust() const {
  if (priors_.empty() || (!trust_.empty() && trust_revision_ == history_.revision())) return trust_;
  trust_revision_ = history_.revision();
  const std::vector<TrialId> judges = history_.settled(kMostJudges);
  std::vector<RankKey> results = ranks_of(history_, judges);
  if (!trust_.empty() && judges == judges_ && results == judged_results_) return trust_;
  trust_.clear();
  weights_.clear();
  for (const Prior& prior : priors_) {
    const std::vector<double> scores = transformed(judges, [&](TrialId id) { return score_of(prior, id); });
    const double trust = chance_at(kInitialLogOdds + evidence_for(scores, results, prior.sharpness));
    // A source's goal may be the other way round, as with a table that names none.
    const bool may_be_turned = prior.is_source && trust < 0.5;
    const double turned =
        may_be_turned ? chance_at(-kInitialLogOdds + evidence_for(scores, results, -prior.sharpness)) : 0;
    trust_.push_back(trust);
    const double weight = trust < kLeastTrust ? 0 : trust;
    weights_.push_back(turned > 0.5 ? -turned : weight);
  }
  judges_ = judges;
  judged_results_ = std::move(results);
  return trust_;
}

const std::vector<double>& Priors::weights() const {
  static_cast<void>(trust());
  return weights_;
}

double Priors::highest_trust() const { return priors_.empty() ? 0 : std::max(0.0, std::ranges::max(weights())); }

bool Priors::have_influence() const {
  return history_.finished().size() < kResultsThatOutweigh &&
         std::ranges::any_of(weights(), [](double weight) { return weight != 0; });
}

std::vector<double> Priors::influences() const {
  const std::vector<double> sizes = transformed(weights(), [](double weight) { return std::abs(weight); });
  const double sum = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  const double highest = std::ranges::max(sizes);
  const double freshness = kResultsThatHalve / (kResultsThatHalve + static_cast<double>(history_.finished().size()));
  return transformed(weights(), [&](double weight) { return weight / sum * highest * highest * freshness; });
}

void Priors::add_log_weights(std::span<double> scores, std::span<const double> rows) const {
  if (!have_influence()) return;
  const std::vector<double> parts = influences();
  for (std::size_t which = 0; which < priors_.size(); ++which) {
    if (parts[which] == 0) continue;
    const std::vector<double> expected = priors_[which].expected(rows);
    for (std::size_t index = 0; index < scores.size(); ++index)
      scores[index] -= parts[which] * priors_[which].pull * expected[index];
  }
}

void Priors::blend_length_scales(std::span<double> length_scales) const {
  if (!have_influence()) return;
  const std::vector<double> parts = influences();
  for (std::size_t axis = 0; axis < length_scales.size(); ++axis) {
    double shift = 0;
    for (std::size_t which = 0; which < priors_.size(); ++which) {
      const std::vector<double>& known = priors_[which].length_scales;
      if (!known.empty() && !std::isnan(known[axis]))
        shift += std::abs(parts[which]) * std::log(known[axis] / length_scales[axis]);
    }
    length_scales[axis] *= std::exp(shift);
  }
}

std::optional<Point> Priors::starting_point(std::size_t count) const {
  for (std::size_t index = 0; index < std::min(count, starting_points_); ++index) {
    Point point = history_.cube().to_point(favourites_[index]);
    if (history_.uses(point) > 0 || !history_.space().allows(point)) continue;
    return highest_trust() >= 0.5 ? std::optional(std::move(point)) : std::nullopt;
  }
  return std::nullopt;
}

Row Priors::draw(Random& random) const {
  const Cube& cube = history_.cube();
  if (favourites_.empty()) return cube.sample(random);
  Row row = favourites_[random.below(favourites_.size())];
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    if (std::isnan(row[axis])) continue;
    if (cube.categories()[axis] == 0) row[axis] += kDrawWidth * random.normal();
    if (random.chance(0.1)) row[axis] = NAN;
  }
  cube.make_valid(row, random);
  return row;
}

}  // namespace trimtab
