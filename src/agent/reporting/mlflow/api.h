#pragma once
// What the parts of the MLflow endpoint share: errors, ids, and the API's lists of keys and values.
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/value.h"

namespace trimtab::agent::mlflow {

// There is one experiment, under whatever name the script asks for.
inline constexpr const char* kExperimentId = "0";

// An error that the client tells from others by its code.
class ApiError : public std::runtime_error {
 public:
  ApiError(int status, const char* code, const std::string& message)
      : std::runtime_error(message), status_(status), code_(code) {}
  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const char* code() const { return code_; }

 private:
  int status_;
  const char* code_;
};

// `what` completes "this trial has no".
ApiError not_found(const std::string& what);

// Throws os::Error.
std::string random_hex_id();

// Puts each {key, value} of `items` into such a list under `field` of `owner`, in place of one with the same key.
void put_pairs(Value& owner, std::string_view field, const Value::List& items);
void erase_pair(Value& owner, std::string_view field, const Value& key);

// Whether a model passes a search's filter: comparisons by = or != with quoted text, joined by AND. `model` has its
// attributes, and lists of pairs under `tags` and `params`. Throws FormatError for any other filter.
bool passes_filter(const Value& model, const std::string& filter);

// Throws FormatError for a search that asks for an order: results come only with the newest first.
void refuse_order(const Value& search);

}  // namespace trimtab::agent::mlflow
