#pragma once
#include <memory>
#include <string>
#include <vector>

#include "fleet/executor_set.h"
#include "os/event_loop.h"

namespace trimtab {

// A run's hosts, of all its executors. It carries out the engine's orders and brings news back; no call blocks on a
// host but `finish`. Destroying it leaves the hosts and their trials running.
class Fleet {
 public:
  using OnNews = std::function<void(const HostId&, HostUpdate)>;

  // Starts connecting to the standing hosts. `experiment` must outlive the fleet. `on_news` is called from the loop
  // or from `reconnect`, and must give no order itself.
  Fleet(os::EventLoop& loop, const std::string& state_dir, const Experiment& experiment,
        const std::vector<fleet::Executor>& executors, OnNews on_news);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet();

  // Has this run's trials see the project's small files as they are now. Throws os::Error.
  void take_snapshot();

  // An order leaves with the next `flush`, or when the loop's round ends.
  void carry_out(Order order);
  void flush();
  // Connects to every agent anew. That is needed when trials begin to ask for GPUs, which agents look for only if they
  // are wanted.
  void reconnect();

  // Runs the loop until every host without an open attempt has been given back. Returns what could not be.
  std::vector<std::string> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trimtab
