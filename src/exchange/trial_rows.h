#pragma once
// What the readers of trial files share: the meaning of a column, and a trial as its file gives it.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"
#include "document/diagnostics.h"
#include "exchange/trial_table.h"

namespace trimtab::exchange {

inline constexpr std::size_t kMostColumns = 20'000;

// The metric that holds the most by which an imported trial broke one of its source's constraints; 0 if it broke none.
inline constexpr const char* kViolationMetric = "constraint_violation";

// What one column of a table, or one key of a trial's object, holds.
struct Column {
  enum class Role : std::uint8_t { kIgnored, kParam, kMetric, kValue, kState, kStep, kConstraint };

  Role role = Role::kIgnored;
  std::string name;           // of the parameter, metric or constraint; empty for a list of constraints
  std::size_t objective = 0;  // for kValue: the index of the objective
  bool recognised = true;     // false for a name that is taken for a metric because it is nothing else
};

// "Val Loss" and "val_loss" are one heading, and both give valloss.
std::string heading_word(std::string_view heading);

// For the key of a system attribute in which Optuna keeps constraints; nullopt for any other.
std::optional<Column> optuna_constraint_column(std::string_view key);

// The columns of a table, or the keys of an object, by their headings.
std::vector<Column> classify_columns(const std::vector<std::string>& headings, const Spec& spec);

// One trial as its file gives it, before it is checked against the spec.
struct TrialRow {
  std::size_t offset = 0;  // in the source
  Params params = Value::map();
  Value metrics = Value::map();
  std::vector<Value> values;  // by objective; may be short
  Value constraints;          // by name, as Optuna has them: above 0 is broken
  Value state;
  Value step;
  Value history;  // as in PastTrial

  void put(const Column& column, Value value);
};

// Takes parameters as a trial would receive them. Text is read as the number it spells.
void put_parameters(TrialRow& row, const Value& given, const Space& space);

// Imports rows from a database. `source` names them in messages, with each row's number in place of a line.
ImportedTrials import_rows(const std::string& source, std::vector<TrialRow> rows, const Spec& spec);

// Visits a file's rows, the same ones each time, and reports their mistakes the first time.
using RowVisitor = std::function<void(TrialRow)>;
using TrialRows = std::function<void(const RowVisitor&)>;

// The arguments of csv_rows and json_rows must outlive the result.
TrialRows csv_rows(const Source& source, const Spec& spec, Diagnostics& diagnostics);
// Reads a list of objects, objects one after another, or a table in one object.
TrialRows json_rows(const Source& source, const Spec& spec, Diagnostics& diagnostics);

}  // namespace trimtab::exchange
