#pragma once
#include <functional>
#include <string_view>
#include <vector>

#include "core/space.h"

namespace trimtab::schedule {

// What a clone takes over from its donor's parameters, and what may change.
class Heredity {
 public:
  // `frozen` is a list of names, or null. The parameters that these depend on are frozen with them, since a change
  // there would switch them off. Throws InputError when nothing is left that can change.
  Heredity(std::string_view scheduler, Space space, const Value& frozen);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] bool is_frozen(std::size_t index) const { return frozen_[index]; }

  // Parameters within bounds, grids, types and conditions. `change` is given the index and coordinate of each
  // parameter that is not frozen, and returns any number. One that the donor lacks is drawn afresh. A frozen one
  // stays as it is, even if the space no longer allows it: the donor's weights depend on it.
  [[nodiscard]] Params derive(const Params& donor, const std::function<double(std::size_t, double)>& change,
                              Random& random) const;

 private:
  Space space_;
  std::vector<bool> frozen_;
};

}  // namespace trimtab::schedule
