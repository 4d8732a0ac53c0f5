// The part of Journal that opens its files, and keeps them safe from what else happens in the folder.
#include <fcntl.h>
#include <fmt/core.h>

#include "os/clock.h"
#include "os/process.h"
#include "os/socket.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// A reader that blocks a commit for this long has left a cursor open.
constexpr int kReaderTimeoutMs = 5000;

[[noreturn]] void refuse_until_repaired(const std::string& state_dir) {
  throw DamageError(
      fmt::format("the journal of {} was deleted, replaced or written over while it was in use, and a copy was saved.\n"
                  "`trimtab repair` puts that in its place.",
                  state_dir));
}

// SQLite would create the file without the group's right to write, and gives its side files the mode of this one.
void create_by_umask(const std::string& path) {
  if (!os::exists(path)) os::File::open(path, O_WRONLY | O_CREAT);
}

// A lock on an open file description lasts whatever else the process closes.
os::File with_read_lock(const std::string& path, off_t start, off_t length) {
  os::File file = os::lockable(os::File::open_to_read(path));
  os::wait_for_lock(file, start, length, false);
  return file;
}

void write_durably(const std::string& path, const std::function<void(const std::string& unfinished)>& write) {
  const std::string unfinished = path + ".new";
  os::remove_tree(unfinished);
  create_by_umask(unfinished);
  write(unfinished);
  os::sync_path(unfinished);
  os::rename_path(unfinished, path);
  os::sync_path(os::parent_path(path));
}

bool is_intact(const std::string& path, Database::Access access) try {
  Database database(path, access);
  Query check = database.query(
      "SELECT integrity_check = 'ok' AND (SELECT count(*) = coalesce(max(seq), 0) FROM events) "
      "FROM pragma_integrity_check(1)");
  return check.step() && check.integer(0) != 0;
} catch (const DamageError&) {
  return false;
}

// Whether the write-ahead log belongs to another copy of the journal. The file times only let most calls skip the
// integrity check, since a copied folder has them in any order.
bool has_foreign_log(const std::string& state_dir) try {
  const std::string path = journal_path(state_dir);
  const auto log = os::file_info(path + "-wal");
  const auto file = os::file_info(path);
  if (!log || !file || log->bytes == 0 || file->changed_ns <= log->modified_ns) return false;
  if (const auto holder = holder_of(state_dir); holder && holder->pid != os::own_pid()) return false;
  return !is_intact(path, Database::Access::kReadOnly) && is_intact(path, Database::Access::kImmutable);
} catch (const StorageError&) {
  return false;
}

}  // namespace

void Journal::set_foreign_log_aside(const std::string& state_dir) {
  if (!has_foreign_log(state_dir)) return;
  const std::string aside = unused_folder_in(state_dir + "/damaged");
  os::make_directories(aside);
  os::rename_path(journal_path(state_dir) + "-wal", journal_path(aside) + "-wal");
  os::remove_tree(journal_path(state_dir) + "-shm");
}

Journal Journal::open_to_write(const std::string& state_dir) {
  if (os::exists(rescued_journal_path(state_dir))) refuse_until_repaired(state_dir);
  set_foreign_log_aside(state_dir);
  create_by_umask(journal_path(state_dir));
  Journal journal(Database(journal_path(state_dir), Database::Access::kCreate));
  const bool has_tables = journal.has_format();
  journal.set_up_writing();
  if (!has_tables) journal.create_tables();
  journal.written_ = journal.revision();
  journal.log_identity_ = identity_of(journal_path(state_dir) + "-wal");
  journal.folder_identity_ = os::folder_identity(state_dir);
  journal.lease_ = os::try_read_file(lease_path(state_dir)).value_or("");
  if (journal.format_ == 1) journal.migrate();
  journal.note_own_write();
  return journal;
}

// A write-ahead log needs shared memory, which a network file system does not give across hosts.
void Journal::set_up_writing() {
  const bool is_on_network = os::is_network_filesystem(database_.path());
  database_.execute(is_on_network ? "PRAGMA journal_mode = TRUNCATE" : "PRAGMA journal_mode = WAL");
  database_.execute("PRAGMA synchronous = FULL");
  database_.defer_checkpoints();
  if (is_on_network) database_.set_busy_timeout(kReaderTimeoutMs);
}

Journal Journal::open_to_read(const std::string& state_dir) {
  const std::string path = journal_path(state_dir);
  if (!os::exists(path) && os::exists(rescued_journal_path(state_dir))) refuse_until_repaired(state_dir);
  if (has_foreign_log(state_dir)) return Journal(Database(path, Database::Access::kImmutable));
  const bool was_at_rest = !os::exists(path + "-wal");
  // Where locks are local to each host, a commit under way elsewhere looks like one that a crash cut short.
  const bool is_on_network = was_at_rest && os::exists(path) && os::is_network_filesystem(path);
  const bool is_cut_short =
      os::file_info(path + "-journal").value_or(os::FileInfo{}).bytes > 0 && !holder_of(state_dir);
  try {
    if (is_on_network && is_cut_short) Journal(Database(path, Database::Access::kExisting)).has_format();
    Journal journal(Database(path, is_on_network ? Database::Access::kReadOnly : Database::Access::kExisting));
    journal.has_format();
    return journal;
  } catch (const StorageError&) {
    // On a full or read-only disk SQLite cannot make its side files. Without a log, the main file is complete.
    if (!was_at_rest) throw;
    return Journal(Database(path, Database::Access::kImmutable));
  }
}

void Journal::copy_to(const std::string& state_dir) { database_.copy_to(journal_path(state_dir)); }

void Journal::refuse_as_superseded() const {
  throw StorageError(
      fmt::format("another process has taken over {}, so this one ends without writing to it. "
                  "`trimtab status` shows how the experiment stands",
                  database_.path()));
}

std::array<std::int64_t, 4> Journal::measure_files() const {
  const os::FileInfo file = os::file_info(database_.path()).value_or(os::FileInfo{});
  const os::FileInfo log = os::file_info(database_.path() + "-wal").value_or(os::FileInfo{});
  return {file.bytes, file.modified_ns, log.bytes, log.modified_ns};
}

// A commit never shortens the journal, and with a write-ahead log it does not touch the journal at all. Such a change
// is someone else's, which the next check must still see.
void Journal::note_own_write() {
  constexpr int kLongLog = 256;  // pages
  if (identity_.empty()) return;
  const auto now = measure_files();
  const bool is_untouched = now[0] == own_write_[0] && now[1] == own_write_[1];
  const bool is_first = own_write_[0] == 0;
  if (!is_first && (log_identity_.empty() ? now[0] < own_write_[0] : !is_untouched)) return;
  const bool has_checkpointed = database_.checkpoint_beyond(kLongLog);
  own_write_ = has_checkpointed ? measure_files() : now;
  may_hide_overwrite_ = may_hide_overwrite_ || has_checkpointed;
}

// The files also change by `touch`, by another program's WAL checkpoint, and by a second writer. A fresh connection
// tells those from damage, since it has no pages in memory. The writer's own checkpoint hides another's write at the
// same moment, so a check follows it too, as soon as checks have taken no more than a fiftieth of the time.
bool Journal::was_written_over() try {
  constexpr os::Millis kRestForEachMillisecond = 50;
  const auto now = measure_files();
  const os::Millis began = os::monotonic_ms();
  if (now == own_write_ && !(may_hide_overwrite_ && began >= next_check_)) return false;
  Database fresh(database_.path(), Database::Access::kReadOnly);
  // On a network file system the times change too often for a full check, and no log mixes new pages with old ones.
  Query check =
      log_identity_.empty()
          ? fresh.query("SELECT coalesce(max(seq), 0) >= ? FROM events")
          : fresh.query(
                "SELECT integrity_check = 'ok' AND (SELECT count(*) FROM events) >= ? FROM pragma_integrity_check(1)");
  if (!check.bind(written_).step() || check.integer(0) == 0) return true;
  own_write_ = now;
  may_hide_overwrite_ = false;
  next_check_ = began + (kRestForEachMillisecond * (os::monotonic_ms() - began));
  return false;
} catch (const BusyError&) {
  return false;
} catch (const StorageError&) {
  return true;
}

void Journal::check_in_place(const Experiment& experiment) {
  const std::string& path = database_.path();
  if (identity_.empty()) return;
  const std::string state_dir = os::parent_path(path);
  // Without shared locks, even a look at the journal could roll back the other writer's commit.
  const std::string lease = lease_.empty() ? "" : os::try_read_file(lease_path(state_dir)).value_or("");
  if (!lease.empty() && lease != lease_) refuse_as_superseded();
  const bool is_there =
      identity_of(path) == identity_ && (log_identity_.empty() || identity_of(path + "-wal") == log_identity_);
  if (is_there && !was_written_over()) return;
  if (!os::is_directory(state_dir) || os::folder_identity(state_dir) != folder_identity_) {
    throw StorageError(
        fmt::format("{} was moved or deleted while it was in use. If it was moved, nothing is lost: "
                    "go on from its new place",
                    state_dir));
  }
  if (!os::exists(rescued_journal_path(state_dir))) {
    write_durably(rescued_journal_path(state_dir), [&](const std::string& unfinished) {
      is_there ? save_from_memory(experiment, unfinished) : database_.copy_to(unfinished);
    });
  }
  refuse_until_repaired(state_dir);
}

void Journal::check_before_closing(const Experiment& experiment) {
  next_check_ = 0;
  check_in_place(experiment);
}

// The bytes are those that SQLite locks to say that a database, and its shared memory, are in use.
void Journal::guard_against_own_process() {
  constexpr off_t kSharedStart = 0x40000002;
  constexpr off_t kSharedLength = 510;
  constexpr off_t kInUseByte = 128;
  if (log_identity_.empty()) return;
  guards_.push_back(with_read_lock(database_.path(), kSharedStart, kSharedLength));
  guards_.push_back(with_read_lock(database_.path() + "-shm", kInUseByte, 1));
}

// Without a write-ahead log, a reader blocks every commit. So the writer replaces the journal with a copy, and the
// reader keeps the old file.
void Journal::switch_to_copy() {
  const std::string path = database_.path();
  write_durably(path, [this](const std::string& unfinished) { database_.copy_to(unfinished); });
  database_ = Database(path, Database::Access::kExisting);
  identity_ = identity_of(path);
  own_write_ = {};
  set_up_writing();
}

void Journal::follow_replacement() {
  const std::string now = identity_of(database_.path());
  if (now.empty() || now == identity_) return;
  Journal next = open_to_read(os::parent_path(database_.path()));
  const Experiment mine = load_without_trials();
  const Experiment other = next.load_without_trials();
  if (other.is_configured() && other.configuration().experiment_id == mine.configuration().experiment_id &&
      next.revision() >= revision())
    *this = std::move(next);
}

}  // namespace trimtab
