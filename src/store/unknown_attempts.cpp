#include "store/unknown_attempts.h"

#include <fmt/core.h>

#include <functional>

#include "os/error.h"
#include "os/file.h"
#include "store/ownership.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

using EntryFilter = std::function<bool(AttemptKey maker, const std::string& name)>;

// An agent may still run a forgotten attempt, and removes its working folder when that ends.
void move_if_there(const std::string& from, const std::string& to) try {
  os::rename_path(from, to);
} catch (const os::Error&) {
  if (os::link_info(from)) throw;
}

void move_entries(const std::string& home, std::string_view kind, const std::string& aside, const EntryFilter& chosen) {
  const std::string folder = fmt::format("{}/{}", home, kind);
  if (!os::is_directory(folder)) return;
  for (const std::string& name : os::list_directory(folder)) {
    const auto maker = attempt_of_entry(kind, name);
    if (!maker || !chosen(*maker, name) || !made_entry(home, kind, name)) continue;
    os::make_directories(fmt::format("{}/{}", aside, kind));
    move_if_there(fmt::format("{}/{}", folder, name), fmt::format("{}/{}/{}", aside, kind, name));
    if (kind == "checkpoints") unmark_checkpoint(home, name);
  }
}

}  // namespace

std::string set_unknown_attempts_aside(const std::string& home, const KnownAttempts& known) {
  const std::string aside = unused_folder_in(home + "/forgotten");
  for (const std::string_view kind : kFoldersOfTrials)
    move_entries(home, kind, aside, [&known](AttemptKey maker, const std::string&) { return !known.includes(maker); });
  return os::exists(aside) ? aside : "";
}

// An attempt is stored before it starts, so a crash alone leaves no unknown attempt.
std::string set_unknown_attempts_aside(const std::string& state_dir, const Experiment& experiment) {
  KnownAttempts known = KnownAttempts::of(experiment);
  // These trials may have been retried in the part of the journal that is lost.
  for (const Trial& trial : experiment.runs()) {
    if (!trial.is_concluded() && !trial.attempts.empty()) known.live[trial.id].attempts = std::ssize(trial.attempts);
  }
  std::string aside = set_unknown_attempts_aside(state_dir, known);
  if (!aside.empty()) set_unlisted_checkpoints_aside(state_dir, experiment, aside);
  return aside;
}

void set_unlisted_checkpoints_aside(const std::string& state_dir, const Experiment& experiment,
                                    const std::string& aside) {
  move_entries(state_dir, "checkpoints", aside, [&experiment](AttemptKey maker, const std::string& name) {
    if (!experiment.has_run(maker.trial)) return false;
    const Trial& trial = experiment.run(maker.trial);
    return trial.open_attempt() == nullptr && trial.find_checkpoint(name) == nullptr;
  });
}

}  // namespace trimtab
