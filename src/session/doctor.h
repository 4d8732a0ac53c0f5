#pragma once
#include <functional>
#include <string>
#include <vector>

#include "config/load.h"
#include "executors/platform.h"
#include "store/snapshot.h"

namespace trimtab {

// The steps that were tried for an executor or one of its hosts, in order. They end at the first that fails.
struct Examination {
  std::string subject;
  std::vector<Check> checks;
};

// Takes a probe along the whole way of a trial: to every standing host, and to one job or pod of each executor that
// makes them. It works in a folder of its own beside `state_dir`, and leaves only the hosts' caches behind.
// `on_wait` hears why it takes long. A pipeline's step gives its `code`. Throws InputError for what `run` would refuse.
std::vector<Examination> examine_executors(const LoadedSpec& loaded, const std::string& state_dir, Millis patience,
                                           const std::function<void(const std::string&)>& on_wait,
                                           const std::vector<SourceFile>* code = nullptr);

}  // namespace trimtab
