#pragma once
// Other tuners' SQLite and journal files, as sources of finished trials.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/load.h"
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

  // A spec that the file's trials fit, with a name, objectives and a space, but no command.
  [[nodiscard]] Spec outline();
  [[nodiscard]] ImportedTrials trials(const Spec& spec);
  // An NNI experiment's latest profile, as NNI's REST API gives it. Null for other files.
  [[nodiscard]] Value profile();

 private:
  ForeignDatabase(std::string path, const std::optional<std::string>& study);
  template <typename Read>
  auto guarded(Read read);

  std::string path_;
  std::string scratch_;  // a temporary folder with a copy of the file, if that is in use
  std::optional<Database> database_;
  std::optional<std::int64_t> optuna_study_;
};

}  // namespace trimtab

namespace trimtab::exchange {

// The readers behind ForeignDatabase, each in the file of its name. They may also throw StorageError and FormatError.
namespace nni_database {
Value profile(Database& database);
std::vector<TrialRow> rows(Database& database, const Spec& spec);
}  // namespace nni_database

namespace optuna_database {
std::int64_t find_study(Database& database, const std::optional<std::string>& name);
Spec outline(Database& database, std::int64_t study);
std::vector<TrialRow> rows(Database& database, std::int64_t study, const Spec& spec);
}  // namespace optuna_database

namespace optuna_journal {
// Fills an empty database with the tables that optuna_database reads.
void replay(std::string_view text, Database& database);
}  // namespace optuna_journal

bool has_column(Database& database, std::string_view table, std::string_view column);

}  // namespace trimtab::exchange
