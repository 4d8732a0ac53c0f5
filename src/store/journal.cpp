#include "store/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <set>
#include <thread>

#include "core/error.h"
#include "core/json.h"
#include "core/runs.h"
#include "store/checkpoint_rows.h"
#include "store/format_1.h"
#include "store/stored_form.h"

namespace trimtab {
namespace {

constexpr std::int64_t kFormat = 2;
constexpr std::int64_t kApplicationId = 0x74726d74;  // "trmt"

constexpr const char* kTables = R"(
  CREATE TABLE events (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, trial INTEGER,
                       body TEXT NOT NULL) STRICT;
  CREATE INDEX events_by_trial ON events (trial);
  CREATE INDEX configurations ON events (seq) WHERE kind = 'configured';
  CREATE TABLE trials (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
  CREATE TABLE summary (name TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT, WITHOUT ROWID;
)";

void put_summary(Database& database, std::string_view name, const std::string& body) {
  database.run("INSERT OR REPLACE INTO summary VALUES (?, ?)", name, body);
}

// An event of the whole experiment has NULL for its trial.
std::optional<TrialId> trial_or_null(TrialId trial) { return trial == kNoTrial ? std::nullopt : std::optional(trial); }

[[noreturn]] void damaged(const Database& database, const FormatError& error) {
  throw DamageError(fmt::format("{} is damaged: {}{}", database.path(), error.what(), kRepairAdvice));
}

Experiment experiment_from(const Value& summary, std::int64_t format, std::deque<Trial> trials,
                           ProjectFiles files = {}) {
  const auto stored = std::get<Configured>(event_from("configured", summary.at("configured"))).configuration;
  return {format == 1 ? format_1::upgraded(*stored) : stored, status_from(summary.at("status")), std::move(trials),
          std::move(files)};
}

Trial parse_trial(std::string_view body, std::int64_t format) {
  return format == 1 ? format_1::trial_from(parse_json(body)) : trial_from_json(body);
}

void put_trial(Database& database, const Trial& trial) {
  database.run("INSERT OR REPLACE INTO trials VALUES (?, ?)", trial.id,
               to_json(stored_form_without_checkpoints(trial)));
}

// This row may be large, so it is read only with the trials.
ProjectFiles load_project_files(Database& database) {
  Query row = database.query("SELECT body FROM summary WHERE name = 'files'");
  return row.step() ? std::get<ProjectFiles>(event_from("files_checked", parse_json(row.text(0)))) : ProjectFiles();
}

bool changes_project_files(const Event& event) {
  const auto* used = std::get_if<FilesUsed>(&event.body);
  return used != nullptr ? !used->use.empty() : std::holds_alternative<ProjectFiles>(event.body);
}

std::vector<Trial> parse_trials(const std::vector<std::string>& bodies, std::int64_t format) {
  std::vector<Trial> trials;
  trials.reserve(bodies.size());
  for (const std::string& body : bodies) trials.push_back(parse_trial(body, format));
  return trials;
}

// Parsing takes several times as long as reading, so full batches go to other threads.
std::deque<Trial> load_trials(Database& database, std::int64_t format) {
  constexpr std::size_t kBatch = 2048;
  const std::size_t most_under_way = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
  std::deque<Trial> trials;
  const auto take = [&trials](std::vector<Trial> batch) {
    for (Trial& trial : batch) {
      if (run_number(trial.id) == 0 && trial.id == std::ssize(trials)) {
        trials.push_back(trial.role ? with_first_run(std::move(trial)) : std::move(trial));
        continue;
      }
      const auto owner = static_cast<std::size_t>(trial_of(trial.id));
      if (run_number(trial.id) == 0 || owner >= trials.size() || run_number(trial.id) != std::ssize(trials[owner].runs))
        throw FormatError("a trial is missing");
      trials[owner].runs.push_back(std::move(trial));
    }
  };
  std::deque<std::future<std::vector<Trial>>> under_way;
  std::vector<std::string> bodies;
  for (Query rows = database.query("SELECT body FROM trials ORDER BY id"); rows.step();) {
    bodies.emplace_back(rows.text(0));
    if (bodies.size() < kBatch) continue;
    under_way.push_back(std::async(parse_trials, std::exchange(bodies, {}), format));
    for (; under_way.size() > most_under_way; under_way.pop_front()) take(under_way.front().get());
  }
  for (auto& batch : under_way) take(batch.get());
  take(parse_trials(bodies, format));
  if (format > 1) checkpoint_rows::load(database, trials);
  return trials;
}

}  // namespace

Journal Journal::in_memory() {
  Journal journal(Database(":memory:", Database::Access::kCreate));
  journal.create_tables();
  return journal;
}

bool Journal::has_format() {
  Query header = database_.query(
      "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) "
      "FROM pragma_user_version, pragma_application_id");
  header.step();
  if (header.integer(2) == 0) return false;
  if (header.integer(1) != kApplicationId) throw StorageError(database_.path() + " is no trimtab journal");
  if (header.integer(0) > kFormat) {
    throw InputError(fmt::format("{} has format {}, and this trimtab reads up to format {}: upgrade trimtab",
                                 database_.path(), header.integer(0), kFormat));
  }
  format_ = header.integer(0);
  return true;
}

void Journal::create_tables() {
  Transaction transaction(database_);
  database_.execute(kTables);
  checkpoint_rows::create_table(database_);
  database_.execute(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kFormat).c_str());
  transaction.commit();
}

void Journal::migrate() {
  Experiment replayed;
  for_each_event([&replayed](const Event& event) { replayed.apply(event); });
  const Experiment stored = load();
  std::deque<Trial> trials = stored.trials();
  Transaction transaction(database_);
  checkpoint_rows::create_table(database_);
  for (Trial& trial : trials) {
    format_1::complete(trial, replayed.trial(trial.id));
    put_trial(database_, trial);
    checkpoint_rows::put_all(database_, trial);
  }
  database_.execute(fmt::format("PRAGMA user_version = {}", kFormat).c_str());
  if (stored.is_configured()) {
    const auto configuration = std::make_shared<const Configuration>(stored.configuration());
    const Event configured{.time = stored.status().updated, .body = Configured{configuration}};
    commit({&configured, 1}, {configuration, stored.status(), std::move(trials)}, transaction);
  } else {
    transaction.commit();
  }
  format_ = kFormat;
}

void Journal::append(std::span<const Event> events, const Experiment& after) {
  if (events.empty()) return;
  check_in_place(after);
  const auto try_to_commit = [&] {
    Transaction transaction(database_, Transaction::Purpose::kWrite);
    if (revision() != written_) refuse_as_superseded();
    try {
      commit(events, after, transaction);
      return true;
    } catch (const BusyError&) {
      return false;  // with the write lock taken, only a reader is in the way
    }
  };
  try {
    while (!try_to_commit()) switch_to_copy();
  } catch (const StorageError&) {
    // The file may have been written over since the check above. Then the results in memory must still be rescued.
    own_write_ = {};
    check_in_place(after);
    throw;
  }
  note_own_write();
}

// Saves what `repair_journal` needs: the events that can still be read, and each trial's present state.
void Journal::save_from_memory(const Experiment& experiment, const std::string& path) {
  Journal saved(Database(path, Database::Access::kCreate));
  saved.create_tables();
  Transaction transaction(saved.database_);
  try {
    for (Query row = database_.query("SELECT seq, time, kind, trial, body FROM events ORDER BY seq"); row.step();) {
      saved.database_.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row.integer(0), row.integer(1), row.text(2),
                          row.is_null(3) ? std::nullopt : std::optional(row.integer(3)), row.text(4));
    }
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): the later events are lost
  }
  const Configured configured{std::make_shared<const Configuration>(experiment.configuration())};
  put_summary(saved.database_, "configured", to_json(stored_form(Event::Body(configured))));
  put_summary(saved.database_, "status", to_json(stored_form(experiment.status())));
  for (const Trial& trial : experiment.runs()) {
    put_trial(saved.database_, trial);
    checkpoint_rows::put_all(saved.database_, trial);
  }
  transaction.commit();
}

void Journal::commit(std::span<const Event> events, const Experiment& after, Transaction& transaction) {
  // Both members are put back only after the commit, so that a failed commit leaves no stale state in them.
  std::optional<Digester> digester = std::exchange(digester_, std::nullopt);
  const std::string former_digest = std::exchange(stored_digest_, {});
  std::set<TrialId> changed;
  for (const Event& event : events) {
    const std::string body = to_json(stored_form(event.body));
    database_.run("INSERT INTO events (time, kind, trial, body) VALUES (?, ?, ?, ?)", event.time, kind_of(event.body),
                  trial_or_null(event.trial), body);
    changed.insert(event.trial);
    if (!std::holds_alternative<Configured>(event.body)) continue;
    put_summary(database_, "configured", body);
    digester.reset();
  }
  if (std::ranges::any_of(events, changes_project_files))
    put_summary(database_, "files", to_json(stored_form(Event::Body(after.project_files()))));
  checkpoint_rows::update(database_, events, after);
  if (!digester) digester.emplace(after);
  for (const TrialId id : changed) {
    if (id == kNoTrial) {
      put_summary(database_, "status", to_json(stored_form(after.status())));
    } else {
      put_trial(database_, after.run(id));
      // A trial's first run gets its role when a second run is added.
      if (run_number(id) == 1) put_trial(database_, after.run(trial_of(id)));
      digester->note_change(after.trial(trial_of(id)), after);
    }
  }
  std::string digest = to_json(stored_form(digester->digest(after)));
  if (digest != former_digest) put_summary(database_, "digest", digest);
  transaction.commit();
  written_ += std::ssize(events);
  digester_ = std::move(digester);
  stored_digest_ = std::move(digest);
}

Experiment Journal::load() {
  std::int64_t revision = 0;
  return load(revision);
}

Experiment Journal::load(std::int64_t& revision) try {
  const Transaction one_moment(database_);
  const Value summary = load_summary();
  if (summary.is_null()) return {};
  revision = this->revision();
  return experiment_from(summary, format_, load_trials(database_, format_), load_project_files(database_));
} catch (const FormatError& error) {
  damaged(database_, error);
}

Experiment Journal::load_without_trials() try {
  const Transaction one_moment(database_);
  const Value summary = load_summary();
  return summary.is_null() ? Experiment() : experiment_from(summary, format_, {});
} catch (const FormatError& error) {
  damaged(database_, error);
}

ProjectFiles Journal::load_files() try { return load_project_files(database_); } catch (const FormatError& error) {
  damaged(database_, error);
}

Journal::Outline Journal::load_outline() try {
  const Transaction one_moment(database_);
  const Value summary = load_summary();
  if (summary.is_null()) return {};
  Outline outline{experiment_from(summary, format_, {}), revision(), digest_from(summary.at("digest"))};
  // Format 1 made its digest under other rules for which trials may win.
  if (format_ == 1) {
    const Experiment whole = experiment_from(summary, format_, load_trials(database_, format_));
    outline.digest = Digester(whole).digest(whole);
  }
  const Spec& spec = outline.experiment.spec();
  for (const TrialId id : outline.digest.live) outline.trials[trial_of(id)] = load_trial(trial_of(id), spec);
  if (const auto best = outline.digest.best) outline.trials[*best] = load_trial(*best, spec);
  return outline;
} catch (const FormatError& error) {
  damaged(database_, error);
}

std::int64_t Journal::revision() {
  Query row = database_.query("SELECT coalesce(max(seq), 0) FROM events");
  row.step();
  return row.integer(0);
}

Value Journal::load_summary() {
  Value summary;
  if (!has_format()) return summary;
  for (Query rows = database_.query("SELECT name, body FROM summary WHERE name != 'files'"); rows.step();) {
    summary.set(rows.text(0), parse_json(rows.text(1)));
  }
  return summary;
}

Trial Journal::load_trial(TrialId id, const Spec& spec) {
  Trial first = load_run(id);
  if (!first.role) return first;
  Trial trial = with_first_run(std::move(first));
  while (auto run = find_run(run_id(id, std::ssize(trial.runs)))) trial.runs.push_back(std::move(*run));
  pool_runs(trial, spec);
  return trial;
}

Trial Journal::load_run(TrialId id) {
  auto run = find_run(id);
  if (!run) damaged(database_, FormatError("a trial is missing"));
  return std::move(*run);
}

std::optional<Trial> Journal::find_run(TrialId id) try {
  if (format_ == 1) has_format();  // a writer may have migrated it since
  Query row = database_.query("SELECT body FROM trials WHERE id = ?");
  if (!row.bind(id).step()) return std::nullopt;
  Trial trial = parse_trial(row.text(0), format_);
  if (format_ > 1) checkpoint_rows::load(database_, trial);
  return trial;
} catch (const FormatError& error) {
  damaged(database_, error);
}

void Journal::visit_rows(Query& rows, const Visitor& visit) try {
  while (rows.step()) {
    visit({.time = rows.integer(0),
           .trial = rows.is_null(2) ? kNoTrial : rows.integer(2),
           .body = event_from(rows.text(1), parse_json(rows.text(3)))});
  }
} catch (const FormatError& error) {
  damaged(database_, error);
}

void Journal::for_each_event(const Visitor& visit) { for_each_event({0, INT64_MAX}, visit); }

void Journal::for_each_event_of(TrialId trial, const Visitor& visit) {
  for_each_event_of(trial, {0, INT64_MAX}, visit);
}

void Journal::for_each_event(RevisionRange range, const Visitor& visit) {
  Query rows = database_.query("SELECT time, kind, trial, body FROM events WHERE seq > ? AND seq <= ? ORDER BY seq");
  visit_rows(rows.bind(range.after).bind(range.up_to), visit);
}

void Journal::for_each_event_of(TrialId trial, RevisionRange range, const Visitor& visit) {
  Query rows = database_.query(
      "SELECT time, kind, trial, body FROM events WHERE trial IS ? AND seq > ? AND seq <= ? ORDER BY seq");
  visit_rows(rows.bind(trial_or_null(trial)).bind(range.after).bind(range.up_to), visit);
}

void Journal::for_each_configuration(RevisionRange range,
                                     const std::function<void(const Event&, std::int64_t)>& visit) {
  Query rows = database_.query(
      "SELECT time, kind, trial, body, seq FROM events WHERE kind = 'configured' AND seq > ? AND seq <= ? ORDER BY "
      "seq");
  visit_rows(rows.bind(range.after).bind(range.up_to), [&](const Event& event) { visit(event, rows.integer(4)); });
}

std::vector<TrialId> Journal::trials_changed(RevisionRange range, std::size_t most) {
  // The plus keeps SQLite from walking the whole index of trials.
  Query rows =
      database_.query("SELECT DISTINCT +trial FROM events WHERE seq > ? AND seq <= ? AND +trial NOT NULL LIMIT ?");
  rows.bind(range.after).bind(range.up_to).bind(static_cast<std::int64_t>(most));
  std::vector<TrialId> ids;
  while (rows.step()) ids.push_back(rows.integer(0));
  return ids;
}

}  // namespace trimtab
