#include "agent/reporting/nni_ids.h"

#include "core/random.h"

namespace trimtab {

std::string nni_experiment_id(std::string_view experiment_id) { return std::string(experiment_id.substr(0, 8)); }

std::string nni_trial_id(std::string_view experiment_id, TrialId trial) {
  constexpr std::string_view kSymbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  constexpr std::uint64_t kLetters = 52;  // an id starts with one, so that none is taken for a trial's number
  constexpr std::uint64_t kIds = kLetters * 62 * 62 * 62 * 62;
  constexpr std::uint64_t kStride = 474'881'117;  // shares no factor with kIds
  static_assert(kStride % 2 != 0 && kStride % 13 != 0 && kStride % 31 != 0);
  std::uint64_t number = 0;
  for (const char symbol : nni_experiment_id(experiment_id))
    number = Random::mix(number + static_cast<unsigned char>(symbol));
  number = ((number % kIds) + (static_cast<std::uint64_t>(trial) % kIds * kStride)) % kIds;
  std::string id(1, kSymbols[number % kLetters]);
  for (number /= kLetters; id.size() < 5; number /= kSymbols.size()) id += kSymbols[number % kSymbols.size()];
  return id;
}

}  // namespace trimtab
