#pragma once
// Other tools' protocols that a trial may report through. The rest of the agent knows them only by this interface.
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/agent_messages.h"
#include "os/event_loop.h"

namespace trimtab::agent {

// Serves one protocol to one attempt, and appends what the trial reports through it to the attempt's metrics file.
// Every method may throw os::Error.
class ReportingProtocol {
 public:
  virtual ~ReportingProtocol() = default;

  // Before the trial starts: writes what its client looks for, and changes the variables of the launch, and those that
  // the trial inherits ("NAME=value"), so that the client finds the agent.
  virtual void prepare(Launch& launch, std::vector<std::string>& inherited) = 0;
  virtual void on_stdout(std::string_view /*text*/) {}
  // After the trial's processes are gone: appends what was held back.
  virtual void finish() = 0;
};

// Throws os::Error.
void append_to_metrics(AttemptKey key, std::string_view lines);

// One for each name in `launch.protocols`. A protocol that appends reports from the loop then calls `on_report`, which
// may destroy it. Throws os::Error.
std::vector<std::unique_ptr<ReportingProtocol>> start_protocols(os::EventLoop& loop, AttemptKey key,
                                                                const Launch& launch,
                                                                const std::function<void()>& on_report);

// For an attempt that has succeeded, perhaps under an earlier agent: reports a checkpoint or a result that it
// left where a protocol told it to. Throws os::Error.
void report_protocol_leftovers(AttemptKey key);

// The protocols' variables that differ from trial to trial, and that a forked trial can be given anew.
inline constexpr std::string_view kProtocolTrialVariables = "MLFLOW_TRACKING_URI MLFLOW_RUN_ID WANDB_SWEEP_PARAM_PATH";

}  // namespace trimtab::agent
