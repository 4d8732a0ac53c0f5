#pragma once
#include <functional>
#include <string>
#include <vector>

#include "config/load.h"
#include "executors/platform.h"
#include "store/snapshot.h"

namespace trimtab {

// The steps that were tried for an executor or one of its hosts, in order. The list ends at the first failure.
struct Examination {
  std::string subject;
  std::vector<Check> checks;
};

// A function that is told why a step takes long.
using WaitListener = std::function<void(const std::string& reason)>;

// Sends a probe through every step of a trial's life, on every standing host and on one job or pod of each executor
// that makes them. It works in a temporary folder beside `state_dir`, and leaves only the hosts' caches behind.
// A pipeline's step passes its `code`. Throws InputError for a config that `trimtab run` would refuse.
std::vector<Examination> examine_executors(const LoadedSpec& loaded, const std::string& state_dir, Millis patience,
                                           const WaitListener& on_wait, const std::vector<SourceFile>* code = nullptr);

}  // namespace trimtab
