// The part of Journal that opens its files, and keeps them safe from what else happens in the folder.
#include <fcntl.h>
#include <fmt/core.h>

#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// A reader that blocks a commit for this long has left a cursor open.
constexpr int kPatienceWithReadersMs = 5000;

[[noreturn]] void refuse_until_repaired(const std::string& state_dir) {
  throw DamageError(
      fmt::format("the journal of {} was deleted or replaced while it was in use, and a copy was saved.\n"
                  "`trimtab repair` puts that in its place.",
                  state_dir));
}

// SQLite would leave out the group's right to write, and gives its other files the mode of this one.
void create_by_umask(const std::string& path) {
  if (!os::exists(path)) os::File::open(path, O_WRONLY | O_CREAT);
}

// A lock on an open file description lasts whatever else the process closes.
os::File with_read_lock(const std::string& path, off_t start, off_t length) {
  os::File file = os::File::open_to_read(path);
  struct flock range{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  if (TEMP_FAILURE_RETRY(fcntl(file.fd(), F_OFD_SETLKW, &range)) != 0) os::fail("lock", path);
  return file;
}

void copy_durably(Database& database, const std::string& path) {
  const std::string unfinished = path + ".new";
  os::remove_tree(unfinished);
  create_by_umask(unfinished);
  database.copy_to(unfinished);
  os::sync_path(unfinished);
  os::rename_path(unfinished, path);
  os::sync_path(os::parent_path(path));
}

}  // namespace

Journal Journal::open_to_write(const std::string& state_dir) {
  if (os::exists(rescued_journal_path(state_dir))) refuse_until_repaired(state_dir);
  create_by_umask(journal_path(state_dir));
  Journal journal(Database(journal_path(state_dir), Database::Access::kCreate));
  const bool has_tables = journal.has_format();
  journal.set_up_writing();
  if (!has_tables) journal.create_tables();
  journal.written_ = journal.revision();
  journal.log_identity_ = identity_of(journal_path(state_dir) + "-wal");
  if (journal.format_ == 1) journal.migrate();
  return journal;
}

// A write-ahead log needs shared memory, which a network file system does not give across hosts.
void Journal::set_up_writing() {
  const bool is_on_network = os::is_network_filesystem(database_.path());
  database_.execute(is_on_network ? "PRAGMA journal_mode = TRUNCATE" : "PRAGMA journal_mode = WAL");
  database_.execute("PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 256");
  if (is_on_network) database_.set_patience(kPatienceWithReadersMs);
}

Journal Journal::open_to_read(const std::string& state_dir) {
  const std::string path = journal_path(state_dir);
  if (!os::exists(path) && os::exists(rescued_journal_path(state_dir))) refuse_until_repaired(state_dir);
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
    return Journal(Database(path, Database::Access::kFrozen));
  }
}

void Journal::copy_to(const std::string& state_dir) { database_.copy_to(journal_path(state_dir)); }

void Journal::check_in_place() {
  const std::string& path = database_.path();
  if (identity_.empty()) return;
  if (identity_of(path) == identity_ && (log_identity_.empty() || identity_of(path + "-wal") == log_identity_)) return;
  const std::string state_dir = os::parent_path(path);
  if (!os::is_directory(state_dir)) {
    throw StorageError(
        fmt::format("{} was moved or deleted while it was in use. If it was moved, nothing is lost: "
                    "go on from its new place",
                    state_dir));
  }
  if (!os::exists(rescued_journal_path(state_dir))) copy_durably(database_, rescued_journal_path(state_dir));
  refuse_until_repaired(state_dir);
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

// Without a write-ahead log, a reader blocks every commit. It keeps the file that it has, and the writer takes a copy.
void Journal::leave_readers_behind() {
  const std::string path = database_.path();
  copy_durably(database_, path);
  database_ = Database(path, Database::Access::kExisting);
  identity_ = identity_of(path);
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
