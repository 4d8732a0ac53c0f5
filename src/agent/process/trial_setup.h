#pragma once
#include <optional>
#include <string>
#include <vector>

#include "agent/gpu/survey.h"
#include "agent/process/keeper_pool.h"
#include "core/agent_messages.h"

namespace trimtab::agent {

// The value of `name` among "NAME=value" texts.
std::optional<std::string> find_variable(const std::vector<std::string>& env, std::string_view name);

// The value that a trial will find, since its launch sets variables over those that it inherits.
std::optional<std::string> find_variable(const Launch& launch, const std::vector<std::string>& inherited,
                                         std::string_view name);

// What all of an agent's trials are started with.
struct TrialEnvironment {
  std::vector<std::string> env;  // "NAME=value": what trials inherit
  std::string owner_mark;
  std::string sdk_socket;
  std::optional<GpuVendor> gpu_vendor;  // set where the controller hands out this host's cards
};

// Writes the files that a trial is given, and works out its environment. Throws os::Error, and InputError.
TrialProcess prepare_trial(AttemptKey key, const Launch& launch, const TrialEnvironment& environment);

}  // namespace trimtab::agent
