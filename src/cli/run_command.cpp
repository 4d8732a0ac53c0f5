#include <fmt/core.h>

#include <csignal>

#include "cli/around_trials.h"
#include "cli/commands.h"
#include "cli/detach.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "cli/pipeline_commands.h"
#include "cli/priors_text.h"
#include "cli/progress.h"
#include "cli/serving.h"
#include "cli/source_flags.h"
#include "cli/verdict_text.h"
#include "config/config_file.h"
#include "core/error.h"
#include "core/front_end.h"
#include "core/ranking.h"
#include "search/prior_report.h"
#include "session/sources.h"
#include "session/steer.h"
#include "views/summary.h"

namespace trimtab {
namespace {

// The config file of the only sweep in the working directory, if that file is in the working directory too.
std::optional<std::string> config_to_continue() {
  const std::vector<std::string> found = experiments_in(os::current_directory());
  if (found.size() != 1 || !is_state_folder(found.front())) return std::nullopt;
  const Experiment outline = Journal::open_to_read(found.front()).load_without_trials();
  if (!outline.is_configured() || outline.configuration().file.empty()) return std::nullopt;
  const std::string file = os::file_name(outline.configuration().file);
  return os::is_file(file) && name_in(file) == outline.spec().name ? std::optional(file) : std::nullopt;
}

LoadedConfig load(const Arguments& arguments) {
  InlineSweep sweep{.command = arguments.program, .overrides = overrides_in(arguments)};
  for (const auto& [flag, text] : arguments.flags) {
    if (flag == "param") sweep.parameters.push_back(text);
    if (flag == "minimize") sweep.objectives.push_back({text, Objective::Goal::kMinimize});
    if (flag == "maximize") sweep.objectives.push_back({text, Objective::Goal::kMaximize});
  }
  const bool is_inline = !sweep.command.empty() || !sweep.parameters.empty() || !sweep.objectives.empty();
  if (is_inline && !arguments.words.empty()) {
    arguments.refuse(
        fmt::format("'{}' is out of place: give either a config file, or an objective, parameters and "
                    "the command after --",
                    arguments.words.front()));
  }
  if (is_inline) return load_inline(sweep, all_schemas());
  if (const auto file = arguments.words.empty() && !arguments.has("dir") ? config_to_continue() : std::nullopt) {
    return load_config(*file, all_schemas(), sweep.overrides);
  }
  if (arguments.words.size() != 1) {
    arguments.refuse(os::is_file("sweep.yaml") ? "name one config file, as in `trimtab run sweep.yaml`"
                                               : "name one config file; `trimtab init` writes a starter");
  }
  return load_config(arguments.words.front(), all_schemas(), sweep.overrides);
}

void announce(const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  std::string line = fmt::format("{}: {}, with search {}", spec.name, describe_objectives(spec), spec.search.name);
  if (spec.scheduler.name != "none") line += " and scheduler " + spec.scheduler.name;
  if (!experiment.trials().empty()) line += "; continuing from " + describe_counts(experiment);
  print_line(line);
  if (experiment.trials().empty()) print(describe_sources(report_priors(experiment.configuration(), 0, nullptr)));
}

void note_spent_limits(const Experiment& experiment) {
  const Limits& limits = experiment.spec().limits;
  if (experiment.count_runs(TrialState::kRunning) > 0) return;
  const std::int64_t used = experiment.budget_used();
  const bool has_waiting = experiment.count_runs(TrialState::kQueued) + experiment.count_runs(TrialState::kPaused) > 0;
  if (const Millis elapsed = experiment.status().elapsed;
      limits.time && elapsed >= *limits.time && !(limits.drain && has_waiting)) {
    print_note(
        fmt::format("limits.time ({}) is spent already, so no trial runs. It counts over all runs: for more, raise "
                    "it, as with --set limits.time={}. --fresh starts anew",
                    format_duration(*limits.time), format_duration((elapsed / 1000 * 2 + 1) * 1000)));
  } else if (limits.trials && used >= *limits.trials && !has_waiting && !experiment.spec().repeat.is_set()) {
    print_note(
        fmt::format("limits.trials ({}) is spent already, so no trial runs. It counts over all runs: for {} more, "
                    "raise it with --trials {}. --fresh starts anew",
                    *limits.trials, *limits.trials, used + *limits.trials));
  } else if (limits.runs && experiment.runs_used() >= *limits.runs && !has_waiting) {
    print_note(
        fmt::format("limits.runs ({}) is spent already, so no trial runs. It counts over all runs: for more, raise it, "
                    "as with --set limits.runs={}. --fresh starts anew",
                    *limits.runs, 2 * experiment.runs_used()));
  }
}

void run_trials(const Arguments& arguments, const std::string& state_dir, Session& session, Detachment& detachment,
                Serving* serving) {
  os::EventLoop loop;
  std::optional<ProgressView> view;
  if (!arguments.wants_json() || detachment.is_pending()) {
    view.emplace(loop, session.experiment(), is_interactive() && !detachment.is_pending());
  }
  // One Ctrl-C ends the trials in good order. A second one exits, and leaves their ending to the agent.
  for (const int signal : {SIGINT, SIGTERM}) {
    loop.on_signal(signal, [&, signal] {
      if (serving != nullptr) serving->note_signal();
      if (session.engine().is_ending()) return loop.stop();
      session.interrupt(signal == SIGINT ? "stopped by Ctrl-C" : "stopped by SIGTERM");
      if (view) view->say("Stopping the trials. The same command continues them.");
    });
  }
  const Session::RunReport report = session.run(loop, [&](std::span<const Event> events) {
    if (serving != nullptr) serving->start();
    if (detachment.is_pending()) {
      arguments.wants_json() ? print_json(Summary(state_dir).status())
                             : print_background_notice(session.experiment().spec().name, state_dir);
      detachment.complete(state_dir);
    }
    if (view) view->note(events);
  });
  if (report.hosts_left.empty()) return;
  print_warning(
      fmt::format("the removal of {} is not confirmed; `trimtab gc` tries again", join(report.hosts_left, ", ")));
}

// A sweep without an objective has no best trial, and has done its work if any trial has succeeded.
bool has_outcome(const Experiment& experiment) {
  return experiment.spec().lacks_objective() ? experiment.count_runs(TrialState::kSucceeded) > 0
                                             : best_trial(experiment) != nullptr;
}

void summarize(bool as_json, const std::string& state_dir, const Experiment& experiment) {
  const Summary summary(state_dir);
  const Value status = summary.status();
  if (experiment.status().state == RunState::kFailed) print_error(experiment.status().reason);
  if (!has_outcome(experiment) && experiment.status().state != RunState::kInterrupted) {
    print_no_result(describe_last_failure(experiment, state_dir) + "There is no result: " + summary.no_best_reason() +
                    ".");
  }
  if (experiment.status().state == RunState::kFinished) {
    for (const std::string& change : changes_under_trials(experiment))
      print_warning("trials may have read two versions of a file: " + change + " while the sweep ran");
  }
  if (as_json) return print_json(status);
  if (experiment.status().state == RunState::kRunning)
    return print("The trials are still ending; the next run collects them.\n");
  const std::string cause = experiment.status().state == RunState::kFailed ? "" : ": " + status["reason"].as_string();
  print_line(fmt::format("{} {} after {}{}. Trials: {}.", summary.spec().name, status["state"].as_string(),
                         brief_seconds(status["elapsed"]), cause, describe_counts(experiment)));
  for (const Value& warning : status["warnings"].items()) print_warning(warning.as_string());
  if (!status["best"].is_null()) print(describe_best(status["best"], summary.spec(), status["verdict"]));
  print(describe_verdict(status["verdict"], "Verdict", ProvenNoEffect::kLeftToWarnings));
}

int exit_code_of(const Experiment& experiment) {
  const RunState state = experiment.status().state;
  if (state == RunState::kInterrupted || state == RunState::kRunning) return kWasInterrupted;
  return state == RunState::kFinished && has_outcome(experiment) ? kDone : kNoResult;
}

int run_and_summarize(const Arguments& arguments, const std::string& state_dir, Session& session,
                      Detachment& detachment, Serving* serving) {
  // A reader that goes away, as in `trimtab run | head`, must not end the sweep.
  std::signal(SIGPIPE, SIG_IGN);
  check_with_tool(session.experiment(), state_dir);
  run_trials(arguments, state_dir, session, detachment, serving);
  wrap_up_run(session.experiment(), state_dir);
  try {
    summarize(arguments.wants_json() && !arguments.has("detach"), state_dir, session.experiment());
  } catch (const os::Error& error) {
    if (error.code() != EPIPE) throw;
  }
  return exit_code_of(session.experiment());
}

int run_config(const Arguments& arguments, Serving& serving) {
  const LoadedConfig config = load(arguments);
  if (arguments.has("nni-api") && std::holds_alternative<LoadedPipeline>(config))
    arguments.refuse("--nni-api is for a single sweep, and this is a pipeline");
  refuse_sources_for_pipeline(arguments, std::holds_alternative<LoadedPipeline>(config));
  if (const auto* pipeline = std::get_if<LoadedPipeline>(&config)) return run_pipeline(arguments, *pipeline, serving);
  const auto& loaded = std::get<LoadedSpec>(config);
  if (arguments.has("step") || arguments.has("force"))
    arguments.refuse("--step and --force are for pipelines, and this is a single sweep");
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  check_algorithms(loaded.spec);
  check_resources(loaded.spec);

  Detachment detachment;
  if (const auto code = arguments.has("detach") ? detachment.fork_child() : std::nullopt) return *code;
  const std::string state_dir = state_dir_for(arguments, loaded.folder, loaded.spec.name);
  if (is_pipeline_folder(state_dir))
    throw InputError(display_path(state_dir) + " holds a pipeline: give the sweep another name, or another " +
                     std::string(dir_option()));
  // Sources are read first, so that a bad one leaves no new folder behind and sets nothing aside.
  ConfigChoices choices{overrides_in(arguments), arguments.has("accept-changes")};
  const SourceRequest sources = source_request(arguments, loaded);
  if (!loaded.spec.learn_from.empty() || !sources.flagged.empty())
    choices.sources = stored_form_of(learn_sources(loaded.spec, sources));
  serving.open_for_run(state_dir, loaded.spec.name);
  const StateFolderLock lock = lock_state_folder(state_dir, Holder::Role::kController);
  if (sources.starts_anew && is_state_folder(state_dir)) {
    end_all_trials(state_dir, lock);
    print_note("The earlier results are now in " + display_path(set_experiment_aside(state_dir)));
  }

  Session session(state_dir, lock);
  for (const std::string& note : session.configure(loaded, choices)) print_note(note);
  const bool has_sources = !session.experiment().configuration().sources.empty();
  if (!has_sources && std::ranges::count(sources.flagged, kEarlier) > 0)
    print_note("There are no earlier results with these parameters to learn from.");
  if (const std::string warning = unused_sources_warning(loaded.spec, has_sources); !warning.empty())
    print_warning(warning);
  if (!arguments.wants_json() && !detachment.is_pending()) announce(session.experiment());
  note_spent_limits(session.experiment());
  return run_and_summarize(arguments, state_dir, session, detachment, &serving);
}

}  // namespace

std::vector<std::string> overrides_in(const Arguments& arguments) {
  std::vector<std::string> overrides;
  for (const auto& [flag, text] : arguments.flags) {
    if (flag == "trials" || flag == "concurrency") overrides.push_back(fmt::format("limits.{}={}", flag, text));
    if (flag == "search" || flag == "seed" || flag == "name") overrides.push_back(fmt::format("{}={}", flag, text));
    if (flag == "set") overrides.push_back(text);
  }
  return overrides;
}

int run_command(const Arguments& arguments) {
  // The server outlasts the run's hold on the state folder, which a request to stop waits for.
  Serving serving(arguments);
  const int code = run_config(arguments, serving);
  serving.outlast_run();
  return code;
}

int confirm_command(const Arguments& arguments) {
  const RaceRequest request{arguments.count("runs"), arguments.text("repeat").value_or("")};
  const std::string state_dir = locate_state(arguments, target_alone(arguments));
  if (is_pipeline_folder(state_dir)) {
    throw InputError(
        "a pipeline's later steps rest on the sweep's best trial, so the race belongs in the step: add repeat: {seed: "
        "auto} to it");
  }
  Session session(state_dir, Holder::Role::kController);
  for (const std::string& note : session.request_race(request, arguments.has("accept-changes"))) print_note(note);
  if (!arguments.wants_json())
    print_line(fmt::format("{}: {}, by a race among the leading trials", session.experiment().spec().name,
                           describe_objectives(session.experiment().spec())));
  Detachment attached;
  return run_and_summarize(arguments, state_dir, session, attached, nullptr);
}

}  // namespace trimtab
