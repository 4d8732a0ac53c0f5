// Spaces with rules and shares: their regions, and what each searcher makes of them.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/error.h"
#include "core/region.h"
#include "search/grid_walk.h"
#include "search/importance.h"
#include "search/support.h"

namespace trimtab::testing {
namespace {

Parameter active_if(Parameter parameter, std::string expression) {
  parameter.when_expression = std::move(expression);
  return parameter;
}

std::vector<Parameter> with_mix(std::vector<Parameter> others) {
  std::ranges::move(split_into_shares({.name = "mix"}, {"web", "code", "books"}), std::back_inserter(others));
  return others;
}

std::vector<std::string> walk_through(const Space& space, std::uint64_t points = 1) {
  std::vector<std::string> all;
  for (GridWalk walk(space, points); !walk.done(); walk.advance()) all.push_back(to_json(space.decode(walk.point())));
  return all;
}

template <std::size_t kCount>
std::string one_of(const std::array<const char*, kCount>& words, Random& random) {
  return words.at(random.below(kCount));
}

std::string random_number(Random& random, int depth) {
  if (depth == 0 || random.chance(0.25))
    return one_of(std::array{"a", "b", "c", "d", "e", "a", "b", "0", "2", "3", "-1", "0.5"}, random);
  const std::string left = random_number(random, depth - 1);
  if (random.chance(0.2)) return one_of(std::array{"abs(", "log(", "-(", "min(b, ", "max(1, "}, random) + left + ")";
  const std::string sign = one_of(std::array{"+", "-", "*", "/", "//", "%", "**", " or ", " and "}, random);
  return "(" + left + sign + random_number(random, depth - 1) + ")";
}

std::string random_rule(Random& random, int depth) {
  if (random.chance(0.1)) return "kind == 'p'";
  const bool is_comparison = depth == 0 || random.chance(0.5);
  const std::string left = is_comparison ? "a + " + random_number(random, 2) : random_rule(random, depth - 1);
  const std::string sign = is_comparison ? one_of(std::array{"<", "<=", ">", "==", "!="}, random)
                                         : one_of(std::array{" and ", " or ", " and not "}, random);
  return "(" + left + sign + (is_comparison ? random_number(random, 2) : random_rule(random, depth - 1)) + ")";
}

TEST(Region, AgreesWithTestingEveryPoint) {
  const std::vector<Parameter> parameters = {whole("a", -4, 5),
                                             choice("b", {3, -2, 0, 7}),
                                             choice("kind", {"p", "q"}),
                                             when({.name = "c", .low = -0.5, .high = 0.5, .step = 0.5}, "kind", "p"),
                                             active_if(choice("d", {Value(), 2, true}), "a > b or c < 0"),
                                             active_if(whole("e", 1, 2), "d == 2")};
  const Space unruled(parameters);
  std::vector<Point> all;
  for (GridWalk walk(unruled, 1); !walk.done(); walk.advance()) all.push_back(walk.point());
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Space space(parameters, {random_rule(random, 2)});
    SCOPED_TRACE(space.rules().front());
    std::vector<std::string> allowed;
    for (const Point& point : all) {
      if (space.allows(point)) allowed.push_back(to_json(space.decode(point)));
    }
    ASSERT_EQ(space.region().count(), allowed.size());
    ASSERT_EQ(space.region().conflicting_rules().empty(), !allowed.empty());
    ASSERT_EQ(walk_through(space), allowed);
    if (allowed.empty()) continue;
    for (const Point& point : {space.sample(random), *space.region().nearest(all[random.below(all.size())], random)})
      ASSERT_EQ(std::ranges::count(allowed, to_json(space.decode(point))), 1);
  }
}

TEST(Region, ThinRegionsAreFoundAndSpread) {
  const std::vector<Parameter> large = {whole("a", 0, 1e6), whole("b", 0, 1e6)};
  std::string total = "x0";
  for (int index = 1; index < 30; ++index) total += " + x" + std::to_string(index);
  for (const Space& space :
       {Space(large, {"a + b == 1000000"}), Space(large, {"a % 10007 == 0", "b % 9973 == a % 7"}),
        Space(large, {"a * b == 720720"}), Space(unit_box(2).parameters(), {"abs(x0 - x1) < 1e-7"}),
        Space(unit_box(10).parameters(), {"x0 < x1 < x2 < x3 < x4 < x5 < x6 < x7 < x8 < x9"}),
        Space(unit_box(30).parameters(), {total + " <= 1"}), Space(with_mix({}), {"mix.web > 0.999"})}) {
    SCOPED_TRACE(space.rules().front());
    ASSERT_TRUE(space.region().conflicting_rules().empty());
    Random random(1);
    std::set<Point> points;
    for (int draw = 0; draw < 20; ++draw) points.insert(space.sample(random));
    EXPECT_GE(points.size(), 15);
    for (const Point& point : points) EXPECT_TRUE(space.allows(point));
  }
  EXPECT_EQ(Space(large, {"a + b == 10"}).region().count(), 11);
  EXPECT_EQ(walk_through(Space(large, {"a + b == 1999990"})).size(), 11);
}

TEST(Region, ManySharesMayEachHaveABound) {
  std::vector<std::string> names(20);
  for (std::size_t index = 0; index < names.size(); ++index) names[index] = "s" + std::to_string(index);
  for (const char* bound : {" >= 0.045", " <= 0.055"}) {
    std::vector<std::string> rules = names;
    for (std::string& rule : rules) rule.insert(0, "mix.").append(bound);
    const Space space(split_into_shares({.name = "mix"}, names), rules);
    ASSERT_TRUE(space.region().conflicting_rules().empty()) << bound;
    Sweep sweep({.name = "tpe"}, {.space = space, .seed = 1});
    sweep.run(12, loss_is(bowl));
    EXPECT_EQ(sweep.distinct(), 12);
    for (const Observation& trial : sweep.trials) EXPECT_NO_THROW(static_cast<void>(space.complete(trial.params)));
  }
}

TEST(Region, NamesOnlyTheRulesThatConflict) {
  const Space space(unit_box(2).parameters(), {"x0 + x1 > 1.5", "x1 > 0.1", "x0 < 0.4"});
  EXPECT_EQ(space.region().conflicting_rules(), (std::vector<std::size_t>{0, 2}));
  EXPECT_FALSE(Space(with_mix({}), {"mix.web > 0.6", "mix.code > 0.5"}).region().conflicting_rules().empty());
}

TEST(Region, SamplesAreUniform) {
  constexpr int kDraws = 6000;
  const Space space(with_mix({whole("a", 1, 3), whole("b", 1, 3)}), {"a <= b"});
  Random random(1);
  std::map<std::pair<double, double>, int> pairs;
  int dominant = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const Point point = space.sample(random);
    ++pairs[{point[0], point[1]}];
    dominant += point[4] > 0.5 ? 1 : 0;
  }
  EXPECT_EQ(pairs.size(), 6);
  for (const auto& [pair, count] : pairs) EXPECT_NEAR(count, kDraws / 6.0, 100);
  EXPECT_NEAR(dominant, kDraws / 4.0, 110);
}

TEST(Region, CompletesWhatIsGivenOrSaysWhyNot) {
  const Space space(with_mix({whole("a", 0, 1000), whole("b", 0, 1000), active_if(real("c"), "b > 990")}),
                    {"a + b == 1000"});
  Random random(1);
  const Params params = space.complete(parse_json(R"({"c": 0.5, "mix.web": 0.75})"), &random);
  EXPECT_LT(params["a"].as_int(), 10);
  EXPECT_NEAR(params["mix.code"].as_number() + params["mix.books"].as_number(), 0.25, 1e-12);
  for (const char* given : {R"({"a": 1, "b": 2})", R"({"a": 500, "c": 0.5})", R"({"mix.web": 0.7, "mix.code": 0.7})",
                            R"({"mix.web": 0.2, "mix.code": 0.2, "mix.books": 0.2})", R"({"mix": 1})"})
    EXPECT_THROW(static_cast<void>(space.complete(parse_json(given), &random)), InputError) << given;
}

TEST(Grid, SharesTakeTheCombinationsThatSumToOne) {
  EXPECT_EQ(walk_through(Space(with_mix({})), 5).size(), 15);
  EXPECT_EQ(walk_through(Space(with_mix({}), {"mix.books >= 0.5"}), 5).size(), 6);
}

class UnderRules : public ::testing::TestWithParam<std::string> {};

TEST_P(UnderRules, NoTrialBreaksOne) {
  const Space space(with_mix({real("rate", 1e-5, 1, true), whole("hidden", 64, 1024), whole("heads", 3, 16),
                              choice("batch", {32, 8, 16}), active_if(real("extra"), "mix.web > 0.3")}),
                    {"hidden % heads == 0", "rate * batch <= 0.01", "mix.code >= 0.2", "extra < mix.web"});
  const auto loss = [](const Params& params) { return -params["rate"].as_number() + params["mix.code"].as_number(); };
  Sweep sweep({.name = GetParam()}, {.space = space, .seed = 1});
  sweep.run(30, loss_is(loss), GetParam() == "gp" ? 20 : 3);
  EXPECT_EQ(sweep.distinct(), 30);
  for (const Observation& trial : sweep.trials) EXPECT_EQ(to_json(space.complete(trial.params)), to_json(trial.params));

  const auto next = static_cast<TrialId>(sweep.trials.size());
  const auto rebuilt =
      make_searcher({.name = GetParam()}, {.space = Space(space.parameters(), space.rules()), .seed = 1});
  for (const Observation& trial : sweep.trials) rebuilt->observe(trial);
  EXPECT_EQ(to_json(*rebuilt->suggest(next)), to_json(*sweep.searcher->suggest(next)));
}

TEST_P(UnderRules, AFiniteSpaceIsExhaustedExactly) {
  const Space space({whole("a", 0, 999), whole("b", 0, 999), active_if(choice("c", {1, 2, 3}), "a >= 9")},
                    {"a + b == 10", "c != 2"});
  Sweep sweep({.name = GetParam()}, {.space = space, .seed = 1});
  sweep.run(99, loss_is(bowl), 2);
  EXPECT_TRUE(sweep.exhausted);
  EXPECT_EQ(sweep.trials.size(), 13);
  EXPECT_EQ(sweep.distinct(), 13);
}

INSTANTIATE_TEST_SUITE_P(All, UnderRules,
                         ::testing::Values("auto", "gp", "tpe", "smac", "metis", "cmaes", "nsga2", "evolution",
                                           "anneal", "random", "sobol", "grid"),
                         [](const auto& test) { return test.param; });

TEST(Rules, ARareEndlessBranchIsNotTakenForExhausted) {
  const Space space({whole("a", 1, 2000), active_if(real("x"), "a == 2000")}, {"a == 1 or a == 2000", "x > 0.9"});
  Sweep sweep({.name = "random"}, {.space = space, .seed = 1});
  sweep.run(10, loss_is(bowl));
  EXPECT_EQ(sweep.distinct(), 10);
}

TEST(Rules, TheModelFindsAnOptimumOnTheBoundary) {
  const Space space(unit_box(3).parameters(), {"x0 + x1 + x2 >= 1.8"});
  Sweep sweep({.name = "auto"}, {.space = space, .seed = 1});
  sweep.add(
      {.params = parse_json(R"({"x0": 0.27, "x1": 0.27, "x2": 0.27})"), .status = Status::kSucceeded, .losses = {0}});
  sweep.run(25, loss_is(bowl));
  sweep.trials.erase(sweep.trials.begin());
  EXPECT_NEAR(sweep.best(), 3 * 0.33 * 0.33, 0.003);
}

TEST(Rules, StagedSearchersKeepThem) {
  const Space space({whole("width", 1, 100), real("x"), choice("epochs", {1, 3, 9, 1000})}, {"width * epochs <= 200"});
  for (const Component& choice :
       {Component{"brackets", Value::map({{"budget", "epochs"}})}, Component{"generations"}}) {
    const auto searcher = make_searcher(choice, {.space = space, .seed = 1});
    int continued = 0;
    for (TrialId id = 0; id < 80; ++id) {
      const Proposal next = searcher->propose(id);
      ASSERT_EQ(space.broken_rule(next.params.value()), "");
      continued += next.parent ? 1 : 0;
      Observation trial{.id = id, .params = *next.params, .status = Status::kSucceeded};
      trial.losses = {-trial.params["width"].as_number()};
      trial.parent = next.parent;
      if (next.parent) trial.replaces = next.replaces;
      searcher->observe(trial);
    }
    EXPECT_GT(continued, 10) << choice.name;
  }
}

TEST(Shares, AreOneParameterToImportance) {
  const Space space(with_mix({real("x"), real("y")}), {"x + y <= 1"});
  Sweep sweep({.name = "random"}, {.space = space, .seed = 1});
  sweep.run(60, loss_is([](const Params& one) { return (3 * one["mix.books"].as_number()) + one["x"].as_number(); }));
  const std::vector<Importance> found = parameter_importance(space, sweep.trials, 0, 1);
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].name + found[0].note, "mix");
  EXPECT_GT(found[0].share, 0.8);
  EXPECT_EQ(found[2].name, "y");
  EXPECT_LT(found[2].share, 0.01);
}

}  // namespace
}  // namespace trimtab::testing
