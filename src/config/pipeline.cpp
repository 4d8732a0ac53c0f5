#include "config/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "document/words.h"

namespace trimtab {

std::string Reference::text() const {
  const std::string start = "steps." + step;
  switch (kind) {
    case Kind::kOutput: return start + ".outputs." + name + (within.empty() ? "" : "/" + within);
    case Kind::kParam: return start + ".best.params." + name;
    case Kind::kAllParams: return start + ".best.params";
    case Kind::kMetric: return start + ".best.metrics." + name;
    case Kind::kValue: break;
  }
  return start + ".best.value";
}

std::vector<std::string> Step::needs() const {
  std::vector<std::string> names;
  for (const Binding& binding : bindings) {
    if (std::ranges::count(names, binding.source.step) == 0) names.push_back(binding.source.step);
  }
  return names;
}

std::size_t Pipeline::index_of(std::string_view step) const {
  if (const auto found = std::ranges::find(steps, step, &Step::name); found != steps.end()) {
    return static_cast<std::size_t>(found - steps.begin());
  }
  const std::vector<std::string> names = names_by(steps, &Step::name);
  throw InputError(fmt::format("there is no step '{}'; {}", step, suggest_name(step, names, "the steps are")));
}

}  // namespace trimtab
