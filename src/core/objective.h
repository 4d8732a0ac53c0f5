#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab {

// The metric that a sweep optimizes, and how a trial's reports of it become one value.
struct Objective {
  enum class Goal : std::uint8_t { kMinimize, kMaximize };
  enum class Take : std::uint8_t { kLast, kBest, kMean };
  // The value of a trial whose steps start over, as with folds: the mean of its passes, or the last pass.
  enum class Passes : std::uint8_t { kUnset, kMean, kLast };

  std::string metric;  // nested names are joined with dots
  Goal goal = Goal::kMinimize;
  Take take = Take::kLast;
  Passes passes = Passes::kUnset;
  bool starts_over = false;  // some trial's steps have started over; recorded only under `take: best`

  // Algorithms minimise a loss. Whatever a user reads goes back through `value_of`, and so has the user's sign.
  [[nodiscard]] double loss_of(double value) const { return goal == Goal::kMaximize ? -value : value; }
  [[nodiscard]] double value_of(double loss) const { return loss_of(loss); }
};

inline constexpr std::array<std::string_view, 3> kTakeNames = {"last", "best", "mean"};
inline constexpr std::array<std::string_view, 3> kPassesNames = {"", "mean", "last"};
inline std::string_view name_of(Objective::Take take) { return kTakeNames.at(static_cast<std::size_t>(take)); }
inline std::string_view name_of(Objective::Passes passes) { return kPassesNames.at(static_cast<std::size_t>(passes)); }
// Each gives the default for a name that it does not know.
Objective::Take take_named(std::string_view name);
Objective::Passes passes_named(std::string_view name);

// A bound on a metric, such as latency_ms <= 20.
struct Constraint {
  enum class Relation : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove };

  std::string metric;
  Relation relation = Relation::kAtMost;
  double bound = 0;
  bool is_learnt = false;  // a trial has declared the constraint, and a trial that does not report the metric meets it

  // Nullopt unless the text has the form METRIC (<=, <, >= or >) NUMBER.
  static std::optional<Constraint> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // By how much the value breaks the constraint; 0 or less if it does not. A missing or NaN value gives infinity.
  [[nodiscard]] double violation(std::optional<double> value) const;
};

// The one ordering of results: a lower loss comes first, and NaN comes last.
bool ranks_before(double loss, double other_loss);

// Whether `losses` is no worse than `other_losses` in any objective, and better in one.
bool dominates(std::span<const double> losses, std::span<const double> other_losses);

// {"eval": {"reward": 12}} becomes {"eval.reward": 12}.
Value flatten_metrics(Value metrics);

// The number that a reported value stands for: a number, or text that spells one.
std::optional<double> metric_number(const Value& value);

}  // namespace trimtab
