#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "search/models/acquisition.h"
#include "search/models/gaussian_process.h"
#include "search/models/mixture.h"
#include "search/models/parzen.h"
#include "search/models/targets.h"
#include "search/support.h"

namespace trimtab::testing {
namespace {

double wave(std::span<const double> row) { return std::sin(6 * row[0]) + (row[2] == 1 ? 0.5 : 0); }

// The first axis matters, the second does not, and the third has categories.
Samples wave_samples(std::size_t count, double noise) {
  Samples samples{.categories = {0, 0, 3}};
  Random random(1);
  while (samples.size() < count) {
    const Row row = {random.uniform(), random.chance(0.2) ? NAN : random.uniform(),
                     static_cast<double>(random.below(3))};
    samples.add(row, wave(row) + (noise * random.normal()));
  }
  return samples;
}

GpKernel some_kernel() {
  return {.length_scales = {0.3, 0.8, 1.5},
          .warps = {-1.5, 0, 0},
          .joint_variance = 0.7,
          .additive_variance = 0.4,
          .noise_variance = 0.05,
          .extra_noise_variance = 0.02};
}

TEST(GaussianProcess, GradientMatchesFiniteDifferences) {
  Samples samples = wave_samples(70, 0.1);
  samples.extra_noise = {1, 4, 0.5, 9};
  const GaussianProcess process(samples, some_kernel());
  const std::vector<double> gradient = process.log_likelihood_gradient();
  ASSERT_EQ(gradient.size(), 10);
  for (std::size_t index = 0; index < gradient.size(); ++index) {
    GpKernel moved = some_kernel();
    const std::array variances = {&moved.joint_variance, &moved.additive_variance, &moved.noise_variance,
                                  &moved.extra_noise_variance};
    if (index / 3 == 1) {
      moved.warps[index - 3] += 1e-6;
    } else {
      (index < 3 ? moved.length_scales[index] : *variances.at(index - 6)) *= std::exp(1e-6);
    }
    EXPECT_NEAR((GaussianProcess(samples, moved).log_likelihood() - process.log_likelihood()) / 1e-6, gradient[index],
                1e-3);
  }
}

TEST(GaussianProcess, LearnsRelevanceAndNoise) {
  const Samples samples = wave_samples(120, 0.1);
  const GpKernel kernel = GpKernel::fit(samples);
  EXPECT_GT(kernel.length_scales[1], 4 * kernel.length_scales[0]);
  EXPECT_NEAR(std::sqrt(kernel.noise_variance), 0.1, 0.03);
  const Row row = {0.4, 0.9, 1};
  EXPECT_NEAR(GaussianProcess(samples, kernel).predict(row).front().mean, wave(row), 0.1);
}

TEST(GaussianProcess, StretchesTheEndWhereTheTargetChanges) {
  for (const double end : {0.0, 1.0}) {
    Samples samples{.categories = {0}};
    for (int index = 0; index <= 30; ++index) {
      samples.add(Row{index / 30.0}, std::sin(9 * std::exp(-5 * std::abs(end - (index / 30.0)))));
    }
    EXPECT_GT(GpKernel::fit(samples).warps[0] * ((2 * end) - 1), 2);
  }
}

TEST(GaussianProcess, DenoisedTargetsAreItsPredictions) {
  Samples samples = wave_samples(40, 0.1);
  samples.extra_noise = {5};
  const GaussianProcess process(samples, some_kernel());
  const std::vector<Prediction> predictions = process.predict(samples.rows);
  for (std::size_t index = 0; index < 40; ++index) EXPECT_NEAR(process.denoised(index), predictions[index].mean, 1e-9);
}

TEST(GaussianProcess, LeaveOneOutEqualsLeavingOneOut) {
  const Samples all = wave_samples(40, 0.1);
  const Prediction quick = GaussianProcess(all, some_kernel()).leave_one_out().back();
  const Prediction slow = GaussianProcess(wave_samples(39, 0.1), some_kernel()).predict(all.row(39)).front();
  EXPECT_NEAR(quick.mean, slow.mean, 1e-9);
  EXPECT_NEAR(quick.sd * quick.sd, (slow.sd * slow.sd) + some_kernel().noise_variance, 1e-5);
}

TEST(GaussianProcess, CopesWithNoSamplesAndWithRepeatedOnes) {
  Samples samples{.categories = {0}};
  const Row row = {0.5};
  EXPECT_EQ(GaussianProcess(samples, GpKernel::fit(samples)).predict(row).front().mean, 0);
  for (int index = 0; index < 50; ++index) samples.add(row, index % 2);
  EXPECT_NEAR(GaussianProcess(samples, {.length_scales = {1}}).predict(row).front().mean, 0.5, 1e-3);
}

TEST(Acquisition, LogImprovementIsSmoothFarIntoTheTail) {
  EXPECT_NEAR(log_expected_improvement({.mean = 0, .sd = 2}, 0), std::log(2 * 0.3989423), 1e-6);
  for (const auto function : {log_expected_improvement, log_chance_below}) {
    EXPECT_NEAR(function({.mean = 10 - 1e-9, .sd = 1}, 0), function({.mean = 10 + 1e-9, .sd = 1}, 0), 1e-3);
    EXPECT_GT(function({.mean = 1e6, .sd = 1}, 0), function({.mean = 2e6, .sd = 1}, 0));
  }
}

TEST(Warp, KeepsTheOrderAndTamesDivergedRuns) {
  const std::vector<double> warped = warp_losses(std::vector<double>{0.1, 0.2, 0.3, 0.4, 0.5, 1e300, INFINITY});
  EXPECT_TRUE(std::ranges::is_sorted(warped));
  EXPECT_GT(warped[4] - warped[0], 0.5);
  EXPECT_GT(warped[6], warped[5]);
}

TEST(Parzen, IsADensity) {
  History history(Space({real("x"), choice("c", {"a", "b", "c"})}), 1, 0);
  std::vector<TrialId> ids;
  Random random(1);
  for (TrialId id = 0; id < 20; ++id) {
    history.record({.id = id, .params = Value::map({{"x", random.uniform(0.4, 0.6)}, {"c", id % 4 == 0 ? "a" : "b"}})});
    ids.push_back(id);
  }
  Parzen density(history, ids, {});
  double mean = 0;
  for (int cell = 0; cell < 900; ++cell)
    mean += std::exp(density.log_density({(cell + 0.5) / 900, 1.0 * (cell % 3)})) / 900;
  EXPECT_NEAR(mean, 1, 0.01);
}

TEST(GaussianMixture, FindsTwoClusters) {
  const Cube cube(unit_box(2));
  Random random(1);
  std::vector<Row> rows;
  for (int index = 0; index < 60; ++index) {
    const double centre = index % 2 == 0 ? 0.2 : 0.8;
    rows.push_back({centre + (0.03 * random.normal()), centre + (0.03 * random.normal())});
  }
  const GaussianMixture mixture(cube, rows, random);
  for (const double centre : {0.2, 0.8})
    EXPECT_GT(mixture.log_density(Row{centre, centre}), mixture.log_density(Row{0.5, 0.5}) + 3);
}

TEST(History, ThinsALongFrontAsARebuiltOneDoes) {
  History unbroken(unit_box(1), 2, 0);
  std::vector<Observation> trials;
  Random random(1);
  const auto rebuilt_best = [&trials] {
    History rebuilt(unit_box(1), 2, 0);
    for (const Observation& trial : trials) rebuilt.record(trial);
    return rebuilt.best(25);
  };
  for (TrialId id = 0; id < 1024; ++id) {
    const double x = id < 2 ? static_cast<double>(id) : random.uniform();
    trials.push_back({.id = id, .params = Value::map({{"x0", x}}), .status = Status::kSucceeded, .losses = {x, -x}});
    unbroken.record(trials.back());
  }
  EXPECT_EQ(unbroken.best(1).front() + unbroken.best(2).back(), 1);  // the two ends, from the very start
  for (const std::size_t index : {1023UL, 3UL}) {
    for (const Status status : {Status::kPending, Status::kSucceeded}) {
      trials[index].status = status;
      unbroken.record(trials[index]);
      EXPECT_EQ(unbroken.best(25), rebuilt_best());
    }
  }
}

TEST(History, OrdersByFrontThenRoomThenViolationAndRemembersAnOldFront) {
  History history(Space({whole("n", 0, 9999)}), 2, 1);
  const auto finish = [&history](TrialId id, std::vector<double> losses, double violation) {
    history.record({.id = id,
                    .params = Value::map({{"n", id}}),
                    .status = Status::kSucceeded,
                    .losses = std::move(losses),
                    .violations = {violation}});
  };
  finish(0, {2, 2}, 0);
  finish(1, {0, 0}, 5);
  finish(2, {1, 3}, -1);
  finish(3, {3, 3}, 0);
  finish(4, {3, 1}, 0);
  finish(5, {0, NAN}, 0);
  finish(6, {9, 9}, 1);
  EXPECT_EQ(history.best(9), (std::vector<TrialId>{4, 2, 0, 3, 6, 1}));
  for (TrialId id = 7; id < 700; ++id) finish(id, {5, 5}, 0);
  EXPECT_EQ(history.best(3), (std::vector<TrialId>{4, 2, 0}));
}

}  // namespace
}  // namespace trimtab::testing
