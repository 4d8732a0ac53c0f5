#pragma once
#include <string>

#include "agent/gpu/survey.h"

namespace trimtab::agent {

// Who else computes on the device, with the limit that was passed; empty when it is free. The text holds no measured
// figure, so it stays the same while the figures vary. `given_to_ours` says that one of our trials has the device.
std::string other_user_of(const GpuDevice& device, bool given_to_ours);

// Whether a process that might compute is listed, however little it does now.
bool has_other_process(const GpuDevice& device);

// Says what is on a free device without making it busy, or that nothing is known about it. Usually empty.
std::string remark_on_free(const GpuDevice& device);

}  // namespace trimtab::agent
