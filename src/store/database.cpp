#include "store/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdarg>
#include <mutex>
#include <system_error>

#include "os/file.h"
#include "os/lock.h"
#include "os/waiting.h"

namespace trimtab {
namespace {

constexpr int kBusyTimeoutMs = 60'000;

std::string frozen_uri(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char byte : path) {
    uri +=
        std::isalnum(byte) != 0 || byte == '/' ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02x}", byte);
  }
  return uri + "?immutable=1";
}

// Closing a descriptor would end the process's locks on its file, so each substitute lock file stays open.
int substitute_lock_fd(int fd) try {
  static std::mutex mutex;
  static std::map<std::string, os::File> substitutes;
  const std::scoped_lock guard(mutex);
  os::File& kept = substitutes[identity_of(fmt::format("/proc/self/fd/{}", fd))];
  if (!kept) kept = os::open_substitute_lock_file(fd);
  return kept.fd();
} catch (const std::exception&) {
  return fd;
}

int fcntl_with_substitute(int fd, int command, ...) {  // NOLINT(*-variadic-functions,cert-dcl50-cpp): as fcntl
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  const int result = fcntl(fd, command, argument);
  const bool is_lock = command == F_SETLK || command == F_SETLKW || command == F_GETLK;
  return result != 0 && is_lock && os::means_no_locks(errno) ? fcntl(substitute_lock_fd(fd), command, argument)
                                                             : result;
}

// SQLite's busy handler. `timeout_ms` is a number, passed as a pointer.
int wait_for_other_program(void* timeout_ms, int tries) {
  constexpr int kLongestPauseMs = 50;
  thread_local os::WaitNotice notice;
  if (tries == 0) notice = {};
  if (notice.waited() >= reinterpret_cast<std::intptr_t>(timeout_ms)) return 0;
  if (notice.waited() >= os::kSilentWait) notice.say("waiting for another program, which keeps the journal locked");
  sqlite3_sleep(std::min(tries + 1, kLongestPauseMs));
  return 1;
}

// Registers a VFS and returns its name. It is SQLite's default, except that it takes paths as they are given, which
// keeps a short name short, and that it works on file systems without locks.
const char* literal_paths() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs copy = *sqlite3_vfs_find(nullptr);
    copy.zName = "literal-paths";
    copy.xFullPathname = [](sqlite3_vfs* /*self*/, const char* path, int room, char* full) {
      sqlite3_snprintf(room, full, "%s", path);
      return SQLITE_OK;
    };
    copy.xSetSystemCall(&copy, "fcntl", reinterpret_cast<sqlite3_syscall_ptr>(fcntl_with_substitute));
    return copy;
  }();
  [[maybe_unused]] static const int registered = sqlite3_vfs_register(&vfs, 0);
  return vfs.zName;
}

// SQLite takes paths of at most 512 bytes, so a longer one is replaced by a path through a descriptor of its folder.
// The descriptor stays open, since SQLite shares the name among a process's connections.
std::string short_name(const std::string& path) {
  constexpr std::size_t kLongest = 480;
  if (path == ":memory:" || !os::is_directory(os::parent_path(path))) return path;
  const std::string folder = os::real_path(os::parent_path(path));
  std::string real = os::exists(path) ? os::real_path(path) : folder + "/" + os::file_name(path);
  if (real.size() <= kLongest) return real;
  static std::mutex mutex;
  static std::map<std::string, os::File> folders;
  const std::scoped_lock guard(mutex);
  os::File opened = os::File::open(folder, O_RDONLY | O_DIRECTORY);
  const os::File& kept = folders.try_emplace(identity_of(folder), std::move(opened)).first->second;
  return fmt::format("/proc/self/fd/{}/./{}", kept.fd(), os::file_name(path));
}

}  // namespace

std::string identity_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

Query::~Query() { sqlite3_reset(statement_); }

Query& Query::bind(std::optional<std::int64_t> number) {
  database_.check(number ? sqlite3_bind_int64(statement_, ++bound_, *number) : sqlite3_bind_null(statement_, ++bound_));
  return *this;
}

Query& Query::bind(std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_, ++bound_, text.data(), text.size(), nullptr, SQLITE_UTF8));
  return *this;
}

bool Query::step() {
  errno = 0;
  int result = sqlite3_step(statement_);
  for (int tries = 0; database_.awaits_writer(result, tries); ++tries) {
    sqlite3_reset(statement_);
    result = sqlite3_step(statement_);
  }
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
  return result == SQLITE_ROW;
}

bool Query::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Access access) : path_(std::move(path)) {
  int flags = access == Access::kImmutable ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READWRITE;
  if (access == Access::kCreate) flags |= SQLITE_OPEN_CREATE;
  if (access == Access::kReadOnly) flags = SQLITE_OPEN_READONLY;
  const std::string name = access == Access::kImmutable ? frozen_uri(short_name(path_)) : short_name(path_);
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, literal_paths());
  connection_.reset(connection);
  check(result);
  set_busy_timeout(kBusyTimeoutMs);
}

Query Database::query(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    const auto prepare = [&] {
      return sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr);
    };
    int result = prepare();
    for (int tries = 0; awaits_writer(result, tries); ++tries) result = prepare();
    check(result);
    statement.reset(prepared);
  }
  return {*this, statement.get()};
}

void Database::execute(const char* sql) {
  errno = 0;
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

void Database::copy_to(const std::string& path) { run("VACUUM INTO ?", short_name(path)); }

void Database::set_busy_timeout(int milliseconds) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only passed on
  sqlite3_busy_handler(connection_.get(), wait_for_other_program, reinterpret_cast<void*>(std::intptr_t{milliseconds}));
}

void Database::defer_checkpoints() {
  const auto note_length = [](void* log_pages, sqlite3*, const char*, int pages) {
    *static_cast<int*>(log_pages) = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.get(), note_length, log_pages_.get());
}

bool Database::checkpoint_beyond(int pages) {
  if (*log_pages_ < pages) return false;
  sqlite3_wal_checkpoint(connection_.get(), nullptr);
  return true;
}

bool Database::awaits_writer(int result, int tries) const {
  constexpr int kPauseMs = 5;
  constexpr int kMostTries = 2000;
  if (result != SQLITE_READONLY || tries == kMostTries ||
      sqlite3_extended_errcode(connection_.get()) != SQLITE_READONLY_ROLLBACK)
    return false;
  sqlite3_sleep(kPauseMs);
  return true;
}

void Database::check(int result) const {
  if (result == SQLITE_OK) return;
  // SQLite records the system's error for only some failures.
  const int recorded = sqlite3_system_errno(connection_.get());
  const int cause = recorded != 0 ? recorded : errno;
  const bool system_failure = result == SQLITE_IOERR || result == SQLITE_CANTOPEN;
  const bool cannot_grow = sqlite3_extended_errcode(connection_.get()) == SQLITE_IOERR_SHMSIZE;
  if (result == SQLITE_FULL || cannot_grow ||
      (system_failure && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG))) {
    throw StorageError(fmt::format(
        "the disk is full: cannot write {}\nNothing stored is lost. Free some space, then run the same command again.",
        path_));
  }
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
    throw DamageError(fmt::format("{} is damaged, or is no trimtab journal ({}){}", path_, sqlite3_errstr(result),
                                  path_.ends_with("/journal.sqlite") ? kRepairAdvice : ""));
  }
  if (result == SQLITE_BUSY) throw BusyError(fmt::format("cannot use {}: another program keeps it locked", path_));
  throw StorageError(fmt::format(
      "cannot use {}: {}", path_,
      system_failure && cause != 0 ? std::generic_category().message(cause) : sqlite3_errmsg(connection_.get())));
}

Transaction::Transaction(Database& database, Purpose purpose) : database_(database) {
  database_.query(purpose == Purpose::kWrite ? "BEGIN IMMEDIATE" : "BEGIN").step();
}

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { database_.query("COMMIT").step(); }

}  // namespace trimtab
