#pragma once
#include "core/events.h"
#include "simulator/fake_agent.h"

namespace trimtab::simulator {

struct Scenario {
  Configuration configuration;
  TrialBehaviour behaviour;
  HostFacts host;
};

Scenario random_scenario(Random& random);

}  // namespace trimtab::simulator
