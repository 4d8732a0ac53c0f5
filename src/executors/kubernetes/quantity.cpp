#include "executors/kubernetes/quantity.h"

#include <cmath>

#include "core/text.h"

namespace trimtab::kubernetes {

std::optional<double> parse_quantity(std::string_view text) {
  if (text.size() < 2) return parse_number(text);
  const bool is_binary = text.ends_with('i');
  const std::size_t digits = text.size() - (is_binary ? 2 : 1);
  const std::size_t prefix = std::string_view(is_binary ? "KMGTPE" : "kMGTPE").find(text[digits]);
  const bool is_milli = text.ends_with('m');
  if (prefix == std::string_view::npos && !is_milli) return parse_number(text);
  const auto number = parse_number(text.substr(0, digits));
  if (!number) return std::nullopt;
  return is_milli ? *number / 1000 : *number * std::pow(is_binary ? 1024 : 1000, static_cast<double>(prefix + 1));
}

}  // namespace trimtab::kubernetes
