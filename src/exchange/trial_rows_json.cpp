#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "config/parameter_reader.h"
#include "core/error.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "core/text.h"
#include "document/diagnostics.h"
#include "exchange/nni_results.h"
#include "exchange/trial_rows.h"

namespace trimtab::exchange {
namespace {

using Role = Column::Role;

// Thrown for a JSON object that is meant as a table, but whose parts do not fit together.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

bool is_list_of_maps(const Value& value) {
  return value.is_list() && std::ranges::all_of(value.as_list(), &Value::is_map);
}

// Whether the value is a map with row numbers as keys, which is how pandas writes a column or a table's rows.
bool is_keyed_by_row(const Value& value) {
  return value.is_map() && !value.as_map().empty() &&
         std::ranges::all_of(value.as_map(), [](const Member& cell) { return parse_integer(cell.key).has_value(); });
}

template <typename Test>
Value::Map members_that(const Value& object, Test test) {
  Value::Map members;
  std::ranges::copy_if(object.as_map(), std::back_inserter(members), test, &Member::value);
  return members;
}

Value::List rows_of_lists(const Value::Map& columns) {
  Value::List rows(columns.front().value.as_list().size(), Value::map());
  for (const auto& [name, cells] : columns) {
    if (cells.as_list().size() != rows.size()) {
      throw TableError(fmt::format("the column '{}' has {}, but '{}' has {}", shortened(name),
                                   count_of(std::ssize(cells.as_list()), "value"), shortened(columns.front().key),
                                   rows.size()));
    }
    for (std::size_t index = 0; index < rows.size(); ++index)
      rows[index].as_map().push_back({name, cells.as_list()[index]});
  }
  return rows;
}

// The rows come in the order of their numbers, since JSON's keys have no order.
Value::List rows_of_indexed_columns(const Value::Map& columns) {
  std::map<std::int64_t, Value::Map> by_index;
  for (const auto& [name, cells] : columns) {
    for (const auto& [label, cell] : cells.as_map()) by_index[parse_integer(label).value_or(0)].push_back({name, cell});
  }
  Value::List rows;
  rows.reserve(by_index.size());
  for (auto& [index, cells] : by_index) rows.emplace_back(std::move(cells));
  return rows;
}

Value::List rows_under_headings(const Value::List& headings, const Value::List& lines) {
  if (!std::ranges::all_of(headings, &Value::is_string)) throw TableError("the table's columns have no names");
  Value::List rows;
  for (const Value& line : lines) {
    if (!line.is_list() || line.as_list().size() != headings.size()) {
      throw TableError(fmt::format("row {} of 'data' is not a list with a value for each of the {}", rows.size() + 1,
                                   count_of(std::ssize(headings), "column")));
    }
    Value::Map cells;
    for (std::size_t index = 0; index < headings.size(); ++index)
      cells.push_back({headings[index].as_string(), line.as_list()[index]});
    rows.emplace_back(std::move(cells));
  }
  return rows;
}

// json.dump(..., default=str) writes an array as NumPy prints it, with few digits and, if long, without its middle.
void refuse_printed_arrays(const Value& object) {
  if (!is_list_of_maps(object["params"])) return;
  for (const auto& [name, cells] : object.as_map()) {
    if (cells.is_string() && cells.as_string().starts_with('['))
      throw TableError(fmt::format("the column '{}' is an array printed as text, not a list", shortened(name)));
  }
}

// The rows, each a map, of an object that holds a whole table: a list under `trials`, a list for each column, what
// pandas writes with the `orient` columns, index, split or table, or one of those under `cv_results`. Nullopt for any
// other object. Throws TableError.
std::optional<Value::List> rows_of_table(const Value& object) {
  if (is_list_of_maps(object["trials"])) return object["trials"].as_list();
  if (object["schema"].is_map() && is_list_of_maps(object["data"])) return object["data"].as_list();
  if (object["columns"].is_list() && object["data"].is_list())
    return rows_under_headings(object["columns"].as_list(), object["data"].as_list());
  for (const char* key : {"cv_results", "cv_results_"}) {
    if (is_list_of_maps(object[key])) return object[key].as_list();
    if (object[key].is_map()) return rows_of_table(object[key]);
  }
  refuse_printed_arrays(object);
  // What a script saves beside scikit-learn's columns, such as the best score, is no column.
  if (is_list_of_maps(object["params"]) && !object["params"].as_list().empty())
    return rows_of_lists(members_that(object, &Value::is_list));
  if (is_keyed_by_row(object["params"]) && object["params"].as_map().front().value.is_map())
    return rows_of_indexed_columns(members_that(object, is_keyed_by_row));

  const Value::Map& members = object.members();
  if (members.empty()) return std::nullopt;
  if (is_keyed_by_row(object) && std::ranges::all_of(members, &Value::is_map, &Member::value)) {
    Value::List rows;
    for (const Member& row : members) rows.push_back(row.value);
    return rows;
  }
  if (std::ranges::all_of(members, is_keyed_by_row, &Member::value)) return rows_of_indexed_columns(members);
  // One trial has nothing but lists only if its results are the list `values`.
  if (std::ranges::all_of(members, &Value::is_list, &Member::value) && object.find("values") == nullptr)
    return rows_of_lists(members);
  return std::nullopt;
}

// pandas writes JSON with ten decimals, which most options of a logarithmic grid exceed.
Value unrounded(const Parameter& parameter, const Value& value) {
  constexpr double kRounding = 0.51e-10;
  if (value.type() != Value::Type::kFloat || value.as_number() == 0 || parameter.from_value(value)) return value;
  const auto is_near = [&value](const Value& option) {
    return option.is_number() && std::abs(option.as_number() - value.as_number()) <= kRounding;
  };
  const Value::List& options = parameter.values;
  return std::ranges::count_if(options, is_near) == 1 ? *std::ranges::find_if(options, is_near) : value;
}

// {"model": {"depth": 3}} gives model.depth where the space has such names. Text is read as the number it spells.
void put_parameter(TrialRow& row, const std::string& name, const Value& value, const Space& space) {
  const auto index = space.index_of(name);
  const auto lies_within = [prefix = name + "."](const Parameter& other) { return other.name.starts_with(prefix); };
  if (!index && value.is_map() && std::ranges::any_of(space.parameters(), lies_within)) {
    for (const auto& [key, inner] : value.as_map()) put_parameter(row, fmt::format("{}.{}", name, key), inner, space);
  } else if (index && value.is_string()) {
    const Value typed = config::value_for(space[*index], value.as_string());
    row.params.set(name, space[*index].is_numeric() || space[*index].from_value(typed) ? typed : value);
  } else if (!value.is_null() || !index || space[*index].from_value(value)) {
    row.params.set(name, index ? unrounded(space[*index], value) : value);
  }
}

// Takes the members that hold several things out of the object, and leaves those that are like a table's cells.
void take_groups(Value& object, TrialRow& row, const Spec& spec, std::vector<std::string>& headings) {
  for (const char* key : {"params", "parameter", "parameters", "config"}) {
    if (!object[key].is_map() || spec.space.index_of(key)) continue;
    put_parameters(row, object[key], spec.space);
    for (const Member& given : object[key].as_map()) headings.push_back("params." + given.key);
    object.erase(key);
  }
  if (object["metrics"].is_map()) {
    row.metrics = flatten_metrics(object["metrics"]);
    for (const Member& metric : row.metrics.members()) headings.push_back("metrics." + metric.key);
  }
  if (object["values"].is_list()) row.values = object["values"].as_list();
  object.erase("metrics");
  object.erase("values");
}

// scikit-learn gives each parameter twice. Only `params` tells a parameter that is None from one that is absent.
void drop_repeated_parameters(Value& object) {
  const auto is_score = [](const Member& cell) { return cell.key.starts_with("mean_test_"); };
  if (!object["params"].is_map() || std::ranges::none_of(object.members(), is_score)) return;
  std::erase_if(object.as_map(), [](const Member& cell) { return cell.key.starts_with("param_"); });
}

std::size_t keys_within(const Value& value) {
  if (!value.is_map()) return 0;
  std::size_t count = value.as_map().size();
  for (const Member& member : value.as_map()) count += keys_within(member.value);
  return count;
}

TrialRow read_row(Value object, std::size_t offset, const Spec& spec) {
  if (keys_within(object) > kMostColumns)
    throw FormatError(fmt::format("wider than the limit of {} keys", kMostColumns));
  if (auto exported = nni::read_exported_object(object, spec)) {
    exported->offset = offset;
    return std::move(*exported);
  }
  TrialRow row{.offset = offset};
  std::vector<std::string> headings;
  drop_repeated_parameters(object);
  take_groups(object, row, spec, headings);
  // Beside a map of parameters, other maps are bookkeeping unless they hold an objective.
  const bool grouped = !row.params.members().empty();
  Value cells = Value::map();
  for (const auto& [key, value] : object.members()) {
    const Value one = Value::map({{key, value}});
    const Value flat = spec.space.index_of(key) ? one : flatten_metrics(one);
    for (const auto& [name, cell] : flat.members()) cells.set(name, cell);
  }
  const std::size_t first = headings.size();
  for (const Member& cell : cells.members()) headings.push_back(cell.key);
  const std::vector<Column> columns = classify_columns(headings, spec);
  const bool has_metrics = !row.metrics.members().empty();
  for (std::size_t index = first; index < columns.size(); ++index) {
    const Column& column = columns[index];
    const Value& cell = cells.as_map()[index - first].value;
    if (column.role == Role::kParam) {
      put_parameter(row, column.name, cell, spec.space);
    } else if (!cell.is_null() && (column.recognised || !grouped || (!has_metrics && cell.is_number()))) {
      row.put(column, cell);
    }
  }
  return row;
}

void read_object(const Value& object, std::size_t offset, const Spec& spec, const RowVisitor& visit) {
  auto table = rows_of_table(object);
  if (!table) return visit(read_row(object, offset, spec));
  for (Value& trial : *table) visit(read_row(std::move(trial), offset, spec));
}

void read_objects(const Source& source, const Spec& spec, Diagnostics& diagnostics, const RowVisitor& visit) {
  constexpr std::string_view kBetween = " \t\r\n,[]";
  const std::string_view text = source.text;
  for (std::size_t at = text.find_first_not_of(kBetween); at != std::string_view::npos;) {
    const std::string_view object = text[at] == '{' ? leading_object(text.substr(at)) : "";
    std::size_t end = text[at] == '{' && object.empty() ? text.size() : at + object.size();
    try {
      if (text.substr(at).starts_with("```")) throw FormatError("behind Markdown's fence; remove both of its lines");
      if (end == at) throw FormatError("not an object");
      read_object(parse_json(text.substr(at, end - at)), at, spec, visit);
    } catch (const TableError& error) {
      diagnostics.error(position_at(source, at), error.what(),
                        "save it with pandas.DataFrame(results).to_json(path), or as CSV");
    } catch (const FormatError& error) {
      diagnostics.error(position_at(source, at), fmt::format("the trial that starts here is {}", error.what()),
                        R"(write each like {"params": {"lr": 0.1}, "value": 0.5})");
      // Only JSON Lines can be picked up again, at the next line.
      if (!trim(text).starts_with('{')) return;
      end = text.find("\n{", at);
    }
    at = text.find_first_not_of(kBetween, end);
  }
  if (trim(text).starts_with('[') && !trim(text).ends_with(']')) {
    diagnostics.error(position_at(source, text.size()), "the list of trials is never closed",
                      "the file may have been cut short; if not, add the ]");
  }
}

}  // namespace

void put_parameters(TrialRow& row, const Value& given, const Space& space) {
  const Params flat = params_for_storage(space, given);
  for (const auto& [name, value] : flat.members()) put_parameter(row, name, value, space);
}

TrialRows json_rows(const Source& source, const Spec& spec, Diagnostics& diagnostics) {
  return [&source, &spec, &diagnostics, has_read = false](const RowVisitor& visit) mutable {
    Diagnostics repeated;
    read_objects(source, spec, std::exchange(has_read, true) ? repeated : diagnostics, visit);
  };
}

}  // namespace trimtab::exchange
