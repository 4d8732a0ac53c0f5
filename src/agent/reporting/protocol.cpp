#include "agent/reporting/protocol.h"

#include "agent/protocol/home.h"
#include "agent/reporting/mlflow/endpoint.h"
#include "agent/reporting/nni_protocol.h"
#include "agent/reporting/wandb_protocol.h"

namespace trimtab::agent {

void append_to_metrics(AttemptKey key, std::string_view lines) {
  os::File::open_to_append(home::metrics(key)).write(lines);
}

std::vector<std::unique_ptr<ReportingProtocol>> start_protocols(os::EventLoop& loop, AttemptKey key,
                                                                const Launch& launch,
                                                                const std::function<void()>& on_report) {
  std::vector<std::unique_ptr<ReportingProtocol>> started;
  const std::string objective = launch.decisive_metrics.empty() ? "" : launch.decisive_metrics.front();
  if (launch.protocols.has("mlflow"))
    started.push_back(std::make_unique<MlflowEndpoint>(loop, key, objective, on_report));
  if (launch.protocols.has("nni")) started.push_back(std::make_unique<NniProtocol>(key));
  if (launch.protocols.has("wandb")) started.push_back(std::make_unique<WandbProtocol>(key));
  return started;
}

void report_protocol_leftovers(AttemptKey key) {
  report_nni_checkpoint(key);
  report_wandb_summary(key);
}

}  // namespace trimtab::agent
