#pragma once
#include <vector>

#include "config/load.h"
#include "dialects/dialects.h"

namespace trimtab {

// Stand-ins with every type of option.
inline Schemas test_schemas() {
  using Type = OptionSchema::Type;
  static const std::vector<ComponentSchema> kSearchers = {
      {.name = "auto", .several_objectives = true},
      {.name = "grid", .several_objectives = true},
      {.name = "list", .options = {{.name = "points", .type = Type::kPoints, .required = true, .help = "what to try"}}},
      {.name = "tpe",
       .options = {{.name = "startup", .min = 1, .help = "random trials first"},
                   {.name = "gamma", .type = Type::kNumber, .min = 0, .max = 1, .help = "the good share"},
                   {.name = "prior", .type = Type::kText, .choices = {"flat", "wide"}}}}};
  static const std::vector<ComponentSchema> kSchedulers = {
      {.name = "none"},
      {.name = "asha",
       .options = {{.name = "max_step", .required = true, .help = "the last step"}, {.name = "min_step"}}},
      {.name = "pbt", .options = {{.name = "mutate", .type = Type::kParameterNames}}}};
  static const std::vector<ComponentSchema> kExecutors = {
      {.name = "local",
       .options = {{.name = "gpu_ids", .type = Type::kTextList}, {.name = "use_busy_gpus", .type = Type::kBool}}}};
  return {kSearchers, kSchedulers, kExecutors, nullptr, nullptr, all_dialects()};
}

}  // namespace trimtab
