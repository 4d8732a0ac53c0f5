#pragma once
// The stored form of each type that a member of Spec has, for the table of keys. Readers throw FormatError.
#include <vector>

#include "core/field_list.h"
#include "core/spec.h"

namespace trimtab::stored_spec {

Value write(const Command& command);
Value write(const Component& component);
Value write(const Constraint& constraint);
Value write(const Objective& objective);
Value write(const Repeat& repeat);
Value write(const Space& space);
Value write(const WorkerCount& workers);
Value write(const std::vector<Input>& inputs);
Value write(const std::vector<NamedText>& texts);

void read(const Value& stored, Command& command);
void read(const Value& stored, Component& component);
void read(const Value& stored, Constraint& constraint);
void read(const Value& stored, Objective& objective);
void read(const Value& stored, Repeat& repeat);
void read(const Value& stored, Space& space);
void read(const Value& stored, WorkerCount& workers);
void read(const Value& stored, std::vector<Input>& inputs);
void read(const Value& stored, std::vector<NamedText>& texts);

// Any other type is a list, or is stored as field_list.h stores it.
template <typename T>
Value write(const T& item) {
  if constexpr (kIs<T, std::vector>) {
    Value items = Value::list();
    for (const auto& element : item) items.push(stored_spec::write(element));
    return items;
  } else {
    return write_value(item);
  }
}

template <typename T>
void read(const Value& stored, T& item) {
  item = T();
  if constexpr (kIs<T, std::vector>) {
    for (const Value& element : stored.as_list()) stored_spec::read(element, item.emplace_back());
  } else {
    read_value(stored, item);
  }
}

}  // namespace trimtab::stored_spec
