#include "store/ownership.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/layout.h"
#include "core/own_entries.h"
#include "os/file.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

std::string marks_dir(const std::string& home) { return home + "/" + kMarksFolder; }
std::string mark_path(const std::string& home, const std::string& mark) { return marks_dir(home) + "/" + mark; }
bool has_mark(const std::string& home, const std::string& mark) { return os::exists(mark_path(home, mark)); }
bool keeps_marks(const std::string& home) { return os::is_directory(marks_dir(home)); }

std::string trial_dir_name(TrialId trial) { return os::file_name(layout::trial_dir("", trial)); }

// The mark of a trial's first attempt stands for the trial's folders too, which saves most trials a second file.
bool has_trial_mark(const std::string& home, TrialId trial) {
  return has_mark(home, AttemptKey{.trial = trial}.text()) || has_mark(home, trial_dir_name(trial));
}

std::vector<std::string> entries_of(const std::string& folder) {
  return os::is_directory(folder) ? os::list_directory(folder) : std::vector<std::string>();
}

// A trial's working folder exists only while the trial runs, so its mark says little of what is in that place later.
bool is_working_folder(const std::string& path) {
  constexpr std::array<std::string_view, 6> kParts = {"root", "listing", "uppers", "overlay-work", "decoy", "probe"};
  if (os::link_info(path).value_or(os::FileInfo{}).kind == os::FileInfo::Kind::kLink)
    return !os::exists(path) || os::file_name(os::real_path(path)).starts_with("spare-");
  if (!os::is_directory(path)) return false;
  const std::vector<std::string> names = os::list_directory(path);
  return names.empty() || std::ranges::any_of(names, [&kParts](const std::string& name) {
           return std::ranges::count(kParts, name) > 0 || name.starts_with("workers-");
         });
}

bool is_staging_folder(const std::string& path) {
  return os::is_directory(path) &&
         std::ranges::all_of(os::list_directory(path), [](const auto& name) { return name == "new" || name == "old"; });
}

// ---- Folders without marks

// trimtab writes the parameters as one line without spaces, unlike an editor or Python's json.
bool has_own_params_file(const std::string& trial_dir) {
  const std::string text = os::try_read_file(trial_dir + "/params.json").value_or("");
  return text.starts_with('{') && text.ends_with("}\n") && text.find('\n') + 1 == text.size() &&
         text.find("\": ") == std::string::npos;
}

// The trials beyond the journal's last whose folders trimtab wrote. Their numbers follow on, but for trials that never
// started.
std::set<TrialId> forgotten_trials(const std::string& state_dir, TrialId next_trial) {
  constexpr TrialId kWidestGap = 64;
  std::set<TrialId> trials;
  for (TrialId trial = next_trial, end = trial + kWidestGap; trial < end; ++trial) {
    if (!has_own_params_file(layout::trial_dir(state_dir, trial))) continue;
    trials.insert(trial);
    end = trial + 1 + kWidestGap;
  }
  return trials;
}

// Empty if the journal cannot be read.
Experiment stored_experiment(const std::string& state_dir) try {
  return os::is_file(journal_path(state_dir)) ? Journal::open_to_read(state_dir).load() : Experiment();
} catch (const StorageError&) {
  return {};
}

std::set<std::string> inferred_marks(const std::string& state_dir) {
  const Experiment experiment = stored_experiment(state_dir);
  const std::set<TrialId> forgotten = forgotten_trials(state_dir, experiment.next_id());
  std::set<std::string> marks;
  for (const TrialId trial : forgotten) marks.insert(AttemptKey{.trial = trial}.text());
  for (const Trial& trial : experiment.runs()) {
    if (trial.source == TrialSource::kImported) continue;
    // The journal may have forgotten a retry, whose log is then the next in line.
    for (AttemptKey key{.trial = trial.id}; key.attempt < std::ssize(trial.attempts) ||
                                            (!trial.is_concluded() && os::exists(layout::log_file(state_dir, key)));
         ++key.attempt)
      marks.insert(key.text());
    if (trial.attempts.empty() && has_own_params_file(layout::trial_dir(state_dir, trial.id)))
      marks.insert(AttemptKey{.trial = trial.id}.text());
    for (const Checkpoint& checkpoint : trial.checkpoints) marks.insert(checkpoint.id);
  }
  for (const std::string& name : entries_of(state_dir + "/logs")) {
    if (const auto maker = attempt_of_entry("logs", name); maker && forgotten.contains(maker->trial))
      marks.insert(maker->text());
  }
  for (const std::string& name : entries_of(layout::checkpoints_dir(state_dir))) {
    const auto maker = attempt_of_entry("checkpoints", name);
    if (!maker || marks.contains(name)) continue;
    const bool is_known =
        experiment.has_run(maker->trial) && maker->attempt < std::ssize(experiment.run(maker->trial).attempts);
    const auto spool = os::try_read_file(fmt::format("{}/agent/{}.spool", state_dir, maker->text()));
    const bool is_spooled = spool && spool->find('"' + name + '"') != std::string::npos;
    if (is_spooled || forgotten.contains(maker->trial) || (!is_known && marks.contains(maker->text())))
      marks.insert(name);
  }
  return marks;
}

}  // namespace

bool made_entry(const std::string& home, std::string_view folder, const std::string& name) {
  if (!is_own_entry(folder, name)) return false;
  const std::string path = fmt::format("{}/{}/{}", home, folder, name);
  if (folder == "incoming") return is_staging_folder(path);
  const auto maker = std::ranges::count(kFoldersOfTrials, folder) > 0 ? attempt_of_entry(folder, name) : std::nullopt;
  if (!maker || !keeps_marks(home)) return true;
  if (folder == "checkpoints") return has_mark(home, name);
  // A name such as "007" or "2024.01.log" has an attempt's numbers, but is not how trimtab spells them.
  if (const std::string mark = maker->text(); folder == "logs")
    return (name.starts_with(mark + ".") || name.starts_with(mark + "r")) && has_mark(home, mark);
  const bool is_spelled_so = split(name, '.').front() == trial_dir_name(maker->trial);
  return is_spelled_so && has_trial_mark(home, maker->trial) && (folder == "trials" || is_working_folder(path));
}

bool made_trial_dir(const std::string& home, TrialId trial) {
  return made_entry(home, "trials", trial_dir_name(trial));
}

bool is_checkpoint_foreign(const std::string& home, const CheckpointId& id) {
  return os::link_info(layout::checkpoint_dir(home, id)) && keeps_marks(home) && !has_mark(home, id);
}

void mark_checkpoint(const std::string& home, const CheckpointId& id) {
  if (keeps_marks(home)) os::write_file(mark_path(home, id), "");
}

void unmark_checkpoint(const std::string& home, const CheckpointId& id) { unlink(mark_path(home, id).c_str()); }

void add_missing_marks(const std::string& state_dir) {
  if (keeps_marks(state_dir)) return;
  const std::string draft = marks_dir(state_dir) + ".new";
  os::make_directories(draft);
  if (os::exists(state_dir + "/trials") || os::exists(state_dir + "/logs") ||
      os::exists(layout::checkpoints_dir(state_dir))) {
    for (const std::string& mark : inferred_marks(state_dir)) os::write_file(fmt::format("{}/{}", draft, mark), "");
    os::sync_path(draft);
  }
  os::rename_path(draft, marks_dir(state_dir));
}

std::string AttemptClaims::claim(const std::string& state_dir, AttemptKey key, bool is_apart) {
  key = key.of_rank(0);
  if (!keeps_marks(state_dir) || has_mark(state_dir, key.text())) return "";
  if (!is_on_network_) is_on_network_ = os::is_network_filesystem(state_dir);
  const std::string trial = trial_dir_name(key.trial);
  std::vector<std::pair<std::string, std::string>> places = {
      {"trials", trial}, {"work", trial}, {"logs", os::file_name(layout::log_file("", key))}};
  if (is_apart) {
    const std::string prefix = fmt::format("checkpoints/{}.", key.text());
    const std::set<std::string>& entries = first_entries(state_dir);
    for (auto at = entries.lower_bound(prefix); at != entries.end() && at->starts_with(prefix); ++at)
      places.emplace_back("checkpoints", os::file_name(*at));
  }
  for (const auto& [folder, name] : places) {
    const std::string entry = fmt::format("{}/{}", folder, name);
    // NFS would remember that the name is missing, also after a node has made it.
    if (*is_on_network_ && !first_entries(state_dir).contains(entry)) continue;
    std::string path = fmt::format("{}/{}", state_dir, entry);
    if (is_own_entry(folder, name) && os::link_info(path) && !made_entry(state_dir, folder, name)) return path;
  }
  if (key.attempt > 0 && !has_trial_mark(state_dir, key.trial)) os::write_file(mark_path(state_dir, trial), "");
  os::write_file(mark_path(state_dir, key.text()), "");
  return "";
}

const std::set<std::string>& AttemptClaims::first_entries(const std::string& state_dir) {
  if (first_entries_) return *first_entries_;
  std::set<std::string> entries;
  for (const std::string_view folder : kFoldersOfTrials) {
    for (const std::string& name : entries_of(fmt::format("{}/{}", state_dir, folder)))
      entries.insert(fmt::format("{}/{}", folder, name));
  }
  return first_entries_.emplace(std::move(entries));
}

}  // namespace trimtab
