#include "verdict/regions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/json.h"
#include "search/source_mapping.h"
#include "verdict/response_model.h"

namespace trimtab::verdict {
namespace {

// What a sweep's results say of another sweep's best value, with its own best trial otherwise unchanged.
enum class Judgement : std::uint8_t { kUntried, kUnclear, kWorse, kClearlyWorse };

// A sweep's best region: the leading fifth of its points, within limits, and a model of all of them.
class BestRegion {
 public:
  explicit BestRegion(const LabelledSweep& sweep)
      : label_(sweep.label),
        evidence_(gather_evidence(sweep.reader)),
        model_(ResponseModel::fit(evidence_, evidence_.scale)),
        leaders_(evidence_.leaders()) {
    constexpr std::size_t kFewest = 3;
    constexpr std::size_t kMost = 20;
    std::erase_if(leaders_, [](const PointResults* point) { return point->row.empty(); });
    std::ranges::stable_partition(leaders_, [this](const PointResults* point) { return point == evidence_.best(); });
    leaders_.resize(std::min(leaders_.size(), std::clamp(evidence_.points.size() / 5, kFewest, kMost)));
  }
  BestRegion(const BestRegion&) = delete;
  BestRegion& operator=(const BestRegion&) = delete;

  [[nodiscard]] const std::string& label() const { return label_; }

  [[nodiscard]] std::vector<std::string> parameters() const {
    std::vector<std::string> names;
    names.reserve(evidence_.cube.size());
    for (std::size_t axis = 0; axis < evidence_.cube.size(); ++axis) names.push_back(evidence_.parameter(axis).name);
    return names;
  }

  // Nullopt unless the sweep varies the parameter, and its leading point has it.
  [[nodiscard]] std::optional<Value> best_value(const std::string& name) const {
    const auto axis = axis_of(name);
    return axis && !leaders_.empty() ? value_at(*leaders_.front(), *axis) : std::nullopt;
  }

  // Null unless the sweep varies the parameter, and a leading point has it.
  [[nodiscard]] Value extent(const std::string& name) const {
    const auto axis = axis_of(name);
    if (!axis) return {};
    Value::List values;
    for (const PointResults* point : leaders_) {
      if (auto value = value_at(*point, *axis)) values.push_back(std::move(*value));
    }
    if (values.empty()) return {};
    Value region = Value::map({{"points", values.size()}, {"low", {}}, {"high", {}}, {"values", {}}});
    if (evidence_.cube.categories()[*axis] == 0) {
      const auto [low, high] = std::ranges::minmax_element(values, {}, &Value::as_number);
      region.set("low", *low);
      region.set("high", *high);
      return region;
    }
    Value::List& distinct = region.set("values", Value::list()).as_list();
    for (const Value& value : values) {
      if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
    }
    return region;
  }

  // The sweep must have a best value of the parameter.
  [[nodiscard]] Judgement judge(const std::string& name, const Value& value) const {
    // The deviations are the model's, and the harm is a share of the gap between the best point and a typical one.
    constexpr double kDeviations = 2;
    constexpr double kClearDeviations = 4;
    constexpr double kLeastHarm = 0.1;
    const std::size_t axis = axis_of(name).value_or(0);
    const double position = position_of_value(evidence_.cube, axis, value);
    if (std::isnan(position) || (evidence_.cube.categories()[axis] == 0 && (position < 0 || position > 1)))
      return Judgement::kUntried;
    if (!model_ || !model_->has_axis(axis)) return Judgement::kUnclear;
    const Row& best = leaders_.front()->row;
    const Prediction harm = model_->change(best, model_->moved(best, axis, position));
    if (!(harm.mean > std::max(kDeviations * harm.sd, kLeastHarm))) return Judgement::kUnclear;
    return harm.mean > kClearDeviations * harm.sd ? Judgement::kClearlyWorse : Judgement::kWorse;
  }

 private:
  [[nodiscard]] std::optional<std::size_t> axis_of(const std::string& name) const {
    for (std::size_t axis = 0; axis < evidence_.cube.size(); ++axis) {
      if (evidence_.parameter(axis).name == name) return axis;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Value> value_at(const PointResults& point, std::size_t axis) const {
    if (std::isnan(point.row[axis])) return std::nullopt;
    return evidence_.parameter(axis).to_value(evidence_.cube.coordinate(axis, point.row[axis]));
  }

  std::string label_;
  Evidence evidence_;
  std::optional<ResponseModel> model_;
  std::vector<const PointResults*> leaders_;
};

std::string value_text(const Value& value) {
  return value.type() == Value::Type::kFloat ? fmt::format("{:.3g}", value.as_number()) : to_text(value);
}

// A search settles on some value of a parameter that does not matter, so two best values that differ prove nothing.
// Null unless both sweeps do worse at the other's, or one does clearly worse.
Value move_between(const BestRegion& first, const BestRegion& other, const std::string& name) {
  const auto from = first.best_value(name);
  const auto to = other.best_value(name);
  if (!from || !to) return {};
  const Judgement of_new = first.judge(name, *to);
  const Judgement of_old = other.judge(name, *from);
  const bool is_new_worse = of_new > of_old;
  const Judgement lesser = std::min(of_old, of_new);
  if (lesser < Judgement::kWorse && std::max(of_old, of_new) < Judgement::kClearlyWorse) return {};
  const std::string& judge = (is_new_worse ? first : other).label();
  const std::string& silent = (is_new_worse ? other : first).label();
  const std::string worse = value_text(is_new_worse ? *to : *from);
  const std::string better = value_text(is_new_worse ? *from : *to);
  const std::string proof =
      lesser >= Judgement::kWorse ? "Each sweep does worse at the other's value."
      : lesser == Judgement::kUntried
          ? fmt::format("{} does worse at {}, and the space of {} leaves out {}.", judge, worse, silent, better)
          : fmt::format("{} does worse at {}, but the results of {} do not tell the two apart.", judge, worse, silent);
  const bool is_certain = lesser != Judgement::kUnclear;
  return Value::map({{"sweep", other.label()},
                     {"from", *from},
                     {"to", *to},
                     {"certain", is_certain},
                     {"text", fmt::format("The best {} {} from {} in {} to {} in {}. {}", name,
                                          is_certain ? "moved" : "may have moved", value_text(*from), first.label(),
                                          value_text(*to), other.label(), proof)}});
}

}  // namespace

Value best_regions(std::span<const LabelledSweep> sweeps) {
  std::deque<BestRegion> regions;
  std::vector<std::string> names;
  for (const LabelledSweep& sweep : sweeps) {
    for (const std::string& name : regions.emplace_back(sweep).parameters()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  Value all = Value::list();
  for (const std::string& name : names) {
    Value extents = Value::list();
    Value moves = Value::list();
    for (const BestRegion& region : regions) {
      extents.push(region.extent(name));
      if (&region == &regions.front()) continue;
      if (Value move = move_between(regions.front(), region, name); !move.is_null()) moves.push(std::move(move));
    }
    all.push(Value::map({{"parameter", name}, {"regions", std::move(extents)}, {"moves", std::move(moves)}}));
  }
  return all;
}

}  // namespace trimtab::verdict
