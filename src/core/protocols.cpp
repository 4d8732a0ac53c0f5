#include "core/protocols.h"

#include <algorithm>
#include <array>

namespace trimtab {

std::span<const Protocol> all_protocols() {
  // The names are config keys, and so are part of the stored spec.
  static constexpr std::array kAll = {
      Protocol{"mlflow", "Trials may report through MLflow's client", {.in_fingerprint = true}},
      Protocol{"nni",
               "Trials may speak NNI's trial protocol",
               {.carries_params = true, .result_is_a_step = true, .whole_reports = true}},
      Protocol{"wandb",
               "Trials may use wandb.config and wandb.log",
               {.carries_params = true, .in_fingerprint = true},
               "WANDB_SWEEP_PARAM_PATH",
               "wandb-config.yaml"}};
  return kAll;
}

std::string_view results_formats() { return "ludwig"; }

bool Protocols::has(std::string_view name) const { return std::ranges::find(names, name) != names.end(); }

bool Protocols::any(bool ProtocolTraits::* trait) const {
  return std::ranges::any_of(all_protocols(), [&](const Protocol& one) { return one.traits.*trait && has(one.name); });
}

}  // namespace trimtab
