#pragma once
// The search box's language, which docs/api.md describes. web/src/api/search.ts does the same for a report.
#include <functional>
#include <string_view>

#include "views/summary.h"

namespace trimtab {

// A test for the trials that match every word of `text`. It refers to `summary`.
std::function<bool(const Trial&)> search_test(const Summary& summary, std::string_view text);

}  // namespace trimtab
