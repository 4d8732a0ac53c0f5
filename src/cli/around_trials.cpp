#include "cli/around_trials.h"

#include "agent/protocol/home.h"
#include "agent/reporting/sdk_files.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "dialects/ludwig/run.h"
#include "exchange/ludwig_statistics.h"
#include "os/file.h"

namespace trimtab {
namespace {

void write_results_file(const Experiment& experiment, const std::string& state_dir) {
  const std::string& written = experiment.spec().results_file.path;
  const std::string path =
      os::absolute_path(written.empty() ? "hyperopt_statistics.json" : written, experiment.configuration().folder);
  os::make_directories(os::parent_path(path));
  os::write_file_atomically(path, ludwig_statistics(experiment, state_dir));
  print_note("The statistics are in " + display_path(path));
}

}  // namespace

void check_with_tool(const Experiment& experiment, const std::string& state_dir) {
  if (!dialects::ludwig::is_ludwig_sweep(experiment.spec())) return;
  print_note("Ludwig is checking the config and the data.");
  const std::string sdk_folder = os::absolute_path(agent::home::kPython, os::absolute_path(state_dir));
  for (const agent::SourceFile& source : agent::sdk_sources()) agent::install_source(sdk_folder, source);
  for (const std::string& warning :
       dialects::ludwig::check_with_ludwig(experiment.spec(), experiment.configuration().folder, state_dir, sdk_folder))
    print_warning(warning);
}

void wrap_up_run(const Experiment& experiment, const std::string& state_dir) {
  try {
    if (!experiment.spec().results_file.format.empty()) write_results_file(experiment, state_dir);
    if (dialects::ludwig::is_ludwig_sweep(experiment.spec()) && experiment.status().state == RunState::kFinished)
      dialects::ludwig::remove_preprocessed_data(state_dir);
  } catch (const os::Error& error) {
    print_warning(std::string(error.what()) + ". The results are safe, and the same command tries again");
  }
}

}  // namespace trimtab
