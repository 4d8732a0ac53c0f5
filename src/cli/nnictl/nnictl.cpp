// The table of subcommands, and those that read or steer an experiment. They need no running server.
#include "cli/nnictl/nnictl.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/detach.h"
#include "cli/nnictl/registry.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/front_end.h"
#include "core/layout.h"
#include "core/ranking.h"
#include "core/runs.h"
#include "dialects/nni/nni.h"
#include "document/user_files.h"
#include "os/clock.h"
#include "server/nni/steering.h"
#include "server/nni/views.h"
#include "session/steer.h"

namespace trimtab::nnictl {
namespace {

namespace api = server::nni;

std::string date_of(const Value& time) {
  return time.is_int() ? os::local_time(time.as_int(), "%Y/%m/%d %H:%M:%S") : "N/A";
}

Value with_dates(Value record) {
  for (const char* key : {"startTime", "endTime"}) {
    if (Value* time = record.find(key)) *time = date_of(*time);
  }
  return record;
}

Value status_of(const Registered& experiment, const ExperimentViews& views) {
  const auto server = experiment.server();
  if (server && !server->is_viewing) return api::status_of(views);
  return Value::map({{"status", server ? "VIEWED" : "STOPPED"}, {"errors", Value::list()}});
}

int steer(const Arguments& arguments, const std::function<SteeringRequest(ExperimentViews&)>& make_request,
          const std::string& done) {
  const Registered experiment = select_experiment(arguments);
  const auto server = experiment.server();
  if (server && server->is_viewing)
    throw InputError(
        fmt::format("experiment {} is being viewed, which changes nothing: stop it, and resume it", experiment.id));
  ExperimentViews views(experiment.state_dir);
  api::steer(experiment.state_dir, make_request(views), server.has_value());
  print_line(done + (server ? "" : fmt::format(" The change takes effect with `nnictl resume {}`.", experiment.id)));
  return kDone;
}

std::string required(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) arguments.refuse(fmt::format("--{} is missing", flag));
  return arguments.text(flag).value_or("");
}

int update(const Arguments& arguments, const std::string& field) {
  const Value value = field == "searchSpace" ? config::read_nni_space_file(required(arguments, "filename"))
                                             : required(arguments, "value");
  return steer(
      arguments, [&](ExperimentViews& views) { return api::update_request(views.spec(), field, value); },
      "Updated " + field + ".");
}

int kill_trial(const Arguments& arguments) {
  const std::string id = required(arguments, "trial_id");
  return steer(
      arguments, [&](ExperimentViews& views) { return CancelRequest{{api::find_job(views, id).id}}; },
      "Canceled trial " + id + ".");
}

int import_data(const Arguments& arguments) {
  const std::string file = required(arguments, "filename");
  const std::string text = read_named_file(file, "trials");
  return steer(
      arguments, [&](ExperimentViews& views) { return api::import_data_request(views.spec(), file, text); },
      "Imported " + file + ".");
}

// As in NNI, the head has the highest results, whichever way the experiment optimizes.
int list_trials(const Arguments& arguments) {
  const auto head = arguments.count("head");
  const auto tail = arguments.count("tail");
  if (head && tail) arguments.refuse("give either --head or --tail");
  ExperimentViews views(select_experiment(arguments).state_dir);
  std::vector<const Trial*> trials = api::jobs_in(views);
  if (head || tail) {
    const auto rank = [&](const Trial* trial) {
      return trial->result.value(views.spec().objectives.front()).value_or(0) * (head ? -1 : 1);
    };
    std::erase_if(trials, [](const Trial* trial) { return trial->state != TrialState::kSucceeded; });
    std::ranges::stable_sort(trials, [](double one, double other) { return ranks_before(one, other); }, rank);
    trials.resize(std::min(trials.size(), static_cast<std::size_t>(head.value_or(tail.value_or(0)))));
  }
  Value jobs = Value::list();
  for (const Trial* trial : trials) jobs.push(with_dates(api::job_of(views, *trial)));
  return finish_with_json(jobs);
}

int show_experiment(const Arguments& arguments) {
  ExperimentViews views(select_experiment(arguments).state_dir);
  return finish_with_json(with_dates(api::profile_of(views)));
}

int show_config(const Arguments& arguments) {
  ExperimentViews views(select_experiment(arguments).state_dir);
  return finish_with_json(api::profile_of(views)["params"]);
}

int show_status(const Arguments& arguments) {
  const Registered experiment = select_experiment(arguments);
  return finish_with_json(status_of(experiment, ExperimentViews(experiment.state_dir)));
}

int show_url(const Arguments& arguments) {
  const Registered experiment = select_experiment(arguments);
  const auto server = experiment.server();
  if (!server)
    throw InputError(fmt::format("experiment {0} is not running: `nnictl view {0}` shows it", experiment.id));
  print_line("Web UI url: " + server->url);
  return kDone;
}

int list_experiments(const Arguments& arguments) {
  std::string text;
  for (const Registered& experiment : registered_experiments()) {
    const auto server = experiment.server();
    if (!server && !arguments.has("all")) continue;
    ExperimentViews views(experiment.state_dir);
    const Value profile = api::profile_of(views);
    text += indented(
        fmt::format("Id: {}    Name: {}    Status: {}    Port: {}    Platform: {}    StartTime: {}    EndTime: {}",
                    experiment.id, views.spec().name, status_of(experiment, views)["status"].as_string(),
                    server ? std::to_string(server->port) : "None", api::platform_of(views.spec()),
                    date_of(profile["startTime"]), date_of(profile["endTime"])),
        "");
  }
  if (text.empty())
    text =
        arguments.has("all") ? "There is no experiment.\n" : "No experiment is running; --all lists the others too.\n";
  print(text);
  return kDone;
}

int delete_experiments(const Arguments& arguments) {
  if (arguments.words.empty() != arguments.has("all")) arguments.refuse("give an experiment's id, or --all");
  const std::vector<Registered> to_delete =
      arguments.has("all") ? registered_experiments() : std::vector{select_experiment(arguments)};
  for (const Registered& experiment : to_delete) {
    experiment.require_stopped();
    print(indented(experiment.state_dir, "  "));
  }
  if (to_delete.empty()) return kDone;
  print("Delete the above, with all results and checkpoints? (y/N) ");
  std::array<char, 8> answer{};
  if (std::fgets(answer.data(), answer.size(), stdin) == nullptr || (answer[0] != 'y' && answer[0] != 'Y')) {
    print("Nothing is deleted.\n");
    return kNoResult;
  }
  for (const Registered& experiment : to_delete) {
    end_all_trials(experiment.state_dir, lock_state_folder(experiment.state_dir, Holder::Role::kCommand));
    remove_from_registry(experiment);
    os::remove_tree(experiment.state_dir);
  }
  return kDone;
}

// The controller has one log, for both streams.
int show_log(const Arguments& arguments) {
  const std::string path = controller_log_path(select_experiment(arguments).state_dir);
  if (arguments.has("path")) {
    print_line(path);
    return kDone;
  }
  std::vector<std::string> lines = split(os::try_read_file(path).value_or(""), '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  const auto at_most = [&](const char* flag) {
    return std::min(arguments.count(flag).value_or(INT64_MAX), std::ssize(lines));
  };
  lines.erase(lines.begin() + at_most("head"), lines.end());
  lines.erase(lines.begin(), lines.end() - at_most("tail"));
  print_verbatim(lines.empty() ? "" : join(lines, "\n") + "\n");
  return kDone;
}

int show_trial_logs(const Arguments& arguments) {
  const ExperimentViews views(select_experiment(arguments).state_dir);
  const auto id = arguments.text("trial_id");
  for (const Trial* trial : id ? std::vector{&api::find_job(views, *id)} : api::jobs_in(views)) {
    if (const Trial& run = shown_run(*trial, views.spec()); !run.attempts.empty())
      print_line(
          fmt::format("id:{} path:{}", api::job_id_of(views, *trial), layout::log_file(views.state_dir(), run.key())));
  }
  return kDone;
}

const std::vector<Subcommand>& table() {
  constexpr Flag kPort{"port", "N", "The port of the dashboard and of NNI's API (8080)", 'p'};
  constexpr Flag kDebug{"debug", "", "Has no effect", 'd'};
  constexpr Flag kForeground{"foreground", "", "Stay in the foreground", 'f'};
  constexpr Flag kFolder{"experiment_dir", "DIR", "The folder that holds the experiment's own", 'e'};
  constexpr Flag kValue{"value", "VALUE", "The new value", 'v'};
  constexpr Flag kFile{"filename", "FILE", "The file", 'f'};
  constexpr Flag kTrial{"trial_id", "ID", "The trial", 'T'};
  static const std::vector<Flag> kLog = {{"head", "N", "Only the first lines", 'H'},
                                         {"tail", "N", "Only the last lines", 'T'},
                                         {"path", "", "Print the file's path"}};
  // clang-format off
  static const std::vector<Subcommand> kAll = {
      {"create", "", "Start an experiment in the background", "nnictl create --config config.yml",
       {{"config", "FILE", "NNI's config, or trimtab's", 'c'}, kPort, kDebug,
        {"url_prefix", "PATH", "The path to serve under", 'u'}, kForeground}, create},
      {"resume", "ID", "Continue an experiment, also one that NNI began", "nnictl resume 1a2b3c4d",
       {kPort, kDebug, kForeground, kFolder}, resume},
      {"view", "ID", "Serve a stopped experiment, also one of NNI's", "nnictl view 1a2b3c4d", {kPort, kFolder}, view},
      {"stop", "[ID]", "End an experiment's trials and its server", "nnictl stop\nnnictl stop --all",
       {{"port", "N", "The one on this port", 'p'}, {"all", "", "All that run", 'a'}}, stop},
      {"update searchspace", "[ID]", "Replace the search space", "nnictl update searchspace -f space.json",
       {kFile}, [](const Arguments& arguments) { return update(arguments, "searchSpace"); }},
      {"update concurrency", "[ID]", "Change how many trials run at once", "nnictl update concurrency -v 4",
       {kValue}, [](const Arguments& arguments) { return update(arguments, "trialConcurrency"); }},
      {"update duration", "[ID]", "Change how long trials are started", "nnictl update duration -v 2h",
       {kValue}, [](const Arguments& arguments) { return update(arguments, "maxExperimentDuration"); }},
      {"update trialnum", "[ID]", "Change the number of trials", "nnictl update trialnum -v 200",
       {kValue}, [](const Arguments& arguments) { return update(arguments, "maxTrialNumber"); }},
      {"trial ls", "[ID]", "List the trials", "nnictl trial ls --head 3",
       {{"head", "N", "Those with the highest results"}, {"tail", "N", "Those with the lowest"}}, list_trials},
      {"trial kill", "[ID]", "Cancel a trial", "nnictl trial kill -T Ab3dE", {kTrial}, kill_trial},
      {"experiment show", "[ID]", "Print its profile", "nnictl experiment show", {}, show_experiment},
      {"experiment status", "[ID]", "Print its status", "nnictl experiment status", {}, show_status},
      {"experiment list", "", "List the experiments that run", "nnictl experiment list --all",
       {{"all", "", "The stopped ones too"}}, list_experiments},
      {"experiment delete", "[ID]", "Delete a stopped experiment, after asking", "nnictl experiment delete 1a2b3c4d",
       {{"all", "", "All of them"}}, delete_experiments},
      {"experiment export", "[ID]", "Write the results", "nnictl experiment export -t csv -f results.csv -i",
       {{"type", "json|csv", "The format", 't'}, kFile, {"intermediate", "", "With the intermediate results", 'i'}},
       export_results},
      {"experiment import", "[ID]", "Give the tuner results to learn from", "nnictl experiment import -f results.json",
       {kFile}, import_data},
      {"experiment save", "ID", "Pack a stopped experiment into a zip file", "nnictl experiment save 1a2b3c4d -s",
       {{"path", "DIR", "Where to put it", 'p'}, {"saveCodeDir", "", "With its code", 's'}}, save},
      {"experiment load", "", "Unpack such a file, or one of NNI's", "nnictl experiment load -p saved.zip -c .",
       {{"path", "FILE", "The zip file", 'p'}, {"codeDir", "DIR", "Where its code is, or is to be put", 'c'},
        {"logDir", "DIR", "Where to put the experiment", 'l'}, {"searchSpacePath", "FILE", "Has no effect", 's'}}, load},
      {"log stdout", "[ID]", "Print the controller's log", "nnictl log stdout --tail 20", kLog, show_log},
      {"log stderr", "[ID]", "The same", "nnictl log stderr", kLog, show_log},
      {"log trial", "[ID]", "Print where the trials' logs are", "nnictl log trial -T Ab3dE", {kTrial}, show_trial_logs},
      {"config show", "[ID]", "Print the config as it stands", "nnictl config show", {}, show_config},
      {"webui url", "[ID]", "Print the dashboard's link", "nnictl webui url", {}, show_url},
  };
  // clang-format on
  return kAll;
}

}  // namespace

int dispatch(std::vector<std::string> words) {
  set_front_end(FrontEnd::kOtherCommandLine);
  const std::string first = words.empty() ? "" : words.front();
  if (first == "--version" || first == "-v") return trimtab::dispatch({"--version"});
  std::string listing;
  for (const Subcommand& command : table()) {
    const std::vector<std::string> name = split(command.name, ' ');
    if (words.size() >= name.size() && std::equal(name.begin(), name.end(), words.begin()))
      return run_subcommand("nnictl", command, {words.begin() + std::ssize(name), words.end()});
    listing += fmt::format("  {:<20} {}\n", command.name, command.summary);
  }
  const std::string usage =
      "Usage: nnictl COMMAND [ARGUMENTS]\n\n" + listing + "\n`nnictl COMMAND --help` shows a command's options.";
  if (words.empty() || words.back() == "--help" || words.back() == "-h") {
    print(usage + "\n\nExamples:\n  trimtab nnictl create --config config.yml\n  trimtab nnictl stop\n");
    return words.empty() ? kBadInput : kDone;
  }
  words.resize(std::min<std::size_t>(words.size(), 2));
  throw InputError(fmt::format("trimtab's nnictl has no command '{}'\n{}", printable(join(words, " ")), usage));
}

}  // namespace trimtab::nnictl
