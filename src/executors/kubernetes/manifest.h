#pragma once
// What is submitted for one host.
#include <string>

#include "executors/kubernetes/admission.h"
#include "executors/platform.h"

namespace trimtab::kubernetes {

inline constexpr const char* kContainer = "trial";
inline constexpr const char* kInstaller = "trimtab";  // the init container of `agent_image`
inline constexpr const char* kExperimentLabel = "trimtab/experiment";
inline constexpr const char* kHostLabel = "trimtab/host";
inline constexpr const char* kOriginLabel = "trimtab/origin";
inline constexpr const char* kArchitectureLabel = "kubernetes.io/arch";

// The architecture of the nodes that can run this program, as kArchitectureLabel spells it: "amd64".
std::string own_architecture();

// Stands for this machine and a state folder on it.
std::string origin_label(const std::string& state_dir);

HostStorage storage_of(const Value& options);

// Why no pod with these options could run the agent. Empty if one can.
std::string architecture_conflict(const Value& options);

Value pod_template_for(const PlatformContext& context, const HostRequest& request, const Adaptations& adaptations);
// A Job, an AdaptDLJob or a Framework, with that one pod.
Value manifest_for(const PlatformContext& context, const HostRequest& request, const Adaptations& adaptations = {});

// Merges as `kubectl patch` does: maps key by key, and lists of containers, variables, volumes and mounts entry by
// entry. Anything else is replaced, and null removes.
void merge_overlay(Value& base, const Value& overlay);

}  // namespace trimtab::kubernetes
