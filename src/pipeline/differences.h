#pragma once
// What differs between two runs of a step, in words.
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

namespace trimtab {

// A line for each file that differs between two texts from listing_text. After `most` lines, one more counts the rest.
// `prefix` is put before each path.
std::vector<std::string> listing_differences(std::string_view before, std::string_view after, std::size_t most,
                                             const std::string& prefix = "");

// The text of the listing with this digest, if it is still known.
using ListingSource = std::function<std::optional<std::string>(const std::string& digest)>;

// A line for each ingredient that differs, with its old and new value. Ingredients that are null in `after` are not
// known yet, and are skipped. `paths` says what to call each input that is a path.
std::vector<std::string> ingredient_differences(const Value& before, const Value& after, const Value& paths,
                                                const ListingSource& listings);

}  // namespace trimtab
