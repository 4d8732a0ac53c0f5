#include <gtest/gtest.h>

#include "search/batches.h"
#include "search/models/candidate_pool.h"
#include "search/models/forest.h"
#include "search/total_effects.h"
#include "support.h"

namespace trimtab::testing {
namespace {

// Two positions and a category.
Samples mixed_samples() {
  Random random(1);
  Samples samples{.categories = {0, 0, 3}};
  for (int count = 0; count < 50; ++count) {
    const Row row = {random.uniform(), random.uniform(), static_cast<double>(random.below(3))};
    samples.add(row, std::sin(5 * row[0]) + (row[1] * row[2]));
  }
  return samples;
}

template <typename Model>
void expect_shifts_as_predicted(const Model& model) {
  const Row row = {0.2, 0.7, 1};
  const std::vector<Move> moves = {{{0, 0.9}}, {}, {{2, 0}, {1, NAN}}, {{1, 0.1}}};
  const std::vector<double> shifts = model.mean_shifts(row, moves);
  for (std::size_t index = 0; index < moves.size(); ++index) {
    Row moved = row;
    for (const auto& [axis, position] : moves[index]) moved[axis] = position;
    EXPECT_NEAR(shifts[index], model.predict(moved)[0].mean - model.predict(row)[0].mean, 1e-8) << index;
  }
}

TEST(Growth, MeanShiftsAreDifferencesOfPredictions) {
  const Samples samples = mixed_samples();
  Random random(2);
  expect_shifts_as_predicted(GaussianProcess(samples, GpKernel::fit(samples)));
  expect_shifts_as_predicted(Forest(samples, 8, random));
}

TEST(Growth, ImportanceGrowth) {
  const auto positions_asked_about = [](int pairs) {
    std::vector<Parameter> parameters;
    for (int index = 0; index < pairs; ++index) {
      const std::string parent = "parent" + std::to_string(index);
      parameters.push_back(choice(parent, {"on", "off"}));
      parameters.push_back(when(real("child" + std::to_string(index)), parent, "on"));
    }
    const Cube cube{Space(parameters)};
    std::size_t count = 0;
    const auto model = [&count](std::span<const double> row, std::span<const Move> moves) {
      count += row.size();
      for (const Move& move : moves) count += move.size();
      return std::vector<double>(moves.size());
    };
    total_effects(cube, std::vector<Coverage>(cube.size()), model, Random(1));
    return count;
  };
  EXPECT_LT(positions_asked_about(300), 11 * positions_asked_about(30));
}

TEST(Growth, APoolPredictsAsANewProcessWould) {
  Samples samples = mixed_samples();
  const std::vector<double> candidates = samples.rows;
  const GpKernel kernel = GpKernel::fit(samples);
  const GaussianProcess process(samples, kernel);
  CandidatePool pool(process);
  pool.add_candidates(std::span(candidates).first(15));
  pool.add_candidates(std::span(candidates).subspan(15));
  for (const Row& row : {Row{0.3, 0.3, 0}, Row{0.35, NAN, 0}, Row{0.9, 0.1, 2}}) {
    const Prediction wanted = GaussianProcess(samples, kernel).predict(row)[0];
    pool.add_sample(row, [&wanted](const Prediction& expected) {
      EXPECT_NEAR(expected.mean, wanted.mean, 1e-6);
      EXPECT_NEAR(expected.sd, wanted.sd, 1e-6);
      return 0.5;
    });
    samples.add(row, 0.5);
  }
  const std::vector<Prediction> wanted = GaussianProcess(samples, kernel).predict(candidates);
  const std::vector<Prediction> found = pool.predictions();
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    EXPECT_NEAR(found[index].mean, wanted[index].mean, 1e-6);
    EXPECT_NEAR(found[index].sd, wanted[index].sd, 1e-6);
  }
}

TEST(Growth, GpSlotsIdle) {
  const auto searches_to_fill = [](std::size_t slots) {
    std::set<std::size_t> searches;
    for (std::size_t in_flight = 0; in_flight < slots; ++in_flight)
      searches.insert(batch_start(in_flight).value_or(in_flight));
    return searches.size();
  };
  EXPECT_EQ(searches_to_fill(16), 16);
  EXPECT_LE(searches_to_fill(500), 22);
}

TEST(Growth, ARebuiltSearcherSuggestsTheSameWithinABatch) {
  for (const Space& space : {unit_box(3), Space({whole("a", 0, 11), whole("b", 0, 11)})}) {
    const SearchProblem problem{.space = space, .constraints = 1, .seed = 3};
    const Evaluator evaluate = [](Observation& trial) {
      trial.losses = {bowl(trial.params)};
      trial.violations = {0.1 - trial.params.members()[0].value.as_number()};
    };
    Sweep unbroken({"auto"}, problem);
    unbroken.run(10, evaluate);
    for (TrialId id = 10; id < 70; ++id) {
      Observation& earlier = unbroken.trials[static_cast<std::size_t>(id - 2)];
      if (id > 30 && id % 5 == 0) {
        earlier.status = id % 10 == 0 ? Status::kCanceled : Status::kSucceeded;
        if (earlier.status == Status::kSucceeded) evaluate(earlier);
        unbroken.searcher->observe(earlier);
      }
      Sweep rebuilt({"auto"}, problem);
      for (const Observation& trial : unbroken.trials) rebuilt.add(trial);
      const Params params = unbroken.searcher->suggest(id).value_or(Value());
      ASSERT_EQ(to_json(params), to_json(rebuilt.searcher->suggest(id))) << id;
      unbroken.add({.params = params});
    }
    EXPECT_EQ(unbroken.distinct(), 70);
  }
}

TEST(Growth, BatchesBeatTpe) {
  const auto mean_log_loss = [](const char* name) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      Sweep sweep({name}, {.space = unit_box(5), .seed = seed});
      for (int wave = 0; wave < 3; ++wave) sweep.run(64, loss_is(bowl), 64);
      sum += std::log10(sweep.best()) / 3;
    }
    return sum;
  };
  EXPECT_LT(mean_log_loss("auto"), mean_log_loss("tpe"));
}

}  // namespace
}  // namespace trimtab::testing
