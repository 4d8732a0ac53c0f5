// Optuna's RDBStorage on SQLite, from release 2.4 on. Numbers are read through quote(), which keeps all their digits.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>

#include "config/load.h"
#include "core/error.h"
#include "core/json.h"
#include "exchange/foreign_database.h"

namespace trimtab::exchange::optuna_database {
namespace {

// Since Optuna 3.0, the next column marks a number that is not finite. Before that, NaN was stored as NULL.
double number_in(const Query& row, int column) {
  const std::string_view type = row.text(column + 1);
  if (type == "INF_POS" || type == "INF_NEG") return type == "INF_POS" ? INFINITY : -INFINITY;
  std::string_view text = row.text(column);
  if (text.size() > 2 && text.starts_with('\'')) text = text.substr(1, text.size() - 2);  // from a journal file
  if (text.ends_with("e+999")) return text.starts_with('-') ? -INFINITY : INFINITY;
  return parse_number(text).value_or(NAN);
}

// Optuna stores UTC from release 5 on, and stored local time before. It marks neither in a database, which names only
// the release that made it. A journal file has no such record, and marks UTC.
bool stores_utc(Database& database) {
  if (!has_column(database, "version_info", "library_version")) return false;
  Query row = database.query("SELECT library_version FROM version_info");
  return row.step() && parse_integer(row.text(0).substr(0, row.text(0).find('.'))) >= 5;
}

Millis time_in(std::string_view text, bool unmarked_is_utc) {
  std::tm parts{};
  constexpr std::string_view kUtc = "+00:00";
  const bool is_utc = unmarked_is_utc || text.ends_with(kUtc);
  if (text.ends_with(kUtc)) text.remove_suffix(kUtc.size());
  std::string copy(text);
  std::ranges::replace(copy, 'T', ' ');
  const char* rest = strptime(copy.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest == nullptr) return 0;
  parts.tm_isdst = -1;
  return ((is_utc ? timegm(&parts) : std::mktime(&parts)) * 1000) +
         std::llround(parse_number(std::string("0") + rest).value_or(0) * 1000);
}

// One of Optuna's distributions, as a parameter in trimtab's format.
Value definition_of(const Value& distribution) {
  const Value& attributes = distribution.at("attributes");
  if (const Value* choices = attributes.find("choices"))
    return Value::map({{"type", "choice"}, {"values", choices->as_list()}});
  const std::string& name = distribution.at("name").as_string();
  return Value::map({{"type", name.starts_with("Int") ? "int" : "float"},
                     {"low", attributes.at("low").as_number()},
                     {"high", attributes.at("high").as_number()},
                     {"log", attributes["log"].is_true() || name.find("Log") != std::string::npos},
                     {"step", attributes[attributes.find("q") != nullptr ? "q" : "step"]}});
}

// A study may change a parameter's range as it goes on.
void widen(Value& known, const Value& other) {
  if (known["type"] != other["type"]) return;
  if (Value* options = known.find("values")) {
    for (const Value& option : other["values"].items()) {
      if (std::ranges::count(options->as_list(), option) == 0) options->push(option);
    }
    return;
  }
  if (known["step"] != other["step"] || known["low"] != other["low"]) known.erase("step");
  known.set("low", std::min(known["low"].as_number(), other["low"].as_number()));
  known.set("high", std::max(known["high"].as_number(), other["high"].as_number()));
  known.set("log", known["log"].is_true() && other["log"].is_true());
}

Value value_under(const Value& definition, double stored) {
  if (definition["type"] == "float") return stored;
  if (!(std::abs(stored) < 0x1p62)) throw FormatError("a parameter has no value");
  if (definition["type"] == "int") return std::llround(stored);
  const Value::List& options = definition["values"].items();
  if (stored < 0 || stored >= static_cast<double>(options.size()))
    throw FormatError("a parameter is none of its choices");
  return options[static_cast<std::size_t>(stored)];
}

using Rows = std::map<std::int64_t, TrialRow>;  // by Optuna's trial_id

void read_parameters(Database& database, std::int64_t study, const Spec& spec, Rows& rows) {
  Query query = database.query(
      "SELECT trial_id, param_name, quote(param_value), '', distribution_json FROM trial_params "
      "JOIN trials USING (trial_id) WHERE study_id = ? ORDER BY param_id");
  for (query.bind(study); query.step();) {
    const Value value = value_under(definition_of(parse_json(query.text(4))), number_in(query, 2));
    put_parameters(rows[query.integer(0)], Value::map({{valid_utf8(query.text(1)), value}}), spec.space);
  }
}

void read_attributes(Database& database, std::int64_t study, Rows& rows) {
  Query query = database.query(
      "SELECT trial_id, key, value_json FROM trial_user_attributes JOIN trials USING (trial_id) WHERE study_id = ?");
  for (query.bind(study); query.step();) {
    const Value flat = flatten_metrics(Value::map({{valid_utf8(query.text(1)), parse_json(query.text(2))}}));
    for (const auto& [name, value] : flat.members()) rows[query.integer(0)].metrics.set(name, value);
  }
}

// Rows are read in the order of their keys, so that a value of set_constraint replaces that of constraints_func,
// as in Optuna.
void read_constraints(Database& database, std::int64_t study, Rows& rows) {
  Query query = database.query(
      "SELECT trial_id, key, value_json FROM trial_system_attributes JOIN trials USING (trial_id) WHERE study_id = ? "
      "AND key LIKE 'constraints%' AND state NOT IN ('RUNNING', 'WAITING') ORDER BY key");
  for (query.bind(study); query.step();) {
    if (const auto column = optuna_constraint_column(valid_utf8(query.text(1))))
      rows[query.integer(0)].put(*column, parse_json(query.text(2)));
  }
}

void read_curves(Database& database, std::int64_t study, const std::string& metric, Rows& rows) {
  Query query =
      database.query(has_column(database, "trial_intermediate_values", "intermediate_value_type")
                         ? "SELECT trial_id, step, quote(intermediate_value), intermediate_value_type FROM "
                           "trial_intermediate_values JOIN trials USING (trial_id) WHERE study_id = ? ORDER BY step"
                         : "SELECT trial_id, step, quote(intermediate_value), '' FROM "
                           "trial_intermediate_values JOIN trials USING (trial_id) WHERE study_id = ? ORDER BY step");
  for (query.bind(study); query.step();) {
    TrialRow& row = rows[query.integer(0)];
    row.step = std::max<std::int64_t>(query.integer(1), 0);
    row.values = {number_in(query, 2)};
    Value* curve = row.history.find("curve");
    (curve != nullptr ? *curve : row.history.set("curve", {}))
        .push(Value::map({{"step", row.step}, {"metrics", Value::map({{metric, row.values.front()}})}}));
  }
}

void read_values(Database& database, std::int64_t study, const Spec& spec, Rows& rows) {
  Query query = database.query(has_column(database, "trial_values", "value_type")
                                   ? "SELECT trial_id, objective, quote(value), value_type FROM trial_values JOIN "
                                     "trials USING (trial_id) WHERE study_id = ?"
                                   : "SELECT trial_id, objective, quote(value), '' FROM trial_values JOIN trials USING "
                                     "(trial_id) WHERE study_id = ?");
  for (query.bind(study); query.step();) {
    TrialRow& row = rows[query.integer(0)];
    const auto objective = static_cast<std::size_t>(query.integer(1));
    if (objective < spec.objectives.size())
      row.put({.role = Column::Role::kValue, .objective = objective}, number_in(query, 2));
    if (row.state == "COMPLETE") row.history.set("final", true);
  }
}

}  // namespace

std::int64_t find_study(Database& database, const std::optional<std::string>& name) {
  if (!has_column(database, "study_directions", "direction"))
    throw StorageError(": it is from before Optuna 2.4; run `optuna storage upgrade` on a copy");
  std::vector<std::string> names;
  std::int64_t id = 0;
  for (Query rows = database.query("SELECT study_id, study_name FROM studies ORDER BY study_id"); rows.step();) {
    id = rows.integer(0);
    if (name == names.emplace_back(valid_utf8(rows.text(1)))) return id;
  }
  if (!name && names.size() == 1) return id;
  if (names.empty()) throw StorageError(": it holds no study");
  throw StorageError(fmt::format(": name one of its studies with --study: {}", join(names, ", ")));
}

Spec outline(Database& database, std::int64_t study) {
  Spec spec;
  if (Query row = database.query("SELECT study_name FROM studies WHERE study_id = ?"); row.bind(study).step())
    spec.name = config::name_for_folder(valid_utf8(row.text(0)));
  std::vector<std::string> names;
  if (Query row = database.query(
          "SELECT value_json FROM study_system_attributes WHERE study_id = ? AND key = 'study:metric_names'");
      row.bind(study).step())
    names = parse_json(row.text(0)).strings();
  Query directions = database.query("SELECT direction FROM study_directions WHERE study_id = ? ORDER BY objective");
  for (directions.bind(study); directions.step();) {
    const std::size_t index = spec.objectives.size();
    const std::string unnamed = index == 0 ? "value" : fmt::format("value_{}", index);
    spec.objectives.push_back({index < names.size() ? names[index] : unnamed, directions.text(0) == "MAXIMIZE"
                                                                                  ? Objective::Goal::kMaximize
                                                                                  : Objective::Goal::kMinimize});
  }
  if (spec.objectives.empty()) throw FormatError("the study has no direction");

  // One bound for all: Optuna lets a trial leave a constraint out, and here that would break it.
  Rows constrained;
  read_constraints(database, study, constrained);
  if (std::ranges::any_of(constrained, [](const auto& row) { return !row.second.constraints.is_null(); }))
    spec.constraints.push_back({.metric = kViolationMetric});

  Value space = Value::map();
  Query distributions = database.query(
      "SELECT param_name, distribution_json FROM trial_params JOIN trials USING (trial_id) WHERE study_id = ? "
      "GROUP BY 1, 2 ORDER BY min(param_id)");
  for (distributions.bind(study); distributions.step();) {
    const std::string name = valid_utf8(distributions.text(0));
    const Value definition = definition_of(parse_json(distributions.text(1)));
    widen(space.find(name) != nullptr ? *space.find(name) : space.set(name, definition), definition);
  }
  try {
    spec.space = load_space(space);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the trials are then shown without one
  }
  return spec;
}

std::vector<TrialRow> rows(Database& database, std::int64_t study, const Spec& spec) {
  Rows by_id;
  const bool is_utc = stores_utc(database);
  Query trials = database.query(
      "SELECT trial_id, number, state, datetime_start, datetime_complete FROM trials WHERE study_id = ?");
  for (trials.bind(study); trials.step();) {
    by_id[trials.integer(0)] = {.state = valid_utf8(trials.text(2)),
                                .history = Value::map({{"label", std::to_string(trials.integer(1))},
                                                       {"started", time_in(trials.text(3), is_utc)},
                                                       {"ended", time_in(trials.text(4), is_utc)}})};
  }
  read_parameters(database, study, spec, by_id);
  read_attributes(database, study, by_id);
  read_constraints(database, study, by_id);
  read_curves(database, study, spec.objectives.front().metric, by_id);
  read_values(database, study, spec, by_id);
  std::vector<TrialRow> rows;
  rows.reserve(by_id.size());
  for (auto& [id, row] : by_id) {
    // The study's own value counts, also where an attribute has the objective's name.
    for (std::size_t index = 0; index < row.values.size(); ++index)
      row.metrics.set(spec.objectives[index].metric, row.values[index]);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace trimtab::exchange::optuna_database
