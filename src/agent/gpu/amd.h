#pragma once
#include <vector>

#include "agent/gpu/survey.h"
#include "agent/gpu/tool.h"

namespace trimtab::agent {

// Both give the cards in the tool's order, with the numbers and UUIDs that ROCm's runtime has for them.
// They throw InputError and os::Error.
std::vector<GpuDevice> read_amd_smi(const GpuTool& smi);
// rocm-smi does not tell which card a process uses, so no processes are listed.
std::vector<GpuDevice> read_rocm_smi(const GpuTool& smi);

}  // namespace trimtab::agent
