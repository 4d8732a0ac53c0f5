#pragma once
// Other tuners' SQLite and journal files, as sources of finished trials.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exchange/trial_rows.h"
#include "exchange/trial_table.h"
#include "store/database.h"

namespace trimtab {

// One experiment or study in such a file. Every function throws InputError for a file that is damaged.
class ForeignDatabase {
 public:
  // Null for a path that is neither such a file nor a folder. `study` chooses among several. Nothing is ever
  // written to the file or beside it.
  static std::unique_ptr<ForeignDatabase> open(const std::string& path, const std::optional<std::string>& study);

  ForeignDatabase(const ForeignDatabase&) = delete;
  ForeignDatabase& operator=(const ForeignDatabase&) = delete;
  ~ForeignDatabase();

  // A sweep without a command that its trials fit: name, objectives and space.
  [[nodiscard]] Spec outline();
  [[nodiscard]] ImportedTrials trials(const Spec& spec);
  // For NNI's: its latest profile, as its REST API gives it. Else null.
  [[nodiscard]] Value profile();

 private:
  ForeignDatabase(std::string path, const std::optional<std::string>& study);
  template <typename Read>
  auto guarded(Read read);

  std::string path_;
  std::string scratch_;  // holds a copy, if the file is in use
  std::optional<Database> database_;
  std::optional<std::int64_t> optuna_study_;
};

// Each is defined in the file of its name. They throw StorageError and FormatError too.
namespace nni_database {
Value profile(Database& database);
std::vector<config::TrialRow> rows(Database& database, const Spec& spec);
}  // namespace nni_database

namespace optuna_database {
std::int64_t find_study(Database& database, const std::optional<std::string>& name);
Spec outline(Database& database, std::int64_t study);
std::vector<config::TrialRow> rows(Database& database, std::int64_t study, const Spec& spec);
}  // namespace optuna_database

namespace optuna_journal {
// Fills an empty database with the tables that optuna_database reads.
void replay(std::string_view text, Database& database);
}  // namespace optuna_journal

bool has_column(Database& database, std::string_view table, std::string_view column);

}  // namespace trimtab
