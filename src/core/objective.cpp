#include "core/objective.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/json.h"
#include "core/name_index.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr std::array<std::string_view, 4> kRelations = {"<=", "<", ">=", ">"};

void flatten_into(Value::Map& flat, NameIndex<Member, &Member::key>& index, const std::string& prefix, Value& nested) {
  for (auto& [key, value] : nested.as_map()) {
    std::string name = prefix + key;
    if (value.is_map()) {
      flatten_into(flat, index, name + ".", value);
    } else if (Member* earlier = index.find(flat, name)) {
      earlier->value = std::move(value);
    } else {
      flat.push_back({std::move(name), std::move(value)});
    }
  }
}

std::size_t position_or_zero(std::span<const std::string_view> names, std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()) % names.size();
}

}  // namespace

Objective::Take take_named(std::string_view name) {
  return static_cast<Objective::Take>(position_or_zero(kTakeNames, name));
}

Objective::Passes passes_named(std::string_view name) {
  return static_cast<Objective::Passes>(position_or_zero(kPassesNames, name));
}

std::optional<Constraint> Constraint::parse(std::string_view text) {
  for (std::size_t index = 0; index < kRelations.size(); ++index) {
    const std::size_t at = text.find(kRelations.at(index));
    if (at == std::string_view::npos) continue;
    const std::string_view metric = trim(text.substr(0, at));
    const auto bound = parse_number(trim(text.substr(at + kRelations.at(index).size())));
    if (metric.empty() || metric.find_first_of("<>") != std::string_view::npos) return std::nullopt;
    if (!bound || !std::isfinite(*bound)) return std::nullopt;
    return Constraint{.metric = std::string(metric), .relation = static_cast<Relation>(index), .bound = *bound};
  }
  return std::nullopt;
}

std::string Constraint::text() const {
  std::string number = to_text(bound);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return metric + " " + std::string(kRelations.at(static_cast<std::size_t>(relation))) + " " + number;
}

double Constraint::violation(std::optional<double> value) const {
  if (!value && is_learnt) return 0;
  if (!value || std::isnan(*value)) return std::numeric_limits<double>::infinity();
  const bool upper = relation == Relation::kAtMost || relation == Relation::kBelow;
  const bool strict = relation == Relation::kBelow || relation == Relation::kAbove;
  const double excess = upper ? *value - bound : bound - *value;
  return strict && excess == 0 ? std::numeric_limits<double>::min() : excess;
}

bool ranks_before(double loss, double other_loss) {
  return loss < other_loss || (std::isnan(other_loss) && !std::isnan(loss));
}

bool dominates(std::span<const double> losses, std::span<const double> other_losses) {
  bool better_in_one = false;
  for (std::size_t index = 0; index < losses.size(); ++index) {
    if (ranks_before(other_losses[index], losses[index])) return false;
    better_in_one = better_in_one || ranks_before(losses[index], other_losses[index]);
  }
  return better_in_one;
}

Value flatten_metrics(Value metrics) {
  if (std::ranges::none_of(metrics.members(), [](const Member& member) { return member.value.is_map(); })) {
    return metrics;
  }
  Value::Map flat;
  NameIndex<Member, &Member::key> index;
  flatten_into(flat, index, "", metrics);
  return flat;
}

std::optional<double> metric_number(const Value& value) {
  if (value.is_number()) return value.as_number();
  return value.is_string() ? parse_number(trim(value.as_string())) : std::nullopt;
}

}  // namespace trimtab
