#include "schedule/mutator.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "core/error.h"

namespace trimtab::schedule {

Mutator::Mutator(std::string_view scheduler, Space space, const Value& frozen)
    : space_(std::move(space)), frozen_(space_.size()) {
  std::vector<std::string> names = frozen.strings();
  while (!names.empty()) {
    const auto index = space_.index_of(names.back());
    if (!index) {
      throw InputError(
          fmt::format("scheduler '{}' cannot freeze '{}', which is not in the space", scheduler, names.back()));
    }
    names.pop_back();
    if (frozen_[*index]) continue;
    frozen_[*index] = true;
    for (const Condition& condition : space_[*index].when) names.push_back(condition.parent);
  }
  for (std::size_t index = 0; index < space_.size(); ++index) {
    if (!frozen_[index] && space_[index].count() != 1) return;
  }
  throw InputError(
      fmt::format("scheduler '{}' has no parameter to change, because all are constant or frozen; add a range to "
                  "'space' or take a name out of 'frozen'",
                  scheduler));
}

Params Mutator::derive(const Params& donor, const std::function<double(std::size_t, double)>& change,
                       Random& random) const {
  Point point(space_.size(), std::numeric_limits<double>::quiet_NaN());
  for (const std::size_t index : space_.parents_first()) {
    if (!space_.is_active(index, point)) continue;
    const Parameter& parameter = space_[index];
    const auto inherited = parameter.from_value(donor[parameter.name]);
    if (!inherited) {
      point[index] = parameter.from_unit(random.uniform());
      continue;
    }
    const double changed = frozen_[index] ? *inherited : change(index, *inherited);
    point[index] = std::isfinite(changed) ? parameter.snap(changed) : *inherited;
  }
  Params params = space_.decode(point);
  for (std::size_t index = 0; index < space_.size(); ++index) {
    const Value* kept = frozen_[index] ? donor.find(space_[index].name) : nullptr;
    if (kept != nullptr) params.set(space_[index].name, *kept);
  }
  return params;
}

}  // namespace trimtab::schedule
