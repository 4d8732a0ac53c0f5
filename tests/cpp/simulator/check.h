#pragma once
#include <stdexcept>
#include <string>

namespace trimtab::simulator {

// Ends the simulation of one seed. The test reports it with that seed.
inline void check(bool holds, const char* promise, const std::string& subject = "") {
  if (!holds) throw std::runtime_error(std::string("broken: ") + promise + " " + subject);
}

}  // namespace trimtab::simulator
