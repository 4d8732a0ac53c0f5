#pragma once
// How the workers of a gang find each other.
#include <cstdint>
#include <string>

namespace trimtab::agent {

// The address by which other machines most likely reach this one.
std::string own_address();

// A TCP port that is free now and that this process has not given out lately. It lies below those that the system
// gives to outgoing connections, so it stays free until a trial gets round to listening. Throws os::Error.
std::int64_t free_port();

// `trimtab agent meet`: as a worker of a gang, tests the way to rank 0, which listens until all others have called.
// Throws std::runtime_error with the cause if a worker cannot get through.
void meet();

}  // namespace trimtab::agent
