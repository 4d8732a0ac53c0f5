#pragma once
// What an experiment's executors come to.
#include <string>
#include <vector>

#include "core/experiment.h"
#include "core/host_messages.h"
#include "executors/platform.h"

namespace trimtab::fleet {

struct Executor {
  const ExecutorKind* kind = nullptr;  // null for this machine
  Component component;
  Value options;  // with their defaults
  ExecutorTerms terms;

  // What the host's agent goes by: the executor's options under the host's own.
  [[nodiscard]] Value options_of(const HostId& host) const;
};

// Those of the spec, and then those that only have trials left to see to their end.
std::vector<Executor> executors_of(const Experiment& experiment);

// Its terms, with what a sweep of gangs must know of its machines. That may block.
ExecutorTerms terms_for_run(const Executor& executor, const Spec& spec);

// The executors on which trials run that `next` names no more.
std::vector<Component> executors_left_behind(const Experiment& experiment, const Spec& next);

// Whether some of its trials may run on hosts that do not see the state folder.
bool has_hosts_apart(const Spec& spec);

}  // namespace trimtab::fleet
