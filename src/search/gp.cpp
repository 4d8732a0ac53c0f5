#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "search/models/acquisition.h"
#include "search/models/gaussian_process.h"
#include "search/models/targets.h"
#include "search/startup.h"

namespace trimtab {
namespace {

// These bound the cost of a suggestion.
constexpr std::size_t kMostSamples = 400;
constexpr std::size_t kMostFitted = 200;
constexpr std::size_t kMostPending = 128;

// Both in standard deviations of the prediction.
constexpr double kEdgePenalty = 0.6;
constexpr double kPendingPessimism = 0.5;

// A fitted kernel is too sure of itself, and would stay in the first good valley. So each suggestion draws its length
// scales around the fitted ones, and once there is a valley to leave, some suggestions double the uncertainty.
constexpr double kLengthScaleSpread = 0.4;
constexpr double kBoldShare = 0.3;
constexpr std::size_t kResultsBeforeBold = 16;

// Remembers the kernel of the samples that it was last asked about.
class KernelCache {
 public:
  const GpKernel& fit(Samples samples) {
    const auto same_bits = [](double one, double other) {
      return std::bit_cast<std::uint64_t>(one) == std::bit_cast<std::uint64_t>(other);
    };
    if (kernel_.length_scales.empty() || samples.targets != samples_.targets ||
        !std::ranges::equal(samples.rows, samples_.rows, same_bits)) {
      kernel_ = GpKernel::fit(samples);
      samples_ = std::move(samples);
    }
    return kernel_;
  }

 private:
  Samples samples_;
  GpKernel kernel_;
};

// The trials that kernels are fitted to. They change only when the history has grown by some 5%, so most suggestions
// need no fit, and yet a rebuilt searcher has the same kernel.
std::vector<TrialId> trials_to_fit(const History& history) {
  const std::vector<TrialId>& finished = history.finished();
  const std::size_t stride = std::max<std::size_t>(1, std::bit_floor(finished.size()) / 16);
  const std::size_t settled = finished.size() / stride * stride;
  std::vector<TrialId> trials(std::min(settled, kMostFitted));
  for (std::size_t index = 0; index < trials.size(); ++index) trials[index] = finished[index * settled / trials.size()];
  return trials;
}

// How far a row lies against the bounds: 1 for each axis at an end, and next to nothing in the inner two thirds.
double edginess(const Cube& cube, std::span<const double> row) {
  double sum = 0;
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    if (std::isnan(row[axis]) || cube.categories()[axis] > 0) continue;
    const double square = 4 * (row[axis] - 0.5) * (row[axis] - 0.5);
    sum += (square * square) * (square * square);
  }
  return sum;
}

// 0.001 for 0.0010000000000000002.
double without_rounding_error(double number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::scientific, 13).ptr;
  std::from_chars(digits.begin(), end, number);
  return number;
}

// Log expected improvement on a Gaussian process, times the chance that each constraint holds.
class Gp final : public Strategy {
 public:
  explicit Gp(const StrategySetup& setup)
      : history_(setup.history), cube_(history_.cube()), startup_(setup), limit_kernels_(history_.constraints()) {}

  std::optional<Point> propose(TrialId id, Random& random) override {
    if (id == 0) return centre(random);
    if (startup_.lasts()) return startup_.propose(id, random);

    const std::vector<TrialId> trials = history_.digest(kMostSamples);
    const std::vector<TrialId> fitted = trials_to_fit(history_);
    const std::vector<double> tradeoff = draw_tradeoff(history_.objectives(), random);
    const AcquisitionSearch search{
        .anchors = lowest_rows(samples_of(history_, trials, penalised_targets(history_, trials, tradeoff)), 5),
        .random_starts = 128,
        .rounds = 6};
    GpKernel kernel = loss_kernel_.fit(loss_samples(fitted, tradeoff));
    for (double& scale : kernel.length_scales) scale *= std::exp(kLengthScaleSpread * random.normal());
    const double boldness = history_.results() >= kResultsBeforeBold && random.chance(kBoldShare) ? 2 : 1;

    Samples samples = loss_samples(trials, tradeoff);
    GaussianProcess loss(samples, kernel);
    const double best = best_feasible(trials, samples, loss);
    if (add_pending(samples, loss, best)) loss = GaussianProcess(samples, kernel);
    std::vector<GaussianProcess> limits;
    limits.reserve(history_.constraints());
    for (std::size_t index = 0; index < history_.constraints(); ++index) {
      limits.emplace_back(violation_samples(trials, index),
                          limit_kernels_[index].fit(violation_samples(fitted, index)));
    }

    const auto acquisition = [&](std::span<const double> rows) {
      std::vector<double> scores;
      for (Prediction prediction : loss.predict(rows)) {
        // Uncertainty alone is highest in the corners, while users put their bounds around what they expect.
        prediction.mean +=
            kEdgePenalty * prediction.sd * edginess(cube_, rows.subspan(scores.size() * cube_.size(), cube_.size()));
        prediction.sd *= boldness;
        scores.push_back(log_expected_improvement(prediction, best));
      }
      for (const GaussianProcess& limit : limits) {
        const std::vector<Prediction> violations = limit.predict(rows);
        for (std::size_t index = 0; index < scores.size(); ++index)
          scores[index] += log_chance_below(violations[index], 0);
      }
      return scores;
    };
    const auto row = maximize(history_, acquisition, search, random);
    return row ? std::optional(cube_.to_point(*row)) : std::nullopt;
  }

 private:
  [[nodiscard]] Point centre(Random& random) const {
    Row row;
    for (const std::size_t categories : cube_.categories()) row.push_back(categories == 0 ? 0.5 : NAN);
    cube_.settle(row, random);
    Point point = cube_.to_point(row);
    for (std::size_t index = 0; index < point.size(); ++index) {
      if (std::isfinite(point[index])) point[index] = cube_.space()[index].snap(without_rounding_error(point[index]));
    }
    return point;
  }

  // Bad trials scatter more than good ones. Allowing for that keeps a cliff from shortening the length scales.
  [[nodiscard]] Samples loss_samples(std::span<const TrialId> trials, std::span<const double> tradeoff) const {
    Samples samples = samples_of(history_, trials, loss_targets(history_, trials, tradeoff));
    const double lowest = *std::ranges::min_element(samples.targets);
    for (const double target : samples.targets) samples.roughness.push_back((target - lowest) * (target - lowest));
    return samples;
  }

  // A stopped trial that had not reported the metric yet says nothing about it.
  [[nodiscard]] Samples violation_samples(std::vector<TrialId> trials, std::size_t constraint) const {
    std::erase_if(trials, [&](TrialId id) {
      const Record& record = history_[id];
      return record.failed() || (record.partial && record.violations[constraint] == Record::kHuge);
    });
    std::vector<double> violations;
    violations.reserve(trials.size());
    for (const TrialId id : trials) violations.push_back(history_[id].violations[constraint]);
    return samples_of(history_, trials, warp_violations(std::move(violations)));
  }

  // Without the luck of its noise. While no trial is feasible, any feasible result improves on them all.
  [[nodiscard]] double best_feasible(std::span<const TrialId> trials, const Samples& samples,
                                     const GaussianProcess& process) const {
    double best = *std::ranges::max_element(samples.targets);
    for (std::size_t index = 0; index < trials.size(); ++index) {
      if (history_[trials[index]].feasible()) best = std::min(best, process.denoised(index));
    }
    return best;
  }

  // Running trials are taken to end a little worse than predicted, which leaves little to gain near them.
  // Returns whether there are any.
  bool add_pending(Samples& samples, const GaussianProcess& process, double best) const {
    const Samples pending = samples_of(history_, history_.latest_pending(kMostPending), {});
    const std::vector<Prediction> expected = process.predict(pending.rows);
    for (std::size_t index = 0; index < expected.size(); ++index) {
      samples.add(pending.row(index), std::max(expected[index].mean, best) + (kPendingPessimism * expected[index].sd));
    }
    return !expected.empty();
  }

  const History& history_;
  const Cube& cube_;
  Startup startup_;
  KernelCache loss_kernel_;
  std::vector<KernelCache> limit_kernels_;
};

}  // namespace

Algorithm gp_algorithm() {
  return {.schema = {.name = "gp",
                     .help = "expected improvement on a Gaussian process",
                     .options = {Startup::option(4)},
                     .several_objectives = true},
          .make = make_strategy<Gp>};
}

}  // namespace trimtab
