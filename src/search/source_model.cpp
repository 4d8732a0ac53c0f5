#include "search/source_model.h"

#include <algorithm>
#include <cmath>

#include "search/source_mapping.h"

namespace trimtab {
namespace {

// The model keeps at most so many trials, which bounds what a source adds to the cost of a suggestion.
constexpr std::size_t kMostModelled = vector_math::kBlock;
constexpr std::size_t kBestModelled = 4;
constexpr double kSmallModelNoise = 0.001;
constexpr std::size_t kBestRowsKept = 16;
constexpr double kNotableNoise = 0.02;
constexpr std::size_t kWarpSteps = 128;

// A process on a few of the samples, which have no noise and come best first. It takes the best ones, and then in turn
// the one that it predicts worst.
GaussianProcess small_process(const Samples& all, const GpKernel& kernel) {
  Samples few{.categories = all.categories};
  while (few.size() < std::min(all.size(), kBestModelled)) few.add(all.row(few.size()), all.targets[few.size()]);
  GaussianProcess process(few, kernel);
  while (few.size() < std::min(all.size(), kMostModelled)) {
    std::vector<double> errors = process.means(all.rows);
    for (std::size_t index = 0; index < errors.size(); ++index)
      errors[index] = std::abs(errors[index] - all.targets[index]);
    const auto worst = static_cast<std::size_t>(std::ranges::max_element(errors) - errors.begin());
    few.add(all.row(worst), all.targets[worst]);
    process = GaussianProcess(few, kernel);
  }
  return process;
}

// An inactive parameter lies in the middle, as it does for a Gaussian process.
double interpolate(const std::vector<double>& warp, double position) {
  const double steps = (std::isnan(position) ? 0.5 : std::clamp(position, 0.0, 1.0)) * kWarpSteps;
  const std::size_t below = std::min(static_cast<std::size_t>(steps), kWarpSteps - 1);
  return warp[below] + ((steps - static_cast<double>(below)) * (warp[below + 1] - warp[below]));
}

}  // namespace

SourceModel::SourceModel(const Cube& cube, const EarlierSweep& source)
    : axes_(cube.size()), length_scales_(axes_, NAN) {
  const std::vector<Row> rows = rows_of_source(cube, source);
  Samples samples;
  for (std::size_t axis = 0; axis < axes_; ++axis) {
    double low = INFINITY;
    double high = -INFINITY;
    bool has_gaps = false;
    for (const Row& row : rows) {
      low = std::fmin(low, row[axis]);
      high = std::fmax(high, row[axis]);
      has_gaps = has_gaps || std::isnan(row[axis]);
    }
    const std::size_t categories = cube.categories()[axis];
    if (low > high || (low == high && !(has_gaps && categories > 0))) continue;
    low = std::min(low, 0.0);
    inputs_.push_back({.axis = axis, .low = low, .scale = categories > 0 ? 1 : 1 / (std::max(high, 1.0) - low)});
    samples.categories.push_back(categories);
  }
  best_rows_.assign(rows.begin(), rows.begin() + std::min<std::ptrdiff_t>(std::ssize(rows), kBestRowsKept));
  if (inputs_.empty()) return;

  for (std::size_t index = 0; index < rows.size(); ++index) {
    const EarlierTrial& trial = source.trials[index];
    samples.add(inputs_of(rows[index]), trial.score);
    samples.runs.push_back(static_cast<double>(std::max<std::int64_t>(trial.runs, 1)));
    // Bad trials get more noise than good ones, as in the searcher `gp`.
    samples.extra_noise.push_back(std::pow(trial.score - source.trials.front().score, 2));
  }
  GpKernel kernel = GpKernel::fit(samples, kSearchPriors);
  is_noisy_ = kernel.noise_variance > kNotableNoise;
  // The whole model is too slow to ask about each candidate, so a small one learns what it predicts.
  const GaussianProcess whole(samples, kernel);
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    length_scales_[input.axis] = kernel.length_scales[index] / input.scale;
    const InputWarp warp(kernel.warps[index]);
    for (std::size_t step = 0; step <= kWarpSteps && samples.categories[index] == 0; ++step)
      input.warp.push_back(warp(static_cast<double>(step) / kWarpSteps));
  }
  Samples denoised{.categories = samples.categories};
  for (std::size_t index = 0; index < rows.size(); ++index) denoised.add(inputs_of(rows[index]), whole.denoised(index));
  kernel.warps.clear();
  kernel.noise_variance = kSmallModelNoise;
  process_ = small_process(denoised, kernel);
}

std::vector<double> SourceModel::inputs_of(std::span<const double> rows) const {
  std::vector<double> inputs;
  inputs.reserve(rows.size() / axes_ * inputs_.size());
  for (std::size_t start = 0; start < rows.size(); start += axes_) {
    for (const Input& input : inputs_) {
      const double position = (rows[start + input.axis] - input.low) * input.scale;
      inputs.push_back(input.warp.empty() ? position : interpolate(input.warp, position));
    }
  }
  return inputs;
}

std::vector<double> SourceModel::expected(std::span<const double> rows) const {
  return process_ ? process_->means(inputs_of(rows)) : std::vector<double>(rows.size() / axes_);
}

}  // namespace trimtab
