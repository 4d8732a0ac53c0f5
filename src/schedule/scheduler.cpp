#include "schedule/scheduler.h"

#include <algorithm>

#include "core/error.h"
#include "schedule/registry.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

const std::vector<schedule::SchedulerKind>& kinds() {
  static const std::vector<schedule::SchedulerKind> all = {
      {.schema = {.name = "none", .help = "every trial runs to its end"}},
      schedule::auto_kind(),
      schedule::asha_kind(),
      schedule::bands_kind(),
      schedule::hyperband_kind(),
      schedule::bohb_kind(),
      schedule::median_kind(),
      schedule::bandit_kind(),
      schedule::truncation_kind(),
      schedule::curve_kind(),
      schedule::pbt_kind(),
      schedule::pb2_kind(),
  };
  return all;
}

}  // namespace

std::span<const ComponentSchema> scheduler_schemas() {
  static const std::vector<ComponentSchema> schemas = transformed(kinds(), &schedule::SchedulerKind::schema);
  return schemas;
}

std::unique_ptr<Scheduler> make_scheduler(const Component& choice, const ScheduleProblem& problem) {
  const auto kind = std::ranges::find(kinds(), choice.name, [](const auto& known) { return known.schema.name; });
  if (kind == kinds().end()) throw InputError("there is no scheduler '" + choice.name + "'");
  return kind->make != nullptr ? kind->make(kind->schema.with_defaults(choice.options), problem) : nullptr;
}

}  // namespace trimtab
