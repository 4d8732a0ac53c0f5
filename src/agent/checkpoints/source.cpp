#include "agent/checkpoints/source.h"

#include <algorithm>

#include "agent/protocol/home.h"
#include "core/error.h"
#include "core/layout.h"
#include "os/file.h"
#include "project/view.h"
#include "project/written_files.h"

namespace trimtab::agent {
namespace {

using project::child_of;

std::string resolved_if_present(const std::string& path) try { return os::real_path(path); } catch (const os::Error&) {
  return path;
}

std::string working_folder_of(AttemptKey key) { return layout::working_folder(os::current_directory(), key.trial); }

project::Listing listing_of(AttemptKey key) {
  return project::load_listing(project::listing_file(working_folder_of(key)));
}

// What the trial finds behind one of its working folder's links. The link itself may lead into an overlay that only
// the trial sees.
std::string behind_link(AttemptKey key, const std::string& view_path) {
  return resolved_if_present(project::written_version(working_folder_of(key), view_path).value_or(view_path));
}

std::string resolve(const std::string& path, const std::string& view_root) {
  if (project::is_link_made_by_view(path)) {
    std::string link = child_of(os::real_path(os::parent_path(path)), os::file_name(path));
    if (os::is_within(link, view_root)) return link;
  }
  if (!os::exists(path))
    throw InputError("there is nothing at that path; a checkpoint is moved away when it is reported");
  return os::real_path(path);
}

// The parameters and the declared outputs have to stay in the trial's folder.
bool is_given_to_trial(const std::string& source, const std::string& trial_dir) {
  return source.starts_with(trial_dir + "/params.json") ||
         os::is_within(source, os::parent_path(layout::output_dir(trial_dir, "any")));
}

bool is_folder_itself(const std::string& path) {
  return os::link_info(path).value_or(os::FileInfo{}).kind == os::FileInfo::Kind::kDirectory;
}

// The latest change to anything under `path`. Zero if the path does not exist.
std::int64_t latest_change_ns(const std::string& path) {
  std::int64_t latest = os::link_info(path).value_or(os::FileInfo{}).changed_ns;
  if (!is_folder_itself(path)) return latest;
  for (const std::string& name : os::list_directory(path))
    latest = std::max(latest, latest_change_ns(child_of(path, name)));
  return latest;
}

// Copies a checkpoint that may lie in a working folder, where links stand for the project's own files.
class Copier {
 public:
  Copier(AttemptKey key, const CheckpointSource& source)
      : key_(key), listing_(source.view_path.empty() ? project::Listing() : listing_of(key)) {}

  [[nodiscard]] bool was_written_to(const CheckpointSource& part) const {
    if (part.view_path.empty()) return has_changed_during_attempt(part.path);
    const auto listed = listing_.find(part.view_path);
    if (listed == listing_.end()) return true;
    if (project::is_link_made_by_view(part.path)) return has_changed_during_attempt(behind_link(key_, part.view_path));
    if (!is_folder_itself(part.path)) return latest_change_ns(part.path) != listed->second.changed_ns;
    return std::ranges::any_of(parts_of(part), [this](const auto& inner) { return was_written_to(inner); });
  }

  void copy(const CheckpointSource& source, const std::string& target) const {
    std::vector<Piece> pieces;
    plan(source, target, pieces);
    for (const Piece& piece : pieces) os::copy_tree(piece.origin, piece.target);
    if (std::ranges::any_of(pieces,
                            [](const Piece& piece) { return latest_change_ns(piece.origin) != piece.changed_ns; }))
      throw InputError("it changed while it was copied; give each checkpoint a new name");
  }

 private:
  struct Piece {
    std::string origin;
    std::string target;
    std::int64_t changed_ns = 0;
  };

  // Makes the folders that the pieces go into.
  void plan(const CheckpointSource& part, const std::string& target, std::vector<Piece>& pieces) const {
    if (!part.view_path.empty() && is_folder_itself(part.path)) {
      os::make_directories(target);
      for (const CheckpointSource& inner : parts_of(part))
        plan(inner, child_of(target, os::file_name(inner.path)), pieces);
      return;
    }
    const bool is_link = listing_.contains(part.view_path) && project::is_link_made_by_view(part.path);
    const std::string origin = is_link ? behind_link(key_, part.view_path) : part.path;
    if (os::is_within(os::current_directory(), origin)) throw InputError("it holds the experiment's state");
    if (!is_link || os::exists(origin)) pieces.push_back({origin, target, latest_change_ns(origin)});
  }

  static std::vector<CheckpointSource> parts_of(const CheckpointSource& folder) {
    std::vector<CheckpointSource> parts;
    for (const std::string& name : os::list_directory(folder.path))
      parts.push_back({child_of(folder.path, name), child_of(folder.view_path, name)});
    return parts;
  }

  // In doubt this is true: a needless copy costs less than a lost checkpoint.
  [[nodiscard]] bool has_changed_during_attempt(const std::string& path) const {
    constexpr std::int64_t kSecondNs = 1'000'000'000;
    constexpr std::int64_t kRoundingNs = 2 * kSecondNs;
    constexpr std::int64_t kClockSkewNs = 60 * kSecondNs;
    if (!os::exists(path)) return false;
    // Each attempt begins by writing this file, which so tells the time by a file system's clock.
    const std::string params = layout::trial_dir(home::kHere, key_.trial) + "/params.json";
    const auto start = os::file_info(params);
    if (!start) return true;
    std::int64_t changed_ns = latest_change_ns(path);
    if (changed_ns % kSecondNs == 0) changed_ns += kRoundingNs;
    if (os::is_network_filesystem(path) || os::is_network_filesystem(params)) changed_ns += kClockSkewNs;
    return changed_ns >= start->modified_ns;
  }

  AttemptKey key_;
  project::Listing listing_;  // what the working folder held when the trial got it
};

}  // namespace

CheckpointSource find_checkpoint_source(AttemptKey key, const std::string& path, const std::string& working_dir) {
  const std::string home_dir = os::current_directory();
  const std::string view_root = resolved_if_present(layout::view_root(working_folder_of(key)));
  const std::string real_working_dir = resolved_if_present(working_dir);
  // In a shared folder the trials' folders lie outside the home.
  const std::string trial_dir = resolved_if_present(layout::trial_dir(home_dir, key.trial));
  std::string source = resolve(path, view_root);
  if (os::is_within(real_working_dir, source))
    throw InputError("it holds the trial's working directory; give a folder of its own");
  if (os::is_within(source, view_root)) {
    const std::string view_path = source.substr(view_root.size());
    const bool is_listed = listing_of(key).contains(view_path);
    if (!is_listed || !project::is_link_made_by_view(source)) return {source, view_path, !is_listed};
    source = behind_link(key, view_path);
    if (os::is_within(source, os::parent_path(view_root))) return {.path = source};
  }
  if (os::is_within(trial_dir, source)) throw InputError("it holds TRIMTAB_TRIAL_DIR; give a folder within that");
  if (os::is_within(source, trial_dir)) return {.path = source, .is_trials_own = !is_given_to_trial(source, trial_dir)};
  if (os::is_within(os::parent_path(source), home_dir + "/" + home::work(key)))
    return {.path = source, .is_trials_own = true};
  const bool is_where_it_runs = os::is_within(working_dir, home_dir) && os::is_within(source, real_working_dir);
  if (os::is_within(source, home_dir) && !is_where_it_runs) throw InputError("it is a part of the experiment's state");
  return {.path = source};
}

void copy_checkpoint_source(AttemptKey key, const CheckpointSource& source, const std::string& target) {
  const Copier copier(key, source);
  if (!copier.was_written_to(source))
    throw InputError("the trial has written nothing there; a report's 'checkpoint' names what the trial has saved");
  copier.copy(source, target);
}

}  // namespace trimtab::agent
