#include "fleet/working_folders.h"

#include <algorithm>

#include "core/json.h"
#include "core/layout.h"
#include "os/file.h"
#include "os/process.h"
#include "project/planned_listing.h"
#include "project/working_folder.h"
#include "store/meaning.h"
#include "store/ownership.h"
#include "store/state_folder.h"

namespace trimtab::fleet {
namespace {

std::string snapshots_dir(const std::string& state_dir) { return state_dir + "/snapshots"; }

// The path with the links in its folder resolved. The path itself need not exist.
std::string with_real_folder(const std::string& path) {
  const std::string folder = os::parent_path(path);
  return os::is_directory(folder) ? os::absolute_path(os::file_name(path), os::real_path(folder)) : path;
}

std::string mentions_in(const Spec& spec) {
  const Value stored = to_value(spec);
  std::string text = to_json(spec.template_document);
  for (const char* key : {"command", "setup", "env", "space"}) text += to_json(stored[key]);
  return text;
}

// Further text that may name paths around the project, and that must not leave this machine. A small input may be a
// config, or the function that `tune` has packed.
std::string local_mentions(const Configuration& configuration) {
  constexpr std::int64_t kLargestRead = std::int64_t{1} << 20;
  std::string text;
  for (const std::string& variable : os::environment()) {
    if (variable.find("..") != std::string::npos) text.append(variable).push_back('\n');
  }
  for (const Input& input : configuration.spec.inputs) {
    const std::string path = os::absolute_path(input.path, configuration.folder);
    if (!os::is_file(path)) continue;
    std::string start(kLargestRead, '\0');
    start.resize(os::File::open_to_read(path).read(start));
    text += start;
  }
  return text;
}

}  // namespace

std::string project_folder(const Configuration& configuration) {
  const std::string path = os::absolute_path(configuration.spec.workdir, configuration.folder);
  return os::exists(path) ? os::real_path(path) : path;
}

std::vector<std::string> uncounted_paths(const Configuration& configuration) {
  std::vector<std::string> paths = shared_paths(configuration.spec, configuration.folder);
  if (!configuration.file.empty()) paths.push_back(os::absolute_path(configuration.file, configuration.folder));
  for (const Input& input : configuration.spec.inputs) {
    if (!input.path.empty()) paths.push_back(os::absolute_path(input.path, configuration.folder));
  }
  std::ranges::transform(paths, paths.begin(), with_real_folder);
  return paths;
}

WorkingFolders::WorkingFolders(const Experiment& experiment, std::string state_dir)
    : experiment_(&experiment), state_dir_(std::move(state_dir)) {
  const Configuration& configuration = experiment.configuration();
  const Spec& spec = configuration.spec;
  plan_ = {.project = project_folder(configuration),
           .hermetic = configuration.hermetic,
           .in_place = std::ranges::count(spec.shared, ".") > 0,
           .since = experiment.project_files().checked};
  has_project_ = os::is_directory(plan_.project);
  if (!plan_.in_place) plan_.shared = spec.shared;
  if (plan_.hermetic) return;
  plan_.mentions = mentions_in(spec);
  plan_.uncounted = uncounted_paths(configuration);
}

void WorkingFolders::take_snapshot() {
  if (plan_.hermetic || plan_.in_place || !has_project_) return;
  if (experiment_->count_runs(TrialState::kRunning) == 0) remove_own_entries(snapshots_dir(state_dir_));
  FolderPlan plan = plan_;
  plan.mentions += local_mentions(experiment_->configuration());
  constexpr std::size_t kNameLength = 16;
  const std::string folder = snapshots_dir(state_dir_) + "/project-" + new_experiment_id().substr(0, kNameLength);
  project::take_snapshot(project::scan_project(plan, os::real_path(state_dir_)), folder);
  plan_.snapshot = folder;
}

void WorkingFolders::complete(Launch& launch, TrialId trial, const std::string& home, bool needs_transfer) const {
  const Configuration& configuration = experiment_->configuration();
  const bool is_on_each_host = configuration.spec.workdir_shared;
  FolderPlan& plan = launch.folder = plan_;
  if (needs_transfer) plan.snapshot.clear();
  if (!plan.snapshot.empty()) plan.mentions.clear();
  if ((needs_transfer || plan.hermetic) && !configuration.code_dir.empty())
    plan.copy = home + "/" + configuration.code_dir;
  // The next run has to be able to compare what is read.
  plan.counts_reads = !plan.hermetic && has_project_ && !(needs_transfer && is_on_each_host);
  const ProjectFiles& files = experiment_->project_files();
  plan.private_paths = files.private_paths;
  for (const FileRead& read : files.reads) {
    if (read.written && files.read_covering(read.path) != nullptr)
      plan.uncounted.push_back(os::absolute_path(read.path, plan.project));
  }
  if (!plan.in_place) {
    launch.working_dir = layout::view_root(layout::working_folder(home, trial)) + plan.project;
  } else if (!plan.copy.empty()) {
    launch.working_dir = plan.copy;
  } else {
    launch.working_dir = needs_transfer && !is_on_each_host ? home : plan.project;
  }
}

void WorkingFolders::clear() const try {
  if (experiment_->count_runs(TrialState::kRunning) > 0) return;
  remove_own_entries(snapshots_dir(state_dir_));
  const std::string work_dir = layout::work_dir(state_dir_);
  for (const std::string& name : os::exists(work_dir) ? os::list_directory(work_dir) : std::vector<std::string>()) {
    if (const auto trial = id_from_name(name); trial && made_entry(state_dir_, "work", name))
      project::rescue_written_files(state_dir_, *trial);
  }
  remove_own_entries(work_dir);
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the next run tries again
}

}  // namespace trimtab::fleet
