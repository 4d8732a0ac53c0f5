#include "store/forgotten.h"

#include <fmt/core.h>

#include "os/file.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Names begin with TRIAL or TRIAL.ATTEMPT. An attempt is stored before it starts, so none is unknown by a crash.
bool is_forgotten(const std::string& name, const Experiment& experiment) {
  const std::vector<std::string> parts = split(name, '.');
  const auto id = parse_integer(parts.front());
  if (!id || *id < 0) return false;
  if (*id >= experiment.next_id()) return true;
  const Trial& trial = experiment.trial(*id);
  if (trial.attempts.empty()) return trial.is_live();
  return parts.size() > 1 && parse_integer(split(parts[1], 'r').front()) >= std::ssize(trial.attempts);
}

bool is_unlisted_checkpoint(const std::string& name, const Experiment& experiment) {
  const auto id = parse_integer(split(name, '.').front());
  if (!id || *id < 0 || *id >= experiment.next_id()) return false;
  const Trial& trial = experiment.trial(*id);
  return trial.open_attempt() == nullptr && trial.find_checkpoint(name) == nullptr;
}

}  // namespace

std::string set_forgotten_work_aside(const std::string& state_dir, const Experiment& experiment) {
  std::string aside;
  for (const std::string_view kind : {"trials", "logs", "work", "checkpoints"}) {
    const std::string folder = fmt::format("{}/{}", state_dir, kind);
    if (!os::is_directory(folder)) continue;
    for (const std::string& name : os::list_directory(folder)) {
      // The run would delete these as strays.
      const bool is_at_risk = !aside.empty() && kind == "checkpoints" && is_unlisted_checkpoint(name, experiment);
      if (!is_at_risk && !is_forgotten(name, experiment)) continue;
      if (aside.empty()) aside = unused_folder_in(state_dir + "/forgotten");
      os::make_directories(fmt::format("{}/{}", aside, kind));
      os::rename_path(fmt::format("{}/{}", folder, name), fmt::format("{}/{}/{}", aside, kind, name));
    }
  }
  return aside;
}

}  // namespace trimtab
