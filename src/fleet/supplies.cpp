#include "fleet/supplies.h"

#include <algorithm>

#include "command/invocation.h"
#include "core/delivery.h"
#include "core/layout.h"

namespace trimtab::fleet {
namespace {

Spec with_inputs_in(const std::string& home, const Supplies& supplies, const Configuration& configuration) {
  Spec spec = configuration.spec;
  for (Input& input : spec.inputs) {
    const auto supply = std::ranges::find(supplies, input.name, &Supply::input);
    if (supply == supplies.end()) continue;
    input.path = home + "/" + supply->path + "/" + os::file_name(os::absolute_path(input.path, configuration.folder));
  }
  return spec;
}

}  // namespace

Supplies list_supplies(const Configuration& configuration, const std::string& state_dir) {
  constexpr std::size_t kNameLength = 16;
  HashCache hashes(state_dir + "/file-hashes");
  Supplies supplies;
  if (!configuration.code_dir.empty()) {
    const std::vector<SourceFile> files = list_data(state_dir + "/" + configuration.code_dir, {}, hashes);
    supplies.push_back({.path = configuration.code_dir, .manifest = shipping::manifest_of(files, "")});
  }
  for (const Input& input : configuration.spec.inputs) {
    if (input.path.empty() || input.shared) continue;
    const std::string path = os::absolute_path(input.path, configuration.folder);
    const std::vector<SourceFile> files = list_data(path, {state_dir, configuration.file}, hashes);
    const std::string name = os::file_name(path);
    supplies.push_back({.input = input.name,
                        .path = "inputs/" + hash_text(name + hash_listing(files)).substr(0, kNameLength),
                        .manifest = shipping::manifest_of(files, os::is_directory(path) ? name : "")});
  }
  return supplies;
}

shipping::Shipped deliver(const Supplies& supplies, shipping::RemoteHome& home) {
  shipping::Shipped all;
  for (const Supply& supply : supplies) {
    const auto cargo = supply.input.empty() ? shipping::Cargo::kCode : shipping::Cargo::kInput;
    const shipping::Shipped shipped = home.send(supply.path, cargo, &supply.manifest);
    all = {all.files + shipped.files, all.bytes + shipped.bytes};
  }
  return all;
}

std::optional<AttemptRecord> complete_launch(StartAttempt& start, const Configuration& configuration,
                                             const WorkingFolders& folders, const std::string& home,
                                             const Supplies* supplies) try {
  Launch& launch = start.launch;
  const TrialContext context{start.key.of_rank(0), launch.params, layout::trial_dir(home, start.key.trial),
                             configuration.folder};
  Invocation invocation = supplies == nullptr || configuration.spec.inputs.empty()
                              ? render_invocation(configuration.spec, context)
                              : render_invocation(with_inputs_in(home, *supplies, configuration), context);
  launch.argv = std::move(invocation.argv);
  launch.prefers_bash = invocation.prefers_bash;
  launch.files = std::move(invocation.files);
  // What placement has set comes last, and so prevails.
  launch.env.insert(launch.env.begin(), invocation.env.begin(), invocation.env.end());
  folders.complete(launch, start.key.trial, home, supplies != nullptr);
  const Spec& spec = configuration.spec;
  launch.params = as_delivered(spec.space, launch.params);
  launch.experiment_id = configuration.experiment_id;
  launch.checkpoints_in_params =
      spec.protocols.any(&ProtocolTraits::carries_params) && spec.search.name == "generations";
  return std::nullopt;
} catch (const std::runtime_error& error) {
  const Exit exit{.cause = Exit::Cause::kNotStarted,
                  .detail = std::string("its command cannot be made: ") + error.what()};
  return AttemptRecord{start.key, start.from, os::now_ms(), exit};
}

}  // namespace trimtab::fleet
