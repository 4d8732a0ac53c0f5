#pragma once
#include <optional>
#include <stdexcept>

#include "core/value.h"

namespace trimtab::exchange {

// Thrown for a JSON object that is meant as a table, but whose parts do not fit together.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The rows, each a map, of an object that holds a whole table: a list under `trials`, a list for each column, what
// pandas writes with the `orient` columns, index, split or table, or one of those under `cv_results`. Nullopt for any
// other object. Throws TableError.
std::optional<Value::List> rows_of_table(const Value& object);

}  // namespace trimtab::exchange
