#pragma once
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/experiment.h"
#include "core/json.h"
#include "verdict/verdict.h"

namespace trimtab::verdict {

// A sweep that minimizes `loss`, whose trials a test makes by hand. Each attempt takes ten seconds.
struct MadeSweep {
  using Function = std::function<double(const Params&)>;

  Spec spec;
  std::deque<Trial> trials;
  Random random{1};

  // `space` is JSON in the stored form.
  explicit MadeSweep(std::string_view space)
      : spec{.command = {.line = "train"},
             .objectives = {{.metric = "loss"}},
             .space = space_from_value(parse_json(space))} {}

  static void finish(Trial& run, double loss, TrialState state = TrialState::kSucceeded, std::int64_t step = 1) {
    run.state = state;
    Attempt& attempt = run.attempts.emplace_back();
    attempt.ended = 10'000;
    attempt.end = AttemptEnd{.outcome = outcome_for(state)};
    if (state != TrialState::kFailed) run.result.add({.step = step}, Value::map({{"loss", loss}}));
  }

  Trial& add(Params params, double loss, TrialState state = TrialState::kSucceeded, std::int64_t step = 1) {
    Trial& trial = trials.emplace_back(Trial{.id = std::ssize(trials), .params = std::move(params)});
    finish(trial, loss, state, step);
    return trial;
  }

  Params draw() { return spec.space.decode(spec.space.sample(random)); }

  void search(int count, const Function& function, double noise = 0) {
    for (int index = 0; index < count; ++index) {
      const Params params = draw();
      add(params, function(params) + (noise * random.normal()));
    }
  }

  [[nodiscard]] Experiment experiment() const {
    return {std::make_shared<const Configuration>(Configuration{.spec = spec}), {}, trials};
  }

  [[nodiscard]] Value::List findings(std::string_view kind) const {
    Value::List found = findings_of(reader_of(experiment(), 0)).items();
    std::erase_if(found, [kind](const Value& finding) { return finding["kind"] != kind; });
    return found;
  }

  // Null if there is no finding of that kind.
  [[nodiscard]] Value finding(std::string_view kind) const {
    const Value::List found = findings(kind);
    return found.empty() ? Value() : found.front();
  }
};

constexpr std::string_view kPlane =
    R"({"x": {"type": "float", "low": 2, "high": 3}, "y": {"type": "float", "low": 2, "high": 3}})";

inline Params at(double x, double y) { return Value::map({{"x", x}, {"y", y}}); }
inline double square(double number) { return number * number; }
inline double bowl(const Params& params) {
  return square(params["x"].as_number() - 2.4) + square(params["y"].as_number() - 2.6);
}

inline bool says(const Value& finding, std::string_view words) {
  return finding["text"].string_or_empty().find(words) != std::string::npos;
}

}  // namespace trimtab::verdict
