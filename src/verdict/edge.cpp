// A best value on an edge that matters, with the wider range to try.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/json.h"
#include "search/models/transformed.h"
#include "verdict/findings.h"
#include "verdict/wider_range.h"

namespace trimtab::verdict {
namespace {

// Distances are shares of a parameter's range. Noise may put the best trial a little way from the edge.
constexpr double kOuterPart = 0.1;
constexpr double kFarthestBest = 0.2;
constexpr std::size_t kMostEdges = 5;

// One end of an ordered axis.
struct AxisEnd {
  std::size_t axis = 0;
  Side side = Side::kLow;
  double position = 0;

  [[nodiscard]] double distance_of(const Row& row) const { return std::abs(row[axis] - position); }
  [[nodiscard]] double inward(double distance) const { return position + (side == Side::kLow ? distance : -distance); }
};

// Whether trials have come close to the end, and mostly gave results there that can win.
bool is_sound_at(const Evidence& evidence, const AxisEnd& end) {
  std::int64_t sound = 0;
  std::int64_t unsound = 0;
  for (const PointResults& point : evidence.points) {
    if (point.row.empty() || !(end.distance_of(point.row) <= kOuterPart)) continue;
    if (point.competes()) ++sound;
    if (point.outcome == PointResults::Outcome::kFailed || !point.feasible) ++unsound;
  }
  return sound > unsound;
}

// What the last three tenths of the range gain, as a multiple of the scale, with the other parameters as in the best
// trial. Nullopt unless that is sure and the loss still falls at the very end.
std::optional<double> fall_towards(const Analysis& analysis, const AxisEnd& end) {
  constexpr double kLeastFall = 0.05;
  // A parabola whose lowest point is the last value falls a third as much in its last step as in the one before.
  constexpr double kLeastLastStep = 0.35;
  const ResponseModel& model = *analysis.model;
  const Row at_end = model.moved(analysis.evidence.best()->row, end.axis, end.position);
  const double cell = analysis.evidence.cube.cell(end.axis);
  const auto rise_at = [&](double distance) {
    return model.change(at_end, model.moved(at_end, end.axis, end.inward(std::max(distance, cell))));
  };
  const Prediction near = rise_at(kOuterPart);
  const Prediction far = rise_at(std::max(3 * kOuterPart, 2 * cell));
  if (rise_at(kOuterPart / 3).mean <= 0 || near.mean < std::max(1.65 * near.sd, kLeastFall / 5)) return std::nullopt;
  if (far.mean < std::max(3 * far.sd, kLeastFall)) return std::nullopt;
  if (cell > kOuterPart && near.mean < kLeastLastStep * (rise_at(2 * cell).mean - near.mean)) return std::nullopt;
  return far.mean;
}

// Whether the rules would let the best trial take a value just past the end.
bool rules_leave_room(const Evidence& evidence, const AxisEnd& end, const WiderRange& wider) {
  const Space& space = evidence.spec->space;
  const Parameter& parameter = wider.parameter;
  const bool is_low = end.side == Side::kLow;
  const double step = std::max(parameter.spacing(), std::abs(wider.bound.as_number()) * 0.01);
  Value beyond = wider.bound.as_number() + (is_low ? -step : step);
  if (!parameter.is_numeric()) beyond = is_low ? parameter.values.front() : parameter.values.back();
  Params params = space.decode(evidence.cube.to_point(evidence.best()->row));
  params.set(parameter.name, beyond);
  return space.broken_rule(params).empty();
}

// The parameter as a config file declares it.
Value declaration_of(const Space& space, const Parameter& wider) {
  Value declared = to_value(space)[wider.name];
  if (wider.is_numeric()) {
    declared.set("low", wider.low_value());
    declared.set("high", wider.high_value());
    return declared;
  }
  declared.set("values", wider.values);
  return declared.members().size() == 2 ? Value(wider.values) : declared;
}

// YAML on one line. The keys of a declaration and its type need no quotes.
std::string flow_text(const Value& declared) {
  if (declared.is_list())
    return "[" + join(transformed(declared.items(), [](const Value& item) { return to_json(item); }), ", ") + "]";
  const auto entry = [](const Member& one) {
    return one.key + ": " + (one.key == "type" ? one.value.as_string() : to_json(one.value));
  };
  return "{" + join(transformed(declared.members(), entry), ", ") + "}";
}

// The parameter's line in a config's `space`.
std::string space_entry(const std::string& name, const Value& declared) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  return (std::ranges::all_of(name, is_plain) ? name : to_json(name)) + ": " + flow_text(declared);
}

// The arguments that give the range to a function's `suggest_float` and the like.
std::string range_arguments(const Parameter& wider, const Value& declared) {
  return wider.is_numeric() ? to_json(declared["low"]) + ", " + to_json(declared["high"]) : flow_text(wider.values);
}

Value edge_finding(const Evidence& evidence, const AxisEnd& end, const WiderRange& wider) {
  const Parameter& parameter = evidence.parameter(end.axis);
  const Value range = declaration_of(evidence.spec->space, wider.parameter);
  const std::string entry =
      evidence.spec->learns_space ? range_arguments(wider.parameter, range) : space_entry(parameter.name, range);
  const bool passes_one = end.side == Side::kHigh && wider.bound == Value(1.0);
  const char* side = end.side == Side::kLow ? "low" : "high";
  const std::string advice =
      evidence.spec->learns_space
          ? fmt::format("asking for it {}",
                        wider.parameter.is_numeric()
                            ? fmt::format("from {} to {}", to_json(range["low"]), to_json(range["high"]))
                            : "among " + flow_text(wider.parameter.values))
          : entry;
  const std::string text =
      fmt::format("The best {} is near its {} end, {}, where {} still improves. {} {}", parameter.name, side,
                  format_number(wider.bound.as_number()), evidence.objective().metric,
                  passes_one ? "If it may exceed 1, try" : "Try", advice);
  return Value::map({{"kind", "edge"},
                     {"text", text},
                     {"parameter", parameter.name},
                     {"side", side},
                     {"bound", wider.bound},
                     {"range", range},
                     {"entry", entry}});
}

}  // namespace

void find_edges(const Analysis& analysis, Findings& findings) {
  constexpr double kLeastExplained = 0.3;
  const auto& [evidence, noise, model] = analysis;
  const Row& best = evidence.best()->row;
  if (!model || model->explained() < kLeastExplained || best.empty() || !evidence.best()->competes()) return;
  const Cube& cube = evidence.cube;
  std::vector<std::pair<double, Value>> edges;
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    // Of two values, the better one is always at an end.
    if (cube.categories()[axis] > 0 || cube.cell(axis) > 0.4 || std::isnan(best[axis])) continue;
    const Side side = best[axis] < 0.5 ? Side::kLow : Side::kHigh;
    const AxisEnd end{axis, side, cube.snap(axis, side == Side::kLow ? 0 : 1)};
    const double farthest = cube.cell(axis) > kOuterPart ? kOuterPart : kFarthestBest;
    if (!model->has_axis(axis) || end.distance_of(best) > farthest || !is_sound_at(evidence, end)) continue;
    const std::optional<WiderRange> wider = widen(evidence.parameter(axis), side);
    if (const auto fall = wider && rules_leave_room(evidence, end, *wider) ? fall_towards(analysis, end) : std::nullopt)
      edges.emplace_back(*fall, edge_finding(evidence, end, *wider));
  }
  std::ranges::stable_sort(edges, std::greater(), [](const auto& edge) { return edge.first; });
  edges.resize(std::min(edges.size(), kMostEdges));
  for (auto& [fall, finding] : edges) findings.push_back(std::move(finding));
}

}  // namespace trimtab::verdict
