#include "pipeline/step_folder.h"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "executors/executor.h"
#include "session/steer.h"

namespace trimtab {
namespace {

Value read_json_or_null(const std::string& path) {
  try {
    return parse_json(os::try_read_file(path).value_or("null"));
  } catch (const FormatError&) {
    return {};
  }
}

std::string moved_outputs_path(const std::string& folder, TrialId trial) {
  return fmt::format("{}/moved-outputs-{}.json", folder, trial);
}

AttemptKey supplier_of(const Entry& entry) {
  return {run_id(entry.best.at("id").as_int(), entry.best["run"].maybe_int().value_or(0)),
          entry.best.at("attempt").as_int()};
}

}  // namespace

void fields(Of<StepFolder::Note> auto& it, auto field) {
  field("entry", it.entry);
  field("limits", it.budget);
  field("workload", it.workload);
  field("forced", it.forced);
  field("spent", it.spent);
}

StepFolder::StepFolder(std::string path) : path_(std::move(path)) {
  try {
    read_value(read_json_or_null(path_ + "/step.json"), note_);
  } catch (const FormatError&) {
    note_ = {};
  }
}

StepFolder StepFolder::working(const std::string& state_dir, const std::string& step, const std::string& fingerprint) {
  constexpr std::size_t kDigits = 16;
  return StepFolder(fmt::format("{}/steps/{}/{}", state_dir, step, fingerprint.substr(0, kDigits)));
}

StepFolder StepFolder::spare(const std::string& state_dir, const std::string& step, const std::string& fingerprint) {
  return StepFolder(working(state_dir, step, fingerprint).path() + "-reused");
}

std::vector<StepFolder> StepFolder::all(const std::string& state_dir, const std::string& step) {
  const std::string home = state_dir + "/steps/" + step;
  std::vector<StepFolder> folders;
  if (!os::is_directory(home)) return folders;
  for (const std::string& name : os::list_directory(home)) folders.emplace_back(os::absolute_path(name, home));
  return folders;
}

void StepFolder::write(Note note) {
  os::make_directories(path_);
  os::write_file_atomically(path_ + "/step.json", to_json(write_fields(note, {.with_blanks = true})));
  note_ = std::move(note);
}

std::optional<Experiment> StepFolder::experiment() const {
  if (!is_state_folder(path_)) return std::nullopt;
  try {
    Experiment experiment = Journal::open_to_read(path_).load();
    return experiment.is_configured() ? std::optional(std::move(experiment)) : std::nullopt;
  } catch (const StorageError&) {
    return std::nullopt;
  }
}

bool StepFolder::is_unfinished() const {
  const auto state = note_.entry.empty() && !note_.spent ? experiment() : std::nullopt;
  if (!state) return false;
  using enum TrialState;
  const bool was_cut_short =
      state->status().state == RunState::kInterrupted || state->status().state == RunState::kRunning;
  return state->count(kSucceeded) + state->count(kQueued) + state->count(kRunning) + state->count(kPaused) > 0 ||
         (was_cut_short && !state->spec().is_plain_step());
}

bool StepFolder::was_steered() const {
  const auto state = note_.entry.empty() ? std::nullopt : experiment();
  return state && (workload_of(*state) != note_.workload || !note_.budget.covers(Budget::of(state->spec())));
}

Budget StepFolder::reusable_budget(const Budget& asked) const {
  const Value answers = read_json_or_null(path_ + "/answers.json");
  const Value* answer = answers.find(to_json(asked.stored()));
  return answer != nullptr ? read_as<Budget>(*answer) : asked;
}

void StepFolder::note_reusable_budget(const Budget& asked, const Budget& reached) const {
  if (reusable_budget(asked) == reached) return;
  Value answers = read_json_or_null(path_ + "/answers.json").members();
  answers.set(to_json(asked.stored()), reached.stored());
  os::make_directories(path_);
  os::write_file_atomically(path_ + "/answers.json", to_json(answers));
}

void StepFolder::amend(const std::function<void(Engine&)>& change) const {
  Session session(path_, Holder::Role::kCommand);
  change(session.engine());
  // The orders are dropped. They can only delete checkpoints, and the next controller deletes all that nothing holds.
  session.store();
}

bool StepFolder::stop_trials() const {
  const auto state = experiment();
  if (!state || (state->status().state != RunState::kRunning && state->count_runs(TrialState::kRunning) == 0))
    return false;
  steer_experiment(path_, StopRequest{});
  return true;
}

void StepFolder::clear() {
  if (!os::exists(path_)) return;
  const auto state = experiment();
  const bool keeps_results = state && !state->spec().is_plain_step();
  write({.spent = true});
  stop_trials();
  dismiss_agent(path_);
  if (keeps_results || os::exists(path_ + "/earlier")) {
    const StateFolderLock lock = lock_state_folder(path_, Holder::Role::kCommand);
    set_experiment_aside(path_);
    for (const std::string& name : os::list_directory(path_)) {
      if (name.starts_with("moved-outputs-") || name == "inputs" || name == "input-watch" || name == "answers.json")
        os::remove_tree(path_ + "/" + name);
    }
    write({});
  } else {
    os::remove_tree(Cache::put_in_trash(path_));
    note_ = {};
  }
}

Value StepFolder::moved_outputs(AttemptKey key) const {
  const Value moved = read_json_or_null(moved_outputs_path(path_, key.trial));
  return moved["attempt"] == key.attempt ? moved["outputs"] : Value();
}

void StepFolder::note_moved_outputs(AttemptKey key, const Value& digests) const {
  os::write_file_atomically(moved_outputs_path(path_, key.trial),
                            to_json(Value::map({{"attempt", key.attempt}, {"outputs", digests}})));
}

std::string StepFolder::make_record(AttemptKey key) const {
  std::string record = path_ + "/record";
  os::remove_tree(record);
  os::make_directories(os::parent_path(layout::log_file(record, key)));
  Journal::open_to_read(path_).copy_to(record);
  if (os::exists(layout::log_file(path_, key)))
    os::copy_tree(layout::log_file(path_, key), layout::log_file(record, key));
  return record;
}

bool StepFolder::restore(const Entry& entry, Workspace& workspace) {
  if (!workspace.damage(entry.record).empty()) return false;
  clear();
  write({.spent = true});
  std::vector<SourceFile> files = list_exactly(workspace.cache().tree_path(entry.record), workspace.hashes());
  // The journal comes first: a folder with logs and no journal would be taken for a stranger's.
  std::ranges::stable_partition(files, [](const SourceFile& file) { return "/" + file.path == journal_path(""); });
  copy_listed(files, path_, false);
  note_moved_outputs(supplier_of(entry), to_value(entry.outputs));
  link_outputs(entry, workspace.cache());
  const auto state = experiment();
  if (!state) return false;
  // What `trimtab set` said to the run that made the entry, perhaps another user's, does not bind the next run.
  if (!state->configuration().settings.empty()) {
    const auto configuration = std::make_shared<Configuration>(state->configuration());
    configuration->settings.clear();
    amend([&configuration](Engine& engine) { engine.configure({configuration}); });
  }
  write({.entry = entry.id, .budget = entry.budget, .workload = workload_of(*state)});
  return true;
}

void StepFolder::restore_keeping_settings(const Entry& entry, Workspace& workspace) {
  const auto before = experiment();
  if (!before || !restore(entry, workspace)) return;
  amend([&steered = before->configuration()](Engine& engine) {
    const auto configuration = std::make_shared<Configuration>(engine.experiment().configuration());
    configuration->spec = steered.spec;
    configuration->settings = steered.settings;
    configuration->overrides = steered.overrides;
    engine.configure({configuration});
  });
}

void StepFolder::link_outputs(const Entry& entry, const Cache& cache) const {
  for (const auto& [name, digest] : entry.outputs) {
    const std::string link = layout::output_dir(layout::trial_dir(path_, supplier_of(entry).trial), name);
    os::make_directories(os::parent_path(link));
    os::remove_tree(link);
    // The link is only a convenience, which not every file system offers.
    std::ignore = symlink(cache.tree_path(digest).c_str(), link.c_str());
  }
}

std::string workload_of(const Experiment& experiment) {
  std::size_t attempts = 0;
  for (const Trial& trial : experiment.runs()) attempts += trial.attempts.size();
  return fmt::format("{} trials, {} queued, {} attempts", experiment.next_id(),
                     experiment.count_runs(TrialState::kQueued), attempts);
}

std::string force_marker_path(const std::string& state_dir, const std::string& step) {
  return state_dir + "/forced/" + step;
}

}  // namespace trimtab
