#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/process/keeper.h"
#include "os/error.h"
#include "project/working_folder.h"

namespace trimtab::agent {

// A keeper's working folder, and what the agent is told of it. Failures go to the agent, and are not thrown.
class KeeperFolder {
 public:
  // What a trial needs in order to start in the folder.
  struct Setup {
    std::string working_dir;
    std::vector<std::string> variables;  // "NAME=value"
    bool may_fork = true;
    std::optional<os::Error> failure;
  };

  // Whether `enter` would keep the present folder, which a fork parent needs.
  [[nodiscard]] bool follows(std::string_view plan) const { return plan == plan_ && (plan.empty() || folder_); }
  // With an empty plan the trial simply runs in `working_dir`.
  Setup enter(const KeeperOrder& order, std::string_view plan, const std::string& working_dir,
              std::span<char* const> env);
  // Whether the running trial's process may become a fork parent. If not, the trial's log says why.
  bool admits_parent();

  // For poll: `watch_fd` is readable when `send_file_use` has work. It is -1 for the `pause_left` milliseconds between
  // two batches.
  [[nodiscard]] int watch_fd() const;
  [[nodiscard]] int pause_left() const;
  void send_file_use();

  // Sends kEnded. The working folder stays as it is until `store_files`.
  void end_trial(KeeperEvent outcome, const std::optional<os::Error>& failure);
  void store_files();

 private:
  [[nodiscard]] project::Observer* observer() const { return folder_ ? folder_->observer() : nullptr; }

  std::string plan_;
  std::unique_ptr<project::WorkingFolder> folder_;
  Millis paused_until_ = 0;
};

}  // namespace trimtab::agent
