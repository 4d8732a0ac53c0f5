#include <gtest/gtest.h>

#include <cmath>

#include "support.h"

namespace trimtab::verdict {
namespace {

double only_x(const Params& params) { return square(params["x"].as_number() - 2.4); }

TEST(Findings, OfFewTrialsClaimNothing) {
  MadeSweep sweep(kPlane);
  EXPECT_EQ(findings_of(reader_of(sweep.experiment(), 0)), Value::list());
  sweep.search(5, only_x);
  EXPECT_TRUE(sweep.finding("noise")["sd"].is_null());
  EXPECT_TRUE(says(sweep.finding("noise"), "trimtab confirm"));
  for (const char* kind : {"edge", "plateau", "no_effect"}) EXPECT_TRUE(sweep.findings(kind).empty()) << kind;
}

TEST(Findings, HaveFiniteFiguresWhateverTheResults) {
  const double extremes[] = {NAN, INFINITY, -INFINITY, 1e308, -1e308, 1e99, 1e-320, 0};
  for (const double extreme : extremes) {
    for (const int every : {1, 2, 7}) {
      MadeSweep sweep(kPlane);
      for (int index = 0; index < 30; ++index) {
        const Params params = index % 5 == 0 ? at(2.5, 2.5) : sweep.draw();
        sweep.add(params, index % every == 0 ? extreme : bowl(params));
      }
      const std::string json = to_json(findings_of(reader_of(sweep.experiment(), 0)));
      EXPECT_EQ(json.find("NaN"), std::string::npos) << json;
      EXPECT_EQ(json.find("Infinity"), std::string::npos) << json;
    }
  }
}

TEST(Findings, OfALargeSweepReadFewOfItsTrials) {
  MadeSweep sweep(kPlane);
  sweep.search(20'000, only_x, 0.01);
  const Experiment experiment = sweep.experiment();
  SweepReader reader = reader_of(experiment, 0);
  int reads = 0;
  reader.read = [&](TrialId id) -> const Trial& {
    ++reads;
    return experiment.trial(id);
  };
  const Value cost = findings_of(reader).items().back();
  EXPECT_LT(reads, 3000);
  EXPECT_EQ(cost["estimated"], true);
  EXPECT_EQ(cost["trials"], 20'000);
  EXPECT_NEAR(cost["spent"].as_number(), 200'000, 1);
}

TEST(Noise, ComesFromTrialsWithEqualParameters) {
  MadeSweep sweep(kPlane);
  for (const double loss : {1.0, 1.1, 1.2}) sweep.add(at(2.1, 2), loss);
  for (const double loss : {1.1, 1.2, 1.3}) sweep.add(at(2.2, 2), loss);
  sweep.add(at(2.3, 2), 5);
  for (const double loss : {50, 90}) sweep.add(at(2.4, 2), loss);
  const Value noise = sweep.finding("noise");
  EXPECT_EQ(noise["basis"], "runs");
  EXPECT_NEAR(noise["sd"].as_number(), 0.1, 1e-9);
  EXPECT_EQ(noise["tied"], Value::list({3}));
  // The best trial lies 0.1 below the mean of its point.
  EXPECT_GT(noise["luck"].as_number(), 0.1);
  EXPECT_LT(noise["luck"].as_number(), 0.15);
}

TEST(Noise, OfARoughFunctionIsOnlyABoundUntilRunsAgree) {
  MadeSweep sweep(kPlane);
  const auto rough = [](const Params& params) { return std::sin(1e4 * params["x"].as_number()); };
  sweep.search(40, rough);
  EXPECT_EQ(sweep.finding("noise")["basis"], "model");
  EXPECT_TRUE(says(sweep.finding("noise"), "not measured"));
  for (std::size_t index = 0; index < 10; ++index)
    sweep.add(sweep.trials[index].params, rough(sweep.trials[index].params));
  EXPECT_EQ(sweep.finding("noise")["sd"], 0);
  EXPECT_EQ(sweep.finding("noise")["luck"], 0);
}

TEST(Noise, ByModelIsNearTheTruth) {
  MadeSweep sweep(kPlane);
  sweep.search(100, bowl, 0.05);
  EXPECT_NEAR(sweep.finding("noise")["sd"].as_number(), 0.05, 0.015);
}

TEST(Noise, TiesNoGuideAndNoTrialThatCannotWin) {
  MadeSweep sweep(kPlane);
  sweep.spec.constraints = {*Constraint::parse("loss >= 0.95")};
  for (const double loss : {1.0, 1.2}) sweep.add(at(2.1, 2), loss);
  sweep.add(at(2.2, 2), 1.1, TrialState::kStopped);
  sweep.add(at(2.3, 2), 1.1).source = TrialSource::kImported;
  sweep.add(at(2.4, 2), 0.9);
  sweep.add(at(2.5, 2), 1.15);
  EXPECT_EQ(sweep.finding("noise")["tied"], Value::list({5}));
}

TEST(NoEffectFinding, NamesAnIdleParameterInSpiteOfNoise) {
  MadeSweep sweep(kPlane);
  sweep.search(80, only_x, 0.002);
  const Value finding = sweep.finding("no_effect");
  EXPECT_EQ(finding["parameters"], Value::list({"y"}));
  EXPECT_LT(finding["at_most"].as_number(), 0.01);
}

TEST(NoEffectFinding, SparesAWeakParameterAndOneThatMakesTrialsFail) {
  MadeSweep weak(kPlane);
  weak.search(80, [](const Params& params) { return only_x(params) + (0.005 * params["y"].as_number()); });
  EXPECT_TRUE(weak.findings("no_effect").empty());
  MadeSweep failing(kPlane);
  failing.search(80, [](const Params& params) { return params["y"].as_number() > 2.85 ? NAN : only_x(params); }, 0.002);
  EXPECT_TRUE(failing.findings("no_effect").empty());
}

TEST(Plateau, IsReachedOnceTheOptimumIsFound) {
  MadeSweep sweep(kPlane);
  sweep.add(at(2.4, 2.6), 0);
  sweep.search(40, bowl);
  EXPECT_EQ(sweep.finding("plateau")["reached"], true);
  sweep.add(at(2.41, 2.6), -0.02);
  EXPECT_NE(sweep.finding("plateau")["reached"], true);
}

TEST(Plateau, IsNotReachedWhileTheBestRegionIsUntried) {
  MadeSweep sweep(kPlane);
  while (sweep.trials.size() < 20) {
    if (const Params params = sweep.draw(); bowl(params) > 0.12) sweep.add(params, bowl(params));
  }
  EXPECT_EQ(sweep.finding("plateau")["reached"], false);
}

TEST(Plateau, IsReachedWhenEveryPointIsTried) {
  MadeSweep sweep(R"({"kind": {"type": "choice", "values": ["a", "b"]},
                      "n": {"type": "int", "low": 1, "high": 2, "when": {"kind": ["b"]}}})");
  sweep.add(parse_json(R"({"kind": "a"})"), 1);
  sweep.add(parse_json(R"({"kind": "b", "n": 1})"), 2);
  EXPECT_TRUE(sweep.findings("plateau").empty());
  sweep.add(parse_json(R"({"kind": "b", "n": 2})"), 3);
  EXPECT_TRUE(says(sweep.finding("plateau"), "Every point"));
}

TEST(Cost, CountsWhatWasSpentSavedAndLost) {
  MadeSweep sweep(kPlane);
  sweep.add(at(2.1, 2), 1, TrialState::kSucceeded, 10).attempts[0].placement.resources.gpus = 2;
  sweep.add(at(2.2, 2), 2, TrialState::kStopped, 2).attempts[0].ended = 2000;
  sweep.add(at(2.3, 2), 0, TrialState::kFailed);
  const Value cost = sweep.finding("cost");
  EXPECT_EQ(cost["spent"], 22);
  EXPECT_EQ(cost["gpu_spent"], 20);
  EXPECT_EQ(cost["failed"], 10);
  EXPECT_EQ(cost["saved"], 8);
  EXPECT_TRUE(says(cost, "About 8s was saved by stopping 1 trial early")) << to_json(cost);
}

}  // namespace
}  // namespace trimtab::verdict
