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

// An experiment's events, and tables derived from them. One process writes, under the state folder's lock;
// any number read meanwhile. Failures throw StorageError.
class Journal {
 public:
  using Visitor = std::function<void(const Event&)>;
  // A revision is the number of events stored. This is the stretch that leads from one to another.
  struct Stretch {
    std::int64_t after = 0;
    std::int64_t up_to = 0;
  };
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
  // This moves such a log to `damaged/N`. `open_to_write` does so too, and `open_to_read` passes it over.
  static void set_foreign_log_aside(const std::string& state_dir);

  // Stores all of the events or none, and returns once they are on the disk. `after` has them applied.
  // Throws if another process has written since this one did.
  void append(std::span<const Event> events, const Experiment& after);

  // Throws if the journal's files have been deleted, moved, replaced or written over since it was opened to write, or
  // another host has taken the folder. It first saves the experiment at `rescued_journal_path`, where that is needed
  // and the folder is still there. `append` checks this too.
  void check_in_place(const Experiment& experiment);
  // For a writer whose process runs other people's code. Closing any descriptor of a file ends a process's ordinary
  // locks on it, and the next reader would then delete the write-ahead log.
  void guard_against_own_process();
  // For a reader that stays open: turns to the file that has taken this one's place, if any has.
  void follow_replacement();

  // From the derived tables, so its cost does not grow with the number of reports. Not configured if empty.
  [[nodiscard]] Experiment load();
  // The same, and tells at which revision that is.
  [[nodiscard]] Experiment load(std::int64_t& revision);
  [[nodiscard]] std::int64_t revision();
  // The same without trials, at constant cost.
  [[nodiscard]] Experiment load_without_trials();
  [[nodiscard]] Outline load_outline();
  // The trial must exist.
  [[nodiscard]] Trial load_trial(TrialId id);

  // Writes a compact copy into another state folder, which has none yet.
  void copy_to(const std::string& state_dir);

  void for_each_event(const Visitor& visit);
  void for_each_event_of(TrialId trial, const Visitor& visit);
  void for_each_event(Stretch stretch, const Visitor& visit);
  void for_each_event_of(TrialId trial, Stretch stretch, const Visitor& visit);
  // Each Configured event in the stretch, with the revision that it made.
  void for_each_configuration(Stretch stretch, const std::function<void(const Event&, std::int64_t)>& visit);
  // At most `most` of the trials that have an event in the stretch.
  [[nodiscard]] std::vector<TrialId> trials_changed(Stretch stretch, std::size_t most);

  // The reports of the first objective that still count, in the order of their arrival. Of a large experiment, only
  // those of the live, the best and the latest trials, and not all of a long curve, so that the cost is bounded.
  [[nodiscard]] std::vector<Progress> learning_curves(const Experiment& experiment);

 private:
  explicit Journal(Database database) : database_(std::move(database)), identity_(identity_of(database_.path())) {}

  // False for a database without tables. Refuses one from a later release.
  bool has_format();
  void create_tables();
  void migrate();
  void set_up_writing();
  void leave_readers_behind();
  [[noreturn]] void refuse_as_superseded() const;
  // The sizes and times of change of the journal and its log.
  [[nodiscard]] std::array<std::int64_t, 4> measure_files() const;
  void note_own_write();
  [[nodiscard]] bool was_written_over();
  void save_from_memory(const Experiment& experiment, const std::string& path);
  void commit(std::span<const Event> events, const Experiment& after, Transaction& transaction);
  // Null if empty.
  Value load_summary();
  void visit_rows(Query& rows, const Visitor& visit);

  Database database_;
  std::int64_t format_ = 0;  // as `has_format` last found it
  std::string identity_;     // of the file that was opened, and of a writer's write-ahead log
  std::string log_identity_;
  std::string folder_identity_;
  std::array<std::int64_t, 4> own_write_{};  // `measure_files` after the writer's last commit
  std::string lease_;                        // the writer's text in the folder's lease, if it has one
  std::int64_t written_ = 0;                 // the revision that a writer expects
  std::vector<os::File> guards_;             // closed before the database, which then removes its log
  std::optional<Digester> digester_;         // as of the last `append`
  std::string stored_digest_;
};

}  // namespace trimtab
