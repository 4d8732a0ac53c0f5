#pragma once
#include <string>
#include <vector>

#include "agent/gpu/survey.h"
#include "agent/gpu/tool.h"

namespace trimtab::agent {

// The cards in the order of their PCI addresses. Throws InputError and os::Error.
std::vector<GpuDevice> read_nvidia_smi(const GpuTool& smi);

// The cards' UUIDs as CUDA numbers them by default. Empty where the driver cannot be asked.
std::vector<std::string> read_cuda_order(std::vector<std::string> env);

}  // namespace trimtab::agent
