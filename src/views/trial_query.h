#pragma once
// Filtering, sorting and paging trials. The functions throw InputError for a query that makes no sense.
#include <optional>
#include <string>
#include <vector>

#include "views/experiment_views.h"

namespace trimtab {

// Which trials to list, and in which order. docs/api.md describes the columns and the filters.
struct TrialQuery {
  std::optional<std::vector<TrialId>> ids;
  std::optional<std::vector<std::string>> states;
  std::vector<std::string> filters;    // such as "params.lr<0.1"; a trial must pass all of them
  std::optional<std::string> search;   // words to find in a trial's id, state, reason or parameters
  std::optional<std::int64_t> sample;  // keeps this many of the matching trials, the best among them
  std::string sort = "id";             // a column or "rank", after a "-" to descend
  std::int64_t offset = 0;
  std::int64_t limit = INT64_MAX;
};

// The trials that a query asks for, and how many match it before sampling and paging.
struct TrialPage {
  std::size_t total = 0;
  std::vector<const Trial*> trials;
};
TrialPage query_trials(const ExperimentViews& views, const TrialQuery& query);

// A trial as lists have it: with one key for each parameter of the space, also where a choice nests or spreads them.
// If `fields` names any keys, the view has only those.
Value listed_trial(const ExperimentViews& views, const Trial& trial, const std::vector<std::string>& fields = {});

}  // namespace trimtab
