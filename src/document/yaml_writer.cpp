#include "document/yaml_writer.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/json.h"
#include "core/shell_words.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

std::string quoted(const std::string& text) { return escape_for_yaml(to_json(text)); }

std::string float_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  std::string text = to_text(number);
  if (text.find('.') == std::string::npos) text.insert(text.find('e'), ".0");
  return text;
}

bool keeps_spelling(const Node& node) {
  const bool is_float = node.scalar.type() == Value::Type::kFloat;
  return node.plain && !node.spelling.empty() && node.spelling.find('\n') == std::string::npos &&
         !(is_float && node.spelling.find_first_of("eE") != std::string::npos);
}

std::string scalar_text(const Node& node) {
  if (keeps_spelling(node)) return node.spelling;
  if (node.is_null() && !node.tag.empty()) return "''";
  if (node.scalar.is_string()) return quoted(node.scalar.as_string());
  return node.scalar.type() == Value::Type::kFloat ? float_text(node.scalar.as_number()) : to_json(node.scalar);
}

std::string key_text(const Node& node) {
  const bool safe = is_shell_name(node.key) && !is_yaml_keyword(node.key);
  return safe || (node.plain_key && !node.key.empty()) ? node.key : quoted(node.key);
}

std::string tag_text(const Node& node) { return node.tag.starts_with('!') ? node.tag : "!<" + node.tag + ">"; }

// Writes what follows a key's colon or an item's dash.
void write_yaml_value(const Node& node, std::size_t indent, std::string& out) {
  if (!node.tag.empty()) out += " " + tag_text(node);
  if (node.is_scalar()) {
    out += " " + scalar_text(node);
  } else if (node.children.empty()) {
    out += node.is_map() ? " {}" : " []";
  }
  out.push_back('\n');
  for (const Node& child : node.children) {
    out.append(indent, ' ').append(node.is_map() ? key_text(child) + ":" : "-");
    write_yaml_value(child, indent + 2, out);
  }
}

bool fits_in_brackets(const std::string& plain) { return plain.find_first_of(",[]{}?\n") == std::string::npos; }

}  // namespace

std::string escape_for_yaml(std::string_view json) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kEscapes = {{{"\x7f", "\\u007f"},
                                                                                      {"\u2028", "\\u2028"},
                                                                                      {"\u2029", "\\u2029"},
                                                                                      {"\ufeff", "\\ufeff"},
                                                                                      {"\ufffe", "\\ufffe"},
                                                                                      {"\uffff", "\\uffff"}}};
  std::string escaped;
  for (const char character : json) {
    const auto byte = static_cast<unsigned char>(character);
    escaped.push_back(character);
    if (byte < 0x7f) continue;
    if (byte < 0xa0 && escaped.size() > 1 && escaped[escaped.size() - 2] == '\xc2') {
      escaped.replace(escaped.size() - 2, 2, fmt::format("\\u{:04x}", byte));
    }
    for (const auto& [raw, escape] : kEscapes) {
      if (escaped.ends_with(raw)) escaped.replace(escaped.size() - raw.size(), raw.size(), escape);
    }
  }
  return escaped;
}

std::string write_yaml(const Node& root) {
  std::string out;
  write_yaml_value(root, 0, out);
  return out.substr(1);
}

std::string write_yaml_on_one_line(const Node& node) {
  const std::string tag = node.tag.empty() ? "" : tag_text(node) + " ";
  if (node.is_scalar()) {
    if (!node.plain || node.spelling.empty()) return tag + scalar_text(node);
    return tag + (fits_in_brackets(node.spelling) ? node.spelling : quoted(node.spelling));
  }
  const std::vector<std::string> parts = names_by(node.children, [&node](const Node& child) {
    return (node.is_map() ? write_yaml_key(child) + ": " : "") + write_yaml_on_one_line(child);
  });
  return tag + (node.is_map() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]");
}

bool is_yaml_keyword(std::string_view text) { return is_listed(lower_case(text), "y n yes no on off true false null"); }

std::string write_yaml_key(const Node& entry) {
  return fits_in_brackets(entry.key) ? key_text(entry) : quoted(entry.key);
}

}  // namespace trimtab
