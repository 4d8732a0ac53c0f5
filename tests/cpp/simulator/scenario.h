#pragma once
#include "core/events.h"
#include "core/host_messages.h"
#include "simulator/fake_agent.h"

namespace trimtab::simulator {

// The sweep, hosts and trials that one seed simulates.
struct Scenario {
  Configuration configuration;
  TrialBehaviour behaviour;
  HostFacts host;  // what each standing host is like
  std::vector<ExecutorInfo> executors;
};

Scenario random_scenario(Random& random);

}  // namespace trimtab::simulator
