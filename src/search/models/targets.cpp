#include "search/models/targets.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/models/transformed.h"

namespace trimtab {
namespace {

// Each key's rank as a number in (0, 1). Ties share their mean rank.
template <typename Key>
std::vector<double> quantiles(std::span<const Key> keys) {
  std::vector<Key> sorted(keys.begin(), keys.end());
  std::ranges::sort(sorted);
  return transformed(keys, [&sorted](const Key& key) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), key);
    return static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) /
           static_cast<double>(2 * sorted.size());
  });
}

}  // namespace

void standardise(std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double sd = std::sqrt(squares / count);
  for (double& value : values) value = sd > 1e-12 * std::abs(mean) ? (value - mean) / sd : 0;
}

std::vector<double> normal_scores(std::span<const double> values) {
  return transformed(quantiles(values), normal_quantile);
}

std::vector<double> warp_losses(std::span<const double> losses, LossWarp warp) {
  std::vector<double> sorted(losses.begin(), losses.end());
  std::erase(sorted, INFINITY);
  std::ranges::sort(sorted);
  std::vector<double> warped = normal_scores(losses);
  if (!sorted.empty() && sorted.front() < sorted.back()) {
    const double best = sorted.front();
    const double usual = std::max(sorted[sorted.size() / 2], *std::ranges::upper_bound(sorted, best)) - best;
    // In the better half the distances count, the short ones most, and in the worse half only the ranks.
    for (std::size_t index = 0; index < losses.size(); ++index) {
      const double distance = (losses[index] - best) / usual;
      warped[index] = distance <= 1 ? std::log2(1 + (warp.bend * distance)) / std::log2(1 + warp.bend)
                                    : 1 + (warp.tail * std::max(warped[index], 0.0));
    }
  }
  standardise(warped);
  return warped;
}

std::vector<double> warp_violations(std::vector<double> violations) {
  std::vector<double> sizes;
  for (const double violation : violations) {
    if (violation != 0 && violation < Record::kHuge) sizes.push_back(std::abs(violation));
  }
  std::ranges::sort(sizes);
  const double usual = sizes.empty() ? 1 : sizes[sizes.size() * 3 / 4];
  // A bound that is met exactly, as by a count of 0 errors, must not look like an even chance.
  for (double& violation : violations)
    violation = violation == 0 ? -0.2 : std::asinh(std::clamp(violation / usual, -10.0, 10.0));
  return violations;
}

std::vector<double> draw_tradeoff(std::size_t objectives, Random& random) {
  if (objectives == 1) return {1};
  std::vector<double> weights(objectives);
  for (double& weight : weights) weight = 1e-9 - std::log(1 - random.uniform());
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

std::vector<double> scalar_losses(const History& history, std::span<const TrialId> trials,
                                  std::span<const double> tradeoff) {
  const auto losses_in = [&](std::size_t objective) {
    return transformed(trials,
                       [&](TrialId id) { return history[id].failed() ? INFINITY : history[id].losses[objective]; });
  };
  if (tradeoff.size() == 1) return losses_in(0);
  std::vector<double> largest(trials.size());
  std::vector<double> sums(trials.size());
  for (std::size_t objective = 0; objective < tradeoff.size(); ++objective) {
    const std::vector<double> ranks = quantiles<double>(losses_in(objective));
    for (std::size_t index = 0; index < trials.size(); ++index) {
      largest[index] = std::max(largest[index], tradeoff[objective] * ranks[index]);
      sums[index] += tradeoff[objective] * ranks[index];
    }
  }
  for (std::size_t index = 0; index < trials.size(); ++index) {
    largest[index] = history[trials[index]].failed() ? INFINITY : largest[index] + (0.05 * sums[index]);
  }
  return largest;
}

std::vector<double> loss_targets(const History& history, std::span<const TrialId> trials,
                                 std::span<const double> tradeoff, LossWarp warp) {
  const std::vector<double> losses = scalar_losses(history, trials, tradeoff);
  if (std::ranges::none_of(trials, [&](TrialId id) { return history[id].partial; })) return warp_losses(losses, warp);
  std::vector<double> scores = normal_scores(losses);
  standardise(scores);
  return scores;
}

std::vector<double> penalised_targets(const History& history, std::span<const TrialId> trials,
                                      std::span<const double> tradeoff) {
  if (history.constraints() == 0) return loss_targets(history, trials, tradeoff);
  const std::vector<double> losses = scalar_losses(history, trials, tradeoff);
  std::vector<RankKey> ranks;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    const Record& record = history[trials[index]];
    ranks.push_back(
        {.tier = record.rank_key.tier, .measure = record.feasible() ? losses[index] : record.rank_key.measure});
  }
  return warp_losses(quantiles<RankKey>(ranks));
}

Samples samples_of(const History& history, std::span<const TrialId> trials, std::vector<double> targets) {
  Samples samples{.categories = history.cube().categories(), .targets = std::move(targets)};
  samples.rows.reserve(trials.size() * samples.axes());
  for (const TrialId id : trials) {
    samples.rows.insert(samples.rows.end(), history[id].row.begin(), history[id].row.end());
    samples.runs.push_back(history[id].runs);
  }
  return samples;
}

}  // namespace trimtab
