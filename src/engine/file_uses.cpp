#include "engine/file_uses.h"

#include "core/front_end.h"

#include <fmt/core.h>

#include <algorithm>

namespace trimtab {
namespace {

bool has_results_to_keep(const Experiment& experiment) {
  return std::ranges::any_of(experiment.runs(), [](const Trial& trial) {
    return !trial.attempts.empty() && (trial.is_concluded() || trial.state == TrialState::kPaused);
  });
}

// The input that the change has spoiled, if any. Private copies cannot mend a write to a file that trials start from,
// nor to data that earlier results rest on.
std::optional<std::string> input_lost_by(const FileChange& change, const FileUse& use, const Experiment& experiment) {
  const FileRead* read = experiment.project_files().read_covering(change.path);
  if (read != nullptr && (read->path == change.path || has_results_to_keep(experiment))) return read->path;
  const bool was_just_read = std::ranges::count(use.reads, change.path, &FileRead::path) > 0;
  return was_just_read ? std::optional(change.path) : std::nullopt;
}

bool starts_over(const Trial& trial) {
  const std::optional<Halt>& halt = trial.attempts.back().halt;
  return halt && halt->starts_over;
}

// Nothing tells which trial wrote to the path, or which trials have read it since, so all start over.
void restart_running_trials(Recorder& recorder, const std::string& path) {
  for (const TrialId id : recorder.running()) {
    const Trial& trial = recorder.experiment().run(id);
    const std::optional<Halt>& halt = trial.attempts.back().halt;
    if (starts_over(trial) || (halt && halt->then == TrialState::kCanceled)) continue;
    recorder.halt(trial, {.reason = fmt::format("the trial starts over, since {} was written to while it ran", path),
                          .starts_over = true});
  }
}

}  // namespace

void take_file_use(Recorder& recorder, const Trial& trial, FileUse use, bool from_rank_0) {
  const ProjectFiles& files = recorder.experiment().project_files();
  use = files.without_known_reads(std::move(use));
  const auto written = std::ranges::find(use.changes, false, &FileChange::foreign);
  const std::string path = written == use.changes.end() ? "" : written->path;
  for (const FileChange& change : std::vector(use.changes)) {
    if (change.foreign || std::ranges::count(files.private_paths, change.path, &FileChange::path) > 0) continue;
    if (const auto lost = input_lost_by(change, use, recorder.experiment()))
      use.changes.insert(use.changes.begin(), {.path = *lost, .foreign = true});
  }
  if (from_rank_0 || !use.empty()) recorder.record(trial.id, FilesUsed{std::move(use), from_rank_0});
  if (path.empty() || starts_over(trial)) return;
  recorder.record(trial.id, Remarked{fmt::format("{} was written to in the real project, where trials read it in "
                                                 "place; from now on each trial has its own copy",
                                                 path)});
  restart_running_trials(recorder, path);
}

bool has_restarting_trials(const Recorder& recorder) {
  return !recorder.experiment().project_files().private_paths.empty() &&
         std::ranges::any_of(recorder.running(),
                             [&recorder](TrialId id) { return starts_over(recorder.experiment().run(id)); });
}

std::string mixed_files_error(const Experiment& experiment) {
  const std::string& path = std::ranges::find_if(experiment.project_files().reads, &FileRead::mixed)->path;
  return fmt::format(
      "{} changed after trials had begun to read it. If a trial wrote to it, restore it. Then run again: with "
      "{} to keep the results so far, or with {} to start anew",
      path, accept_changes_option(), fresh_option());
}

}  // namespace trimtab
