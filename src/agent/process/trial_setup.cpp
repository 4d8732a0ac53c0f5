#include "agent/process/trial_setup.h"

#include <algorithm>
#include <map>

#include "agent/gpu/visibility.h"
#include "agent/process/leftovers.h"
#include "agent/protocol/home.h"
#include "agent/protocol/wire.h"
#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"
#include "core/layout.h"
#include "core/thread_variables.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

constexpr const char* kTrialProtocol = "1";

using Variables = std::map<std::string_view, std::string_view>;

std::pair<std::string_view, std::string_view> name_and_value(std::string_view variable) {
  const std::size_t equals = std::min(variable.find('='), variable.size());
  return {variable.substr(0, equals), variable.substr(std::min(equals + 1, variable.size()))};
}

void refuse_nul(std::string_view text, std::string_view what) {
  if (text.find('\0') == std::string_view::npos) return;
  throw InputError(std::string(what) + " holds a NUL character, which no program can be given");
}

// Rank 0 comes first, and may be at work in the same folder when the others come.
void write_trial_files(AttemptKey key, const Launch& launch) {
  const auto write = [key](const std::string& path, const std::string& text) {
    if (key.rank == 0 || os::try_read_file(path) != text) os::write_file(path, text);
  };
  const std::string folder = layout::trial_dir(home::kHere, key.trial);
  os::make_directories(folder);
  write(folder + "/params.json", to_program_json(launch.params.is_null() ? Value::map() : launch.params) + "\n");
  if (const Value types = types_lost_in_json(launch.params); !types.is_null())
    write(folder + "/params.json.types", to_json(types) + "\n");
  for (const auto& [name, text] : launch.files) {
    const std::string path = std::string(folder).append("/").append(name);
    os::make_directories(os::parent_path(path));
    write(path, text);
  }
  for (const std::string& name : launch.outputs) {
    if (key.rank == 0) os::remove_tree(layout::output_dir(folder, name));
    os::make_directories(layout::output_dir(folder, name));
  }
  os::write_file(home::metrics(key), "");
}

// "FIRST EVERY STEP...", or nothing when the trial never has to wait.
std::string decision_steps_text(const DecisionSteps& steps) {
  if (steps.at.empty() && steps.every <= 0) return "";
  std::string text = std::to_string(steps.first) + " " + std::to_string(steps.every);
  for (const std::int64_t step : steps.at) text.append(" ").append(std::to_string(step));
  return text;
}

// The TRIMTAB_* variables. Those with no text are removed from the trial's environment.
std::vector<NamedText> own_variables(AttemptKey key, const Launch& launch, const TrialEnvironment& environment,
                                     const std::string& home_dir) {
  const std::string trial_dir = layout::trial_dir(home_dir, key.trial);
  const std::string mark = attempt_mark(environment.owner_mark, key);
  return {{"TRIMTAB_PROTOCOL", kTrialProtocol},
          {"TRIMTAB_PARAMS", trial_dir + "/params.json"},
          {"TRIMTAB_METRICS", home_dir + "/" + home::metrics(key)},
          {"TRIMTAB_TRIAL_ID", std::to_string(key.trial)},
          {"TRIMTAB_ATTEMPT", std::to_string(key.attempt)},
          {"TRIMTAB_TRIAL_DIR", trial_dir},
          {"TRIMTAB_RESTORE", launch.restore.empty() ? "" : home_dir + "/" + home::restored(key)},
          {"TRIMTAB_STEP", std::to_string(launch.restore_step)},
          {"TRIMTAB_SCRATCH", home_dir + "/" + home::work(key)},
          {"TRIMTAB_SOCKET", environment.sdk_socket},
          {"TRIMTAB_WORKER", launch.in_gang ? key.text() : ""},
          {"TRIMTAB_OBJECTIVE", launch.decisive_metrics.empty() ? "" : launch.decisive_metrics.front()},
          {"TRIMTAB_DECISIONS", decision_steps_text(launch.decision_steps)},
          {std::string(name_and_value(mark).first), std::string(name_and_value(mark).second)}};
}

// Only the host knows which cards its job was given. In a pod they are numbered from 0.
std::string worker_cards(Variables& variables, const std::vector<std::string>& granted, std::int64_t shared_cards) {
  const std::int64_t rank = parse_integer(variables["LOCAL_RANK"]).value_or(0);
  if (std::ssize(granted) >= parse_integer(variables["LOCAL_WORLD_SIZE"])) return join(granted, ",");
  return granted.empty() ? std::to_string(rank % shared_cards)
                         : granted[static_cast<std::size_t>(rank) % granted.size()];
}

// The variables that confine the trial to its cards. `variables` holds the launch's already.
std::vector<NamedText> card_variables(const Launch& launch, const TrialEnvironment& environment, Variables& variables) {
  const std::vector<std::string>& env = environment.env;
  const bool launch_names_cards = std::ranges::count(launch.env, kCudaDevices, &NamedText::name) > 0;
  if (launch_names_cards && environment.gpu_vendor) {
    return gpu_variables(env, *environment.gpu_vendor, std::string(variables[kCudaDevices]));
  }
  if (launch.shared_cards > 0) {
    const GpuVendor vendor = guess_gpu_vendor(env);
    return gpu_variables(env, vendor, worker_cards(variables, granted_gpus(env, vendor), launch.shared_cards));
  }
  if (launch_names_cards) {  // by the sweep's `env`, whose numbers are nvidia-smi's
    if (find_variable(env, kCudaDevices) || variables.contains(kCudaOrder)) return {};
    return {{kCudaOrder, "PCI_BUS_ID"}};
  }
  if (variables.contains("SLURM_JOB_ID") && repeats_rocr_list(env) && guess_gpu_vendor(env) == GpuVendor::kAmd) {
    return gpu_variables(env, GpuVendor::kAmd, join(granted_gpus(env, GpuVendor::kAmd), ","));
  }
  return {};
}

// Sets each variable, or removes it if it has no text. `variables` borrows from `changes`.
void apply_changes(const std::vector<NamedText>& changes, Variables& variables) {
  for (const auto& [name, text] : changes) {
    variables[name] = text;
    if (text.empty()) variables.erase(name);
  }
}

// Lightning and others take these to mean that Slurm has started all of a program's processes, and then start none.
// They stay only where the user has asked for several tasks, which the trial is to start with srun.
void hide_slurm_task(Variables& variables, bool in_gang) {
  const auto tasks = variables.find("SLURM_NTASKS");
  if (!in_gang && tasks != variables.end() && parse_integer(tasks->second).value_or(1) > 1) return;
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID", "SLURM_LOCALID"})
    variables.erase(name);
}

std::string environment_block(AttemptKey key, const Launch& launch, const TrialEnvironment& environment) {
  Variables variables;
  for (const std::string& variable : environment.env) variables.insert(name_and_value(variable));
  // If trimtab itself runs in a distributed job, these would have the SDK and the loader take each trial for a worker.
  for (const char* name : {"RANK", "WORLD_SIZE", "LOCAL_RANK", "NODE_RANK"}) variables.erase(name);
  hide_slurm_task(variables, launch.in_gang);
  for (const auto& [name, text] : launch.env) variables[name] = text;
  const bool user_set_threads = variables.contains(kOpenMpThreads);
  for (const auto& [name, text] : launch.env_defaults) {
    if (!user_set_threads || !follows_openmp(name)) variables.emplace(name, text);
  }
  const std::vector<NamedText> cards = card_variables(launch, environment, variables);
  apply_changes(cards, variables);
  variables.emplace("PYTHONUNBUFFERED", "1");
  // The keeper sets these.
  if (launch.working_dir.starts_with('/')) variables.erase("PWD");
  variables.erase("TRIMTAB_VIEW");

  const std::string home_dir = os::current_directory();
  std::string python_path(variables["PYTHONPATH"]);
  if (home_dir.find(':') == std::string::npos)
    python_path += (python_path.empty() ? "" : ":") + home_dir + "/" + home::kPython;
  variables["PYTHONPATH"] = python_path;
  const std::vector<NamedText> own = own_variables(key, launch, environment, home_dir);
  apply_changes(own, variables);

  std::string block;
  for (const auto& [name, text] : variables) block.append(name).append("=").append(text).push_back('\0');
  return block;
}

}  // namespace

std::optional<std::string> find_variable(const std::vector<std::string>& env, std::string_view name) {
  for (const std::string& variable : env) {
    if (const auto [found, value] = name_and_value(variable); found == name) return std::string(value);
  }
  return std::nullopt;
}

std::optional<std::string> find_variable(const Launch& launch, const std::vector<std::string>& inherited,
                                         std::string_view name) {
  const auto set = std::ranges::find(launch.env, name, &NamedText::name);
  return set != launch.env.end() ? set->text : find_variable(inherited, name);
}

TrialProcess prepare_trial(AttemptKey key, const Launch& launch, const TrialEnvironment& environment) {
  if (launch.argv.empty()) throw InputError("the command is empty");
  for (const std::string& argument : launch.argv) refuse_nul(argument, "the command");
  for (const auto& [name, text] : launch.env) refuse_nul(name + text, "the variable " + printable(name));
  refuse_nul(launch.working_dir, "the working directory");
  write_trial_files(key, launch);
  return {.working_dir = launch.working_dir,
          // Output dies with the agent, so a trial whose reports are in it has to run again even if it finished.
          .outcome_file = launch.metric_patterns.empty() ? home::outcome(key) : "",
          .argv = launch.prefers_bash ? os::with_bash_if_present(launch.argv) : launch.argv,
          .env = environment_block(key, launch, environment),
          .grace = launch.grace,
          .folder_plan = launch.folder.project.empty() ? "" : wire::encode_plan(launch.folder),
          .key = key,
          .in_gang = launch.in_gang,
          .discard_files = launch.discard_files};
}

}  // namespace trimtab::agent
