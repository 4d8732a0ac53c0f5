#pragma once
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/host.h"
#include "agent/protocol/wire.h"
#include "agent/supervisor.h"
#include "os/channel.h"

namespace trimtab::agent {

// For an agent that is the main process of a job or a pod.
struct JobOptions {
  Millis linger = 0;           // how long the agent stays when no trial runs and nobody is connected
  Millis keep_results = 0;     // the same, if longer, while it holds an attempt that nobody has collected
  bool shared_folder = false;  // the controller can read the home after the agent is gone
};

// Handles the agent's connections. The one with the latest valid Hello is the controller. The server stops the loop
// when no trial runs and nobody is connected, or when it has been dismissed and no trial runs.
class Server {
 public:
  Server(os::EventLoop& loop, const std::string& experiment_id, std::optional<JobOptions> job);

  void add_connection(std::unique_ptr<os::Channel> channel);
  // Ends all trials as lost, for this reason, and then stops the loop.
  void dismiss(const std::string& reason, bool at_once);
  // As `dismiss`, for a SIGTERM. An agent whose disk goes with it first lets the controller collect what its trials
  // left.
  void leave(const std::string& reason);
  void forward_signal(int signal) { supervisor_.forward_signal(signal); }
  [[nodiscard]] bool was_told_to_leave() const { return leaving_; }
  [[nodiscard]] bool should_vacate() const { return vacate_; }
  // Finishes the work on the disk, and hands over the connections: their closing tells that the agent is gone.
  std::vector<std::unique_ptr<os::Channel>> finish();

 private:
  void on_line(os::Channel& from, std::string_view line);
  void on_hello(os::Channel& from, wire::Hello hello);
  void prepare_welcome(wire::Hello hello, bool has_ended_some);
  void execute(const AgentCommand& command);
  void watch_for_silence();
  void on_host(const HostFacts& facts);
  void refuse(os::Channel& channel, const std::string& reason);
  void close(const os::Channel& channel);
  void stop_if_done();

  os::EventLoop* loop_;
  std::string experiment_id_;
  std::optional<JobOptions> job_;
  std::unique_ptr<os::WorkerPool> workers_;
  Supervisor supervisor_;
  HostMonitor monitor_;
  std::map<const os::Channel*, std::unique_ptr<os::Channel>> connections_;
  os::Channel* controller_ = nullptr;
  bool was_reached_ = false;  // there has been a connection
  bool welcomed_ = false;
  std::vector<AgentCommand> early_commands_;  // commands that came before the Welcome
  bool dismissed_ = false;
  bool leaving_ = false;
  bool vacate_ = false;
  Millis silence_limit_ = 0;
  bool has_received_ = false;
  os::Timer silence_timer_;
  os::Timer linger_timer_;
  os::Timer release_timer_;
};

}  // namespace trimtab::agent
