#include "exchange/json_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "document/diagnostics.h"

namespace trimtab::exchange {
namespace {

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

}  // namespace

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

}  // namespace trimtab::exchange
