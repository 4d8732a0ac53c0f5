#pragma once
// What the dashboard draws of a whole experiment. docs/openapi.yaml has the shape and the bounds of each view.
#include "views/experiment_views.h"

namespace trimtab {

// Time left, compute spent and saved, the hosts in use, and the names of the metrics. Defined in overview.cpp.
Value overview_view(const ExperimentViews& views);
// Each result that was the best so far, once by trial number and once by time, and a sample of the others.
Value history_view(const ExperimentViews& views);
// The latest attempts, with where and when they ran.
Value timeline_view(const ExperimentViews& views);
// A page of the Pareto front, each trial as `listed_trial` gives it.
Value front_view(const ExperimentViews& views, const std::vector<std::string>& fields, std::int64_t offset = 0,
                 std::int64_t limit = INT64_MAX);
// The latest trials of a population and the best one's ancestors, each with its parent and its steps.
Value population_view(const ExperimentViews& views);

}  // namespace trimtab
