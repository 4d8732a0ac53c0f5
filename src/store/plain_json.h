#pragma once
#include <string_view>

#include "core/field_list.h"
#include "core/value.h"

namespace trimtab {

// Reads the text that the journal mostly holds straight into a type, many times as fast as `read_as` does with
// `parse_json`. That text has no blanks between tokens, strings of printable ASCII that need no escapes, and a struct's
// fields in the order of its list. On any other text `read_all` returns false and leaves the item half read, and the
// caller must start over with the general parser.
class PlainJsonReader {
 public:
  explicit PlainJsonReader(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  template <typename T>
  [[nodiscard]] bool read_all(T& item) {
    return read(item) && at_ == end_;
  }

 private:
  template <typename T>
  bool read(T& item) {
    if constexpr (std::is_enum_v<T>) {
      std::size_t position = 0;
      if (!read_name(names_of(item), position)) return false;
      item = static_cast<T>(position);
      return true;
    } else if constexpr (kIs<T, std::optional>) {
      return read(item.emplace());
    } else if constexpr (kIs<T, std::shared_ptr>) {
      const auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
      item = made;
      return read(*made);
    } else if constexpr (kIs<T, std::vector>) {
      return read_items(item);
    } else {
      static_assert(!HasOwnForm<T>);
      return read_fields(item);
    }
  }

  template <typename T>
  bool read_items(std::vector<T>& items) {
    items.clear();
    if (!skip('[')) return false;
    while (!skip(']')) {
      if ((!items.empty() && !skip(',')) || !read(items.emplace_back())) return false;
    }
    return true;
  }

  // A key that the list lacks, such as a note of types, stays unread and so fails the closing brace.
  template <typename T>
  bool read_fields(T& item) {
    bool is_plain = skip('{');
    bool is_first = true;
    DeclaredLists::list(item, [&](std::string_view name, auto& field, FieldRule rule = kOptional) {
      if (is_plain && skip_key(name, is_first)) {
        is_plain = read(field);
        is_first = false;
      } else if (rule == kRequired) {
        is_plain = false;
      }
    });
    return is_plain && skip('}');
  }

  bool skip(char letter) {
    if (at_ == end_ || *at_ != letter) return false;
    ++at_;
    return true;
  }

  // Passes the comma, the name in its quotes and the colon, or else nothing.
  bool skip_key(std::string_view name, bool is_first) {
    const std::string_view rest(at_, end_);
    const std::size_t first = is_first ? 1 : 2;
    const std::size_t end = first + name.size();
    if (end + 2 > rest.size() || rest[end] != '"' || rest[end + 1] != ':' || rest[first - 1] != '"') return false;
    if ((!is_first && rest[0] != ',') || !std::ranges::equal(rest.substr(first, name.size()), name)) return false;
    at_ += end + 2;
    return true;
  }

  bool read(bool& flag);
  bool read(std::int64_t& number);
  bool read(double& number);
  bool read(std::string& text);
  bool read(Value& value);
  bool read_map(Value& value);
  bool read_name(std::span<const std::string_view> names, std::size_t& position);
  bool read_text(std::string_view& text);
  bool skip_word(std::string_view word);
  bool skip_digits();
  // Passes a number, and says whether it has neither a fraction nor an exponent.
  bool skip_number(bool& is_whole);

  const char* at_;
  const char* end_;
  int depth_ = 0;  // how many lists and maps of a Value are open
};

}  // namespace trimtab
