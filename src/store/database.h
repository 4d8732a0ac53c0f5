#pragma once
// A thin layer over SQLite: ownership, and errors that say what to do.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace trimtab {

// A database cannot be read or written. The message is meant for the user.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr const char* kRepairAdvice = "\n`trimtab repair` rescues what it still holds, and keeps the original.";

// A database's content is corrupt.
class DamageError : public StorageError {
 public:
  using StorageError::StorageError;
};

// Another connection has kept its lock for longer than this one waits.
class BusyError : public StorageError {
 public:
  using StorageError::StorageError;
};

// A text that differs between any two files that exist at the same time. Empty if there is no file at the path.
std::string identity_of(const std::string& path);

class Database;

// One use of a prepared statement. Bound text must outlive it.
class Query {
 public:
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  // Nullopt binds NULL.
  Query& bind(std::optional<std::int64_t> number);
  Query& bind(std::string_view text);
  // True while there is a row to read.
  bool step();

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  friend class Database;
  Query(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

  const Database& database_;
  sqlite3_stmt* statement_;
  int bound_ = 0;
};

// One connection to an SQLite file, for one thread at a time. All failures throw StorageError.
class Database {
 public:
  // How to open the file.
  enum class Access : std::uint8_t {
    kCreate,
    kExisting,
    kReadOnly,   // never rolls back another's write, and waits for one whose lock it cannot see
    kImmutable,  // writes no byte anywhere; correct only while nothing else has the file open
  };

  Database(std::string path, Access access);

  // `sql` is a literal: statements are prepared once and found again by its address.
  Query query(const char* sql);
  // Runs a query that gives no rows, with these values for its parameters.
  void run(const char* sql, const auto&... values) {
    Query statement = query(sql);
    (statement.bind(values), ...);
    statement.step();
  }
  void execute(const char* sql);
  // Writes a compact copy to a path that does not exist.
  void copy_to(const std::string& path);
  void set_busy_timeout(int milliseconds);
  // From now on no commit copies the write-ahead log into the file, and only `checkpoint_beyond` does.
  void defer_checkpoints();
  // Copies the log into the file if the last commit left it with that many pages, and returns whether it tried. A
  // failure leaves the log as it is.
  bool checkpoint_beyond(int pages);
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  friend class Query;
  friend class Transaction;
  // The deleter for SQLite's handles.
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int result) const;
  // Pauses and returns true if a kReadOnly connection has met a write in progress, and has not yet waited for long.
  bool awaits_writer(int result, int tries) const;

  std::string path_;
  std::unique_ptr<int> log_pages_ = std::make_unique<int>();  // SQLite keeps its address
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

// A transaction that rolls back unless it is committed.
class Transaction {
 public:
  // kWrite takes the write lock at once.
  enum class Purpose : std::uint8_t { kRead, kWrite };

  explicit Transaction(Database& database, Purpose purpose = Purpose::kRead);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
};

}  // namespace trimtab
