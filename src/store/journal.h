#pragma once
#include <array>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/events.h"
#include "core/experiment.h"
#include "core/observation.h"
#include "os/file.h"
#include "store/database.h"
#include "store/digest.h"

namespace trimtab {

// The SQLite file that holds an experiment's events, and tables derived from them. One process writes, under the state
// folder's lock, and any number read meanwhile. Failures throw StorageError.
class Journal {
 public:
  using Visitor = std::function<void(const Event&)>;
  // The events between two revisions. A revision is the number of events stored.
  struct RevisionRange {
    std::int64_t after = 0;
    std::int64_t up_to = 0;
  };
  // What `status` shows of an experiment, read without loading every trial.
  struct Outline {
    Experiment experiment;  // without trials; not configured if the journal is empty
    std::int64_t revision = 0;
    Digest digest;
    std::map<TrialId, Trial> trials;  // those that the digest names as live or best
  };

  // Creates the journal if there is none, and migrates one of an earlier format.
  static Journal open_to_write(const std::string& state_dir);
  static Journal open_to_read(const std::string& state_dir);
  static Journal in_memory();
  // A killed writer leaves its write-ahead log, which would damage a backup that is then put in the journal's place.
  // This moves such a log to `damaged/N`. `open_to_write` does so too, and `open_to_read` ignores such a log.
  static void set_foreign_log_aside(const std::string& state_dir);

  // Stores all of the events or none, and returns once they are on the disk. `after` is the experiment with the events
  // applied. Throws if another process has written since this one did.
  void append(std::span<const Event> events, const Experiment& after);

  // Throws if the journal's files have been deleted, moved, replaced or overwritten since `open_to_write`, or if
  // another host has taken the folder. If the journal is lost but the folder is still there, it first saves the
  // experiment at `rescued_journal_path`. `append` makes this check too.
  void check_in_place(const Experiment& experiment);
  // The same, with any check that was put off to save time.
  void check_before_closing(const Experiment& experiment);
  // Takes locks that survive a close, for a writer whose process runs the user's code. Closing any descriptor of a file
  // ends a process's ordinary locks on it, and the next reader would then delete the write-ahead log.
  void guard_against_own_process();
  // For a reader that stays open: switches to the file that has replaced this one, if any has.
  void follow_replacement();

  // Reads the derived tables, so the cost does not grow with the number of reports. An empty journal gives an
  // experiment that is not configured.
  [[nodiscard]] Experiment load();
  // The same, and sets `revision` to the revision that was read.
  [[nodiscard]] Experiment load(std::int64_t& revision);
  [[nodiscard]] std::int64_t revision();
  // The same without trials, at constant cost.
  [[nodiscard]] Experiment load_without_trials();
  // What that leaves out besides.
  [[nodiscard]] ProjectFiles load_files();
  [[nodiscard]] Outline load_outline();
  // The trial or run must exist.
  [[nodiscard]] Trial load_trial(TrialId id, const Spec& spec);
  [[nodiscard]] Trial load_run(TrialId id);

  // Writes a compact copy into another state folder, which has no journal yet.
  void copy_to(const std::string& state_dir);

  void for_each_event(const Visitor& visit);
  void for_each_event_of(TrialId trial, const Visitor& visit);
  void for_each_event(RevisionRange range, const Visitor& visit);
  void for_each_event_of(TrialId trial, RevisionRange range, const Visitor& visit);
  // Visits each Configured event in the range, with the revision that it made.
  void for_each_configuration(RevisionRange range, const std::function<void(const Event&, std::int64_t)>& visit);
  // At most `most` of the trials that have an event in the range.
  [[nodiscard]] std::vector<TrialId> trials_changed(RevisionRange range, std::size_t most);

  // The reports of the first objective that still count, in the order of their arrival. To bound the cost, a large
  // experiment gives only the live, the best and the latest trials, and long curves are thinned.
  [[nodiscard]] std::vector<Progress> learning_curves(const Experiment& experiment);
  // The same for any metric.
  [[nodiscard]] std::vector<Progress> learning_curves(const Experiment& experiment, const Objective& objective);

 private:
  explicit Journal(Database database) : database_(std::move(database)), identity_(identity_of(database_.path())) {}

  // Reads the format into `format_`. False for a database without tables. Throws for a later release's format.
  bool has_format();
  void create_tables();
  void migrate();
  void set_up_writing();
  void switch_to_copy();
  [[noreturn]] void refuse_as_superseded() const;
  // The sizes and modification times of the journal and its write-ahead log.
  [[nodiscard]] std::array<std::int64_t, 4> measure_files() const;
  void note_own_write();
  [[nodiscard]] bool was_written_over();
  void save_from_memory(const Experiment& experiment, const std::string& path);
  void commit(std::span<const Event> events, const Experiment& after, Transaction& transaction);
  // The rows of the table `summary`, by name; null if the journal is empty.
  Value load_summary();
  std::optional<Trial> find_run(TrialId id);
  void visit_rows(Query& rows, const Visitor& visit);

  Database database_;
  std::int64_t format_ = 0;  // as `has_format` last found it
  std::string identity_;     // the identity_of the file that was opened; the next is that of a writer's log
  std::string log_identity_;
  std::string folder_identity_;
  std::array<std::int64_t, 4> own_write_{};  // `measure_files` after the writer's last commit
  bool may_hide_overwrite_ = false;          // whether a WAL checkpoint has changed the files since the last full check
  std::int64_t next_check_ = 0;              // on the monotonic clock
  std::string lease_;                        // the writer's text in the folder's lease, if it has one
  std::int64_t written_ = 0;                 // the revision that a writer expects
  std::vector<os::File> guards_;             // closed before the database, which then removes its log
  std::optional<Digester> digester_;         // as of the last `append`
  std::string stored_digest_;
};

}  // namespace trimtab
