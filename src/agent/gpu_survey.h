#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace trimtab::agent {

// What nvidia-smi says about this host's cards.
struct GpuSurvey {
  struct User {
    // In a container nvidia-smi gives the host's pids, so most users cannot be told apart from our own trials.
    enum class Owner : std::uint8_t { kOurs, kOther, kUnknown };

    std::string description;  // "process 4242 (python)"
    Owner owner = Owner::kUnknown;
  };
  struct Card {
    std::string index;
    std::string uuid;
    std::int64_t used_mib = 0;
    std::int64_t total_mib = 0;
    std::vector<User> users;
    std::vector<std::string> mig_devices;  // a card that is divided can only be used through these
  };

  std::vector<Card> cards;
  std::string failure;  // why there is no answer
};

// Runs the nvidia-smi on the PATH in `env`, which blocks for a bounded time. Trials are known by `owner_mark`.
GpuSurvey survey_gpus(const std::vector<std::string>& env, const std::string& owner_mark);

}  // namespace trimtab::agent
