#pragma once
// How the variables of CUDA and ROCm select cards: which ones a host offers, and what confines a trial to its own.
#include <string>
#include <vector>

#include "agent/gpu/survey.h"
#include "core/agent_messages.h"

namespace trimtab::agent {

inline constexpr const char* kCudaDevices = "CUDA_VISIBLE_DEVICES";
inline constexpr const char* kCudaOrder = "CUDA_DEVICE_ORDER";
// ROCm applies ROCR_VISIBLE_DEVICES first. HIP_VISIBLE_DEVICES, or if that is empty CUDA_VISIBLE_DEVICES, then selects
// among the remaining cards, which it counts from 0.
inline constexpr const char* kRocrDevices = "ROCR_VISIBLE_DEVICES";
inline constexpr const char* kHipDevices = "HIP_VISIBLE_DEVICES";

// A device that trials on this host may be given.
struct VisibleGpu {
  std::string id;                     // what a trial finds in CUDA_VISIBLE_DEVICES
  std::string name;                   // what the inherited variable or the tool calls it
  const GpuDevice* device = nullptr;  // points into the survey; null for one that is not in it
};

// The devices that a host offers.
struct GpuList {
  std::vector<VisibleGpu> gpus;
  std::string note;  // where the list came from, or why it is empty
};

// The cards that `env` leaves visible, narrowed to `chosen`, the option executor.gpus, unless that is null.
GpuList offered_gpus(const std::vector<std::string>& env, const GpuSurvey& survey, const Value& chosen);

// The ids of the cards that a job or a pod was given. Empty if no variable names them.
std::vector<std::string> granted_gpus(const std::vector<std::string>& env, GpuVendor vendor);

// What to set so that a process which inherits `env` sees only `ids`. A variable without text is to be removed.
std::vector<NamedText> gpu_variables(const std::vector<std::string>& env, GpuVendor vendor, const std::string& ids);

// Whether one of ROCm's variables names cards, and CUDA's is not set.
bool selects_amd_gpus(const std::vector<std::string>& env);

// Whether ROCR_VISIBLE_DEVICES is repeated in the variable that selects among its cards, as Slurm does by default.
// ROCm would apply the list twice, and lose every card whose number is past its length.
bool repeats_rocr_list(const std::vector<std::string>& env);

// Whether `env` names cards by CUDA's numbers, which put the fastest first and so may differ from nvidia-smi's.
bool depends_on_cuda_order(const std::vector<std::string>& env, const GpuSurvey& survey);

}  // namespace trimtab::agent
