#pragma once
#include <list>
#include <memory>

#include "core/agent_messages.h"
#include "os/channel.h"

namespace trimtab::agent {

// The processes of one trial that use the SDK. Each may say "wait", and is then told "go" or given a
// notice to stop, which also comes unasked.
class SdkClients {
 public:
  explicit SdkClients(std::function<void()> on_wait) : on_wait_(std::move(on_wait)) {}

  void add(std::unique_ptr<os::Channel> channel);
  // Says "go" to those that wait.
  void release_waiting();
  // Gives the notice to all clients, also to those that connect later. No notice replaces one to stop now.
  void announce(const StopAttempt& stop);
  void clear() { clients_.clear(); }

  [[nodiscard]] bool empty() const { return clients_.empty(); }

 private:
  struct Client {
    std::unique_ptr<os::Channel> channel;
    bool waiting = false;
  };

  std::function<void()> on_wait_;
  std::list<Client> clients_;
  std::string notice_;
};

}  // namespace trimtab::agent
