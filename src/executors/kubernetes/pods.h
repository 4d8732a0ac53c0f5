#pragma once
// What a pod's status means for its trial. Only the trial's own container counts, whatever else was injected.
#include <cstdint>
#include <string>

#include "executors/platform.h"

namespace trimtab::kubernetes {

struct Pod {
  std::string host;
  std::string name;
  std::string uid;
  std::int64_t version = 0;  // rises with each change
  HostStatus status;
  bool deleted = false;      // or about to be
  bool stuck = false;        // it is pending on a fault that may or may not pass, such as a failed pull
  bool unexplained = false;  // it is pending, and only an event could tell why
};

Pod read_pod(const Value& object);

}  // namespace trimtab::kubernetes
