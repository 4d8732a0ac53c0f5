// The commands that change an experiment, whether or not it is running.
#include <fmt/core.h>

#include <limits>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "core/error.h"
#include "core/shell_words.h"
#include "exchange/foreign_database.h"
#include "os/file.h"
#include "pipeline/runner.h"
#include "session/steer.h"
#include "views/experiment_views.h"

namespace trimtab {
namespace {

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

Experiment outline_of(const std::string& state_dir) {
  Experiment experiment = Journal::open_to_read(state_dir).load_without_trials();
  if (!experiment.is_configured()) throw InputError(state_dir + " holds no experiment yet: `trimtab run` starts one");
  return experiment;
}

// Trials can be added to, and imported into, a sweep that has never run: its config file then creates it.
std::optional<LoadedSpec> sweep_yet_to_create(const Arguments& arguments, const Target& target) {
  if (!os::is_file(target.experiment)) return std::nullopt;
  const std::string folder = os::parent_path(os::absolute_path(target.experiment));
  const std::string state_dir = state_dir_for(arguments, folder, name_in(target.experiment));
  if (is_pipeline_folder(state_dir)) return std::nullopt;
  if (is_state_folder(state_dir) && Journal::open_to_read(state_dir).load_without_trials().is_configured())
    return std::nullopt;
  return load_spec(target.experiment, all_schemas());
}

// Returns the state folder and the result. The request is made first, so that a bad one leaves no new sweep behind.
template <typename MakeRequest>
std::pair<std::string, SteeringResult> steer_or_create(const Arguments& arguments, const Target& target,
                                                       MakeRequest make_request) {
  const auto fresh = sweep_yet_to_create(arguments, target);
  const std::string state_dir =
      fresh ? state_dir_for(arguments, fresh->folder, fresh->spec.name) : locate(arguments, target);
  const SteeringRequest request = make_request(fresh ? fresh->spec : outline_of(state_dir).spec());
  if (fresh) {
    create_experiment(state_dir, *fresh);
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

SteeringResult import_to_browse(const Arguments& arguments, ForeignDatabase& database,
                                const std::function<ImportRequest(const Spec&)>& make_request) {
  LoadedSpec own{.spec = database.outline(), .folder = os::current_directory()};
  // Another tool's experiments may share a name.
  if (const Value id = database.profile()["id"]; id.is_string() && id != own.spec.name)
    own.spec.name = config::name_for_folder(own.spec.name + "-" + id.as_string());
  const std::string state_dir = state_dir_for(arguments, own.folder, own.spec.name);
  const SteeringRequest request = make_request(is_state_folder(state_dir) ? outline_of(state_dir).spec() : own.spec);
  create_experiment(state_dir, own);
  print_note(fmt::format("They form an experiment of their own: see `trimtab trials {0}` or `trimtab ui {0}`.",
                         shell_quote(display_path(state_dir))));
  return steer_experiment(state_dir, request);
}

SteeringResult steer(const std::string& state_dir, const SteeringRequest& request) {
  outline_of(state_dir);  // refuses a folder that holds no experiment yet
  return steer_experiment(state_dir, request);
}

std::string when_it_applies(const SteeringResult& result) {
  return result.is_running ? "" : " The next `trimtab run` takes that up.";
}

int print_result(const Arguments& arguments, const SteeringResult& result, const std::string& text) {
  if (arguments.wants_json()) return finish_with_json(result.json());
  print_line(text);
  return kDone;
}

int add_command(const Arguments& arguments) {
  const Target target = target_with_assignments(arguments);
  const auto [state_dir, result] = steer_or_create(arguments, target, [&target](const Spec& spec) {
    try {
      return add_by_hand_request(spec, parse_assignments(spec.space, target.rest, spec.learns_space));
    } catch (const InputError& error) {
      throw InputError(std::string(error.what()) +
                       "\nA change to the file's space holds from the next `trimtab run` on.");
    }
  });
  const ExperimentViews views(state_dir);
  const Trial& trial = views.experiment().trial(result.trials.front());
  if (arguments.wants_json()) return finish_with_json(views.trial(trial));
  print_line(fmt::format("Added trial {}: {}.{}", trial.id, brief_params(trial.params), when_it_applies(result)));
  return kDone;
}

int cancel_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 1, kAnyNumber);
  const SteeringResult result = steer(locate(arguments, target), CancelRequest{ids_of(target)});
  return print_result(arguments, result, "Canceled " + name_trials(result.trials) + ".");
}

int retry_command(const Arguments& arguments) {
  const Target target = target_with_ids(arguments, 0, kAnyNumber);
  const std::string state_dir = locate(arguments, target);
  const auto missing = missing_checkpoints(Journal::open_to_read(state_dir).load(), state_dir);
  const SteeringResult result = steer(state_dir, RetryRequest{ids_of(target), missing});
  if (result.trials.empty()) return print_result(arguments, result, "No trial has failed or timed out.");
  return print_result(arguments, result, "Queued " + name_trials(result.trials) + " again." + when_it_applies(result));
}

int set_command(const Arguments& arguments) {
  const Target target = target_with_assignments(arguments);
  const auto [state_dir, result] = steer_or_create(arguments, target, [&target](const Spec& spec) {
    std::vector<std::string> warnings;
    apply_settings(spec, target.rest, all_schemas(), &warnings);
    for (const std::string& warning : warnings) print_warning(warning);
    return SetRequest{target.rest};
  });
  return print_result(arguments, result, "Set " + join(target.rest, " ") + "." + when_it_applies(result));
}

int stop_command(const Arguments& arguments) {
  const std::string state_dir = locate_state(arguments, target_alone(arguments));
  const SteeringResult result = is_pipeline_folder(state_dir) && !arguments.has("step")
                                    ? SteeringResult{.is_running = stop_pipeline(state_dir)}
                                    : steer(locate(arguments, target_alone(arguments)), StopRequest{});
  if (!result.is_running && result.trials.empty()) return print_result(arguments, result, "Nothing is running.");
  return print_result(arguments, result, "Stopped. `trimtab run` continues where it left off.");
}

}  // namespace

std::vector<Subcommand> steering_subcommands() {
  // clang-format off
  return {
      {"add", "[X] NAME=VALUE...", "Add a trial by hand; parameters left out are drawn at random",
       "trimtab add lr=0.001 optimizer=adam\ntrimtab add digits lr=0.001",
       {kStep, kDir, kJson}, add_command},
      {"cancel", "[X] ID...", "End trials that are queued, running or paused",
       "trimtab cancel 7\ntrimtab cancel digits 7 8",
       {kStep, kDir, kJson}, cancel_command},
      {"retry", "[X] [ID...]", "Run trials again, by default all that failed or timed out",
       "trimtab retry\ntrimtab retry digits 7 8",
       {kStep, kDir, kJson}, retry_command},
      {"set", "[X] KEY=VALUE...", "Change limits, resources, checkpoints, the searcher or the scheduler",
       "trimtab set limits.concurrency=8\ntrimtab set digits limits.trials=200 search=tpe",
       {kStep, kDir, kJson}, set_command},
      {"stop", "[X]", "End a run in good order; the next `run` continues it",
       "trimtab stop\ntrimtab stop digits",
       {kStep, kDir, kJson}, stop_command},
  };
  // clang-format on
}

int import_command(const Arguments& arguments) {
  const auto& words = arguments.words;
  if (words.empty() || words.size() > 2) arguments.refuse("name one file of trials");
  const auto database = ForeignDatabase::open(words.back(), arguments.text("study"));
  if (!database && arguments.has("study")) arguments.refuse("--study is for Optuna's databases");
  std::int64_t offered = 0;
  const auto make_request = [&](const Spec& spec) {
    ImportRequest request{
        {.origin = os::file_name(os::absolute_path(words.back())), .comparable = arguments.has("comparable")}};
    const auto take = [&request](ImportedTrial trial) { request.add(past_trial(std::move(trial))); };
    ImportedTrials whole = database ? database->trials(spec) : ImportedTrials{};
    for (ImportedTrial& trial : whole.trials) take(std::move(trial));
    for (const std::string& warning : database ? whole.warnings : read_trials(words.back(), spec, take))
      print_warning(warning);
    offered = std::ssize(request.trials);
    return request;
  };
  const SteeringResult result =
      database && words.size() == 1 && !has_sweep_to_import_into(arguments)
          ? import_to_browse(arguments, *database, make_request)
          : steer_or_create(arguments, {words.size() == 2 ? words.front() : ""}, make_request).second;
  const std::int64_t added = std::ssize(result.trials);
  return print_result(
      arguments, result,
      "Imported " + count_of(added, "trial") +
          (added < offered ? fmt::format("; the experiment had the other {} already.", offered - added) : "."));
}

}  // namespace trimtab
