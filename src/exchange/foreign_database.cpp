#include "exchange/foreign_database.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "core/error.h"
#include "core/unicode.h"
#include "exchange/nni_results.h"
#include "os/file.h"
#include "os/process.h"
#include "os/socket.h"

namespace trimtab {
namespace {

constexpr std::array kCompanions = {"-wal", "-journal"};

// The file's first bytes. Empty for a path that is no readable file.
std::string start_of(const std::string& path) try {
  constexpr std::size_t kLength = 1024;
  std::string start(kLength, '\0');
  start.resize(os::is_file(path) ? os::File::open_to_read(path).read(start) : 0);
  return start;
} catch (const os::Error&) {
  return "";
}

bool is_sqlite(const std::string& path) { return start_of(path).starts_with("SQLite format 3"); }

bool is_optuna_journal(const std::string& path) {
  const std::string start = decode_unicode(start_of(path));
  return start.starts_with(R"({"op_code")") ||
         (start.find(R"("op_code")") != std::string::npos && start.find(R"("worker_id")") != std::string::npos);
}

std::string database_in(const std::string& folder) {
  for (const char* name : {"/db/nni.sqlite", "/nni.sqlite", "/experiment/db/nni.sqlite"}) {
    if (os::is_file(folder + name)) return folder + name;
  }
  throw InputError(
      printable(fmt::format("'{}' is a folder, but not one of NNI's experiments: it has no db/nni.sqlite", folder)));
}

}  // namespace

bool exchange::has_column(Database& database, std::string_view table, std::string_view column) {
  return database.query("SELECT 1 FROM pragma_table_info(?) WHERE name = ?").bind(table).bind(column).step();
}

template <typename Read>
auto ForeignDatabase::guarded(Read read) {
  const auto refusal = [this](std::string_view cause) {
    return InputError(printable(fmt::format("cannot import {}: {}", path_, cause)));
  };
  try {
    return read();
  } catch (const DamageError&) {
    throw refusal("the file is damaged, or was cut short");
  } catch (const StorageError& error) {
    throw refusal(error.what());
  } catch (const FormatError& error) {
    throw refusal(std::string("one of its records is damaged: ") + error.what());
  }
}

std::unique_ptr<ForeignDatabase> ForeignDatabase::open(const std::string& path,
                                                       const std::optional<std::string>& study) {
  constexpr std::string_view kScheme = "sqlite:///";  // as Optuna names a storage
  const std::string given = path.starts_with(kScheme) ? path.substr(kScheme.size()) : path;
  const std::string file = os::is_directory(given) ? database_in(given) : given;
  if (file == path && !is_sqlite(file) && !is_optuna_journal(file)) return nullptr;
  return std::unique_ptr<ForeignDatabase>(new ForeignDatabase(file, study));
}

// A database with a log beside it is copied: the file alone is incomplete, and reading both in place writes to them.
ForeignDatabase::ForeignDatabase(std::string path, const std::optional<std::string>& study) : path_(std::move(path)) {
  if (is_optuna_journal(path_)) {
    guarded([&] {
      Database& database = database_.emplace(":memory:", Database::Access::kCreate);
      exchange::optuna_journal::replay(decode_unicode(os::read_file(path_)), database);
      optuna_study_ = exchange::optuna_database::find_study(database, study);
    });
    return;
  }
  const std::string real = os::exists(path_) ? os::real_path(path_) : path_;
  if (os::exists(real + kCompanions[0]) || os::exists(real + kCompanions[1])) {
    const std::string named = os::environment_variable("TMPDIR").value_or("");
    scratch_ = (named.empty() ? os::runtime_dir() : named) + "/trimtab-import-XXXXXX";
    if (mkdtemp(scratch_.data()) == nullptr) os::fail("make", scratch_);
  }
  try {
    for (const char* suffix : {"", kCompanions[0], kCompanions[1]}) {
      if (!scratch_.empty() && os::exists(real + suffix))
        os::write_file(scratch_ + "/copy" + suffix, os::read_file(real + suffix));
    }
    guarded([&] {
      Database& database = scratch_.empty() ? database_.emplace(real, Database::Access::kImmutable)
                                            : database_.emplace(scratch_ + "/copy", Database::Access::kExisting);
      if (exchange::has_column(database, "studies", "study_name")) {
        optuna_study_ = exchange::optuna_database::find_study(database, study);
      } else if (!exchange::has_column(database, "TrialJobEvent", "trialJobId")) {
        throw StorageError(": it is a database of neither NNI nor Optuna; for trimtab's own, use `trimtab export`");
      } else if (study) {
        throw InputError("--study is for Optuna's databases, and this is NNI's");
      }
    });
  } catch (...) {
    if (!scratch_.empty()) os::remove_tree(scratch_);
    throw;
  }
}

ForeignDatabase::~ForeignDatabase() {
  database_.reset();
  try {
    if (!scratch_.empty()) os::remove_tree(scratch_);
  } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): it is a temporary folder
  }
}

Value ForeignDatabase::profile() {
  return guarded([this] { return optuna_study_ ? Value() : exchange::nni_database::profile(*database_); });
}

Spec ForeignDatabase::outline() {
  return guarded([this] {
    if (optuna_study_) return exchange::optuna_database::outline(*database_, *optuna_study_);
    const Value stored = exchange::nni_database::profile(*database_);
    Spec spec = exchange::nni::outline_of(stored["params"]);
    if (spec.name.empty()) spec.name = config::name_for_folder(stored["id"].as_string());
    return spec;
  });
}

ImportedTrials ForeignDatabase::trials(const Spec& spec) {
  std::vector<std::string> warnings;
  const Spec own = outline();
  if (own.objectives.front().goal != spec.objectives.front().goal) {
    warnings.push_back(
        printable(fmt::format("{} was to {} its results, and this sweep is to do the opposite", path_,
                              own.objectives.front().goal == Objective::Goal::kMaximize ? "maximize" : "minimize")));
  }
  auto rows = guarded([&] {
    return optuna_study_ ? exchange::optuna_database::rows(*database_, *optuna_study_, spec)
                         : exchange::nni_database::rows(*database_, spec);
  });
  ImportedTrials imported = exchange::import_rows(path_, std::move(rows), spec);
  imported.warnings.insert(imported.warnings.end(), warnings.begin(), warnings.end());
  return imported;
}

}  // namespace trimtab
