#pragma once
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/host.h"
#include "agent/supervisor.h"
#include "agent/wire.h"
#include "os/channel.h"

namespace trimtab::agent {

// The agent's conversations. The connection with the latest valid Hello is the controller. The server stops the loop
// when no trial runs and nobody is connected, or when it has been dismissed and no trial runs.
class Server {
 public:
  Server(os::EventLoop& loop, const std::string& experiment_id);

  void add_connection(std::unique_ptr<os::Channel> channel);
  void dismiss(const std::string& reason, bool at_once);
  // Finishes the work on the disk, and hands over the connections: their closing tells that the agent is gone.
  std::vector<std::unique_ptr<os::Channel>> finish();

 private:
  void on_line(os::Channel& from, std::string_view line);
  void on_hello(os::Channel& from, const wire::Hello& hello);
  void on_host(const HostFacts& facts);
  void refuse(os::Channel& channel, const std::string& reason);
  void close(const os::Channel& channel);
  void stop_if_done();

  os::EventLoop* loop_;
  std::string experiment_id_;
  std::unique_ptr<os::WorkerPool> workers_;
  Supervisor supervisor_;
  HostMonitor monitor_;
  std::map<const os::Channel*, std::unique_ptr<os::Channel>> connections_;
  os::Channel* controller_ = nullptr;
  bool welcomed_ = false;
  std::vector<AgentCommand> early_commands_;  // those that came before the welcome
  bool dismissed_ = false;
};

}  // namespace trimtab::agent
