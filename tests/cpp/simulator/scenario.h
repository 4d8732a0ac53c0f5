#pragma once
#include "core/events.h"
#include "core/host_messages.h"
#include "engine/races.h"
#include "simulator/fake_agent.h"

namespace trimtab::simulator {

// The sweep, hosts and trials that one seed simulates.
struct Scenario {
  Configuration configuration;
  TrialBehaviour behaviour;
  HostFacts host;  // what each standing host is like
  std::vector<ExecutorInfo> executors;
  std::optional<RaceRequest> race;  // what the user asks for, at the latest once the sweep has ended
};

Scenario random_scenario(Random& random);

// A count, a list or `auto`.
Repeat random_repeat(Random& random);

}  // namespace trimtab::simulator
