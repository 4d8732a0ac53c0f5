#pragma once
#include <cstdint>
#include <map>
#include <string>

namespace trimtab::simulator {

// How often each kind of thing happened, so that a test can tell that the faults were really met.
using Tally = std::map<std::string, std::int64_t>;

// Runs one random sweep on the real engine, journal, searchers and schedulers, through crashes, lost agents,
// unreliable messages, a second controller, restored backups and a meddling user. Everything follows from the seed.
// Throws when a promise is broken.
void simulate(std::uint64_t seed, Tally& tally);

// The same for a Study, whose caller runs the trials.
void simulate_study(std::uint64_t seed, Tally& tally);

}  // namespace trimtab::simulator
