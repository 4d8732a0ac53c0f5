#pragma once
// A sweep's priors as `status`, `check` and Python show them.
#include <functional>

#include "core/events.h"

namespace trimtab {

// A list with a map for each source, and one for defaults that name a parameter that varies. The keys are `name`,
// `kind`, `trust`, `trials`, `objective` and `notes`. `read` gives a trial by its id, and is called a bounded number of
// times.
Value report_priors(const Configuration& configuration, TrialId trial_count, const std::function<Trial(TrialId)>& read);

}  // namespace trimtab
