#include "document/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/json.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {
namespace {

// A unit of time or size: its spellings, separated by spaces, and its size in milliseconds or bytes.
struct Unit {
  std::string_view names;
  double factor;
};

constexpr auto kTimeUnits = std::to_array<Unit>({{"ms", 1},
                                                 {"s sec secs second seconds", 1e3},
                                                 {"m min mins minute minutes", 60e3},
                                                 {"h hr hrs hour hours", 3600e3},
                                                 {"d day days", 86400e3},
                                                 {"w week weeks", 604800e3}});
constexpr auto kSizeUnits = std::to_array<Unit>(
    {{"b", 1}, {"k kb ki kib", 0x1p10}, {"m mb mi mib", 0x1p20}, {"g gb gi gib", 0x1p30}, {"t tb ti tib", 0x1p40}});

// Adds up terms such as "1h 30m".
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr std::string_view kDigits = "0123456789.";
  if (trim(text).empty()) return std::nullopt;
  double total = 0;
  for (text = trim(text); !text.empty();) {
    const std::size_t unit_start = std::min(text.find_first_not_of(kDigits), text.size());
    const std::size_t unit_end = std::min(text.find_first_of(kDigits, unit_start), text.size());
    const auto amount = parse_number(text.substr(0, unit_start));
    const std::string name = lower_case(trim(text.substr(unit_start, unit_end - unit_start)));
    const auto unit = std::ranges::find_if(units, [&name](const Unit& known) { return is_listed(name, known.names); });
    if (!amount || unit == units.end()) return std::nullopt;
    total += *amount * unit->factor;
    text.remove_prefix(unit_end);
  }
  return total;
}

// A number without a unit is multiplied by `bare_factor`.
std::optional<std::int64_t> quantity_of(std::string_view text, std::span<const Unit> units, double bare_factor) {
  const auto bare = parse_number(text);
  const auto amount = bare ? *bare * bare_factor : parse_quantity(text, units);
  if (!amount || std::isnan(*amount) || *amount < 0 || *amount > kLargestWhole) return std::nullopt;
  return *amount > 0 ? std::max<std::int64_t>(std::llround(*amount), 1) : 0;
}

std::string quantity_pattern(std::span<const Unit> units) {
  std::vector<std::string> names;
  for (const Unit& unit : units) {
    for (const std::string& name : split(unit.names, ' ')) {
      std::string& in_any_case = names.emplace_back();
      for (const char letter : name)
        in_any_case += fmt::format("[{}{}]", letter, static_cast<char>(letter - 'a' + 'A'));
    }
  }
  return fmt::format(R"(^\s*(\+?[0-9.]+([eE][-+]?[0-9]+)?\s*|([0-9.]+\s*({})\s*)+)$)", join(names, "|"));
}

std::string number_hint(const Node& node, std::string_view otherwise) {
  if (!node.is_scalar() || !node.scalar.is_string()) return std::string(otherwise);
  if (!node.plain && plain_scalar(node.spelling).scalar.is_number()) return "remove the quotes";
  std::string digits = node.spelling;
  std::erase_if(digits, [](char character) { return character == '_' || character == ',' || character == ' '; });
  if (plain_scalar(digits).scalar.is_number()) return "write it without separators, and with a point for decimals";
  const bool is_formula = node.spelling.find_first_of("*^/") != std::string::npos &&
                          node.spelling.find_first_of("0123456789") != std::string::npos;
  return std::string(is_formula ? "write the result: trimtab does no arithmetic" : otherwise);
}

}  // namespace

std::string found(const Node& node) {
  if (!node.is_scalar()) return shortened(to_json(node.value()));
  if (node.spelling.empty() && node.is_null()) return "nothing";
  if (!node.scalar.is_string()) return shortened(node.spelling);
  return node.plain ? "'" + shortened(node.spelling) + "'" : to_json(shortened(node.spelling));
}

void refuse(const Node& node, std::string_view expected, std::string hint, Diagnostics& diagnostics) {
  diagnostics.error(node.at, fmt::format("'{}' must be {} (found {})", node.path, expected, found(node)),
                    std::move(hint));
}

bool expect_map(const Node* node, std::string_view example, Diagnostics& diagnostics) {
  if (node != nullptr && !node->is_map()) refuse(*node, "a map", fmt::format("write it like {}", example), diagnostics);
  return node != nullptr && node->is_map();
}

bool check_declared(const std::string& name, const std::vector<std::string>& names, std::string_view what,
                    std::string_view owner, const Position& at, Diagnostics& diagnostics) {
  if (std::ranges::count(names, name) > 0) return true;
  diagnostics.error(at, fmt::format("{} has no {} '{}'", owner, what, shortened(name)),
                    names.empty() ? fmt::format("it declares no {}s", what)
                                  : suggest_name(name, names, fmt::format("its {}s are", what)));
  return false;
}

std::optional<std::string> read_text(const Node* node, Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  if (node->is_scalar() && !node->is_null()) return node->spelling;
  refuse(*node, "text", node->is_null() ? "give a value, in quotes if it is meant as it stands" : "put it in quotes",
         diagnostics);
  return std::nullopt;
}

std::optional<bool> read_flag(const Node* node, Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  if (node->is_scalar() && node->scalar.is_bool()) return node->scalar.as_bool();
  const bool negative = is_listed(lower_case(node->spelling), "no off n 0 false");
  refuse(*node, "true or false", fmt::format("write {}, without quotes", !negative), diagnostics);
  return std::nullopt;
}

std::optional<double> read_number(const Node* node, Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  if (!node->is_scalar() || !node->scalar.is_number()) {
    refuse(*node, "a number", number_hint(*node, "write it like 3, 0.5 or 1e-5"), diagnostics);
  } else if (!std::isfinite(node->scalar.as_number())) {
    refuse(*node, "a finite number", "numbers end near 1e308", diagnostics);
  } else {
    return node->scalar.as_number();
  }
  return std::nullopt;
}

std::optional<std::int64_t> read_integer(const Node* node, Diagnostics& diagnostics, std::int64_t least) {
  if (node == nullptr) return std::nullopt;
  const double number = node->is_scalar() && node->scalar.is_number() ? node->scalar.as_number() : std::nan("");
  if (number != std::round(number)) {
    refuse(*node, "a whole number", number_hint(*node, "write it like 8"), diagnostics);
    return std::nullopt;
  }
  if (!node->scalar.is_int() && std::abs(number) > kLargestWhole) {
    refuse(*node, "a whole number of at most 18 digits", "use a smaller one", diagnostics);
    return std::nullopt;
  }
  const std::int64_t whole = node->scalar.is_int() ? node->scalar.as_int() : std::llround(number);
  if (whole >= least) return whole;
  refuse(*node, fmt::format("at least {}", least), "raise it, or leave it out", diagnostics);
  return std::nullopt;
}

std::optional<Millis> read_duration(const Node* node, Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  const std::vector<std::string> clock = split(node->spelling, ':');
  const std::string text = clock.size() == 3 ? fmt::format("{}h{}m{}s", clock[0], clock[1], clock[2]) : node->spelling;
  const auto duration = quantity_of(text, kTimeUnits, 1000);
  if (!duration) refuse(*node, "a duration", "write it like 90 (seconds), 500ms, 10m, 1h30m or 2d", diagnostics);
  return duration;
}

std::optional<std::int64_t> read_size(const Node* node, Diagnostics& diagnostics) {
  if (node == nullptr) return std::nullopt;
  const auto size = quantity_of(node->spelling, kSizeUnits, 1);
  if (!size) refuse(*node, "a size", "write it like 64KB, 512MB or 1.5GB", diagnostics);
  return size;
}

std::string duration_pattern() { return quantity_pattern(kTimeUnits) + "|^[0-9. ]+:[0-9. ]+:[0-9. ]+$"; }
std::string size_pattern() { return quantity_pattern(kSizeUnits); }

}  // namespace trimtab
