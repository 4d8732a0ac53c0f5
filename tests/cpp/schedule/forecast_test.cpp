#include "schedule/forecast.h"

#include <cmath>

#include "schedule/curve_families.h"
#include "schedule/sweep.h"

namespace trimtab::schedule {
namespace {

using Formula = std::function<double(double)>;

std::vector<double> values_of(const Formula& formula, int steps) {
  std::vector<double> values;
  for (int step = 1; step <= steps; ++step) values.push_back(formula(step));
  return values;
}

std::optional<Forecast> forecast_of(const std::vector<double>& losses, std::int64_t end, std::int64_t stride = 1) {
  Curve curve;
  std::int64_t step = 0;
  for (const double loss : losses) curve.add(step += stride, loss);
  return Forecast::fit(curve.reports(), end, Objective::Take::kLast);
}

double power_law(double x) { return 0.9 - (0.5 * std::pow(x, -0.8)); }

TEST(Forecast, PredictsAPowerLawFromSixPointsWhateverItsSignScaleAndSteps) {
  for (const double scale : {1.0, -1.0, 1e12, -1e-9}) {
    for (const double shift : {0.0, -5.0}) {
      const auto losses = values_of([=](double x) { return scale * (power_law(x) + shift); }, 6);
      const Forecast forecast = forecast_of(losses, 20'000, 1000).value();
      const double truth = scale * (power_law(20) + shift);
      EXPECT_NEAR(forecast.quantile(0.5), truth, 0.02 * std::abs(scale));
      EXPECT_LT(forecast.quantile(0.05), truth);
      EXPECT_GT(forecast.quantile(0.95), truth);
    }
  }
}

TEST(Forecast, FollowsEachOfTheTwelveFamilies) {
  ASSERT_EQ(curve_families().size(), 12);
  for (const CurveFamily& family : curve_families()) {
    const Formula formula = [&](double x) { return -family.shape(x, {.first = 0.4, .second = 0.6, .end = 40}); };
    const double rise = formula(1) - formula(40);
    EXPECT_NEAR(forecast_of(values_of(formula, 15), 40).value().quantile(0.5), formula(40), 0.05 * rise) << family.name;
  }
}

TEST(Forecast, IsNotThrownByASpike) {
  std::vector<double> losses = values_of([](double x) { return -power_law(x); }, 12);
  losses[8] += 0.5;
  losses[4] = kNaN;
  const Forecast forecast = forecast_of(losses, 30).value();
  EXPECT_NEAR(forecast.quantile(0.5), -power_law(30), 0.02);
  EXPECT_LT(forecast.quantile(0.95) - forecast.quantile(0.05), 0.2);
}

TEST(Forecast, IntervalHoldsOnNoisyCurves) {
  Random random(1);
  int held = 0;
  for (int run = 0; run < 60; ++run) {
    const double exponent = random.uniform(0.3, 1.5);
    const auto losses = values_of([&](double x) { return std::pow(x, -exponent) + (0.02 * random.normal()); }, 40);
    const Forecast forecast = forecast_of({losses.begin(), losses.begin() + 10}, 40).value();
    held += forecast.quantile(0.05) <= losses.back() && losses.back() <= forecast.quantile(0.95) ? 1 : 0;
  }
  EXPECT_GE(held, 50);
}

TEST(Forecast, HasNoOpinionOnWhatCannotBeFitted) {
  EXPECT_FALSE(forecast_of({3, 2, 1}, 20));
  EXPECT_FALSE(forecast_of({5, 4, 3, 2, kNaN}, 20));
  EXPECT_FALSE(forecast_of({kNaN, kNaN, 3, 2, 1}, 20));
  EXPECT_FALSE(forecast_of({1.7e308, -1.7e308, 1.7e308, -1.7e308}, 20));
  EXPECT_FALSE(forecast_of({4, 3, 2, 1}, 4));
}

TEST(CurveScheduler, StopsOnlyWhatWillNotCatchUp) {
  Stage stage("curve", R"({"max_step": 40})", maximizing());
  const auto hopeless = values_of([](double x) { return power_law(x) - 0.3; }, 40);
  EXPECT_EQ(stage.run(hopeless).action, Action::kFinish) << "there is no result to match yet";
  stage.past(values_of(power_law, 40));
  EXPECT_EQ(stage.run(values_of([](double x) { return 0.98 * (1 - std::exp(-x / 9)); }, 40)).action, Action::kFinish);

  const Decision decision = stage.run(hopeless);
  EXPECT_EQ(decision.action, Action::kStop);
  EXPECT_NEAR(decision.predicted_loss.value(), -hopeless.back(), 0.05);
  for (const char* part : {"acc 0.4", "is heading for 0.5", "at step 40 (90% interval 0.", "trial 1's 0.873"}) {
    EXPECT_NE(decision.reason.find(part), std::string::npos) << decision.reason;
  }
}

}  // namespace
}  // namespace trimtab::schedule
