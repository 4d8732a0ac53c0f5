#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cctype>
#include <cerrno>
#include <system_error>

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

}  // namespace

Query::~Query() { sqlite3_reset(statement_); }

Query& Query::bind(std::int64_t number) {
  database_.check(sqlite3_bind_int64(statement_, ++bound_, number));
  return *this;
}

Query& Query::bind(std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_, ++bound_, text.data(), text.size(), nullptr, SQLITE_UTF8));
  return *this;
}

Query& Query::bind_null() {
  database_.check(sqlite3_bind_null(statement_, ++bound_));
  return *this;
}

bool Query::step() {
  errno = 0;
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
  return result == SQLITE_ROW;
}

bool Query::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Access access) : path_(std::move(path)) {
  int flags = access == Access::kFrozen ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READWRITE;
  if (access == Access::kCreate) flags |= SQLITE_OPEN_CREATE;
  const std::string name = access == Access::kFrozen ? frozen_uri(path_) : path_;
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(result);
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
}

Query Database::query(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr));
    statement.reset(prepared);
  }
  return {*this, statement.get()};
}

void Database::execute(const char* sql) {
  errno = 0;
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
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
    throw StorageError(fmt::format("{} is damaged, or is no trimtab journal ({})", path_, sqlite3_errstr(result)));
  }
  throw StorageError(fmt::format(
      "cannot use {}: {}", path_,
      system_failure && cause != 0 ? std::generic_category().message(cause) : sqlite3_errmsg(connection_.get())));
}

Transaction::Transaction(Database& database) : database_(database) { database_.query("BEGIN").step(); }

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { database_.query("COMMIT").step(); }

}  // namespace trimtab
