#pragma once
#include <memory>

#include "executors/executor.h"
#include "fleet/fleet_context.h"

namespace trimtab::fleet {

// The connection to the agent on this machine. That agent's home is the state folder, so no file is shipped. Its
// failures end the run: they leave the loop as exceptions.
class LocalHost {
 public:
  LocalHost(const FleetContext& context, Component executor);

  void send(AgentCommand command);
  void flush();
  void reconnect();
  // Has the agent exit, and blocks briefly until it is gone.
  void dismiss();

 private:
  void connect();
  void on_closed(const std::string& reason);

  const FleetContext* context_;
  Component executor_;
  std::unique_ptr<AgentLink> link_;
  bool welcomed_ = false;
  int failures_ = 0;  // of connections, in a row
  os::Timer retry_;
};

}  // namespace trimtab::fleet
