#include "core/no_effect.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "core/json.h"

namespace trimtab {
namespace {

using Names = std::vector<std::string>;

// Runs a sweep of succeeding trials, and remembers each parameter that was named at any time.
class WatchedSweep {
 public:
  explicit WatchedSweep(std::vector<Parameter> parameters) {
    Configuration configuration;
    configuration.spec.space = Space(std::move(parameters));
    configuration.spec.objectives = {{.metric = "loss"}};
    experiment_.apply({.trial = kNoTrial, .body = Configured{std::make_shared<Configuration>(configuration)}});
    finder_.emplace(experiment_);
  }

  void add(const Params& params, const Value& metrics, Names unread = {}) {
    const TrialId id = experiment_.next_id();
    for (Event::Body& body : std::vector<Event::Body>{
             TrialCreated{.params = params}, AttemptStarted{}, Reported{.step = 1, .metrics = metrics},
             AttemptEnd{.outcome = outcome_for(TrialState::kSucceeded), .unread_params = std::move(unread)},
             StateChanged{.state = TrialState::kSucceeded}}) {
      experiment_.apply({.trial = id, .body = std::move(body)});
    }
    finder_->note_change(experiment_.trial(id), experiment_);
    was_ever_warned_ = was_ever_warned_ || !finder_->findings().empty();
  }

  void draw(int trials, std::uint64_t seed, const std::function<double(const Params&)>& loss) {
    Random random(seed);
    for (int trial = 0; trial < trials; ++trial) {
      const Params params = space().decode(space().sample(random));
      add(params, Value::map({{"loss", loss(params)}}));
    }
  }

  // Also checks that a finder which sees all trials at once agrees.
  [[nodiscard]] Names named() const {
    Names names;
    for (const NoEffect& finding : finder_->findings()) names.push_back(finding.parameter);
    EXPECT_EQ(describe_no_effect(NoEffectFinder(experiment_).findings(), experiment_.spec()),
              describe_no_effect(finder_->findings(), experiment_.spec()));
    return names;
  }
  [[nodiscard]] bool was_ever_warned() const { return was_ever_warned_; }
  [[nodiscard]] const Space& space() const { return experiment_.spec().space; }

 private:
  Experiment experiment_;
  std::optional<NoEffectFinder> finder_;
  bool was_ever_warned_ = false;
};

Parameter unit_range(const char* name) { return {.name = name, .low = 0, .high = 1}; }
Parameter choice_among(const char* name, std::vector<Value> values) {
  return {.name = name, .kind = Parameter::Kind::kChoice, .values = std::move(values)};
}

TEST(NoEffect, NamesEveryParameterThatTheResultDoesNotDependOn) {
  WatchedSweep all({unit_range("a"), unit_range("b")});
  all.draw(12, 1, [](const Params&) { return 0.5; });
  EXPECT_EQ(all.named(), (Names{"a", "b"}));

  WatchedSweep some({unit_range("a"), choice_among("width", {1, 2, 3}), unit_range("b")});
  some.draw(15, 1, [](const Params& params) { return std::exp(params["width"].as_number()); });
  EXPECT_EQ(some.named(), (Names{"a", "b"}));
}

TEST(NoEffect, RaisesNoAlarmOverAnAccuracyThatTiesByChance) {
  const std::vector<Parameter> spaces[] = {
      {unit_range("a"), unit_range("b")},
      {choice_among("a", {0.1, 0.4, 0.7, 1.0}), choice_among("b", {0.0, 0.5, 1.0})},
      {choice_among("a", {0.0, 1.0}), unit_range("b")}};
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    WatchedSweep sweep(spaces[seed % 3]);
    sweep.draw(40, seed, [](const Params& params) {
      return std::round(27 + (1.3 * params["a"].as_number()) + (1.6 * params["b"].as_number())) / 30;
    });
    EXPECT_FALSE(sweep.was_ever_warned()) << "seed " << seed;
  }
}

TEST(NoEffect, WaitsForTheOptionUnderWhichAParameterMatters) {
  for (const bool is_read_only_there : {false, true}) {
    WatchedSweep sweep({choice_among("optimizer", {"adam", "sgd"}), choice_among("lr", {1, 2, 3, 4}),
                        choice_among("momentum", {1, 2, 3})});
    for (const bool is_sgd : {false, true}) {
      for (int point = 0; point < 12; ++point) {
        const int lr = 1 + (point / 3);
        const int momentum = 1 + (point % 3);
        sweep.add(Value::map({{"optimizer", is_sgd ? "sgd" : "adam"}, {"lr", lr}, {"momentum", momentum}}),
                  Value::map({{"loss", std::exp(lr + (is_sgd ? 0.1 * momentum : 0))}}),
                  is_read_only_there && !is_sgd ? Names{"momentum"} : Names{});
      }
    }
    EXPECT_FALSE(sweep.was_ever_warned());
  }
}

TEST(NoEffect, HeedsOtherMetricsButNotTimings) {
  for (const char* other : {"val_error", "train_seconds", "a"}) {
    WatchedSweep sweep({unit_range("a")});
    for (int trial = 0; trial < 20; ++trial)
      sweep.add(Value::map({{"a", trial / 20.0}}), Value::map({{"loss", 1}, {other, trial}}));
    EXPECT_EQ(sweep.named().empty(), other == std::string("val_error")) << other;
  }
}

TEST(NoEffect, IsRefutedByAnyLaterTrial) {
  WatchedSweep tied({unit_range("a")});
  tied.draw(300, 1, [](const Params&) { return 1; });
  EXPECT_EQ(tied.named(), Names{"a"});
  tied.draw(1, 2, [](const Params&) { return 2; });
  EXPECT_EQ(tied.named(), Names{});

  WatchedSweep unread({unit_range("a")});
  for (int trial = 0; trial <= 300; ++trial) {
    EXPECT_EQ(unread.named(), trial >= 2 ? Names{"a"} : Names{});
    unread.add(Value::map({{"a", trial / 300.0}}), Value::map({{"loss", trial}}), trial < 300 ? Names{"a"} : Names{});
  }
  EXPECT_EQ(unread.named(), Names{});
}

}  // namespace
}  // namespace trimtab
