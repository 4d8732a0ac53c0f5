#pragma once
#include <cmath>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/json.h"
#include "search/searcher.h"

namespace trimtab::testing {

using Status = Observation::Status;

inline Parameter real(std::string name, double low = 0, double high = 1, bool log = false) {
  return {.name = std::move(name), .low = low, .high = high, .log = log};
}

inline Parameter whole(std::string name, double low, double high, double step = 0) {
  return {.name = std::move(name), .kind = Parameter::Kind::kInt, .low = low, .high = high, .step = step};
}

inline Parameter choice(std::string name, std::vector<Value> values) {
  return {.name = std::move(name), .kind = Parameter::Kind::kChoice, .values = std::move(values)};
}

inline Parameter when(Parameter parameter, std::string parent, Value value) {
  parameter.when.push_back({.parent = std::move(parent), .any_of = {std::move(value)}});
  return parameter;
}

inline Space unit_box(int dimensions) {
  std::vector<Parameter> parameters;
  parameters.reserve(static_cast<std::size_t>(dimensions));
  for (int index = 0; index < dimensions; ++index) parameters.push_back(real("x" + std::to_string(index)));
  return Space(parameters);
}

// The squared distance from a point off the centre of a unit box.
inline double bowl(const Params& params) {
  double sum = 0;
  for (const Member& member : params.members()) sum += std::pow(member.value.as_number() - 0.27, 2);
  return sum;
}

// Gives a pending trial its outcome.
using Evaluator = std::function<void(Observation&)>;

inline Evaluator loss_is(std::function<double(const Params&)> loss) {
  return [loss = std::move(loss)](Observation& trial) { trial.losses = {loss(trial.params)}; };
}

// Drives a searcher as the engine does.
struct Sweep {
  Sweep(const Component& choice, const SearchProblem& problem) : searcher(make_searcher(choice, problem)) {}

  void add(Observation trial) {
    trial.id = static_cast<TrialId>(trials.size());
    searcher->observe(trial);
    trials.push_back(std::move(trial));
  }

  // Runs up to `count` more trials, `concurrency` at a time.
  void run(std::size_t count, const Evaluator& evaluate, std::size_t concurrency = 1) {
    std::deque<std::size_t> running;
    const auto finish_one = [&] {
      Observation& trial = trials[running.front()];
      running.pop_front();
      trial.status = Status::kSucceeded;
      evaluate(trial);
      searcher->observe(trial);
    };
    for (std::size_t started = 0; started < count && !exhausted; ++started) {
      if (running.size() == concurrency) finish_one();
      const auto params = searcher->suggest(static_cast<TrialId>(trials.size()));
      exhausted = !params;
      if (exhausted) break;
      running.push_back(trials.size());
      add({.params = *params});
    }
    while (!running.empty()) finish_one();
  }

  [[nodiscard]] std::vector<std::string> points() const {
    std::vector<std::string> texts;
    texts.reserve(trials.size());
    for (const Observation& trial : trials) texts.push_back(to_json(trial.params));
    return texts;
  }

  [[nodiscard]] std::size_t distinct() const {
    const auto texts = points();
    return std::set(texts.begin(), texts.end()).size();
  }

  [[nodiscard]] double best() const {
    double lowest = INFINITY;
    for (const Observation& trial : trials) {
      const bool feasible = trial.violations.empty() || trial.violations[0] <= 0;
      if (feasible && !trial.losses.empty()) lowest = std::fmin(lowest, trial.losses[0]);
    }
    return lowest;
  }

  // The share of the trials from `first` on for which this holds.
  [[nodiscard]] double share(std::size_t first, const std::function<bool(const Observation&)>& holds) const {
    double count = 0;
    for (std::size_t index = first; index < trials.size(); ++index) count += holds(trials[index]) ? 1 : 0;
    return count / static_cast<double>(trials.size() - first);
  }

  std::unique_ptr<Searcher> searcher;
  std::vector<Observation> trials;
  bool exhausted = false;
};

}  // namespace trimtab::testing
