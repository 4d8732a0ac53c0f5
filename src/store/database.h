#pragma once
// A thin layer over SQLite: ownership, and errors that say what to do.
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace trimtab {

class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Database;

// One use of a prepared statement. Bound text must outlive it.
class Query {
 public:
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  Query& bind(std::int64_t number);
  Query& bind(std::string_view text);
  Query& bind_null();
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

// All failures throw StorageError.
class Database {
 public:
  enum class Access : std::uint8_t {
    kCreate,
    kExisting,
    kFrozen,  // reads without writing a byte anywhere; right only while nothing else has the file open
  };

  Database(std::string path, Access access);

  // `sql` is a literal: statements are prepared once and found again by its address.
  Query query(const char* sql);
  void execute(const char* sql);
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  friend class Query;
  friend class Transaction;
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
};

}  // namespace trimtab
