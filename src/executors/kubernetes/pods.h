#pragma once
// What a pod's status means for its trial. Only the trial's own container counts, whatever else was injected.
#include <cstdint>
#include <string>

#include "executors/platform.h"

namespace trimtab::kubernetes {

// What trimtab reads from a pod's object.
struct Pod {
  // What keeps a container from starting. An older kubelet does not say why it backs off from a pull.
  enum class Fault : std::uint8_t { kNone, kPull, kPullBackOff, kOther };

  std::string host;
  std::string name;
  std::string uid;
  std::int64_t version = 0;  // rises with each change
  HostStatus status;
  bool deleted = false;      // the pod is deleted, or about to be
  bool unexplained = false;  // the pod is pending, and only an event could tell why
  Fault fault = Fault::kNone;
  std::string faulty_container;
  std::string error_text;  // the fault's reason and whole message
};

Pod read_pod(const Value& object);

}  // namespace trimtab::kubernetes
