#include "store/plain_json.h"

#include <algorithm>
#include <charconv>

#include "core/json.h"

namespace trimtab {
namespace {

// Each reading function returns false on anything but plain JSON, and the general parser then starts over.
class PlainJsonReader {
 public:
  explicit PlainJsonReader(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  bool read_all(Value& value) { return read_value(value, 0) && at_ == end_; }

 private:
  static constexpr int kMostDepth = 32;
  static constexpr std::size_t kUsualKeys = 8;
  static constexpr std::size_t kMostKeys = 64;  // the search for a repeated key is linear

  bool skip(char letter) {
    if (at_ == end_ || *at_ != letter) return false;
    ++at_;
    return true;
  }

  bool read_word(std::string_view word, Value meaning, Value& value) {
    if (!std::string_view(at_, end_).starts_with(word)) return false;
    at_ += word.size();
    value = std::move(meaning);
    return true;
  }

  bool read_text(std::string_view& text) {
    if (!skip('"')) return false;
    const char* first = at_;
    while (at_ != end_ && *at_ != '"' && *at_ != '\\' && *at_ >= ' ' && *at_ <= '~') ++at_;
    text = {first, at_};
    return skip('"');
  }

  bool skip_digits() {
    const char* first = at_;
    while (at_ != end_ && *at_ >= '0' && *at_ <= '9') ++at_;
    return at_ != first;
  }

  template <typename Number>
  bool convert(const char* first, Value& value) const {
    Number number = 0;
    if (std::from_chars(first, at_, number).ec != std::errc()) return false;
    value = number;
    return true;
  }

  bool read_number(Value& value) {
    const char* first = at_;
    skip('-');
    if (!skip('0') && !skip_digits()) return false;
    const char* end_of_whole = at_;
    if (skip('.') && !skip_digits()) return false;
    if (skip('e')) {
      if (!skip('-')) skip('+');
      if (!skip_digits()) return false;
    }
    return at_ == end_of_whole ? convert<std::int64_t>(first, value) : convert<double>(first, value);
  }

  bool read_list(Value& value, int depth) {
    Value::List items;
    while (!skip(']')) {
      if ((!items.empty() && !skip(',')) || !read_value(items.emplace_back(), depth + 1)) return false;
    }
    value = std::move(items);
    return true;
  }

  bool read_map(Value& value, int depth) {
    Value::Map members;
    while (!skip('}')) {
      std::string_view key;
      if ((!members.empty() && !skip(',')) || !read_text(key) || !skip(':')) return false;
      if (members.size() == kMostKeys || std::ranges::find(members, key, &Member::key) != members.end()) return false;
      members.reserve(kUsualKeys);
      members.push_back({std::string(key), {}});
      if (!read_value(members.back().value, depth + 1)) return false;
    }
    value = std::move(members);
    return true;
  }

  bool read_value(Value& value, int depth) {
    if (at_ == end_ || depth > kMostDepth) return false;
    if (skip('{')) return read_map(value, depth);
    if (skip('[')) return read_list(value, depth);
    if (*at_ == 't') return read_word("true", true, value);
    if (*at_ == 'f') return read_word("false", false, value);
    if (*at_ == 'n') return read_word("null", {}, value);
    if (*at_ != '"') return read_number(value);
    std::string_view text;
    if (!read_text(text)) return false;
    value = text;
    return true;
  }

  const char* at_;
  const char* end_;
};

}  // namespace

Value parse_stored_json(std::string_view text) {
  Value value;
  if (!PlainJsonReader(text).read_all(value)) value = parse_json(text);
  return value;
}

}  // namespace trimtab
