#include "search/option_schemas.h"

namespace trimtab {

OptionSchema count_option(std::string name, Value fallback, double min, std::string help) {
  constexpr double kMost = 1e6;
  return {.name = std::move(name), .fallback = std::move(fallback), .min = min, .max = kMost, .help = std::move(help)};
}

OptionSchema number_option(std::string name, Value fallback, double min, std::optional<double> max, std::string help) {
  return {.name = std::move(name),
          .type = OptionSchema::Type::kNumber,
          .fallback = std::move(fallback),
          .min = min,
          .max = max,
          .help = std::move(help)};
}

OptionSchema share_option(std::string name, Value fallback, std::string help) {
  return number_option(std::move(name), std::move(fallback), 0, 1, std::move(help));
}

OptionSchema flag_option(std::string name, std::string help) {
  return {.name = std::move(name), .type = OptionSchema::Type::kBool, .fallback = false, .help = std::move(help)};
}

}  // namespace trimtab
