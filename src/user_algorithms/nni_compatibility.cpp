// What NNI's tuners and assessors need. python/algorithm_host.py adapts their methods.
#include "agent/reporting/nni_ids.h"
#include "agent/reporting/sdk_files.h"
#include "dialects/nni/space.h"
#include "user_algorithms/compatibility.h"

namespace trimtab::compatibility {

OptionSchema space_option() {
  return {.name = "space", .type = OptionSchema::Type::kMap, .help = "what an NNI tuner is given as its search space"};
}

void extend_start_message(Value& start, const Space& space, const Value& options) {
  start.find("sweep")->set("nni_space", options["space"].is_null() ? space_in_nni_form(space) : options["space"]);
  start.set("nni_stand_in", agent::nni_stand_in_source());
}

void extend_trial_view(Value& view, const std::string& experiment_id, TrialId trial) {
  view.set("nni_id", nni_trial_id(experiment_id, trial));
}

// With these, `import nni` neither takes the process for a trial nor leaves its log among the user's files.
std::vector<std::string> environment(const std::string& state_dir) {
  return {"SDK_PROCESS=dispatcher", "NNI_LOG_DIRECTORY=" + state_dir + "/logs",
          "NNI_CHECKPOINT_DIRECTORY=" + state_dir + "/nni-checkpoint"};
}

}  // namespace trimtab::compatibility
