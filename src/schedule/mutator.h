#pragma once
#include <functional>
#include <string_view>
#include <vector>

#include "core/space.h"

namespace trimtab::schedule {

// Derives a clone's parameters from its donor's in population-based training, leaving the frozen ones alone.
class Mutator {
 public:
  // `frozen` is a list of names, or null. A frozen parameter's conditions are frozen too, since changing one would
  // deactivate it. Throws InputError when no parameter is left to change.
  Mutator(std::string_view scheduler, Space space, const Value& frozen);

  [[nodiscard]] const Space& space() const { return space_; }

  // Returns parameters that respect bounds, grids, types and conditions. `change` maps the index and coordinate of each
  // unfrozen parameter to any number. A parameter that the donor lacks is drawn afresh. A frozen one is kept even if
  // the space no longer allows its value, because the donor's weights depend on it.
  [[nodiscard]] Params derive(const Params& donor, const std::function<double(std::size_t, double)>& change,
                              Random& random) const;

 private:
  Space space_;
  std::vector<bool> frozen_;
};

}  // namespace trimtab::schedule
