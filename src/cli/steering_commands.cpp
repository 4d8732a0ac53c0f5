// The commands that change an experiment, whether or not it is running.
#include <fmt/core.h>

#include <limits>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "command/invocation.h"
#include "core/error.h"
#include "core/shell_words.h"
#include "exchange/foreign_database.h"
#include "exchange/trial_table.h"
#include "os/file.h"
#include "pipeline/runner.h"
#include "session/reconfigure.h"
#include "session/requests.h"
#include "session/steer.h"
#include "views/views.h"

namespace trimtab {
namespace {

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

Experiment outline_of(const std::string& state_dir) {
  Experiment experiment = Journal::open_to_read(state_dir).load_without_trials();
  if (!experiment.is_configured()) throw InputError(state_dir + " holds no experiment yet: `trimtab run` starts one");
  return experiment;
}

// Trials can be added to, and imported into, a sweep that has never run: its config file then creates it.
std::optional<LoadedSpec> unborn_sweep(const Arguments& arguments, const Target& target) {
  if (!os::is_file(target.experiment)) return std::nullopt;
  const std::string folder = os::parent_path(os::absolute_path(target.experiment));
  const std::string state_dir = state_dir_for(arguments, folder, name_in(target.experiment));
  if (is_pipeline_folder(state_dir)) return std::nullopt;
  if (is_state_folder(state_dir) && Journal::open_to_read(state_dir).load_without_trials().is_configured())
    return std::nullopt;
  return load_spec(target.experiment, all_schemas());
}

// Makes the request from the spec first, so that a bad one leaves nothing behind.
template <typename MakeRequest>
std::pair<std::string, Steered> steer_or_create(const Arguments& arguments, const Target& target,
                                                MakeRequest make_request) {
  const auto unborn = unborn_sweep(arguments, target);
  const std::string state_dir =
      unborn ? state_dir_for(arguments, unborn->folder, unborn->spec.name) : locate(arguments, target);
  const Value request = make_request(unborn ? unborn->spec : outline_of(state_dir).spec());
  if (unborn) {
    create_experiment(state_dir, *unborn);
    print_note("This sweep had not been run, so its state is new: " + display_path(state_dir));
  }
  return {state_dir, steer_experiment(state_dir, request)};
}

// An experiment without a command was itself made by an import, and should not be mixed with the next.
bool has_sweep_to_import_into(const Arguments& arguments) {
  if (const auto dir = arguments.text("dir")) return is_state_folder(*dir) || is_pipeline_folder(*dir);
  std::vector<std::string> here = experiments_in(os::current_directory());
  if (is_state_folder(".")) here = {"."};
  return here.size() == 1 && (is_pipeline_folder(here.front()) || has_command(outline_of(here.front()).spec()));
}

Steered import_to_browse(const Arguments& arguments, ForeignDatabase& database,
                         const std::function<Value(const Spec&)>& make_request) {
  LoadedSpec own{.spec = database.outline(), .folder = os::current_directory()};
  // NNI's experiments often share a name.
  if (const Value id = database.profile()["id"]; id.is_string() && id != own.spec.name)
    own.spec.name = config::name_for_folder(own.spec.name + "-" + id.as_string());
  const std::string state_dir = state_dir_for(arguments, own.folder, own.spec.name);
  const Value request = make_request(is_state_folder(state_dir) ? outline_of(state_dir).spec() : own.spec);
  create_experiment(state_dir, own);
  print_note(fmt::format("They form an experiment of their own: see `trimtab trials {0}` or `trimtab ui {0}`.",
                         shell_quote(display_path(state_dir))));
  return steer_experiment(state_dir, request);
}

Steered steer(const std::string& state_dir, const Value& request) {
  outline_of(state_dir);
  return steer_experiment(state_dir, request);
}

std::string listed(const Value& ids) {
  std::vector<std::string> numbers;
  for (const Value& id : ids.items()) numbers.push_back(brief(id));
  return (numbers.size() == 1 ? "trial " : "trials ") + join(numbers, ", ");
}

std::string when_it_applies(const Steered& steered) {
  return steered.is_running ? "" : " The next `trimtab run` takes that up.";
}

int conclude(const Arguments& arguments, const Steered& steered, const std::string& text) {
  if (arguments.wants_json()) {
    print_json(Value::map({{"trials", steered.trials}, {"running", steered.is_running}}));
  } else {
    print(indented(text, ""));
  }
  return kDone;
}

}  // namespace

int add_command(const Arguments& arguments) {
  const Target target = target_with_assignments(arguments);
  const auto [state_dir, steered] = steer_or_create(arguments, target, [&target](const Spec& spec) {
    try {
      return add_by_hand_request(spec, parse_assignments(spec.space, target.rest));
    } catch (const InputError& error) {
      throw InputError(std::string(error.what()) +
                       "\nA change to the file's space holds from the next `trimtab run` on.");
    }
  });
  const Views views(state_dir);
  const Trial& trial = views.experiment().trial(steered.trials.items().front().as_int());
  if (arguments.wants_json()) {
    print_json(views.trial(trial));
    return kDone;
  }
  return conclude(arguments, steered,
                  fmt::format("Added trial {}: {}.{}", trial.id, brief_params(trial.params), when_it_applies(steered)));
}

int cancel_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 1, kAnyNumber);
  const Steered steered = steer(locate(arguments, target), cancel_request(ids_of(target)));
  return conclude(arguments, steered, "Canceled " + listed(steered.trials) + ".");
}

int retry_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 0, kAnyNumber);
  const std::string state_dir = locate(arguments, target);
  const auto missing = missing_checkpoints(Journal::open_to_read(state_dir).load(), state_dir);
  const Steered steered = steer(state_dir, retry_request(ids_of(target), missing));
  if (steered.trials.items().empty()) return conclude(arguments, steered, "No trial has failed or timed out.");
  return conclude(arguments, steered, "Queued " + listed(steered.trials) + " again." + when_it_applies(steered));
}

int set_command(const Arguments& arguments) {
  const Target target = target_with_assignments(arguments);
  const Steered steered = steer_or_create(arguments, target, [&target](const Spec& spec) {
                            std::vector<std::string> warnings;
                            apply_settings(spec, target.rest, all_schemas(), &warnings);
                            for (const std::string& warning : warnings) print_warning(warning);
                            return set_request(target.rest);
                          }).second;
  return conclude(arguments, steered, "Set " + join(target.rest, " ") + "." + when_it_applies(steered));
}

int stop_command(const Arguments& arguments) {
  const std::string state_dir = locate_state(arguments, target_alone(arguments));
  const Steered steered = is_pipeline_folder(state_dir) && !arguments.has("step")
                              ? Steered{Value::list(), stop_pipeline(state_dir)}
                              : steer(locate(arguments, target_alone(arguments)), stop_request());
  if (!steered.is_running && steered.trials.items().empty()) return conclude(arguments, steered, "Nothing is running.");
  return conclude(arguments, steered, "Stopped. `trimtab run` continues where it left off.");
}

int import_command(const Arguments& arguments) {
  const auto& words = arguments.words;
  if (words.empty() || words.size() > 2) arguments.refuse("name one file of trials");
  const auto database = ForeignDatabase::open(words.back(), arguments.text("study"));
  if (!database && arguments.has("study")) arguments.refuse("--study is for Optuna's databases");
  std::int64_t offered = 0;
  const auto make_request = [&](const Spec& spec) {
    Value::List trials;
    const auto take = [&trials](ImportedTrial trial) { trials.push_back(packed_trial(past_trial(std::move(trial)))); };
    ImportedTrials whole = database ? database->trials(spec) : ImportedTrials{};
    for (ImportedTrial& trial : whole.trials) take(std::move(trial));
    for (const std::string& warning : database ? whole.warnings : read_trials(words.back(), spec, take))
      print_warning(warning);
    offered = std::ssize(trials);
    return packed_import_request(std::move(trials), os::file_name(os::absolute_path(words.back())),
                                 TrialSource::kImported, arguments.has("comparable"));
  };
  const Steered steered =
      database && words.size() == 1 && !has_sweep_to_import_into(arguments)
          ? import_to_browse(arguments, *database, make_request)
          : steer_or_create(arguments, {words.size() == 2 ? words.front() : ""}, make_request).second;
  const std::int64_t added = std::ssize(steered.trials.items());
  return conclude(
      arguments, steered,
      "Imported " + count_of(added, "trial") +
          (added < offered ? fmt::format("; the experiment had the other {} already.", offered - added) : "."));
}

}  // namespace trimtab
