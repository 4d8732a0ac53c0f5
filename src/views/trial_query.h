#pragma once
// Filtering, sorting and paging trials. docs/api.md describes the query's parameters.
#include <vector>

#include "server/router.h"
#include "views/views.h"

namespace trimtab::server {

// {total, offset, trials}. Throws InputError for a query that makes no sense.
Value query_trials(const Views& views, const Call& call);

// A trial as lists have it: with one key for each parameter of the space, also where a choice nests or spreads them.
Value listed_trial(const Views& views, const Trial& trial);

// "1,2,3". Throws InputError.
std::vector<TrialId> parse_ids(std::string_view text);

}  // namespace trimtab::server
