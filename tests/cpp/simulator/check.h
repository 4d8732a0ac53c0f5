#pragma once
#include <stdexcept>
#include <string>

namespace trimtab::simulator {

// A failed check ends the simulation of one seed, and the test reports the failure with that seed.
inline void check(bool holds, const char* promise, const std::string& subject = "") {
  if (!holds) throw std::runtime_error(std::string("broken: ") + promise + " " + subject);
}

}  // namespace trimtab::simulator
