#include "store/repair.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "os/file.h"
#include "store/checkpoint_rows.h"
#include "store/format_1.h"
#include "store/journal.h"
#include "store/state_folder.h"
#include "store/stored_form.h"
#include "store/unknown_attempts.h"

namespace trimtab {
namespace {

constexpr std::array kSideFiles = {"-wal", "-shm", "-journal"};

// Visits the rows that can still be read. `sql` takes the lowest key as its parameter, and has the key as its first
// column. A damaged page ends a scan, so the next scan starts one key later, and in a wide gap ever further on.
void scan(Database& database, const char* sql, const std::function<void(const Query&)>& visit) {
  constexpr std::int64_t kMissesForEachDoubling = 256;
  constexpr std::int64_t kMostMisses = 40 * kMissesForEachDoubling;
  for (std::int64_t from = 0, misses = 0; misses < kMostMisses;) {
    try {
      Query rows = database.query(sql);
      for (rows.bind(from); rows.step() && rows.integer(0) >= from; misses = 0) {
        from = rows.integer(0) + 1;
        try {
          visit(rows);
        } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): the row is lost, which leaves a gap
        }
      }
      return;
    } catch (const StorageError&) {
      from += std::int64_t{1} << (misses++ / kMissesForEachDoubling);
    }
  }
}

// Rebuilds an experiment from a damaged journal by replaying the events that are left. Where some are missing, the
// table of trials may still say how a trial ended.
class JournalRecovery {
 public:
  explicit JournalRecovery(const std::string& path) : database_(path, Database::Access::kExisting) {
    // Without this SQLite reads nothing of a file that is shorter than its header says.
    database_.execute("PRAGMA writable_schema = ON");
    if (!database_.query("SELECT 1 FROM sqlite_schema WHERE name = 'events'").step()) throw FormatError("it is empty");
    Query version = database_.query("PRAGMA user_version");
    is_format_1_ = version.step() && version.integer(0) == 1;
  }

  void run() {
    scan(database_, "SELECT id, body FROM trials WHERE id >= ? ORDER BY id", [this](const Query& row) {
      const Value stored = parse_json(row.text(1));
      rows_[row.integer(0)] = is_format_1_ ? format_1::trial_from(stored) : trial_from(stored);
    });
    std::int64_t next = 1;
    scan(database_, "SELECT seq, time, kind, trial, body FROM events WHERE seq >= ? ORDER BY seq",
         [&](const Query& row) {
           Event event{row.integer(1), row.is_null(3) ? kNoTrial : row.integer(3),
                       event_from(row.text(2), parse_json(row.text(4)))};
           if (std::exchange(next, row.integer(0) + 1) != row.integer(0)) mark_live_trials_suspect();
           replay(std::move(event));
         });
    if (!experiment.is_configured()) configure_from_summary();
    for (const auto& [id, row] : rows_) create_run(id);
    for (const Trial& trial : experiment.runs()) reconcile(trial);
    for (const auto& [id, row] : rows_) {
      if (row.standing) add({now_, id, *row.standing});
    }
    restore_race();
  }

  Experiment experiment;
  std::vector<Event> events;
  std::vector<TrialId> incomplete;

 private:
  void add(Event event) {
    if (auto* configured = std::get_if<Configured>(&event.body); configured != nullptr && is_format_1_)
      configured->configuration = format_1::upgraded(*configured->configuration);
    experiment.apply(event);
    now_ = event.time;
    events.push_back(std::move(event));
  }

  void configure_from_summary() {
    Query row = database_.query("SELECT body FROM summary WHERE name = 'configured'");
    if (!row.step()) throw FormatError("it has no configuration");
    add({now_, kNoTrial, event_from("configured", parse_json(row.text(0)))});
  }

  // A race that had lost its last events would choose again, from the runs that were to measure its winner.
  void restore_race() try {
    Query row = database_.query("SELECT body FROM summary WHERE name = 'status'");
    if (!row.step()) return;
    const Race race = status_from(parse_json(row.text(0))).race;
    const auto exists = [this](TrialId id) { return id >= 0 && id < experiment.next_id(); };
    if (!race.is_blank() && std::ranges::all_of(race.finalists, exists)) add({now_, kNoTrial, race});
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the race stays as its events left it
  }

  void mark_live_trials_suspect() {
    for (const Trial& trial : experiment.runs()) {
      if (trial.is_live()) suspect_.insert(trial.id);
    }
  }

  void create_up_to(TrialId end) {
    constexpr TrialId kWidestGap = 1'000'000;
    if (end - experiment.next_id() > kWidestGap) throw FormatError("a trial's number is garbled");
    for (TrialId id = experiment.next_id(); id < end; ++id) {
      const auto row = rows_.find(id);
      const Trial known = row != rows_.end() ? row->second : Trial{.params = Value::map()};
      add({now_, id,
           TrialCreated{known.source, known.params, known.origin, known.reason, known.imported, known.comparable}});
      suspect_.insert(id);
    }
  }

  // Adds the run, and the trials and runs before it, unless they exist.
  void create_run(TrialId id) {
    constexpr std::int64_t kMostRuns = 100'000;
    if (run_number(id) > kMostRuns) throw FormatError("a run's number is garbled");
    create_up_to(trial_of(id) + 1);
    for (TrialId next = trial_of(id); next <= id; next += kRunStride) {
      const auto row = rows_.find(next);
      const bool has_role = row != rows_.end() && row->second.role;
      if (experiment.has_run(next) && (!has_role || experiment.run(next).role)) continue;
      add({now_, next, has_role ? *row->second.role : RunRole{}});
      suspect_.insert(next);
    }
  }

  void replay(Event event) {
    if (!experiment.is_configured() && !std::holds_alternative<Configured>(event.body)) configure_from_summary();
    const TrialId id = event.trial;
    if (std::holds_alternative<TrialCreated>(event.body)) {
      create_up_to(id);
    } else if (id != kNoTrial && !experiment.has_run(id)) {
      create_run(std::holds_alternative<RunRole>(event.body) && run_number(id) > 0 ? id - kRunStride : id);
    }
    try {
      add(std::move(event));
    } catch (const std::exception&) {  // the event depends on one that is lost
      suspect_.insert(id);
    }
  }

  [[nodiscard]] bool have_same_result(const Trial& one, const Trial& other) const {
    const Spec& spec = experiment.spec();
    const auto same = [&](const auto&... what) {
      return Value(one.result.value(what...)) == Value(other.result.value(what...));
    };
    return std::ranges::all_of(spec.objectives, same) &&
           std::ranges::all_of(spec.constraints,
                               [&](const Constraint& bound) { return same(bound, spec.objectives.front()); });
  }

  // Restores a trial's checkpoints and result from its row, without its learning curve.
  void restore_from_row(const Trial& trial, Trial known) {
    try {
      if (!is_format_1_) checkpoint_rows::load(database_, known);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): their folders are set aside
    }
    add({now_, trial.id, StateChanged{.state = TrialState::kQueued}});
    // A new attempt starts from nothing, so the surviving reports do not mix with the restored ones.
    if (!known.attempts.empty() || !trial.result.metrics.is_null()) {
      add({now_, trial.id, AttemptStarted{}});
      add({now_, trial.id,
           AttemptEnd{.outcome = outcome_for(known.state), .reason = "`trimtab repair` restored the trial's result"}});
    }
    const std::int64_t attempt = std::max<std::int64_t>(0, std::ssize(trial.attempts) - 1);
    const std::vector<Objective>& objectives = experiment.spec().objectives;
    const bool averages = std::ranges::any_of(objectives, [](const Objective& objective) {
      return objective.take == Objective::Take::kMean || objective.passes == Objective::Passes::kMean;
    });
    for (const Checkpoint& held : std::vector(trial.checkpoints)) {
      if (known.find_checkpoint(held.id) == nullptr && !known.checkpoints.empty())
        add({now_, trial.id, CheckpointReleased{held.id}});
    }
    for (const Checkpoint& saved : known.checkpoints) {
      if (trial.find_checkpoint(saved.id) != nullptr) continue;
      add({now_, trial.id,
           Reported{attempt, saved.step, averages ? Value() : saved.result.metrics, saved.id, saved.bytes}});
    }
    Value metrics = known.result.metrics;
    for (const Constraint& constraint : experiment.spec().constraints) {
      if (const auto value = known.result.value(constraint, objectives.front())) metrics.set(constraint.metric, *value);
    }
    for (const Objective& objective : objectives) {
      if (const auto value = known.result.value(objective)) metrics.set(objective.metric, *value);
    }
    add({now_, trial.id, Reported{.attempt = attempt, .step = known.result.step, .metrics = metrics, .final = true}});
  }

  void reconcile(const Trial& trial) {
    const auto row = rows_.find(trial.id);
    const Trial* known = row != rows_.end() && !row->second.is_live() ? &row->second : nullptr;
    if (known == nullptr ? !suspect_.contains(trial.id)
                         : known->state == trial.state && have_same_result(*known, trial))
      return;
    if (trial.open_attempt() != nullptr)
      add({now_, trial.id,
           AttemptEnd{.outcome = AttemptOutcome::kLost,
                      .reason = "the attempt's end was lost with a part of the journal"}});
    if (known == nullptr && row != rows_.end()) {
      return add({now_, trial.id,
                  StateChanged{TrialState::kQueued, "a part of the journal was lost while the trial was under way"}});
    }
    if (known != nullptr) restore_from_row(trial, *known);
    if (known != nullptr && have_same_result(*known, trial))
      return add({now_, trial.id, StateChanged{known->state, known->reason}});
    if (incomplete.empty() || incomplete.back() != trial_of(trial.id)) incomplete.push_back(trial_of(trial.id));
    add({now_, trial.id,
         StateChanged{TrialState::kCanceled, "the trial's reports were lost with a part of the journal"}});
  }

  Database database_;
  bool is_format_1_ = false;
  std::map<TrialId, Trial> rows_;
  std::set<TrialId> suspect_;  // the trials that may have lost events
  Millis now_ = 0;
};

bool is_sound(const std::string& state_dir) try {
  Database database(journal_path(state_dir), Database::Access::kExisting);
  Query check = database.query("PRAGMA integrity_check(1)");
  if (!check.step() || check.text(0) != "ok") return false;
  Journal journal = Journal::open_to_read(state_dir);
  journal.for_each_event([](const Event& /*event*/) {});
  return journal.load().is_configured();
} catch (const StorageError&) {
  return false;
}

void copy_with_side_files(const std::string& from, const std::string& to) {
  if (os::exists(from)) os::copy_tree(from, to);
  for (const char* ending : kSideFiles) {
    if (os::exists(from + ending)) os::copy_tree(from + ending, to + ending);
  }
}

}  // namespace

Repair repair_journal(const std::string& state_dir) {
  const std::string journal = journal_path(state_dir);
  const std::string rescued = rescued_journal_path(state_dir);
  const bool is_rescued = os::exists(rescued);
  if (!is_rescued) Journal::set_foreign_log_aside(state_dir);
  if (!is_rescued && is_sound(state_dir)) return {};

  const std::string scratch = journal + ".repairing";
  os::remove_tree(scratch);
  os::make_directories(scratch);
  Repair repair;
  try {
    copy_with_side_files(is_rescued ? rescued : journal, scratch + "/copy");
    JournalRecovery recovery(scratch + "/copy");
    recovery.run();
    Journal::open_to_write(scratch).append(recovery.events, recovery.experiment);
    repair = {unused_folder_in(state_dir + "/damaged"), recovery.experiment.next_id(), recovery.incomplete};
    set_unlisted_checkpoints_aside(state_dir, recovery.experiment, repair.originals);
  } catch (const std::runtime_error& error) {
    os::remove_tree(scratch);
    if (dynamic_cast<const DamageError*>(&error) == nullptr && dynamic_cast<const FormatError*>(&error) == nullptr)
      throw;
    throw StorageError(journal +
                       " is damaged at its start, so nothing can be rescued. Put a backup in its place, or "
                       "start anew with `trimtab run --fresh`, which keeps the trials' files");
  }
  os::make_directories(repair.originals);
  copy_with_side_files(journal, journal_path(repair.originals));
  os::sync_tree(repair.originals);
  for (const char* ending : kSideFiles) os::remove_tree(journal + ending);
  os::rename_path(journal_path(scratch), journal);
  if (is_rescued) os::rename_path(rescued, rescued_journal_path(repair.originals));
  os::sync_path(state_dir);
  os::remove_tree(scratch);
  return repair;
}

}  // namespace trimtab
