// Space::complete, which checks the parameters that a user chose and draws the rest.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/json.h"
#include "core/region.h"
#include "core/space.h"
#include "core/text.h"

namespace trimtab {
namespace {

// Shares that a user wrote may be off by this much, as 0.333333 three times is.
constexpr double kShareTolerance = 1e-5;

void check_given_names(const Space& space, const Params& given, std::vector<std::string>& problems) {
  for (const auto& [name, value] : given.members()) {
    if (space.index_of(name)) continue;
    if (space.shares_named(name) != nullptr) {
      problems.push_back(fmt::format("'{}' must be a map from names to shares (found {})", name, to_json(value)));
      continue;
    }
    const auto meant = closest_word(name, space.names());
    problems.push_back(
        fmt::format("there is no parameter '{}' ({})", name,
                    meant ? "did you mean '" + *meant + "'?" : "the space has " + join(space.names(), ", ")));
  }
}

// The coordinates of the valid values that are given, and NaN for the rest. Null may stand for an inactive parameter.
Point given_coordinates(const Space& space, const Params& given, std::vector<std::string>& problems) {
  Point point(space.size(), NAN);
  for (std::size_t index = 0; index < space.size(); ++index) {
    const Value* value = given.find(space[index].name);
    if (value != nullptr && !(value->is_null() && space[index].is_conditional()))
      point[index] = space[index].from_value(*value).value_or(NAN);
  }
  for (const Space::Shares& shares : space.shares()) {
    double sum = 0;
    bool is_whole = true;
    for (const double share : std::span(point).subspan(shares.first, shares.count)) {
      sum += std::isnan(share) ? 0 : share;
      is_whole = is_whole && !std::isnan(share);
    }
    if (sum > 1 + (is_whole ? kShareTolerance : 1e-13) || (is_whole && sum < 1 - kShareTolerance)) {
      problems.push_back(
          fmt::format("the shares of '{}' must sum to 1 (found {})", space[shares.first].share_of, format_number(sum)));
    }
    shares.scale(point);
  }
  return point;
}

// Why no values of the missing parameters go with the given ones.
std::string why_not_completed(const Space& space, const Params& given, const Point& chosen, Random& random) {
  if (std::string broken = space.broken_rule(given); !broken.empty()) return broken;
  const Space without_rules(space.parameters());
  if (!without_rules.region().complete(chosen, random)) return "";
  return fmt::format("no values of the other parameters meet the rules with {}", to_json(given));
}

}  // namespace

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

Params Space::complete(const Params& given, Random* fill, RuleCheck check) const {
  std::vector<std::string> problems;
  check_given_names(*this, given, problems);
  const Point chosen = given_coordinates(*this, given, problems);
  std::optional<Point> drawn;
  if (fill != nullptr && problems.empty() && !is_plain()) {
    drawn = region().complete(chosen, *fill);
    const std::string why = drawn ? "" : why_not_completed(*this, given, chosen, *fill);
    if (!why.empty()) throw InputError(why);
  }
  Point point(size(), NAN);
  bool parent_refused = false;
  for (const std::size_t index : parents_first_) {
    const Parameter& parameter = parameters_[index];
    const Value* value = given.find(parameter.name);
    if (!is_active(index, point)) {
      if (value != nullptr && !value->is_null() && !parent_refused) {
        problems.push_back(fmt::format("'{}' is not active with these values, so leave it out", parameter.name));
      }
    } else if (value != nullptr) {
      point[index] = value->is_null() ? parameter.from_value(*value).value_or(NAN) : chosen[index];
      if (std::isnan(point[index])) {
        parent_refused = true;
        problems.push_back(
            fmt::format("'{}' must be {} (found {})", parameter.name, parameter.describe(), to_json(*value)));
      }
    } else if (parameter.count() == 1) {
      point[index] = parameter.nth(0);
    } else if (fill != nullptr) {
      point[index] = drawn && !std::isnan((*drawn)[index]) ? (*drawn)[index] : draw_for(index, given, *fill);
    } else {
      problems.push_back(fmt::format("'{}' is missing: give {}", parameter.name, parameter.describe()));
    }
  }
  if (!problems.empty()) throw InputError(join(problems, "; "));
  Params params = decode(point);
  for (auto& [name, value] : params.as_map()) {
    const Parameter& parameter = parameters_[*index_of(name)];
    const Value* asked = given.find(name);
    if (asked != nullptr && parameter.share_of.empty()) value = *parameter.admit(*asked);
  }
  const std::string broken = check == RuleCheck::kChecked ? broken_rule(params) : "";
  if (!broken.empty()) throw InputError(broken);
  return params;
}

}  // namespace trimtab
