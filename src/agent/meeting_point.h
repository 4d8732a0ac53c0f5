#pragma once
#include <cstdint>
#include <string>

namespace trimtab::agent {

// The address by which other machines most likely reach this one.
std::string own_address();

// A TCP port that is free now and that this process has not given out lately. It lies below those that the system
// gives to outgoing connections, so it stays free until a trial gets round to listening. Throws os::Error.
std::int64_t free_port();

}  // namespace trimtab::agent
