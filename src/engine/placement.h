#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/agent_messages.h"
#include "core/events.h"
#include "core/trial.h"

namespace trimtab {

// The result of looking for room: a place for each worker, or what is in the way.
struct PlacementResult {
  std::vector<Placement> by_rank;  // empty unless every worker has a place
  std::string obstacle;            // without places: what is in the way, and what would free it
  bool is_external = false;        // the obstacle is not one of this sweep's trials
  WaitKind kind = WaitKind::kOther;
};

// The resources that the workers on one host hold.
struct Occupancy {
  std::int64_t workers = 0;
  double cpus = 0;
  std::int64_t memory_bytes = 0;
  std::map<std::string, double> gpu_shares;  // the share that is taken of each GPU, by its id

  void add(const Placement& placement) { change(placement, 1); }
  void remove(const Placement& placement) { change(placement, -1); }

 private:
  void change(const Placement& placement, int sign);
};

// Finds room for one more worker. A fraction of a GPU goes to the GPU with the most left.
PlacementResult find_room(const HostFacts& host, const Resources& wanted, const Occupancy& used);

// Why the request cannot be met even on an idle host.
std::optional<std::string> never_fits(const HostFacts& host, const Resources& wanted);

// How many such workers the host could run at once; at least 1. Nullopt when the workers ask for no resources.
std::optional<std::int64_t> capacity(const HostFacts& host, const Resources& wanted);

}  // namespace trimtab
