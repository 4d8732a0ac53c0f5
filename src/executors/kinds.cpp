#include "executors/platform.h"

namespace trimtab {

std::span<const ExecutorKind> executor_kinds() {
  static const std::vector<ExecutorKind> kinds = {ssh_kind(), slurm_kind(), kubernetes_kind()};
  return kinds;
}

std::vector<OptionSchema> common_options(std::vector<OptionSchema> own, std::optional<Millis> linger) {
  using Type = OptionSchema::Type;
  constexpr Millis kLostAfter = 600'000;
  own.push_back({.name = "slots",
                 .min = 1,
                 .help = linger ? "The most jobs at once, pending ones included."
                                : "The most trials, or workers, on each host."});
  own.push_back({.name = "lost_after",
                 .type = Type::kDuration,
                 .fallback = kLostAfter,
                 .help = "How long a host may be out of reach before its trials run elsewhere."});
  own.push_back({.name = "pass_env",
                 .type = Type::kTextList,
                 .help = "Variables that trials get from trimtab's environment. Their values are never stored."});
  if (!linger) return own;
  own.push_back({.name = "reuse", .type = Type::kBool, .fallback = false, .help = "Keep a job for the next trials."});
  own.push_back(
      {.name = "workers_per_host", .min = 1, .help = "The most workers of a trial on one node or in one pod."});
  own.push_back({.name = "linger",
                 .type = Type::kDuration,
                 .fallback = *linger,
                 .help = "How long a job with no running trial waits for a controller."});
  return own;
}

}  // namespace trimtab
