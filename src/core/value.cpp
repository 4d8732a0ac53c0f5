#include "core/value.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "core/error.h"

namespace trimtab {
namespace {

bool equal_numbers(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.as_whole() == right.as_whole();
  return left.as_number() == right.as_number() || (std::isnan(left.as_number()) && std::isnan(right.as_number()));
}

// Compares two values that are not both numbers. `same` compares the items of lists and maps.
template <typename Same>
bool equal_contents(const Value& left, const Value& right, const Same& same) {
  if (left.is_list() && right.is_list()) return std::ranges::equal(left.as_list(), right.as_list(), same);
  if (left.type() != right.type()) return false;
  if (left.is_bool()) return left.as_bool() == right.as_bool();
  if (left.is_string()) return left.as_string() == right.as_string();
  return left.members().size() == right.members().size() &&
         std::ranges::all_of(left.members(), [&](const Member& member) {
           const Value* other = right.find(member.key);
           return other != nullptr && same(*other, member.value);
         });
}

}  // namespace

Value::Value() noexcept = default;
Value::Value(bool flag) noexcept : data_(flag) {}
Value::Value(std::int64_t number) noexcept : data_(number) {}
Value::Value(double number) noexcept : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) noexcept : data_(std::move(text)) {}
Value::Value(List items) noexcept : data_(std::move(items)) {}
Value::Value(Map members) noexcept : data_(std::move(members)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// Both assignments go through a temporary, since `other` may be a part of this value.
Value& Value::operator=(const Value& other) {
  Value copy(other);
  data_ = std::move(copy.data_);
  return *this;
}

Value& Value::operator=(Value&& other) noexcept {
  Value taken(std::move(other));
  data_ = std::move(taken.data_);
  return *this;
}

Value Value::map(std::initializer_list<Member> members) { return {Map(members)}; }
Value Value::map() { return {Map()}; }
Value Value::list(std::initializer_list<Value> items) { return {List(items.begin(), items.end())}; }

Value Value::tuple(List items) {
  Value made;
  made.data_ = Tuple{std::move(items)};
  return made;
}

Value Value::whole(Int128 number) {
  require(number >= kLeastWhole && number <= kMostWhole, "a whole number fits in 64 bits");
  if (number <= INT64_MAX) return static_cast<std::int64_t>(number);
  Value made;
  made.data_ = static_cast<std::uint64_t>(number);
  return made;
}

std::string_view Value::type_name() const {
  static constexpr std::array<std::string_view, 9> kNames = {
      "null",   "true or false", "a whole number",        "a number", "text",
      "a list", "a map",         "a number from 2^63 on", "a tuple"};
  return kNames.at(data_.index());
}

void Value::wrong_type(const char* expected) const {
  throw FormatError(std::string("expected ") + expected + ", found " + std::string(type_name()));
}

bool Value::as_bool() const {
  if (!is_bool()) wrong_type("true or false");
  return std::get<bool>(data_);
}

std::int64_t Value::as_int() const {
  if (!is_int()) wrong_type("a whole number");
  return std::get<std::int64_t>(data_);
}

Int128 Value::as_whole() const {
  if (const auto* large = std::get_if<std::uint64_t>(&data_)) return *large;
  return as_int();
}

double Value::as_number() const {
  if (const auto* number = std::get_if<double>(&data_)) return *number;
  if (const auto* whole = std::get_if<std::int64_t>(&data_)) return static_cast<double>(*whole);
  if (const auto* large = std::get_if<std::uint64_t>(&data_)) return static_cast<double>(*large);
  if (const auto* text = std::get_if<std::string>(&data_)) {
    if (*text == "NaN") return std::numeric_limits<double>::quiet_NaN();
    if (*text == "Infinity") return std::numeric_limits<double>::infinity();
    if (*text == "-Infinity") return -std::numeric_limits<double>::infinity();
  }
  wrong_type("a number");
}

const std::string& Value::as_string() const {
  if (!is_string()) wrong_type("text");
  return std::get<std::string>(data_);
}

const Value::List& Value::as_list() const {
  if (!is_list()) wrong_type("a list");
  return is_tuple() ? std::get<Tuple>(data_).items : std::get<List>(data_);
}

Value::List& Value::as_list() { return const_cast<List&>(std::as_const(*this).as_list()); }

const Value::Map& Value::as_map() const {
  if (!is_map()) wrong_type("a map");
  return std::get<Map>(data_);
}

Value::Map& Value::as_map() { return const_cast<Map&>(std::as_const(*this).as_map()); }

std::optional<std::int64_t> Value::maybe_int() const { return is_null() ? std::nullopt : std::optional(as_int()); }
std::optional<double> Value::maybe_number() const { return is_null() ? std::nullopt : std::optional(as_number()); }
std::string Value::string_or_empty() const { return is_null() ? std::string() : as_string(); }

const Value::List& Value::items() const {
  static const List kNone;
  return is_null() ? kNone : as_list();
}

const Value::Map& Value::members() const {
  static const Map kNone;
  return is_null() ? kNone : as_map();
}

std::vector<std::string> Value::strings() const {
  std::vector<std::string> texts;
  for (const Value& item : items()) texts.push_back(item.as_string());
  return texts;
}

const Value* Value::find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(as_map(), key, &Member::key);
  return found == as_map().end() ? nullptr : &found->value;
}

Value* Value::find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

const Value& Value::operator[](std::string_view key) const {
  static const Value kNull;
  const Value* found = find(key);
  return found != nullptr ? *found : kNull;
}

const Value& Value::at(std::string_view key) const {
  const Value* found = find(key);
  if (found == nullptr) throw FormatError("the key '" + std::string(key) + "' is missing");
  return *found;
}

Value& Value::set(std::string_view key, Value value) {
  if (is_null()) data_ = Map();
  if (Value* found = find(key)) return *found = std::move(value);
  as_map().push_back({std::string(key), std::move(value)});
  return as_map().back().value;
}

void Value::erase(std::string_view key) {
  if (is_map()) std::erase_if(as_map(), [key](const Member& member) { return member.key == key; });
}

void Value::push(Value item) {
  if (is_null()) data_ = List();
  as_list().push_back(std::move(item));
}

bool operator==(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return equal_numbers(left, right);
  return equal_contents(left, right, std::equal_to<>());
}

bool identical(const Value& left, const Value& right) {
  if (left.type() != right.type()) return false;
  return left.is_number() ? equal_numbers(left, right) : equal_contents(left, right, identical);
}

}  // namespace trimtab
