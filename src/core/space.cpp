#include "core/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

#include "core/error.h"
#include "core/expression.h"
#include "core/json.h"
#include "core/region.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr double kInactive = std::numeric_limits<double>::quiet_NaN();

Operand evaluate_at(const Expression& expression, const Space& space, const Point& point) {
  return expression.evaluate([&](std::size_t index) { return Operand::of(space[index], point[index]); });
}

double sum_of_shares(const Space::Shares& shares, std::span<const double> numbers) {
  const std::span<const double> own = numbers.subspan(shares.first, shares.count);
  return std::accumulate(own.begin(), own.end(), 0.0);
}

}  // namespace

struct Space::RegionCache {
  std::mutex mutex;
  std::unique_ptr<const Region> region;
};

double Space::Shares::weight_for(double uniform) const { return -std::log1p(-uniform) / static_cast<double>(count); }

// Shares that are off only by rounding stay as they are, so that scaling twice gives what scaling once does.
void Space::Shares::scale(std::span<double> numbers) const {
  const double sum = sum_of_shares(*this, numbers);
  if (!(std::abs(sum - 1) > 1e-13)) return;
  for (double& share : numbers.subspan(first, count)) share = sum > 0 ? share / sum : 1 / static_cast<double>(count);
}

Space::Space(std::vector<Parameter> parameters, std::vector<std::string> rules)
    : parameters_(std::move(parameters)),
      conditions_(size()),
      when_expressions_(size()),
      parents_(size()),
      rules_(std::move(rules)),
      region_(std::make_shared<RegionCache>()) {
  for (std::size_t index = 0; index < size(); ++index) {
    const std::string& whole = parameters_[index].share_of;
    if (whole.empty()) continue;
    if (index == 0 || parameters_[index - 1].share_of != whole) shares_.push_back({.first = index});
    ++shares_.back().count;
  }
  for (std::size_t index = 0; index < size(); ++index) encode_conditions(index);
  order_parents_first();
  for (const std::string& text : rules_) {
    parsed_rules_.push_back(std::make_shared<Expression>(parse_expression(text, parameters_)));
    if (parsed_rules_.back()->parameters.empty()) throw InputError("this rule names no parameter: " + text);
  }
}

void Space::encode_conditions(std::size_t index) {
  for (const Condition& condition : parameters_[index].when) {
    const auto parent = index_of(condition.parent);
    if (!parent) {
      throw InputError(fmt::format("parameter '{}' depends on '{}', which is not in the space", parameters_[index].name,
                                   condition.parent));
    }
    parents_[index].push_back(*parent);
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
  if (parameters_[index].when_expression.empty()) return;
  when_expressions_[index] =
      std::make_shared<Expression>(parse_expression(parameters_[index].when_expression, parameters_));
  for (const std::size_t named : when_expressions_[index]->parameters) {
    const Shares* shares = shares_with(named);
    const auto [first, count] = shares != nullptr ? *shares : Shares{named, 1};
    for (std::size_t parent = first; parent < first + count; ++parent) parents_[index].push_back(parent);
  }
}

void Space::order_parents_first() {
  std::vector<bool> placed(size());
  while (parents_first_.size() < size()) {
    const std::size_t before = parents_first_.size();
    std::vector<std::string> waiting;
    for (std::size_t index = 0; index < size(); ++index) {
      if (placed[index]) continue;
      if (std::ranges::all_of(parents_[index], [&placed](std::size_t parent) -> bool { return placed[parent]; })) {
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

bool Space::is_plain() const {
  return rules_.empty() && shares_.empty() &&
         std::ranges::all_of(when_expressions_, [](const auto& expression) { return expression == nullptr; });
}

const Space::Shares* Space::shares_with(std::size_t index) const {
  const auto found = std::ranges::find_if(
      shares_, [index](const Shares& shares) { return index >= shares.first && index < shares.first + shares.count; });
  return found == shares_.end() ? nullptr : &*found;
}

const Space::Shares* Space::shares_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(shares_, [&](const Shares& shares) { return parameters_[shares.first].share_of == name; });
  return found == shares_.end() ? nullptr : &*found;
}

bool Space::is_active(std::size_t index, const Point& point) const {
  if (when_expressions_[index]) return evaluate_at(*when_expressions_[index], *this, point).is_true();
  return std::ranges::all_of(conditions_[index], [&point](const EncodedCondition& encoded) {
    return std::ranges::find(encoded.coordinates, point[encoded.parent]) != encoded.coordinates.end();
  });
}

void Space::mask_inactive(Point& point) const {
  for (const std::size_t index : parents_first_) {
    if (!is_active(index, point)) point[index] = kInactive;
  }
}

Point Space::build(const std::function<double(std::size_t)>& coordinate_of) const {
  Point point(size(), kInactive);
  for (const std::size_t index : parents_first_) {
    if (!is_active(index, point)) continue;
    point[index] = coordinate_of(index);
    if (const Shares* shares = shares_with(index)) shares->scale(point);
  }
  return point;
}

bool Space::meets(std::size_t rule, const Point& point) const {
  return evaluate_at(*parsed_rules_[rule], *this, point).satisfies_rule();
}

bool Space::allows(const Point& point) const {
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    if (!meets(rule, point)) return false;
  }
  return true;
}

std::string Space::broken_rule(const Params& params) const {
  const auto operand_of = [&](std::size_t index) {
    const Value* value = params.find(parameters_[index].name);
    return value != nullptr ? Operand::of(*value) : Operand();
  };
  for (const auto& rule : parsed_rules_) {
    const Operand result = rule->evaluate(operand_of);
    if (result.satisfies_rule()) continue;
    std::vector<std::string> values;
    for (const std::size_t index : rule->parameters) {
      if (const Value* value = params.find(parameters_[index].name))
        values.push_back(parameters_[index].name + "=" + to_text(*value));
    }
    return printable(fmt::format("the rule \"{}\" {} {}", trim(rule->text),
                                 result.is_false() ? "does not allow" : "cannot be computed for", join(values, ", ")));
  }
  return "";
}

const Region& Space::region() const {
  require(region_ != nullptr, "only a space with parameters is asked for its region");
  const std::scoped_lock lock(region_->mutex);
  if (!region_->region) {
    // The region's own copy must not keep the region alive.
    Space copy = *this;
    copy.region_.reset();
    region_->region.reset(new Region(std::move(copy)));  // NOLINT(modernize-make-unique): the constructor is private
  }
  return *region_->region;
}

Point Space::sample(Random& random) const {
  if (!rules_.empty() || !shares_.empty()) return region().sample(random);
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
  // A table that was saved with two decimals has shares that sum to 1 only roughly.
  for (const Shares& shares : shares_) {
    if (std::abs(sum_of_shares(shares, point) - 1) > 0.02) return std::nullopt;
  }
  return point;
}

}  // namespace trimtab
