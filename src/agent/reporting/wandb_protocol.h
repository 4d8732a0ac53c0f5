#pragma once
#include <string>
#include <vector>

#include "agent/reporting/protocol.h"

namespace trimtab::agent {

// Serves scripts that import `wandb`. The package reads the parameters from a file, as it does under W&B's own agent,
// and python/wandb_hook makes its logs into reports.
class WandbProtocol final : public ReportingProtocol {
 public:
  explicit WandbProtocol(AttemptKey key) : key_(key) {}

  void prepare(Launch& launch, std::vector<std::string>& inherited) override;
  void finish() override;

 private:
  AttemptKey key_;
  bool needs_reports_ = false;
};

// Reports, as the trial's result, where the run's summary differs from the last values that it logged. It does so once.
void report_wandb_summary(AttemptKey key);

}  // namespace trimtab::agent
