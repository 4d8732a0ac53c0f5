#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/parameter.h"
#include "core/random.h"
#include "core/value.h"

namespace trimtab {

// What a trial receives: a map from the name of each active parameter to its value.
using Params = Value;

// One coordinate for each parameter of a space, in its order. NaN marks an inactive parameter.
using Point = std::vector<double>;

struct Expression;
class Region;

// The search space: the parameters of a sweep, the conditions under which each is active, and the rules between them.
class Space {
 public:
  // A Condition, with the parent as an index and the values as coordinates.
  struct EncodedCondition {
    std::size_t parent;
    std::vector<double> coordinates;
  };

  // The indices that hold one parameter of type `shares`.
  struct Shares {
    std::size_t first = 0;
    std::size_t count = 0;

    // Such weights for independent uniform numbers, scaled to sum to 1, are uniform on the simplex.
    [[nodiscard]] double weight_for(double uniform) const;
    // Scales the numbers at these indices to sum to 1. Leaves NaN as it is.
    void scale(std::span<double> numbers) const;
  };

  enum class RuleCheck : std::uint8_t { kChecked, kIgnored };

  Space() = default;
  // Throws InputError when conditions form a cycle, or a condition or rule is malformed or names an unknown parameter.
  explicit Space(std::vector<Parameter> parameters, std::vector<std::string> rules = {});

  [[nodiscard]] std::size_t size() const { return parameters_.size(); }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const Parameter& operator[](std::size_t index) const { return parameters_[index]; }
  [[nodiscard]] std::optional<std::size_t> index_of(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;

  // Whether the space has no rules, shares or expressions, so that each parameter can be drawn by itself.
  [[nodiscard]] bool is_plain() const;

  [[nodiscard]] const std::vector<Shares>& shares() const { return shares_; }
  // Null unless the parameter with this index is a share, or the one with this written name has shares.
  [[nodiscard]] const Shares* shares_with(std::size_t index) const;
  [[nodiscard]] const Shares* shares_named(std::string_view name) const;

  // The indices of all parameters, each after its parents.
  [[nodiscard]] const std::vector<std::size_t>& parents_first() const { return parents_first_; }
  // The parameters that its `when` names, and with any share all the others.
  [[nodiscard]] const std::vector<std::size_t>& parents(std::size_t index) const { return parents_[index]; }
  [[nodiscard]] const std::vector<EncodedCondition>& conditions(std::size_t index) const { return conditions_[index]; }
  // Null unless its `when` is an expression.
  [[nodiscard]] const Expression* when_expression(std::size_t index) const { return when_expressions_[index].get(); }
  // Whether the parameter's conditions hold. Only its parents' coordinates are read, and they must be settled already.
  [[nodiscard]] bool is_active(std::size_t index, const Point& point) const;
  // Sets the coordinates of inactive parameters to NaN.
  void mask_inactive(Point& point) const;
  // Asks for the coordinate of each active parameter, parents first, and scales shares. The point may break a rule.
  [[nodiscard]] Point build(const std::function<double(std::size_t)>& coordinate_of) const;

  [[nodiscard]] const std::vector<std::string>& rules() const { return rules_; }
  [[nodiscard]] const Expression& rule(std::size_t number) const { return *parsed_rules_[number]; }
  [[nodiscard]] bool meets(std::size_t rule, const Point& point) const;
  [[nodiscard]] bool allows(const Point& point) const;
  // Says which rule these parameters break, and with which values; empty if none. They may lie outside the space, and
  // those that are missing count as inactive.
  [[nodiscard]] std::string broken_rule(const Params& params) const;
  // The points that the rules allow. The first call surveys them, for this space and all its copies.
  [[nodiscard]] const Region& region() const;
  // Draws an allowed point.
  [[nodiscard]] Point sample(Random& random) const;

  [[nodiscard]] Params decode(const Point& point) const;
  // Nullopt when an active parameter is missing or outside the space, as for trials from before the space
  // changed. Other names, the values of constants, and the rules are ignored.
  [[nodiscard]] std::optional<Point> encode(const Params& params) const;

  // Checks parameters that a user chose and returns them as a trial would receive them, constants included.
  // Missing ones are drawn with `fill`; without it they are an error. Throws InputError with all problems.
  [[nodiscard]] Params complete(const Params& given, Random* fill = nullptr,
                                RuleCheck check = RuleCheck::kChecked) const;

 private:
  struct RegionCache;

  void encode_conditions(std::size_t index);
  void order_parents_first();
  // Draws a random coordinate, but one that keeps active the given parameters that depend on this one.
  [[nodiscard]] double draw_for(std::size_t index, const Params& given, Random& random) const;

  std::vector<Parameter> parameters_;
  std::vector<Shares> shares_;
  // These three have an entry for each parameter.
  std::vector<std::vector<EncodedCondition>> conditions_;
  std::vector<std::shared_ptr<const Expression>> when_expressions_;
  std::vector<std::vector<std::size_t>> parents_;
  std::vector<std::size_t> parents_first_;
  std::vector<std::string> rules_;
  std::vector<std::shared_ptr<const Expression>> parsed_rules_;
  std::shared_ptr<RegionCache> region_;
};

}  // namespace trimtab
