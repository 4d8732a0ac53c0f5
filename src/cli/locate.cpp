#include "cli/locate.h"

#include <fmt/core.h>

#include "config/load.h"
#include "core/error.h"
#include "core/front_end.h"
#include "dialects/dialects.h"
#include "document/words.h"
#include "os/file.h"
#include "pipeline/run_record.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

bool holds_state(const std::string& path) { return is_state_folder(path) || is_pipeline_folder(path); }

std::optional<TrialId> trial_of_step(const Arguments& arguments, const Target& target) {
  const std::string state_dir = locate_state(arguments, target);
  if (!is_pipeline_folder(state_dir)) return std::nullopt;
  const RunRecord record = read_run_record(state_dir);
  const StepRecord& step = record.select_step(arguments.text("step"));
  return step.is_sweep ? step.trial : 0;
}

Target split_first(const std::vector<std::string>& words, bool first_is_experiment) {
  if (words.empty() || !first_is_experiment) return {.rest = words};
  return {words.front(), {words.begin() + 1, words.end()}};
}

std::string only_experiment_in(const std::string& folder) {
  if (holds_state(folder)) return folder;
  const std::vector<std::string> found = experiments_in(folder);
  if (found.size() == 1) return found.front();
  if (found.empty()) {
    throw InputError(fmt::format("there is no experiment in {}: name its config file or its state folder", folder));
  }
  throw InputError(fmt::format("there are {} experiments here, so name one: {}", found.size(),
                               join(names_by(found, os::file_name), ", ")));
}

std::string experiment_of_file(const Arguments& arguments, const std::string& file) {
  const std::string path = os::absolute_path(file);
  if (os::file_name(path) == os::file_name(journal_path(""))) return os::parent_path(path);
  std::string state_dir = state_dir_for(arguments, os::parent_path(path), name_in(file));
  if (holds_state(state_dir)) return state_dir;
  throw InputError(
      fmt::format("{} has not been run yet (there is no {}): start it with `trimtab run {}`, "
                  "or give the {} that it was run with",
                  file, display_path(state_dir), file, dir_option()));
}

}  // namespace

std::string name_in(const std::string& file) {
  try {
    return sweep_name(file, all_dialects());
  } catch (const InputError&) {
    const std::string path = os::absolute_path(file);
    for (const std::string& state_dir : experiments_in(os::parent_path(path))) {
      if (!is_state_folder(state_dir)) continue;
      const Experiment outline = Journal::open_to_read(state_dir).load_without_trials();
      if (outline.is_configured() && os::file_name(outline.configuration().file) == os::file_name(path))
        return os::file_name(state_dir);
    }
    throw;
  }
}

Target target_alone(const Arguments& arguments) {
  if (arguments.words.size() > 1) arguments.refuse(fmt::format("'{}' is one word too many", arguments.words[1]));
  return split_first(arguments.words, true);
}

Target target_with_ids(const Arguments& arguments, std::size_t least, std::size_t most) {
  const auto& words = arguments.words;
  // An experiment may be named like a number.
  const bool names_experiment = !words.empty() && (!parse_integer(words.front()) ||
                                                   (words.size() > least && holds_state(".trimtab/" + words.front())));
  Target target = split_first(words, names_experiment || words.size() > most);
  for (const std::string& word : target.rest) {
    if (!parse_integer(word)) arguments.refuse(fmt::format("a trial's id is a whole number (found '{}')", word));
  }
  if (target.rest.empty() && least == 1 && most == 1 && arguments.has("step")) {
    if (const auto id = trial_of_step(arguments, target)) target.rest.push_back(std::to_string(*id));
  }
  if (target.rest.size() < least) arguments.refuse("the trial's id is missing; `trimtab trials` lists them");
  if (target.rest.size() > most) arguments.refuse(fmt::format("'{}' is one word too many", target.rest.back()));
  return target;
}

Target target_with_assignments(const Arguments& arguments) {
  const auto& words = arguments.words;
  Target target =
      split_first(words, !words.empty() && (words.front().find('=') == std::string::npos || os::exists(words.front())));
  if (target.rest.empty()) arguments.refuse("give at least one NAME=VALUE");
  return target;
}

std::vector<TrialId> ids_of(const Target& target) {
  std::vector<TrialId> ids;
  ids.reserve(target.rest.size());
  for (const std::string& word : target.rest) ids.push_back(parse_integer(word).value_or(-1));
  return ids;
}

std::string locate_state(const Arguments& arguments, const Target& target) {
  if (const auto dir = arguments.text("dir")) {
    if (!holds_state(*dir)) throw InputError(fmt::format("there is no experiment in {}", *dir));
    return os::absolute_path(*dir);
  }
  const std::string& given = target.experiment;
  const std::string here = os::current_directory();
  if (given.empty()) return only_experiment_in(here);
  if (holds_state(given)) return os::absolute_path(given);
  if (holds_state(".trimtab/" + given)) return os::absolute_path(".trimtab/" + given);
  if (os::is_file(given)) return experiment_of_file(arguments, given);
  if (os::is_directory(given)) return only_experiment_in(os::absolute_path(given));

  const std::vector<std::string> names = names_by(experiments_in(here), os::file_name);
  const auto meant = closest_word(given, names);
  std::string hint = names.empty() ? "" : " (here are " + join(names, ", ") + ")";
  if (meant) hint = " (did you mean '" + *meant + "'?)";
  throw InputError(fmt::format("'{}' is no config file, state folder or experiment{}", given, hint));
}

std::string locate(const Arguments& arguments, const Target& target) {
  std::string state_dir = locate_state(arguments, target);
  if (!is_pipeline_folder(state_dir)) {
    if (arguments.has("step"))
      throw InputError("--step is for pipelines, and " + display_path(state_dir) + " holds a single sweep");
    return state_dir;
  }
  return folder_of_step(read_run_record(state_dir).select_step(arguments.text("step")));
}

std::string state_dir_for(const Arguments& arguments, const std::string& folder, const std::string& name) {
  return os::absolute_path(arguments.text("dir").value_or(folder + "/.trimtab/" + name));
}

std::vector<std::string> experiments_in(const std::string& folder) {
  const std::string home = os::absolute_path(os::file_name(folder) == ".trimtab" ? folder : folder + "/.trimtab");
  std::vector<std::string> found;
  if (!os::is_directory(home)) return found;
  for (const std::string& name : os::list_directory(home)) {
    if (std::string path = os::absolute_path(name, home); holds_state(path)) found.push_back(std::move(path));
  }
  return found;
}

std::string display_path(const std::string& path) {
  const std::string here = os::current_directory() + "/";
  return path.starts_with(here) ? path.substr(here.size()) : path;
}

}  // namespace trimtab
