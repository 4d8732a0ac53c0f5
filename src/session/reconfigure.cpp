#include "session/reconfigure.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/front_end.h"
#include "core/ranking.h"
#include "dialects/dialects.h"
#include "executors/executor.h"
#include "fleet/executor_set.h"
#include "fleet/working_folders.h"
#include "project/changes.h"
#include "project/walk.h"
#include "session/session.h"
#include "session/sources.h"
#include "store/meaning.h"
#include "store/state_folder.h"
#include "store/unknown_attempts.h"
#include "user_algorithms/python_advisor.h"

namespace trimtab {
namespace {

std::string key_of(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

// The spec's value for a key of `trimtab set`. A searcher's or scheduler's name and options count as one value.
Value value_at(const Spec& spec, const std::string& key) {
  const std::vector<std::string> path = split(key, '.');
  const Value section = to_value(spec)[path.front()];
  return path.size() == 2 && section.find("options") == nullptr ? section[path.back()] : section;
}

std::optional<std::string> override_of(const Configuration& configuration, const std::string& key) {
  std::optional<std::string> last;
  for (const std::string& assignment : configuration.overrides) {
    if (key_of(assignment) == key) last = assignment;
  }
  return last;
}

// Whether the config or a flag has changed the key since `trimtab set` did. Repeating or dropping a flag is no change.
bool is_superseded(const Setting& setting, const Configuration& previous, const Configuration& next) {
  const std::string key = key_of(setting.assignment);
  if (const auto flag = override_of(next, key)) return flag != override_of(previous, key);
  return !override_of(previous, key) && value_at(next.spec, key) != setting.in_file;
}

// Applies the earlier `trimtab set`s that still hold to the new configuration, and returns notes for the user.
std::vector<std::string> carry_settings(const Configuration& previous, Configuration& next) {
  std::vector<std::string> notes;
  std::vector<std::string> assignments;
  for (const Setting& setting : previous.settings) {
    if (is_superseded(setting, previous, next)) {
      notes.push_back("dropping " + setting.assignment +
                      " from `trimtab set`: the config or a flag has changed that key");
    } else {
      assignments.push_back(setting.assignment);
      next.settings.push_back({setting.assignment, value_at(next.spec, key_of(setting.assignment))});
    }
  }
  if (assignments.empty()) return notes;
  const std::string kept = join(assignments, " ") + " from `trimtab set`";
  try {
    next.spec = apply_settings(next.spec, assignments, all_schemas());
  } catch (const InputError&) {
    next.settings.clear();
    notes.push_back("dropping " + kept + ": it does not fit the config any more");
    return notes;
  }
  try {
    check_resources(next.spec);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}\nThat is with {}; another `trimtab set` changes it.", error.what(), kept));
  }
  notes.push_back("keeping " + kept + ", until the config or a flag changes that key");
  return notes;
}

// A running trial may have results that are not collected yet.
bool has_results(const Experiment& experiment) {
  return std::ranges::any_of(experiment.runs(), [&experiment](const Trial& trial) {
    return has_result(trial, experiment.spec()) || trial.state == TrialState::kRunning ||
           trial.state == TrialState::kPaused || !trial.checkpoints.empty() ||
           (trial.is_live() && trial.has_files && trial.result.step > 0);
  });
}

project::Changes changed_files(const ProjectFiles& files, const Configuration& configuration) {
  return project::changes_in(fleet::project_folder(configuration), files, fleet::uncounted_paths(configuration));
}

// One line for each change to what results mean, and the record of the project's files as they are now.
project::Changes changes_between(const Experiment& experiment, const Configuration& next) {
  const Configuration& previous = experiment.configuration();
  Value before = previous.meaning;
  ProjectFiles files = experiment.project_files();
  if (before["files"].is_list() && before.find("sources") == nullptr && !next.hermetic) {
    files.add({named_files_as_reads(before, next.meaning, next.spec, next.folder)});
    const auto has_moved = [&next](const Value& entry) {
      const auto label = [](const Value& listed) { return listed.as_string().substr(listed.as_string().find(' ')); };
      return std::ranges::count(next.meaning["files"].items(), label(entry), label) == 0;
    };
    std::erase_if(before.find("files")->as_list(), has_moved);
  }
  // What a trial added to a real folder is hidden from the other trials, until the user makes it their own.
  for (FileChange& change : files.private_paths) {
    const auto changed = project::change_time(os::absolute_path(change.path, fleet::project_folder(next)));
    if (changed > experiment.status().updated && experiment.count_runs(TrialState::kRunning) == 0)
      change.created = false;
  }
  project::Changes changes = changed_files(files, next);
  const bool knows_reads = std::ranges::any_of(files.reads, [](const FileRead& read) { return !read.sha256.empty(); });
  std::vector<std::string> lines = declared_differences(previous.spec, next.spec);
  for (const auto& more : {meaning_differences(before, next.meaning, knows_reads), changes.lines}) {
    std::ranges::copy_if(more, std::back_inserter(lines),
                         [&lines](const std::string& line) { return std::ranges::count(lines, line) == 0; });
  }
  changes.lines = std::move(lines);
  return changes;
}

// For a sweep that runs only on this machine: throws InputError if its largest gang could never fit.
void check_room_for_gangs(const Spec& spec, const HostFacts& host) {
  const std::int64_t size = spec.workers.most(spec.space);
  const std::int64_t slots = spec.executors.front().options["slots"].maybe_int().value_or(size);
  const std::int64_t room = std::min(slots, capacity(host, spec.resources).value_or(size));
  if (room >= size) return;
  throw InputError(fmt::format(
      "a trial with {} workers could never start: {}", size,
      room == slots ? fmt::format("each takes a slot, and executor.slots is {}", slots)
                    : fmt::format("`resources` are for each worker, and {} has enough for {}", host.name, room)));
}

// A changed function may ask for other ranges, so the space is then learnt anew from the attempts to come.
void carry_learnt_space(const Configuration& previous, Configuration& next, bool has_changed) {
  if (!previous.spec.learns_space || !next.spec.learns_space) return;
  next.space_since = has_changed ? os::now_ms() : previous.space_since;
  next.spec.space = previous.spec.space;
  for (const Constraint& constraint : previous.spec.constraints) {
    if (constraint.is_learnt && std::ranges::count(next.spec.constraints, constraint.metric, &Constraint::metric) == 0)
      next.spec.constraints.push_back(constraint);
  }
}

}  // namespace

Schemas all_schemas() {
  return {all_searcher_schemas(), all_scheduler_schemas(), executor_schemas(),
          try_searcher,           try_scheduler,           all_dialects()};
}

void check_algorithms(const Spec& spec) {
  try_searcher(spec);
  try_scheduler(spec);
}

void check_resources(const Spec& spec) {
  const Resources& wanted = spec.resources;
  // Other hosts are judged once they are reached.
  if (leaves_this_machine(spec)) return;
  const bool asks = wanted.gpus > 0 || wanted.cpus > 0 || wanted.memory_bytes > 0;
  const HostFacts host = asks ? probe_host(spec.executors.front(), wanted.gpus > 0) : HostFacts{};
  if (const auto why = never_fits(host, wanted)) throw InputError("no trial could ever start: " + *why);
  check_room_for_gangs(spec, host);
}

std::vector<std::string> Session::configure(const LoadedSpec& loaded, const ConfigChoices& choices) {
  const Experiment& experiment = engine_.experiment();
  engine_.set_time(os::now_ms());
  Meaning meaning = choices.meaning != nullptr ? *choices.meaning
                                               : take_meaning(loaded.spec, loaded.folder, loaded.file, state_dir_,
                                                              fleet::needs_transfers(loaded.spec));
  auto next = std::make_shared<Configuration>(
      Configuration{.spec = loaded.spec,
                    .meaning = std::move(meaning.ingredients),
                    .code_dir = meaning.working_dir_in_state,
                    .folder = loaded.folder,
                    .file = loaded.file,
                    .overrides = choices.overrides,
                    .hermetic = choices.meaning != nullptr || !loaded.spec.code.empty()});
  next->sources = choices.sources
                      ? *choices.sources
                      : stored_form_of(learn_sources(
                            loaded.spec, {.folder = loaded.folder, .state_dir = state_dir_},
                            experiment.is_configured() ? experiment.configuration().sources : Value::List()));
  if (!loaded.spec.env.empty()) restrict_journal_permissions(state_dir_, loaded.file);
  if (!experiment.is_configured()) {
    next->experiment_id = choices.experiment_id.empty() ? new_experiment_id() : choices.experiment_id;
    next->seed = loaded.spec.seed.value_or(default_seed(next->experiment_id));
    const std::string aside = set_unknown_attempts_aside(state_dir_, experiment);
    engine_.configure({next});
    if (!next->hermetic) engine_.record_project_files({.checked = os::now_ms()});
    if (aside.empty()) return {};
    return {"the journal was missing or empty, so the experiment starts anew. The earlier trials' files are now in " +
            aside};
  }

  const Configuration& previous = experiment.configuration();
  next->experiment_id = previous.experiment_id;
  keep_passes(previous.spec, next->spec);
  check_change_of_repeat(experiment, next->spec.repeat);
  next->former_executors = fleet::executors_left_behind(experiment, next->spec);
  next->seed = loaded.spec.seed.value_or(previous.seed);
  std::vector<std::string> notes = carry_settings(previous, *next);
  auto [changes, files] = choices.meaning != nullptr ? project::Changes() : changes_between(experiment, *next);
  const bool results_at_stake = !changes.empty() && has_results(experiment);
  if (results_at_stake && !choices.accept_changes) {
    throw InputError(fmt::format(
        "'{}' has results, and these changes may alter what a result means:\n  {}\n"
        "Add {} to go on with the old results, or {} to set them aside and start anew. "
        "With {} the sweep starts anew and learns from them, which takes fewer trials.{}{}",
        loaded.spec.name, join(changes, "\n  "), accept_changes_option(), fresh_option(), retune_option(),
        front_end() == FrontEnd::kPythonTune ? " With name=... the call is an experiment of its own." : "",
        next->spec.code.empty() ? "" : "\nFiles that are not code, such as logs, belong in .trimtabignore."));
  }
  carry_learnt_space(previous, *next, !changes.empty());
  engine_.configure({next, results_at_stake ? changes : std::vector<std::string>()});
  if (choices.meaning == nullptr) engine_.record_project_files(std::move(files));
  if (const std::string aside = set_unknown_attempts_aside(state_dir_, experiment); !aside.empty()) {
    notes.push_back(
        "the folder has files of trials that the journal does not know, as after a restored backup. They are now in " +
        aside);
  }
  if (results_at_stake) {
    notes.push_back("accepted: " + join(changes, "; "));
  } else if (!changes.empty()) {
    // The usual case: the script had a mistake, every trial failed, and the user has mended it.
    if (const auto requeued = engine_.requeue_failed_trials("tried again, since " + changes.front()); requeued > 0) {
      notes.push_back(
          fmt::format("trying {} again, since {}", count_of(requeued, "failed trial"), join(changes, "; ")));
    }
  }
  return notes;
}

std::vector<std::string> Session::request_race(const RaceRequest& request, bool accept_changes) {
  const Experiment& experiment = engine_.experiment();
  if (!experiment.is_configured()) throw InputError(state_dir_ + " holds no experiment yet: `trimtab run` starts one");
  if (!has_command(experiment.spec()))
    throw InputError("this experiment has no command to run; a Study's own confirm() holds the race in its program");
  const Configuration stored = experiment.configuration();
  if (!os::is_directory(stored.folder))
    throw InputError(fmt::format(
        "the sweep last ran in {}, which is gone; `trimtab run` on its config takes up the new place", stored.folder));
  auto next = std::make_shared<Configuration>(stored);
  Meaning meaning =
      take_meaning(stored.spec, stored.folder, stored.file, state_dir_, fleet::needs_transfers(stored.spec));
  next->meaning = std::move(meaning.ingredients);
  next->code_dir = meaning.working_dir_in_state;
  auto [changes, files] = changes_between(experiment, *next);
  if (!changes.empty() && !accept_changes) {
    throw InputError(
        fmt::format("these changes since the sweep may alter what a result means:\n  {}\nUndo them, or add {} to race "
                    "the trials on what is there now.",
                    join(changes, "\n  "), accept_changes_option()));
  }
  check_resources(stored.spec);
  engine_.set_time(os::now_ms());
  engine_.configure({next, changes});
  engine_.record_project_files(std::move(files));
  set_unknown_attempts_aside(state_dir_, experiment);
  engine_.request_race(request);
  return changes.empty() ? std::vector<std::string>() : std::vector{"accepted: " + join(changes, "; ")};
}

void change_settings(Engine& engine, const std::vector<std::string>& assignments) {
  const Configuration& previous = engine.experiment().configuration();
  auto next = std::make_shared<Configuration>(previous);
  next->spec = apply_settings(previous.spec, assignments, all_schemas());
  check_algorithms(next->spec);
  if (leaves_this_machine(next->spec)) {
    if (const auto why = engine.objection_to(next->spec)) throw InputError(*why);
  } else if (engine.sole_host() != nullptr && previous.spec.resources.gpus > 0) {
    if (const auto why = never_fits(*engine.sole_host(), next->spec.resources)) throw InputError(*why);
    check_room_for_gangs(next->spec, *engine.sole_host());
  } else if (engine.is_running()) {
    check_resources(next->spec);
  }
  for (const std::string& assignment : assignments) {
    const std::string key = key_of(assignment);
    const bool is_component = key.starts_with("search") || key.starts_with("scheduler");
    const auto earlier = std::ranges::find_if(previous.settings, [&](const Setting& setting) {
      const std::string other = key_of(setting.assignment);
      return is_component ? split(other, '.').front() == split(key, '.').front() : other == key;
    });
    std::erase_if(next->settings, [&key](const Setting& setting) { return key_of(setting.assignment) == key; });
    next->settings.push_back(
        {assignment, earlier != previous.settings.end() ? earlier->in_file : value_at(previous.spec, key)});
  }
  const bool has_stake = has_results(engine.experiment());
  engine.configure({next, has_stake ? declared_differences(previous.spec, next->spec) : std::vector<std::string>()});
}

std::vector<std::string> changes_under_trials(const Experiment& experiment) {
  ProjectFiles files = experiment.project_files();
  std::erase_if(files.reads,
                [](const FileRead& read) { return read.listed || (!read.presumed && !read.sha256.empty()); });
  return changed_files(files, experiment.configuration()).lines;
}

}  // namespace trimtab
