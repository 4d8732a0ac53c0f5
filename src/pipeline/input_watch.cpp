#include "pipeline/input_watch.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <thread>

#include "core/error.h"
#include "core/json.h"
#include "session/steer.h"
#include "store/ignore_rules.h"

namespace trimtab {
namespace {

constexpr std::int64_t kGone = INT64_MAX;

// The later change time of a link and its target. For a file with several names the modification time counts instead,
// since a new hard link, as into an output, moves the change time and nothing else.
std::int64_t change_time(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return kGone;
  std::int64_t of_link = 0;
  if (S_ISLNK(status.st_mode)) {
    of_link = FileStamp::of(status).changed_ns;
    if (stat(path.c_str(), &status) != 0) return of_link;
  }
  const FileStamp stamp = FileStamp::of(status);
  const bool is_linked = S_ISREG(status.st_mode) && status.st_nlink > 1;
  return std::max(of_link, is_linked ? std::min(stamp.modified_ns, stamp.changed_ns) : stamp.changed_ns);
}

// Whether a folder's latest change was the arrival of a __pycache__ or its like. The new entry is dated first, and the
// clock may tick before the folder is.
bool only_gained_bookkeeping(const std::string& path, std::int64_t changed, std::int64_t mark) {
  constexpr std::int64_t kLongestGapNs = 50'000'000;
  const std::int64_t earliest = std::max(changed - kLongestGapNs, mark + 1);
  return os::is_directory(path) && std::ranges::any_of(os::list_directory(path), [&](const std::string& name) {
           return is_tool_metadata(name) && change_time(path + "/" + name) >= earliest;
         });
}

// Visits the files, their folders, and the links on the way to the input: any of them could be swapped.
void visit_change_times(const PathInput& input, const std::function<void(const std::string&, std::int64_t)>& visit) {
  std::set<std::string> folders;
  if (input.listing->is_folder) folders.insert(input.path);
  for (const SourceFile& file : input.listing->files) {
    visit(file.origin, change_time(file.origin));
    std::string folder = os::parent_path(file.origin);
    while (folder.size() > input.path.size() && folders.insert(folder).second) folder = os::parent_path(folder);
  }
  for (const std::string& folder : folders) visit(folder, change_time(folder));
  for (std::string above = os::parent_path(input.path); above != "/"; above = os::parent_path(above)) {
    struct stat status{};
    if (lstat(above.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) visit(above, FileStamp::of(status).changed_ns);
  }
}

}  // namespace

// The file's first line has the change times, and each later line a trial and its count of verified attempts. The later
// lines need no sync, since losing one only repeats a trial.
InputWatch::InputWatch(const Recipe& recipe, const std::string& step_folder)
    : recipe_(&recipe), file_(step_folder + "/input-watch") {
  const std::vector<std::string> lines = split(os::try_read_file(file_).value_or(""), '\n');
  for (const std::string& line : lines) {
    try {
      Value value = parse_json(line);
      if (value.is_map()) {
        marks_ = std::move(value);
        continue;
      }
      verified_[value.as_list().at(0).as_int()] = static_cast<std::size_t>(value.as_list().at(1).as_int());
    } catch (const FormatError&) {
      continue;
    }
  }
}

std::string InputWatch::touched_input() const {
  std::string found;
  for (const PathInput& input : recipe_->paths) {
    if (!has_begun() || !input.tree.empty()) continue;
    std::string name = recipe_->path_names[input.name].as_string();
    const auto mark = marks_[name].maybe_int();
    if (!mark) return name;
    visit_change_times(input, [&](const std::string& path, std::int64_t changed) {
      if (!found.empty() || changed <= *mark || only_gained_bookkeeping(path, changed, *mark)) return;
      found = path.size() <= input.path.size()
                  ? name
                  : name + valid_utf8(path.substr(input.path.size() + (name.ends_with('/') ? 1 : 0)));
    });
  }
  return found;
}

std::size_t InputWatch::verified_attempts(TrialId trial) const {
  const auto found = verified_.find(trial);
  return found == verified_.end() ? 0 : found->second;
}

std::vector<TrialId> InputWatch::unverified_trials(const Experiment& experiment) const {
  std::vector<TrialId> unverified;
  for (const Trial& trial : experiment.runs()) {
    if (trial.attempts.size() > verified_attempts(trial.id) && trial.state != TrialState::kCanceled)
      unverified.push_back(trial.id);
  }
  return unverified;
}

void InputWatch::repeat_unverified_trials(Engine& engine, const std::string& touched) const {
  for (const TrialId id : unverified_trials(engine.experiment())) {
    const Trial& trial = engine.experiment().run(id);
    if (trial.open_attempt() != nullptr) {
      throw InputError(
          fmt::format("{} was touched while trial {} ran, which cannot be ended now", touched, id_in_words(id)));
    }
    engine.repeat_after_step(id, trial.attempts[verified_attempts(id)].from_step,
                             "it runs again, since " + touched + " was touched under it");
  }
}

std::string InputWatch::take_ended_attempts(const Experiment& experiment) {
  std::string lines;
  for (const Trial& trial : experiment.runs()) {
    const std::size_t ended = trial.attempts.size() - (trial.open_attempt() != nullptr ? 1 : 0);
    if (std::exchange(verified_[trial.id], ended) != ended) lines += fmt::format("\n[{},{}]", trial.id, ended);
  }
  return lines;
}

void InputWatch::begin(const Experiment& experiment) {
  constexpr Millis kLongestTick = 3000;
  Value marks = Value::map();
  Millis unsettled = 0;
  for (const PathInput& input : recipe_->paths) {
    if (!input.tree.empty()) continue;
    FileStamp latest;
    visit_change_times(input, [&latest](const std::string& /*path*/, std::int64_t changed) {
      if (changed != kGone) latest.changed_ns = std::max(latest.changed_ns, changed);
    });
    marks.set(recipe_->path_names[input.name].as_string(), latest.changed_ns);
    unsettled = std::max(unsettled, latest.unsettled_ms(os::now_ms()));
  }
  if (marks.members().empty()) return;
  // Within the same tick of the file system's clock, a further change would not show.
  std::this_thread::sleep_for(std::chrono::milliseconds(std::min(unsettled, kLongestTick)));
  marks_ = std::move(marks);
  verified_.clear();
  os::write_file_atomically(file_, to_json(marks_) + take_ended_attempts(experiment));
}

std::string InputWatch::verify_attempts(const Experiment& experiment) {
  std::string found = touched_input();
  if (!has_begun() || !found.empty()) return found;
  try {
    os::File::open_to_append(file_).write(take_ended_attempts(experiment));
  } catch (const os::Error& error) {
    // The trials meet a full disk themselves, and end in good order.
    if (!error.disk_full()) throw;
  }
  return "";
}

std::string name_trials(const std::vector<TrialId>& trials, const Spec& spec) {
  constexpr std::size_t kMostNamed = 8;
  if (spec.is_plain_step()) return "it";
  return trials.size() > kMostNamed ? count_of(std::ssize(trials), "trial") : name_trials(trials);
}

}  // namespace trimtab
