#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/error.h"
#include "server/api.h"
#include "views/comparison.h"

namespace trimtab::server {

// The sweeps are read without their trials, so a comparison neither loads nor locks what the catalog keeps.
Reply compare_sweeps(Catalog& catalog, const Call& call) {
  constexpr std::size_t kMostSweeps = 8;
  const std::vector<std::string> ids = call.request.parameters("experiment");
  std::vector<std::string> steps = call.request.parameters("step");
  if (ids.size() < 2 || ids.size() > kMostSweeps)
    throw InputError(fmt::format("name from 2 to {} sweeps, as in experiment=a&experiment=b", kMostSweeps));
  if (!steps.empty() && steps.size() != ids.size())
    throw InputError("give one `step` for each `experiment`, which is empty where that is no pipeline");
  steps.resize(ids.size());

  std::deque<Summary> summaries;
  std::vector<ComparedSweep> sweeps;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const std::string& step = steps[index];
    const std::string label = step.empty() ? ids[index] : fmt::format("{}/{}", ids[index], step);
    const std::string state_dir = catalog.sweep_dir(ids[index], step.empty() ? std::nullopt : std::optional(step));
    if (std::ranges::count(summaries, state_dir, &Summary::state_dir) > 0)
      throw InputError(fmt::format("the sweep '{}' is named twice", label));
    sweeps.push_back({label, &summaries.emplace_back(state_dir)});
    if (summaries.back().spec().is_plain_step())
      throw InputError(fmt::format("'{}' is a step without a space, so it has no search to compare", label));
  }
  return comparison_view(sweeps);
}

}  // namespace trimtab::server
