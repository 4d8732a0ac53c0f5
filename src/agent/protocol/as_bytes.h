#pragma once
#include <string>
#include <vector>

#include "core/spec.h"

namespace trimtab::wire {

// Paths, arguments and variables need not be UTF-8. One that is not is written as a list of bytes.
Value bytes_to_value(const std::string& bytes);
Value bytes_to_value(const NamedText& named);  // [name, bytes]
void bytes_from_value(const Value& value, std::string& bytes);
void bytes_from_value(const Value& value, NamedText& named);

// Marks such a text, or a vector of them, in a field list: `field("argv", AsBytes{it.argv})`.
template <typename T>
struct AsBytes {
  T& item;

  [[nodiscard]] bool is_blank() const { return item.empty(); }
};
template <typename T>
AsBytes(T&) -> AsBytes<T>;

template <typename T>
Value to_value(AsBytes<T> field) {
  if constexpr (std::convertible_to<T, std::string>) {
    return bytes_to_value(field.item);
  } else {
    Value list = Value::list();
    for (const auto& element : field.item) list.push(bytes_to_value(element));
    return list;
  }
}

template <typename T>
void from_value(const Value& value, AsBytes<T> field) {
  if constexpr (std::convertible_to<T, std::string>) {
    bytes_from_value(value, field.item);
  } else {
    for (const Value& element : value.items()) bytes_from_value(element, field.item.emplace_back());
  }
}

}  // namespace trimtab::wire
