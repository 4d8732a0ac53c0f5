// Optuna's JournalFileBackend: one operation on each line. They are replayed into the tables that its SQLite storage
// has, so that one reader serves both.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "exchange/foreign_database.h"

namespace trimtab::exchange::optuna_journal {
namespace {

enum class Operation : std::uint8_t {
  kCreateStudy,
  kDeleteStudy,
  kStudyUserAttribute,
  kStudySystemAttribute,
  kCreateTrial,
  kParameter,
  kStateAndValues,
  kIntermediateValue,
  kTrialUserAttribute,
  kTrialSystemAttribute,
};

constexpr std::array<std::string_view, 5> kStateNames = {"RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING"};
constexpr std::int64_t kMaximize = 2;

constexpr const char* kTables = R"(
  CREATE TABLE studies (study_id INTEGER PRIMARY KEY, study_name);
  CREATE TABLE study_directions (study_id, objective, direction);
  CREATE TABLE study_system_attributes (study_id, key, value_json, UNIQUE (study_id, key));
  CREATE TABLE trials (trial_id INTEGER PRIMARY KEY, study_id, number, state, datetime_start, datetime_complete);
  CREATE TABLE trial_params (param_id INTEGER PRIMARY KEY, trial_id, param_name, param_value, distribution_json,
                             UNIQUE (trial_id, param_name));
  CREATE TABLE trial_user_attributes (trial_id, key, value_json, UNIQUE (trial_id, key));
  CREATE TABLE trial_system_attributes (trial_id, key, value_json, UNIQUE (trial_id, key));
  CREATE TABLE trial_intermediate_values (trial_id, step, intermediate_value, UNIQUE (trial_id, step));
  CREATE TABLE trial_values (trial_id, objective, value, UNIQUE (trial_id, objective));
)";
constexpr const char* kSetUserAttribute = "REPLACE INTO trial_user_attributes VALUES (?, ?, ?)";
constexpr const char* kSetSystemAttribute = "REPLACE INTO trial_system_attributes VALUES (?, ?, ?)";

// Optuna's processes append operations unchecked, and all skip the same invalid ones on reading. So does this replay.
class Replay {
 public:
  explicit Replay(Database& database) : database_(database) {}

  void apply(const Value& entry) {
    const std::int64_t code = entry.at("op_code").as_int();
    if (code < 0 || code > static_cast<std::int64_t>(Operation::kTrialSystemAttribute))
      throw FormatError(fmt::format("operation {} is not known", code));
    const auto operation = static_cast<Operation>(code);
    if (operation == Operation::kCreateStudy) return create_study(entry);
    if (operation > Operation::kCreateTrial) return change_trial(operation, entry);
    const std::int64_t study = entry.at("study_id").as_int();
    if (!studies_.contains(study)) return;
    if (operation == Operation::kCreateTrial) return create_trial(study, entry);
    if (operation == Operation::kDeleteStudy) {
      studies_.erase(study);
      database_.run("DELETE FROM studies WHERE study_id = ?", study);
    }
    for (const auto& [key, value] : entry["system_attr"].members())
      database_.run("REPLACE INTO study_system_attributes VALUES (?, ?, ?)", study, key, to_json(value));
  }

 private:
  struct Study {
    std::string name;
    std::int64_t trials = 0;
  };

  // A number is stored as text, which keeps every digit, and also infinity and NaN.
  static std::string exact(const Value& number) { return fmt::format("{}", number.as_number()); }

  void create_study(const Value& entry) {
    const std::string& name = entry.at("study_name").as_string();
    if (std::ranges::any_of(studies_, [&name](const auto& other) { return other.second.name == name; })) return;
    const std::int64_t study = next_study_++;
    studies_[study] = {name};
    database_.run("INSERT INTO studies VALUES (?, ?)", study, name);
    for (std::int64_t index = 0; const Value& direction : entry.at("directions").as_list()) {
      database_.run("INSERT INTO study_directions VALUES (?, ?, ?)", study, index++,
                    std::string_view(direction.as_int() == kMaximize ? "MAXIMIZE" : "MINIMIZE"));
    }
  }

  void create_trial(std::int64_t study, const Value& entry) {
    const std::int64_t trial = next_trial_++;
    database_.run("INSERT INTO trials VALUES (?, ?, ?, 'RUNNING', '', '')", trial, study, studies_.at(study).trials++);
    open_trials_.insert(trial);
    for (const auto& [name, value] : entry["params"].members())
      set_parameter(trial, name, value, entry.at("distributions").at(name));
    set_attributes(kSetUserAttribute, trial, entry["user_attrs"]);
    set_attributes(kSetSystemAttribute, trial, entry["system_attrs"]);
    for (const auto& [step, value] : entry["intermediate_values"].members())
      set_intermediate(trial, parse_integer(step).value_or(0), value);
    set_state(trial, entry);
  }

  void change_trial(Operation operation, const Value& entry) {
    const std::int64_t trial = entry.at("trial_id").as_int();
    if (!open_trials_.contains(trial)) return;
    if (operation == Operation::kParameter) {
      set_parameter(trial, entry.at("param_name").as_string(), entry.at("param_value_internal"),
                    entry.at("distribution"));
    } else if (operation == Operation::kStateAndValues) {
      set_state(trial, entry);
    } else if (operation == Operation::kIntermediateValue) {
      set_intermediate(trial, entry.at("step").as_int(), entry.at("intermediate_value"));
    } else if (operation == Operation::kTrialUserAttribute) {
      set_attributes(kSetUserAttribute, trial, entry.at("user_attr"));
    } else {
      set_attributes(kSetSystemAttribute, trial, entry.at("system_attr"));
    }
  }

  void set_parameter(std::int64_t trial, const std::string& name, const Value& value, const Value& distribution) {
    database_.run("REPLACE INTO trial_params VALUES (NULL, ?, ?, ?, ?)", trial, name, exact(value),
                  distribution.as_string());
  }

  void set_attributes(const char* sql, std::int64_t trial, const Value& attributes) {
    for (const auto& [key, value] : attributes.members()) database_.run(sql, trial, key, to_program_json(value));
  }

  void set_intermediate(std::int64_t trial, std::int64_t step, const Value& value) {
    database_.run("REPLACE INTO trial_intermediate_values VALUES (?, ?, ?)", trial, step, exact(value));
  }

  void set_state(std::int64_t trial, const Value& entry) {
    const auto index = static_cast<std::size_t>(entry["state"].maybe_int().value_or(0));
    if (index >= kStateNames.size()) throw FormatError("a trial's state is not known");
    const std::string_view state = kStateNames.at(index);
    database_.run("UPDATE trials SET state = ? WHERE trial_id = ?", state, trial);
    if (const Value& start = entry["datetime_start"]; start.is_string())
      database_.run("UPDATE trials SET datetime_start = ? WHERE trial_id = ?", start.as_string(), trial);
    if (const Value& end = entry["datetime_complete"]; end.is_string())
      database_.run("UPDATE trials SET datetime_complete = ? WHERE trial_id = ?", end.as_string(), trial);
    const Value::List values = entry["value"].is_null() ? entry["values"].items() : Value::List{entry["value"]};
    for (std::size_t objective = 0; objective < values.size(); ++objective)
      database_.run("REPLACE INTO trial_values VALUES (?, ?, ?)", trial, static_cast<std::int64_t>(objective),
                    exact(values[objective]));
    if (state != "RUNNING" && state != "WAITING") open_trials_.erase(trial);
  }

  Database& database_;
  std::map<std::int64_t, Study> studies_;
  std::set<std::int64_t> open_trials_;
  std::int64_t next_study_ = 0;
  std::int64_t next_trial_ = 0;
};

}  // namespace

void replay(std::string_view text, Database& database) {
  database.execute(kTables);
  Replay replay(database);
  const std::vector<std::string> lines = split(text, '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (trim(lines[index]).empty()) continue;
    try {
      replay.apply(parse_json(lines[index]));
    } catch (const FormatError& error) {
      // A last line without its end is one that a worker is still writing.
      if (index == 0 || index + 1 < lines.size())
        throw FormatError(fmt::format("line {}: {}", index + 1, error.what()));
    }
  }
}

}  // namespace trimtab::exchange::optuna_journal
