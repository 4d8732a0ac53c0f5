#include "schedule/curve_lesson.h"

#include <cmath>

#include "schedule/stage.h"

namespace trimtab::schedule {
namespace {

struct Source {
  double overtaken_at = 0;  // the share of the steps for which the order of the trials is the reverse of the final one
  std::int64_t steps = 20;
  std::int64_t stride = 1;
  int trials = 40;
  int finished = 40;  // the others are stopped at their first report
  double shift = 0;   // added to the first loss of the best trial
};

CurveLesson lesson_of(const Source& source) {
  SourceCurves curves;
  for (int trial = 0; trial < source.trials; ++trial) {
    const bool was_stopped = trial >= source.finished;
    Curve curve;
    for (std::int64_t step = 1; step <= (was_stopped ? 1 : source.steps); ++step) {
      const double progress = static_cast<double>(step) / static_cast<double>(source.steps);
      const double place = progress <= source.overtaken_at ? source.trials - trial : trial;
      curve.add(step * source.stride, place + (step == 1 && trial == 0 ? source.shift : 0));
    }
    curves.add(curve, curve.last().loss, was_stopped);
  }
  return curves.lesson();
}

double rank_from(const Source& source, double progress) {
  return foretold_rank(std::vector{lesson_of(source)}, progress, 40);
}

// The worst rank that continues from step 1, after `count` trials that kept their order.
int cutoff_after(int count, const std::vector<Source>& sources) {
  ScheduleProblem problem = minimizing();
  for (const Source& source : sources) problem.sources.push_back({.curves = lesson_of(source)});
  Stage stage("auto", R"({"max_step": 20, "scouts": 0})", problem);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<double> losses;
    for (int step = 1; step <= (trial < count ? 20 : 1); ++step) losses.push_back(trial + (1000.0 / step));
    stage.past(losses, trial < count ? Status::kSucceeded : Status::kStopped);
  }
  const TrialId id = stage.start();
  int rank = 1;
  while (rank <= 100 && stage.report(id, 1, 999.5 + rank).action == Action::kContinue) ++rank;
  return rank;
}

TEST(CurveLesson, SaysFromWhichStepTheRanksHold) {
  EXPECT_EQ(describe_lesson(lesson_of({})),
            "its 40 curves show that a trial can be judged from step 1 of 20: its best trials were near the top from "
            "then on");
  EXPECT_NE(describe_lesson(lesson_of({.overtaken_at = 0.2})).find("from step 5 of 20"), std::string::npos);
  EXPECT_NE(describe_lesson(lesson_of({.overtaken_at = 0.95})).find("cannot be judged early"), std::string::npos);
}

TEST(CurveLesson, CarriesOverToAnotherNumberOfSteps) {
  for (const auto& [steps, stride] : {std::pair{20, 1}, {20, 500}, {3000, 1}}) {
    const Source source{.overtaken_at = 0.2, .steps = steps, .stride = stride};
    EXPECT_GT(rank_from(source, 0.001), 30) << steps;
    EXPECT_GT(rank_from(source, 0.1), 30) << steps;
    EXPECT_LT(rank_from(source, 0.6), 3) << steps;
    EXPECT_LT(rank_from(source, 1), 3) << steps;
  }
}

TEST(CurveLesson, TrustsEarlyRanksLessWhereTheSourceStoppedTheOthers) {
  const double uncensored = lesson_of({.shift = 8.5}).standings.front().share_ahead;
  EXPECT_GT(uncensored, 0.05);
  EXPECT_NEAR(lesson_of({.finished = 10, .shift = 8.5}).standings.front().share_ahead, 2 * uncensored, 1e-9);
}

TEST(CurveLesson, IsBlankWithoutEnoughCurves) {
  EXPECT_TRUE(lesson_of({.trials = 5}).is_blank());
  EXPECT_TRUE(lesson_of({.finished = 1}).is_blank());
  EXPECT_TRUE(lesson_of({.steps = 1}).is_blank());
  EXPECT_TRUE(lesson_of({.stride = 0}).is_blank());
}

TEST(CurveLesson, PassesOverTrialsThatDiverged) {
  SourceCurves curves;
  Curve diverged;
  diverged.add(1, 0);
  diverged.add(2, kNaN);
  for (int trial = 0; trial < 10; ++trial) curves.add(diverged, kNaN, false);
  EXPECT_TRUE(curves.lesson().is_blank());
  Curve sound;
  sound.add(1, 2);
  sound.add(2, 1);
  curves.add(sound, 1, false);
  EXPECT_GT(curves.lesson().standings.at(0).share_ahead, 0.5);
}

TEST(CurveLesson, MakesAutoJudgeEarlierOrLater) {
  const int alone = cutoff_after(5, {});
  EXPECT_LT(cutoff_after(5, {{}}), alone);
  EXPECT_GT(cutoff_after(5, {{.overtaken_at = 0.5}}), alone);
  EXPECT_EQ(cutoff_after(5, {{.trials = 5}}), alone);
}

TEST(CurveLesson, FadesAsTheSweepSpendsSteps) {
  const Source misleading{.overtaken_at = 0.5};
  const int alone = cutoff_after(100, {});
  EXPECT_LT(cutoff_after(100, {misleading}), 1.25 * alone);
  EXPECT_GT(cutoff_after(5, {misleading}), 1.25 * alone);
  EXPECT_EQ(cutoff_after(5, {misleading, misleading, misleading}), cutoff_after(5, {misleading}));
}

}  // namespace
}  // namespace trimtab::schedule
