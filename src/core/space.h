#pragma once
#include <cstddef>
#include <optional>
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

// The search space: the parameters of a sweep, and the conditions under which each is active.
class Space {
 public:
  Space() = default;
  // Throws InputError when conditions name an unknown parameter or form a cycle.
  explicit Space(std::vector<Parameter> parameters);

  [[nodiscard]] std::size_t size() const { return parameters_.size(); }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const Parameter& operator[](std::size_t index) const { return parameters_[index]; }
  [[nodiscard]] std::optional<std::size_t> index_of(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;
  // The indices of all parameters, each after the parameters that its conditions name.
  [[nodiscard]] const std::vector<std::size_t>& parents_first() const { return parents_first_; }

  // Whether the parameter's conditions hold. Only its parents' coordinates are read, and they must be settled already.
  [[nodiscard]] bool is_active(std::size_t index, const Point& point) const;
  // Sets the coordinates of inactive parameters to NaN.
  void mask_inactive(Point& point) const;
  [[nodiscard]] Point sample(Random& random) const;

  [[nodiscard]] Params decode(const Point& point) const;
  // Nullopt when an active parameter is missing or outside the space, as for trials from before the space
  // changed. Other names, and the values of constants, are ignored.
  [[nodiscard]] std::optional<Point> encode(const Params& params) const;

  // Checks parameters that a user chose and returns them as a trial would receive them, constants included.
  // Missing ones are drawn with `fill`; without it they are an error. Throws InputError with all problems.
  [[nodiscard]] Params complete(const Params& given, Random* fill = nullptr) const;

 private:
  // A Condition, with the parent as an index and the values as coordinates.
  struct EncodedCondition {
    std::size_t parent;
    std::vector<double> coordinates;
  };

  // Draws a random coordinate, but one that keeps active the given parameters that depend on this one.
  [[nodiscard]] double draw_for(std::size_t index, const Params& given, Random& random) const;

  std::vector<Parameter> parameters_;
  std::vector<std::vector<EncodedCondition>> conditions_;  // each parameter's conditions
  std::vector<std::size_t> parents_first_;
};

}  // namespace trimtab
