#include "config/yaml_writer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "config/encoding.h"
#include "config/shell_words.h"
#include "core/json.h"

namespace trimtab::config {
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
  constexpr std::array<std::string_view, 9> kReserved = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const bool safe = is_shell_name(node.key) && std::ranges::count(kReserved, lower_case(node.key)) == 0;
  return safe || (node.plain_key && !node.key.empty()) ? node.key : quoted(node.key);
}

// Writes what follows a key's colon or an item's dash.
void write_yaml_value(const Node& node, std::size_t indent, std::string& out) {
  if (!node.tag.empty()) out += node.tag.starts_with('!') ? " " + node.tag : " !<" + node.tag + ">";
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

void write_json_value(const Node& node, std::size_t indent, std::string& out) {
  if (node.is_scalar()) {
    const std::string& spelling = node.spelling;
    const bool non_finite = spelling == "NaN" || spelling == "Infinity" || spelling == "-Infinity";
    const bool long_integer =
        node.scalar.type() == Value::Type::kFloat && spelling.find_first_not_of("-0123456789") == std::string::npos;
    out += node.plain && (non_finite || long_integer) ? spelling : to_json(node.scalar);
    return;
  }
  out.push_back(node.is_map() ? '{' : '[');
  for (const Node& child : node.children) {
    out.append(&child == node.children.data() ? "\n" : ",\n").append(indent + 2, ' ');
    if (node.is_map()) out += to_json(child.key) + ": ";
    write_json_value(child, indent + 2, out);
  }
  if (!node.children.empty()) out.append("\n").append(indent, ' ');
  out.push_back(node.is_map() ? '}' : ']');
}

}  // namespace

std::string write_yaml(const Node& root) {
  std::string out;
  write_yaml_value(root, 0, out);
  return out.substr(1);
}

std::string write_json(const Node& root) {
  std::string out;
  write_json_value(root, 0, out);
  return out + "\n";
}

}  // namespace trimtab::config
