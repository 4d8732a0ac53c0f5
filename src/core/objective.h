#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/value.h"

namespace trimtab {

struct Objective {
  enum class Goal : std::uint8_t { kMinimize, kMaximize };
  enum class Take : std::uint8_t { kLast, kBest };

  std::string metric;  // nested names are joined with dots
  Goal goal = Goal::kMinimize;
  Take take = Take::kLast;

  // Algorithms minimise a loss. Whatever a user reads goes back through `value_of`, and so has the user's sign.
  [[nodiscard]] double loss_of(double value) const { return goal == Goal::kMaximize ? -value : value; }
  [[nodiscard]] double value_of(double loss) const { return loss_of(loss); }
};

// A bound on the last reported value of a metric, such as latency_ms <= 20.
struct Constraint {
  enum class Relation : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove };

  std::string metric;
  Relation relation = Relation::kAtMost;
  double bound = 0;

  // Nullopt unless the text has the form METRIC (<=, <, >= or >) NUMBER.
  static std::optional<Constraint> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // Above 0 when broken, by that much. A missing or NaN value breaks it without limit.
  [[nodiscard]] double violation(std::optional<double> value) const;
};

// The one ordering of results: a lower loss comes first, and NaN comes last.
bool ranks_before(double loss, double other_loss);

// No worse in any loss, and better in one.
bool dominates(std::span<const double> losses, std::span<const double> other_losses);

// {"eval": {"reward": 12}} becomes {"eval.reward": 12}.
Value flatten_metrics(Value metrics);

// The number that a reported value stands for: a number, or text that spells one.
std::optional<double> metric_number(const Value& value);

}  // namespace trimtab
