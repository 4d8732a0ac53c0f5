#include "store/plain_json.h"

#include <algorithm>
#include <charconv>

namespace trimtab {
namespace {

template <typename Number>
bool convert_number(const char* first, const char* end, Number& number) {
  return std::from_chars(first, end, number).ec == std::errc();
}

}  // namespace

bool PlainJsonReader::skip_word(std::string_view word) {
  if (!std::string_view(at_, end_).starts_with(word)) return false;
  at_ += word.size();
  return true;
}

bool PlainJsonReader::skip_digits() {
  const char* first = at_;
  at_ = std::find_if(first, end_, [](char letter) { return letter < '0' || letter > '9'; });
  return at_ != first;
}

bool PlainJsonReader::skip_number(bool& is_whole) {
  skip('-');
  if (!skip('0') && !skip_digits()) return false;
  const char* end_of_whole = at_;
  if (skip('.') && !skip_digits()) return false;
  if (skip('e')) {
    if (!skip('-')) skip('+');
    if (!skip_digits()) return false;
  }
  is_whole = at_ == end_of_whole;
  return true;
}

bool PlainJsonReader::read_text(std::string_view& text) {
  if (!skip('"')) return false;
  const char* first = at_;
  at_ = std::find_if(first, end_,
                     [](char letter) { return letter == '"' || letter == '\\' || letter < ' ' || letter > '~'; });
  text = {first, at_};
  return skip('"');
}

bool PlainJsonReader::read_name(std::span<const std::string_view> names, std::size_t& position) {
  std::string_view name;
  if (!read_text(name)) return false;
  position = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  return position < names.size();
}

bool PlainJsonReader::read(bool& flag) {
  flag = skip_word("true");
  return flag || skip_word("false");
}

bool PlainJsonReader::read(std::int64_t& number) {
  const char* first = at_;
  bool is_whole = false;
  return skip_number(is_whole) && is_whole && convert_number(first, at_, number);
}

bool PlainJsonReader::read(double& number) {
  const char* first = at_;
  bool is_whole = false;
  return skip_number(is_whole) && !is_whole && convert_number(first, at_, number);
}

bool PlainJsonReader::read(std::string& text) {
  std::string_view found;
  if (!read_text(found)) return false;
  text = std::string(found);
  return true;
}

bool PlainJsonReader::read_map(Value& value) {
  constexpr std::size_t kUsualKeys = 8;
  constexpr std::size_t kMostKeys = 64;  // the search for a repeated key is linear
  Value::Map members;
  members.reserve(kUsualKeys);
  while (!skip('}')) {
    std::string_view key;
    if ((!members.empty() && !skip(',')) || !read_text(key) || !skip(':')) return false;
    if (members.size() == kMostKeys || std::ranges::find(members, key, &Member::key) != members.end()) return false;
    members.emplace_back().key = key;
    if (!read(members.back().value)) return false;
  }
  members.shrink_to_fit();
  value = std::move(members);
  return true;
}

bool PlainJsonReader::read(Value& value) {
  constexpr int kMostDepth = 32;
  const auto read_as_type = [&](auto item) {
    if (!read(item)) return false;
    value = std::move(item);
    return true;
  };
  if (at_ == end_ || depth_ > kMostDepth) return false;
  if (*at_ == '{' || *at_ == '[') {
    ++depth_;
    const bool is_plain = skip('{') ? read_map(value) : read_as_type(Value::List());
    --depth_;
    return is_plain;
  }
  if (*at_ == '"') return read_as_type(std::string());
  if (*at_ == 't' || *at_ == 'f') return read_as_type(false);
  if (skip_word("null")) {
    value = {};
    return true;
  }
  const char* first = at_;
  const auto convert_to = [&](auto number) {
    if (!convert_number(first, at_, number)) return false;
    value = number;
    return true;
  };
  bool is_whole = false;
  return skip_number(is_whole) && (is_whole ? convert_to(std::int64_t{0}) : convert_to(0.0));
}

}  // namespace trimtab
