#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace trimtab {

struct Member;

// Holds every signed and every unsigned 64-bit integer, and the difference of any two.
__extension__ using Int128 = __int128;

// A JSON-like value. Maps keep their order, integers stay distinct from floats, and floats may be non-finite. A tuple
// is a list that Python gets as a tuple. Accessors throw FormatError when the value has another type.
class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::vector<Member>;
  // kUnsigned is for the integers from 2^63 on, which kInt cannot hold.
  enum class Type : std::uint8_t { kNull, kBool, kInt, kFloat, kString, kList, kMap, kUnsigned, kTuple };

  static constexpr Int128 kLeastWhole = INT64_MIN;
  static constexpr Int128 kMostWhole = UINT64_MAX;

  Value() noexcept;
  Value(bool flag) noexcept;
  Value(std::int64_t number) noexcept;
  template <std::integral Int>
  Value(Int number) noexcept : Value(static_cast<std::int64_t>(number)) {}
  Value(double number) noexcept;
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text) noexcept;
  Value(List items) noexcept;
  Value(Map members) noexcept;
  template <typename T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value map(std::initializer_list<Member> members);
  static Value map();
  static Value list(std::initializer_list<Value> items = {});
  static Value tuple(List items);
  // `number` must be from kLeastWhole to kMostWhole.
  static Value whole(Int128 number);
  template <typename Range>
  static Value list_of(const Range& items) {
    return {List(items.begin(), items.end())};
  }

  [[nodiscard]] Type type() const { return static_cast<Type>(data_.index()); }
  // "text", "a list" and so on, for messages.
  [[nodiscard]] std::string_view type_name() const;
  [[nodiscard]] bool is_null() const { return type() == Type::kNull; }
  [[nodiscard]] bool is_bool() const { return type() == Type::kBool; }
  [[nodiscard]] bool is_int() const { return type() == Type::kInt; }
  [[nodiscard]] bool is_whole() const { return is_int() || type() == Type::kUnsigned; }
  [[nodiscard]] bool is_number() const { return is_whole() || type() == Type::kFloat; }
  [[nodiscard]] bool is_string() const { return type() == Type::kString; }
  [[nodiscard]] bool is_list() const { return type() == Type::kList || is_tuple(); }
  [[nodiscard]] bool is_tuple() const { return type() == Type::kTuple; }
  [[nodiscard]] bool is_map() const { return type() == Type::kMap; }

  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] std::int64_t as_int() const;
  [[nodiscard]] Int128 as_whole() const;
  // Also takes "NaN", "Infinity" and "-Infinity", which is how JSON text holds those numbers.
  [[nodiscard]] double as_number() const;
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] const List& as_list() const;
  [[nodiscard]] List& as_list();
  [[nodiscard]] const Map& as_map() const;
  [[nodiscard]] Map& as_map();

  // For optional fields: null gives nullopt, or an empty string or list.
  [[nodiscard]] std::optional<std::int64_t> maybe_int() const;
  [[nodiscard]] std::optional<double> maybe_number() const;
  [[nodiscard]] std::string string_or_empty() const;
  [[nodiscard]] const List& items() const;
  [[nodiscard]] const Map& members() const;
  [[nodiscard]] std::vector<std::string> strings() const;
  [[nodiscard]] bool is_true() const { return is_bool() && as_bool(); }

  // Null when the key is absent or this is no map.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  // A null value when the key is absent or this is no map.
  [[nodiscard]] const Value& operator[](std::string_view key) const;
  // Throws FormatError, naming the key, when it is absent.
  [[nodiscard]] const Value& at(std::string_view key) const;

  // A null value becomes a map or a list at its first `set` or `push`.
  Value& set(std::string_view key, Value value);
  void erase(std::string_view key);
  void push(Value item);

  // 1 equals 1.0, a tuple equals a list, NaN equals NaN, and the order of a map's keys does not count.
  friend bool operator==(const Value& left, const Value& right);

 private:
  struct Tuple {
    List items;
  };

  [[noreturn]] void wrong_type(const char* expected) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map, std::uint64_t, Tuple> data_;
};

// One entry of a map.
struct Member {
  std::string key;
  Value value;
};

// Whether the values are equal and of the same types throughout, so that a program could tell them apart only by the
// order of a map's keys.
bool identical(const Value& left, const Value& right);

}  // namespace trimtab
