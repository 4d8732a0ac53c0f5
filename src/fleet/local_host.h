#pragma once
#include <memory>

#include "executors/executor.h"
#include "fleet/fleet_context.h"

namespace trimtab::fleet {

// This machine. Its agent's home is the state folder, so nothing travels, and its troubles are the run's: they leave
// the loop as exceptions.
class LocalHost {
 public:
  LocalHost(const FleetContext& site, Component executor);

  void send(AgentCommand command);
  void flush();
  void reconnect();
  // Blocks briefly, until the agent is gone.
  void dismiss();

 private:
  void connect();
  void on_closed(const std::string& reason);

  const FleetContext* site_;
  Component executor_;
  std::unique_ptr<AgentLink> link_;
  bool welcomed_ = false;
  int failures_ = 0;  // in a row
  os::Timer retry_;
};

}  // namespace trimtab::fleet
