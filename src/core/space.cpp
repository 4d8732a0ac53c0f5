#include "core/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr double kInactive = std::numeric_limits<double>::quiet_NaN();

}  // namespace

Space::Space(std::vector<Parameter> parameters) : parameters_(std::move(parameters)), conditions_(parameters_.size()) {
  for (std::size_t index = 0; index < size(); ++index) {
    for (const Condition& condition : parameters_[index].when) {
      const auto parent = index_of(condition.parent);
      if (!parent) {
        throw InputError(fmt::format("parameter '{}' depends on '{}', which is not in the space",
                                     parameters_[index].name, condition.parent));
      }
      EncodedCondition& encoded = conditions_[index].emplace_back(EncodedCondition{.parent = *parent});
      for (const Value& value : condition.any_of) {
        const auto coordinate = parameters_[*parent].from_value(value);
        if (!coordinate) continue;
        encoded.coordinates.push_back(*coordinate);
        // A choice may list an option twice, to make it likelier.
        const std::vector<Value>& options = parameters_[*parent].values;
        for (std::size_t option = 0; option < options.size(); ++option) {
          if (identical(options[option], options[static_cast<std::size_t>(*coordinate)]))
            encoded.coordinates.push_back(static_cast<double>(option));
        }
      }
    }
  }

  std::vector<bool> placed(size());
  while (parents_first_.size() < size()) {
    const std::size_t before = parents_first_.size();
    std::vector<std::string> waiting;
    for (std::size_t index = 0; index < size(); ++index) {
      if (placed[index]) continue;
      if (std::ranges::all_of(conditions_[index],
                              [&placed](const EncodedCondition& encoded) -> bool { return placed[encoded.parent]; })) {
        placed[index] = true;
        parents_first_.push_back(index);
      } else {
        waiting.push_back(parameters_[index].name);
      }
    }
    if (parents_first_.size() == before) {
      throw InputError("the 'when' conditions of these parameters depend on each other: " + join(waiting, ", "));
    }
  }
}

std::optional<std::size_t> Space::index_of(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - parameters_.begin());
}

std::vector<std::string> Space::names() const {
  std::vector<std::string> all;
  all.reserve(size());
  for (const Parameter& parameter : parameters_) all.push_back(parameter.name);
  return all;
}

bool Space::is_active(std::size_t index, const Point& point) const {
  return std::ranges::all_of(conditions_[index], [&point](const EncodedCondition& encoded) {
    return std::ranges::find(encoded.coordinates, point[encoded.parent]) != encoded.coordinates.end();
  });
}

void Space::mask_inactive(Point& point) const {
  for (const std::size_t index : parents_first_) {
    if (!is_active(index, point)) point[index] = kInactive;
  }
}

Point Space::sample(Random& random) const {
  Point point;
  point.reserve(size());
  for (const Parameter& parameter : parameters_) point.push_back(parameter.from_unit(random.uniform()));
  mask_inactive(point);
  return point;
}

Params Space::decode(const Point& point) const {
  Value::Map params;
  params.reserve(size());
  for (std::size_t index = 0; index < size(); ++index) {
    if (!std::isnan(point[index]))
      params.push_back({parameters_[index].name, parameters_[index].to_value(point[index])});
  }
  return params;
}

std::optional<Point> Space::encode(const Params& params) const {
  Point point(size(), kInactive);
  for (const std::size_t index : parents_first_) {
    if (!is_active(index, point)) continue;
    const Parameter& parameter = parameters_[index];
    if (parameter.kind == Parameter::Kind::kConstant) {
      point[index] = 0;
      continue;
    }
    const bool is_in_place = index < params.members().size() && params.members()[index].key == parameter.name;
    const Value* value = is_in_place ? &params.members()[index].value : params.find(parameter.name);
    const auto coordinate = value != nullptr ? parameter.from_value(*value) : std::nullopt;
    if (!coordinate) return std::nullopt;
    // A trial that ran with 1 has not tried the option 1.0.
    if (!parameter.is_numeric() && parameter.to_value(*coordinate).is_whole() != value->is_whole()) return std::nullopt;
    point[index] = *coordinate;
  }
  return point;
}

double Space::draw_for(std::size_t index, const Params& given, Random& random) const {
  std::vector<bool> must_be_active(size());
  std::optional<std::vector<double>> allowed;
  for (std::size_t left = parents_first_.size(); left > 0; --left) {
    const std::size_t child = parents_first_[left - 1];
    if (!must_be_active[child] && given[parameters_[child].name].is_null()) continue;
    for (const EncodedCondition& encoded : conditions_[child]) {
      must_be_active[encoded.parent] = true;
      if (encoded.parent != index) continue;
      if (!allowed) allowed = encoded.coordinates;
      std::erase_if(*allowed,
                    [&encoded](double option) { return std::ranges::count(encoded.coordinates, option) == 0; });
    }
  }
  if (allowed && !allowed->empty()) return (*allowed)[random.below(allowed->size())];
  return parameters_[index].from_unit(random.uniform());
}

Params Space::complete(const Params& given, Random* fill) const {
  std::vector<std::string> problems;
  for (const auto& [name, value] : given.members()) {
    if (index_of(name)) continue;
    const auto meant = closest_word(name, names());
    problems.push_back(fmt::format("there is no parameter '{}' ({})", name,
                                   meant ? "did you mean '" + *meant + "'?" : "the space has " + join(names(), ", ")));
  }
  Point point(size(), kInactive);
  bool parent_refused = false;
  for (const std::size_t index : parents_first_) {
    const Parameter& parameter = parameters_[index];
    const Value* value = given.find(parameter.name);
    if (!is_active(index, point)) {
      if (value != nullptr && !value->is_null() && !parent_refused) {
        problems.push_back(fmt::format("'{}' is not active with these values, so leave it out", parameter.name));
      }
    } else if (value != nullptr) {
      point[index] = parameter.from_value(*value).value_or(kInactive);
      if (std::isnan(point[index])) {
        parent_refused = true;
        problems.push_back(
            fmt::format("'{}' must be {} (found {})", parameter.name, parameter.describe(), to_json(*value)));
      }
    } else if (parameter.count() == 1) {
      point[index] = parameter.nth(0);
    } else if (fill != nullptr) {
      point[index] = draw_for(index, given, *fill);
    } else {
      problems.push_back(fmt::format("'{}' is missing: give {}", parameter.name, parameter.describe()));
    }
  }
  if (!problems.empty()) throw InputError(join(problems, "; "));
  Params params = decode(point);
  for (auto& [name, value] : params.as_map()) {
    if (const Value* asked = given.find(name)) value = *parameters_[*index_of(name)].admit(*asked);
  }
  return params;
}

}  // namespace trimtab
