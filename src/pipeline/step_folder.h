#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "pipeline/workspace.h"

namespace trimtab {

class Engine;

// The state folder of one step with one fingerprint: an experiment like any other, and a note that ties it to the
// cache. Only the holder of the pipeline's state folder changes it.
class StepFolder {
 public:
  // The contents of step.json.
  struct Note {
    std::string entry;     // the id of the entry that holds its result; empty while it has none
    Budget budget;         // of that entry
    std::string workload;  // `workload_of` the experiment at that time
    bool forced = false;   // the step was forced, so its result replaces the cached ones
    bool spent = false;    // the trials here cannot give a result
  };

  explicit StepFolder(std::string path);
  // The folder in which the step runs.
  static StepFolder working(const std::string& state_dir, const std::string& step, const std::string& fingerprint);
  // The folder in which a reused result is put for reading, while the working folder holds another result.
  static StepFolder spare(const std::string& state_dir, const std::string& step, const std::string& fingerprint);
  static std::vector<StepFolder> all(const std::string& state_dir, const std::string& step);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Note& note() const { return note_; }
  void write(Note note);

  // Returns nullopt when the folder has no experiment, or its journal cannot be read.
  [[nodiscard]] std::optional<Experiment> experiment() const;
  // Whether the folder has trials that a run would go on with, or whose results are yet to be stored.
  [[nodiscard]] bool is_unfinished() const;
  // Whether trials were added or retried, or its limits raised, since its result was stored.
  [[nodiscard]] bool was_steered() const;

  // The budget of the cache entry that a run with these limits should reuse. It differs from `asked` where the sweep
  // was steered, or had gone further. Only the working folder keeps this record.
  [[nodiscard]] Budget reusable_budget(const Budget& asked) const;
  void note_reusable_budget(const Budget& asked, const Budget& reached) const;

  // Opens the experiment, calls `change`, and stores the outcome. No controller may hold the folder.
  void amend(const std::function<void(Engine&)>& change) const;
  // Ends the trials that a killed run left going. Returns false if there was no such run.
  bool stop_trials() const;
  // Makes room for a new experiment. A sweep's old experiment is set aside, and anything else is removed.
  void clear();

  // The digests of a trial's outputs, noted before those move into the cache. Null before that.
  [[nodiscard]] Value moved_outputs(AttemptKey key) const;
  void note_moved_outputs(AttemptKey key, const Value& digests) const;

  // Copies the journal and this attempt's log into a folder, which becomes Entry::record. Returns its path.
  [[nodiscard]] std::string make_record(AttemptKey key) const;
  // Replaces the folder's contents by the entry's record. Returns false when the record is damaged.
  bool restore(const Entry& entry, Workspace& workspace);
  // Like `restore`, but the settings that `trimtab set` made here stay in force.
  void restore_keeping_settings(const Entry& entry, Workspace& workspace);
  // Links to the cached outputs from where the trial wrote them.
  void link_outputs(const Entry& entry, const Cache& cache) const;

 private:
  std::string path_;
  Note note_;
};

// A text that changes when trials are added or retried. It is stored and compared, so its wording must not change.
std::string workload_of(const Experiment& experiment);

// The path of a file that exists from `--force STEP` until the step has a new result, so that the flag outlasts an
// interruption or a failure.
std::string force_marker_path(const std::string& state_dir, const std::string& step);

}  // namespace trimtab
