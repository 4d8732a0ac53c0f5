#pragma once
#include <list>
#include <memory>

#include "os/channel.h"

namespace trimtab::agent {

// The processes of one trial that use the SDK. Each may say "wait", and is then told "go" or "stop"; "stop" also
// comes unasked.
class SdkClients {
 public:
  explicit SdkClients(std::function<void()> on_wait) : on_wait_(std::move(on_wait)) {}

  void add(std::unique_ptr<os::Channel> channel);
  void release_waiting();
  // Also tells those that come later.
  void announce_stop();
  void clear() { clients_.clear(); }

  [[nodiscard]] bool empty() const { return clients_.empty(); }

 private:
  struct Client {
    std::unique_ptr<os::Channel> channel;
    bool waiting = false;
  };

  std::function<void()> on_wait_;
  std::list<Client> clients_;
  bool stopping_ = false;
};

}  // namespace trimtab::agent
