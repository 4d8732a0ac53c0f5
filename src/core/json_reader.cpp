#include <nlohmann/json.hpp>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/name_index.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr std::size_t kMaxDepth = 100;
constexpr std::size_t kTypicalKeys = 10;  // a map in a message or a stored row has about this many
// Marks a string that stands for a bare non-finite number. No JSON writer starts text with these two controls.
constexpr std::string_view kMark = "\x01\x02";

class Builder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return add({}); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(number_integer_t number) override { return add(number); }
  bool number_unsigned(number_unsigned_t number) override { return add(Value::whole(number)); }
  bool number_float(number_float_t number, const string_t& /*text*/) override { return add(number); }
  bool string(string_t& text) override {
    if (text.starts_with(kMark)) {
      if (const auto number = parse_number(std::string_view(text).substr(kMark.size()))) return add(*number);
    }
    return add(std::move(text));
  }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override {
    Value::Map members;
    members.reserve(open_.empty() ? kTypicalKeys : 0);
    return open(std::move(members));
  }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    open_.back().key = std::move(name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& failure) override {
    const std::string_view message = failure.what();
    error = message.substr(message.find("] ") + 2);
    return false;
  }

  Value result;
  std::string error;

 private:
  struct Unfinished {
    Value value;
    std::string key;  // the key whose value comes next
    NameIndex<Member, &Member::key> index;
  };

  bool add(Value&& value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (Unfinished& parent = open_.back(); parent.value.is_list()) {
      parent.value.push(std::move(value));
    } else if (Member* earlier = parent.index.find(parent.value.as_map(), parent.key)) {
      earlier->value = std::move(value);
    } else {
      parent.value.as_map().push_back({std::move(parent.key), std::move(value)});
    }
    return true;
  }
  bool open(Value container) {
    if (open_.size() == kMaxDepth) {
      error = "its lists and maps are nested too deeply";
      return false;
    }
    open_.push_back({.value = std::move(container)});
    return true;
  }
  bool close() {
    Value done = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(done));
  }

  std::vector<Unfinished> open_;
};

// Rewrites the bare words that are numbers but not JSON (NaN, inf, 1e999, and bc's .5) as marked strings.
std::string mark_unusual_numbers(std::string_view text) {
  std::string marked;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      end = std::min(end + 1, text.size());
    } else if (const std::size_t stop = std::min(text.find_first_of("\"{}[]:, \t\r\n", at), text.size()); stop > at) {
      end = stop;
      const std::string_view word = text.substr(at, end - at);
      if (parse_number(word) && !nlohmann::json::accept(word)) {
        marked.append(R"("\u0001\u0002)").append(word).push_back('"');
        at = end;
        continue;
      }
    }
    marked.append(text.substr(at, end - at));
    at = end;
  }
  return marked;
}

}  // namespace

std::string_view leading_object(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quoted && text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && text[at] == '{') {
      ++depth;
    } else if (!quoted && text[at] == '}' && --depth == 0) {
      return text.substr(0, at + 1);
    }
  }
  return {};
}

Value parse_json(std::string_view text) {
  Builder strict;
  if (nlohmann::json::sax_parse(text, &strict)) return std::move(strict.result);
  Builder lenient;
  const std::string repaired = mark_unusual_numbers(valid_utf8(text));
  if (nlohmann::json::sax_parse(std::string_view(repaired), &lenient)) return std::move(lenient.result);
  throw FormatError("not valid JSON: " + valid_utf8(lenient.error));
}

}  // namespace trimtab
