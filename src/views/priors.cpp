// The trust that a stored experiment has in its sources and its defaults.
#include "search/prior_report.h"
#include "views/summary.h"

namespace trimtab {

const Value& Summary::priors() const {
  std::string version = verdict_version();
  if (version == priors_version_) return priors_;
  priors_ = report_priors(configuration(), trial_count(), [this](TrialId id) {
    return id < experiment_.next_id() ? experiment_.trial(id) : journal_.load_trial(id, spec());
  });
  priors_version_ = std::move(version);
  return priors_;
}

}  // namespace trimtab
