#pragma once
// The executors that an experiment's config names, looked up and with their defaults filled in.
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/experiment.h"
#include "core/host_messages.h"
#include "executors/platform.h"

namespace trimtab::fleet {

// One entry under `executor` in the config.
struct Executor {
  const ExecutorKind* kind = nullptr;  // null for this machine
  Component component;
  Value options;  // with their defaults
  ExecutorInfo terms;

  // The options for that host's agent: the host's own, and else the executor's.
  [[nodiscard]] Value options_of(const HostId& host) const;
};

// The executors of the spec, and then former ones that still have trials to see to their end.
std::vector<Executor> executors_of(const Experiment& experiment);

// The executor's terms, with what a sweep of gangs must know of its machines. Finding that out may block.
ExecutorInfo terms_for_run(const Executor& executor);

// The hosts that have open attempts, by the keys of their executors.
std::map<std::string, std::set<HostId>> hosts_in_use(const Experiment& experiment);

// The executors on which trials run that `next` names no more.
std::vector<Component> executors_left_behind(const Experiment& experiment, const Spec& next);

// Whether some of the spec's trials may run on hosts that do not see the state folder.
bool needs_transfers(const Spec& spec);

}  // namespace trimtab::fleet
