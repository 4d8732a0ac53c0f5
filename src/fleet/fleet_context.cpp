#include "fleet/fleet_context.h"

#include "command/invocation.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "os/file.h"

namespace trimtab::fleet {
namespace {

// Nullopt once the attempt has its place in the state folder.
std::optional<Exit> claim_place(const FleetContext& context, AttemptKey key, bool needs_transfer) try {
  const std::string obstacle = context.claims.claim(context.state_dir, key, needs_transfer);
  if (obstacle.empty()) return std::nullopt;
  return Exit{.cause = Exit::Cause::kHostTrouble,
              .detail = "it needs the place of " + obstacle + ", which trimtab did not make; move that elsewhere"};
} catch (const os::Error& error) {
  return Exit{.cause = error.disk_full() ? Exit::Cause::kDiskFull : Exit::Cause::kHostTrouble, .detail = error.what()};
}

}  // namespace

std::optional<AttemptRecord> FleetContext::complete_launch(StartAttempt& start, const std::string& home,
                                                           bool needs_transfer) const try {
  if (auto exit = start.from == 0 ? claim_place(*this, start.key, needs_transfer) : std::nullopt)
    return AttemptRecord{start.key, start.from, os::now_ms(), std::move(*exit)};
  Launch& launch = start.launch;
  const Spec& spec = configuration().spec;
  const TrialContext trial{start.key.of_rank(0), launch.params, layout::trial_dir(home, start.key.trial),
                           configuration().folder};
  Invocation invocation = needs_transfer && !spec.inputs.empty()
                              ? render_invocation(with_inputs_in(home, *uploads, configuration()), trial)
                              : render_invocation(spec, trial);
  launch.argv = std::move(invocation.argv);
  launch.prefers_bash = invocation.prefers_bash;
  std::ranges::move(invocation.files, std::back_inserter(launch.files));
  // What placement has set comes last, and so prevails.
  launch.env.insert(launch.env.begin(), invocation.env.begin(), invocation.env.end());
  folders.complete(launch, start.key.trial, home, needs_transfer);
  launch.params = params_for_trial(spec.space, launch.params);
  launch.experiment_id = configuration().experiment_id;
  launch.checkpoints_in_params =
      spec.protocols.any(&ProtocolTraits::carries_params) && spec.search.name == "generations";
  return std::nullopt;
} catch (const std::runtime_error& error) {
  const Exit exit{.cause = Exit::Cause::kNotStarted,
                  .detail = std::string("its command cannot be made: ") + error.what()};
  return AttemptRecord{start.key, start.from, os::now_ms(), exit};
}

}  // namespace trimtab::fleet
