#include <gtest/gtest.h>

#include <cmath>

#include "core/runs.h"
#include "support.h"

namespace trimtab::verdict {
namespace {

// Adds a trial with a run for each loss. The runs from `first_confirmation` on measure it as the winner of a race.
Trial& add_repeated(MadeSweep& sweep, const Params& params, const std::vector<double>& losses,
                    std::int64_t first_confirmation = 0) {
  Trial& trial = sweep.trials.emplace_back(Trial{.id = std::ssize(sweep.trials), .params = params});
  for (std::int64_t number = 0; const double loss : losses) {
    Trial& run = trial.runs.emplace_back(Trial{.id = run_id(trial.id, number), .params = params});
    run.role = std::make_shared<const RunRole>(RunRole{.round = sweep.spec.repeat.is_list() ? 0 : number,
                                                       .params = Value::map({{sweep.spec.repeat.name, number}})});
    MadeSweep::finish(run, loss);
    ++number;
  }
  Standing standing{.skips_runs = losses.size() < sweep.spec.repeat.values.size()};
  if (first_confirmation > 0) standing.win = Win{.first_round = first_confirmation, .ranks_as = -100};
  trial.runs.front().standing = std::make_shared<const Standing>(standing);
  pool_runs(trial, sweep.spec);
  return trial;
}

TEST(Gain, IsRealOnlyIfLuckCannotExplainIt) {
  MadeSweep sweep(kPlane);
  sweep.add(at(9, 9), 0.5).source = TrialSource::kDefaults;
  sweep.search(3, bowl);
  EXPECT_EQ(sweep.finding("gain")["real"], false);
  EXPECT_TRUE(sweep.finding("gain")["margin"].is_null());
  sweep.search(40, bowl, 0.02);
  EXPECT_EQ(sweep.finding("gain")["real"], true);
  EXPECT_EQ(sweep.finding("gain")["defaults"], 0.5);
}

TEST(Gain, IsSeldomClaimedOfPureNoise) {
  int claims = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    MadeSweep sweep(kPlane);
    sweep.random = Random(seed);
    sweep.search(30, [](const Params&) { return 0; }, 1);
    sweep.trials.front().source = TrialSource::kDefaults;
    claims += static_cast<int>(sweep.finding("gain")["real"].as_bool());
  }
  EXPECT_LE(claims, 4);
}

TEST(Gain, SaysWhenTheDefaultsWinOrFail) {
  MadeSweep sweep(kPlane);
  sweep.spec.objectives.front().goal = Objective::Goal::kMaximize;
  sweep.add(at(2.5, 2.5), 3);
  EXPECT_TRUE(sweep.findings("gain").empty());
  sweep.add(Value::map(), 0, TrialState::kFailed).source = TrialSource::kDefaults;
  EXPECT_TRUE(sweep.finding("gain")["gain"].is_null());
  sweep.add(at(1, 1), 2).source = TrialSource::kDefaults;
  EXPECT_EQ(sweep.finding("gain")["gain"], 1);
  sweep.add(at(0, 0), 4).source = TrialSource::kDefaults;
  EXPECT_TRUE(says(sweep.finding("gain"), "No trial beat the defaults, whose loss is 4."));
  EXPECT_EQ(sweep.finding("gain")["real"], false);
}

TEST(Gain, IsComparedFoldByFold) {
  MadeSweep sweep(kPlane);
  sweep.spec.repeat = {"fold", {0, 1, 2, 3}};
  add_repeated(sweep, at(1, 1), {1.51, 11.49, 21.52, 31.48}).source = TrialSource::kDefaults;
  add_repeated(sweep, at(2.1, 2), {1.01, 10.99, 20.98, 31.02});
  add_repeated(sweep, at(2.2, 2), {0.99, 11.03, 21.02, 31.0});
  add_repeated(sweep, at(2.3, 2), {3});
  EXPECT_EQ(sweep.finding("gain")["real"], true);
  EXPECT_NEAR(sweep.finding("gain")["gain"].as_number(), 0.5, 1e-9);
  EXPECT_LT(sweep.finding("noise")["sd"].as_number(), 0.05);
  // The last trial has the lowest mean only because it skipped the hard folds.
  EXPECT_EQ(sweep.finding("noise")["tied"], Value::list({2}));
  EXPECT_EQ(sweep.finding("cost")["skipped_runs"], 3);
  EXPECT_EQ(sweep.finding("cost")["saved"], 30);
}

TEST(Gain, OfARacesWinnerComesFromTheRunsThatDidNotChooseIt) {
  MadeSweep sweep(kPlane);
  sweep.spec.repeat = {"seed", {}};
  add_repeated(sweep, at(1, 1), {1.1, 0.9, 1.0}).source = TrialSource::kDefaults;
  add_repeated(sweep, at(2.1, 2), {0.6, 0.7, 0.95, 1.05, 0.85}, 2);
  EXPECT_NEAR(sweep.finding("gain")["gain"].as_number(), 0.05, 1e-9);
  EXPECT_EQ(sweep.finding("gain")["real"], false);
  EXPECT_EQ(sweep.finding("noise")["luck"], 0);
  EXPECT_TRUE(says(sweep.finding("noise"), "3 runs that did not choose it"));
}

}  // namespace
}  // namespace trimtab::verdict
