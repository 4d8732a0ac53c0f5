#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/json.h"
#include "core/text.h"

namespace trimtab {
namespace {

void write_string(std::string_view text, std::string& out) {
  std::string repaired;
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) text = repaired = valid_utf8(text);
  out.push_back('"');
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') {
      out.append({'\\', character});
    } else if (character == '\n') {
      out.append("\\n");
    } else if (byte < 0x20 || byte == 0x7f || (byte < 0xa0 && out.back() == '\xc2')) {
      // JSON would allow the controls from U+007F to U+009F, but a terminal acts on them.
      if (byte > 0x7f) out.pop_back();
      constexpr std::string_view kHex = "0123456789abcdef";
      out.append("\\u00").append({kHex[byte / 16], kHex[byte % 16]});
    } else {
      out.push_back(character);
    }
  }
  out.push_back('"');
}

std::string float_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  // Python's choice of notation, which is what most trials' authors expect to see.
  const bool plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
  std::array<char, 48> buffer{};
  const auto written = std::to_chars(buffer.begin(), buffer.end(), number,
                                     plain ? std::chars_format::fixed : std::chars_format::scientific);
  std::string text(buffer.begin(), written.ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

class Writer {
 public:
  enum class NonFinite : std::uint8_t { kAsText, kAsNumber };

  Writer(int indent, NonFinite non_finite) : indent_(static_cast<std::size_t>(indent)), non_finite_(non_finite) {}

  void write(const Value& value) {
    switch (value.type()) {
      case Value::Type::kNull: out += "null"; break;
      case Value::Type::kBool: out += value.as_bool() ? "true" : "false"; break;
      case Value::Type::kInt: out += std::to_string(value.as_int()); break;
      case Value::Type::kUnsigned: out += std::to_string(static_cast<std::uint64_t>(value.as_whole())); break;
      case Value::Type::kFloat: write_float(value.as_number()); break;
      case Value::Type::kString: write_string(value.as_string(), out); break;
      case Value::Type::kTuple:
      case Value::Type::kList: write_all('[', value.as_list(), ']'); break;
      case Value::Type::kMap: write_all('{', value.as_map(), '}'); break;
    }
  }

  std::string out;

 private:
  void write_float(double number) {
    if (std::isfinite(number)) {
      out += float_text(number);
    } else if (non_finite_ == NonFinite::kAsText) {
      write_string(float_text(number), out);
    } else if (std::isnan(number)) {
      out += "NaN";
    } else {
      out += number > 0 ? "1e999" : "-1e999";
    }
  }

  void write(const Member& member) {
    write_string(member.key, out);
    out += indent_ > 0 ? ": " : ":";
    write(member.value);
  }

  template <typename Items>
  void write_all(char open, const Items& items, char close) {
    out.push_back(open);
    ++depth_;
    for (const auto& item : items) {
      if (&item != items.data()) out.push_back(',');
      break_line();
      write(item);
    }
    --depth_;
    if (!items.empty()) break_line();
    out.push_back(close);
  }

  void break_line() {
    if (indent_ > 0) out.append("\n").append(depth_ * indent_, ' ');
  }

  std::size_t indent_;
  NonFinite non_finite_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string to_json(const Value& value, int indent) {
  Writer writer(indent, Writer::NonFinite::kAsText);
  writer.write(value);
  return std::move(writer.out);
}

std::string to_program_json(const Value& value) {
  Writer writer(0, Writer::NonFinite::kAsNumber);
  writer.write(value);
  return std::move(writer.out);
}

std::string to_text(const Value& value) {
  if (value.is_string()) return value.as_string();
  return value.type() == Value::Type::kFloat ? float_text(value.as_number()) : to_json(value);
}

}  // namespace trimtab
