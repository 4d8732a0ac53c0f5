#include "search/models/parzen.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "search/models/vector_math.h"
#include "search/priors.h"

namespace trimtab {
namespace {

// Log density ratios spread more widely than the log improvements that the priors' weights are made for.
constexpr double kPriorsFactor = 4;
constexpr float kNoWeight = -1e30F;
constexpr std::size_t kMostPending = 1024;
// Most bad trials lie near the good ones, so a failure must outweigh them to mark its region.
constexpr double kFailureWeight = 8;
// The spread of an axis is judged from at most this many trials.
constexpr std::size_t kSpreadSample = 128;

}  // namespace

Parzen::Parzen(const History& history, std::span<const TrialId> trials, std::span<const double> weights)
    : cube_(&history.cube()),
      count_(trials.size()),
      padded_(((count_ / vector_math::kFloatLanes) + 1) * vector_math::kFloatLanes),
      centres_(padded_ * cube_->size(), NAN),
      log_weights_(padded_, kNoWeight) {
  double total = 0;
  cumulative_weights_.reserve(count_ + 1);
  for (std::size_t index = 0; index < count_; ++index) {
    const std::span<const float> row = history.compact_row(trials[index]);
    for (std::size_t axis = 0; axis < row.size(); ++axis) {
      centres_[(axis * padded_) + index] = row[axis];
    }
    log_weights_[index] = weights.empty() ? 0 : static_cast<float>(std::log(weights[index]));
    cumulative_weights_.push_back(total += weights.empty() ? 1 : weights[index]);
  }
  const double prior = count_ == 0 ? 1 : total / static_cast<double>(count_);
  log_weights_[count_] = static_cast<float>(std::log(prior));
  cumulative_weights_.push_back(total + prior);
  for (std::size_t axis = 0; axis < cube_->size(); ++axis) kernels_.push_back(fit_kernel(axis));
}

Parzen::Kernel Parzen::fit_kernel(std::size_t axis) const {
  const auto trials = static_cast<double>(count_);
  if (const auto categories = static_cast<double>(cube_->categories()[axis]); categories > 0) {
    const double spill = std::max(categories / (trials + 1 + categories), 0.1);
    return {.width = spill,
            .peak = static_cast<float>(std::log((categories * (1 - spill)) + spill)),
            .floor = static_cast<float>(std::log(spill))};
  }
  double active = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t index = 0; index < count_; index += 1 + (count_ / kSpreadSample)) {
    const double centre = centres(axis)[index];
    if (std::isnan(centre)) continue;
    active += 1;
    sum += centre;
    squares += centre * centre;
  }
  const double spread = active > 0 ? std::sqrt(std::max(squares - (sum * sum / active), 0.0) / active) : 0;
  const double scott = 0.45 * spread * std::pow(trials + 1, -1 / (static_cast<double>(cube_->size()) + 4));
  const double width = std::max({scott, 1 / (std::min(active, 48.0) + 5), 0.4 * cube_->cell(axis)});
  return {.width = width, .peak = static_cast<float>(-std::log(width * std::sqrt(2 * std::numbers::pi)))};
}

Row Parzen::sample(Random& random) const {
  const auto chosen = std::ranges::lower_bound(cumulative_weights_, random.uniform() * cumulative_weights_.back());
  Row row(cube_->size(), NAN);
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    const double centre = centres(axis)[chosen - cumulative_weights_.begin()];
    if (std::isnan(centre)) continue;
    if (cube_->categories()[axis] > 0) {
      if (!random.chance(kernels_[axis].width)) row[axis] = centre;
    } else {
      while (!(row[axis] >= 0 && row[axis] <= 1)) row[axis] = centre + (kernels_[axis].width * random.normal());
    }
  }
  cube_->make_valid(row, random);
  return row;
}

double Parzen::log_density(const Row& row) {
  terms_ = log_weights_;
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    if (std::isnan(row[axis])) continue;
    const Kernel& kernel = kernels_[axis];
    const auto at = static_cast<float>(row[axis]);
    if (cube_->categories()[axis] > 0) {
      vector_math::add_log_matches(terms_, centres(axis), at, kernel.peak, kernel.floor);
    } else {
      const auto sharpness = static_cast<float>(1 / (kernel.width * std::numbers::sqrt2));
      vector_math::add_log_gaussians(terms_, centres(axis), at, sharpness, kernel.peak);
    }
  }
  return vector_math::log_sum_exp(terms_) - std::log(cumulative_weights_.back());
}

Point best_density_ratio(const History& history, std::span<const TrialId> good, std::vector<TrialId> bad,
                         std::size_t candidates, Random& random, const Priors* priors) {
  const auto pending = history.latest_pending(kMostPending);
  bad.insert(bad.end(), pending.begin(), pending.end());
  std::vector<double> weights;
  // With several objectives the order within a front is no order of merit.
  for (std::size_t rank = 0; rank < good.size() && history.objectives() == 1; ++rank) {
    weights.push_back(static_cast<double>(good.size() - rank));
  }
  Parzen good_density(history, good, weights);
  std::vector<double> bad_weights;
  if (history.results() < history.finished().size()) {
    for (const TrialId id : bad) bad_weights.push_back(history[id].failed() ? kFailureWeight : 1);
    std::fill(bad_weights.end() - std::ssize(pending), bad_weights.end(), 1);
  }
  Parzen bad_density(history, bad, bad_weights);

  Point best;
  double best_ratio = -INFINITY;
  const bool is_guided = priors != nullptr && priors->have_influence();
  const bool draws_near_priors = is_guided && priors->highest_trust() > 0;
  std::vector<Row> rows;
  std::vector<double> joined;
  for (std::size_t candidate = 0; candidate < candidates; ++candidate) {
    rows.push_back(draws_near_priors && candidate % 4 == 3 ? priors->draw(random) : good_density.sample(random));
    if (is_guided) joined.insert(joined.end(), rows.back().begin(), rows.back().end());
  }
  std::vector<double> favours(candidates);
  if (is_guided) priors->add_log_weights(favours, joined);
  for (std::size_t candidate = 0; candidate < candidates; ++candidate) {
    const Row& row = rows[candidate];
    const double ratio =
        good_density.log_density(row) - bad_density.log_density(row) + (kPriorsFactor * favours[candidate]);
    if (ratio <= best_ratio) continue;
    Point point = history.cube().to_point(row);
    const bool open = history.is_available(point);
    if (open || best.empty()) best = std::move(point);
    if (open) best_ratio = ratio;
  }
  return best;
}

}  // namespace trimtab
