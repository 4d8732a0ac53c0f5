#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "pipeline/cache.h"

namespace trimtab {

class Engine;

// The state folder of one step with one fingerprint: an experiment like any other, and a note on how that stands to
// the cache. Only the holder of the pipeline's state folder changes it.
class StepFolder {
 public:
  struct Note {
    std::string entry;     // the id of the entry that holds its result; empty while it has none
    Budget budget;         // of that entry
    std::string workload;  // `workload_of` the experiment at that time
    bool forced = false;   // it was begun in spite of the cache, and its result is to replace all that is there
    bool spent = false;    // its trials cannot give a result
  };

  explicit StepFolder(std::string path);
  // Where the step runs.
  static StepFolder working(const std::string& state_dir, const std::string& step, const std::string& fingerprint);
  // Where a reused result is put for reading, while the working folder holds another.
  static StepFolder spare(const std::string& state_dir, const std::string& step, const std::string& fingerprint);
  static std::vector<StepFolder> all(const std::string& state_dir, const std::string& step);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Note& note() const { return note_; }
  void write(Note note);

  // Nullopt when there is none, or it cannot be read.
  [[nodiscard]] std::optional<Experiment> experiment() const;
  // Whether it has trials that a run would go on with, or whose results are yet to be stored.
  [[nodiscard]] bool is_unfinished() const;
  // Whether trials were added or retried, or its limits raised, since its result was stored.
  [[nodiscard]] bool was_steered() const;

  // The budget of the entry that answers a run with these limits here. It is another where the sweep was steered, or
  // had gone further. Only the working folder is asked.
  [[nodiscard]] Budget answer_to(const Budget& asked) const;
  void note_answer(const Budget& asked, const Budget& reached) const;

  // Opens the experiment, calls `change`, and stores the outcome. No controller may hold the folder.
  void amend(const std::function<void(Engine&)>& change) const;
  // Ends the trials that a killed run left going. False if there was no such run.
  bool stop_trials() const;
  // Makes room for a new experiment. A sweep's old one is set aside, and anything else is removed.
  void clear();

  // The digests of a trial's outputs, noted before those move into the cache. Empty if they have not.
  [[nodiscard]] Value moved_outputs(AttemptKey key) const;
  void note_moved_outputs(AttemptKey key, const Value& digests) const;

  // Makes a folder with the journal, and the log of this attempt. Returns its path.
  [[nodiscard]] std::string make_record(AttemptKey key) const;
  // The inverse, in place of what is here. False when the entry's record is damaged.
  bool restore(const Entry& entry, const Cache& cache, HashCache& hashes);
  // The same, but what `trimtab set` has said here stays in force.
  void restore_keeping_settings(const Entry& entry, const Cache& cache, HashCache& hashes);
  // Lets the outputs be found where the trial wrote them.
  void link_outputs(const Entry& entry, const Cache& cache) const;

 private:
  std::string path_;
  Note note_;
};

// A text that changes when trials are added or retried.
std::string workload_of(const Experiment& experiment);

// A file that stands from `--force STEP` until the step has a new result, so that no interruption or failure drops it.
std::string force_mark(const std::string& state_dir, const std::string& step);

}  // namespace trimtab
