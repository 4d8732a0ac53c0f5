#pragma once
// Writes and reads a type from one list of its fields. The journal, the wire and steering requests all use it.
// A type takes part through one of these, declared in the type's own namespace:
//
//   void fields(Of<Point> auto& it, auto field) { field("x", it.x); field("y", it.y); }    for a struct
//   std::span<const std::string_view> names_of(Color);                                     for an enum, in its order
//   Value to_value(const Spec&);  void from_value(const Value&, Spec&);                    for a form of its own
//
// The names are explicit, so that renaming a member leaves the format as it is. Readers throw FormatError.
// A type can have only one such `fields` in the whole program. A second format passes its own `Lists` instead.
#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.h"
#include "core/json_types.h"
#include "core/value.h"

namespace trimtab {

template <typename T, typename Is>
concept Of = std::same_as<std::remove_const_t<T>, Is>;

// The third argument of `field`.
enum FieldRule : std::uint8_t {
  kOptional,
  kKeepTypes,  // for parameters' values: their types are noted, so that they outlast the JSON text
  kRequired,   // the field is written even when it is blank, and reading fails without it
};

// The default `Lists`, which finds the `fields` that is declared beside a type.
struct DeclaredLists {
  static void list(auto& item, auto field) { fields(item, field); }
};

template <typename T, template <typename...> typename Template>
inline constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
concept Nullable = kIs<T, std::optional> || kIs<T, std::shared_ptr>;
template <typename T>
concept HasOwnForm = requires(const Value& stored, T& item) { from_value(stored, item); };

inline std::size_t position_of(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw FormatError("unknown name '" + std::string(name) + "'");
  return static_cast<std::size_t>(found - names.begin());
}

// Zero, empty or absent.
template <typename T>
bool is_blank(const T& item) {
  if constexpr (std::is_arithmetic_v<T> || Nullable<T>) {
    return !item;
  } else if constexpr (kIs<T, std::vector> || std::same_as<T, std::string>) {
    return item.empty();
  } else if constexpr (std::same_as<T, Value>) {
    return item.is_null();
  } else if constexpr (requires { item.is_blank(); }) {
    return item.is_blank();
  } else {
    return false;
  }
}

struct WriteOptions {
  bool with_blanks = false;   // without this, blank fields are left out, and so must be blank by default
  std::string_view left_out;  // a field of the outermost struct
};

template <typename Lists = DeclaredLists, typename T>
Value write_fields(const T& item, WriteOptions options = {});

template <typename Lists = DeclaredLists, typename T>
Value write_value(const T& item, bool with_blanks = false) {
  if constexpr (std::is_enum_v<T>) {
    return names_of(item)[static_cast<std::size_t>(item)];
  } else if constexpr (Nullable<T>) {
    return item ? write_value<Lists>(*item, with_blanks) : Value();
  } else if constexpr (kIs<T, std::vector>) {
    Value items = Value::list();
    for (const auto& element : item) items.push(write_value<Lists>(element, with_blanks));
    return items;
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, Value>) {
    return item;
  } else if constexpr (HasOwnForm<T>) {
    return to_value(item);
  } else {
    return write_fields<Lists>(item, {.with_blanks = with_blanks});
  }
}

template <typename Lists, typename T>
Value write_fields(const T& item, WriteOptions options) {
  Value members = Value::map();
  Lists::list(item, [&](std::string_view name, const auto& field, FieldRule rule = kOptional) {
    if (name == options.left_out || (is_blank(field) && !options.with_blanks && rule != kRequired)) return;
    members.set(name, write_value<Lists>(field, options.with_blanks));
    if (rule == kKeepTypes) members = with_types_noted(std::move(members), name);
  });
  return members;
}

// A field that `stored` lacks keeps its value.
template <typename Lists = DeclaredLists, typename T>
void read_value(const Value& stored, T& item) {
  if constexpr (std::same_as<T, bool>) {
    item = stored.as_bool();
  } else if constexpr (std::is_integral_v<T>) {
    item = static_cast<T>(stored.as_int());
  } else if constexpr (std::is_floating_point_v<T>) {
    item = stored.as_number();
  } else if constexpr (std::same_as<T, std::string>) {
    item = stored.as_string();
  } else if constexpr (std::same_as<T, Value>) {
    item = stored;
  } else if constexpr (std::is_enum_v<T>) {
    item = static_cast<T>(position_of(stored.as_string(), names_of(item)));
  } else if constexpr (kIs<T, std::optional>) {
    if (!stored.is_null()) read_value<Lists>(stored, item.emplace());
  } else if constexpr (kIs<T, std::shared_ptr>) {
    if (stored.is_null()) return;
    auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
    read_value<Lists>(stored, *made);
    item = std::move(made);
  } else if constexpr (kIs<T, std::vector>) {
    item.clear();
    for (const Value& element : stored.as_list()) read_value<Lists>(element, item.emplace_back());
  } else if constexpr (HasOwnForm<T>) {
    from_value(stored, item);
  } else {
    Lists::list(item, [&stored](std::string_view name, auto&& field, FieldRule rule = kOptional) {
      const Value* member = rule == kRequired ? &stored.at(name) : stored.find(name);
      if (member == nullptr) return;
      if (rule == kKeepTypes) return read_value<Lists>(typed_member(stored, name), field);
      read_value<Lists>(*member, field);
    });
  }
}

template <typename T, typename Lists = DeclaredLists>
T read_as(const Value& stored) {
  T item;
  read_value<Lists>(stored, item);
  return item;
}

}  // namespace trimtab
