// The compute that the sweep spent and saved.
#include <fmt/core.h>

#include <cmath>

#include "verdict/findings.h"

namespace trimtab::verdict {
namespace {

std::string time_text(double seconds) { return format_duration(std::llround(seconds * 1000)); }

std::string savings_text(const Compute& compute, bool is_repeated) {
  std::vector<std::string> ways;
  if (compute.stopped_early > 0)
    ways.push_back("stopping " + count_of(compute.stopped_early, is_repeated ? "run" : "trial") + " early");
  if (compute.skipped_runs > 0) ways.push_back("skipping " + count_of(compute.skipped_runs, "run"));
  if (ways.empty() || !(compute.saved > 0)) return "";
  return fmt::format(" About {} was saved by {}.", time_text(*compute.saved), join(ways, " and "));
}

}  // namespace

void find_cost(const Evidence& evidence, Findings& findings) {
  constexpr double kNotableShare = 0.1;
  const Compute& compute = evidence.compute;
  if (compute.trials == 0) return;
  const bool is_repeated = compute.runs > compute.trials;
  std::string text =
      fmt::format("These are the results after {} of compute{} in {}{}{}.", time_text(compute.spent),
                  compute.gpu_spent > 0 ? fmt::format(" ({} of GPU time)", time_text(compute.gpu_spent)) : "",
                  is_repeated ? count_of(compute.runs, "run") + " of " : "", count_of(compute.trials, "trial"),
                  evidence.is_sample ? ", as estimated from a sample" : "");
  if (compute.failed > kNotableShare * compute.spent)
    text += fmt::format(" Failures took {:.0f}% of that.", 100 * compute.failed / compute.spent);
  findings.push_back(Value::map({{"kind", "cost"},
                                 {"text", text + savings_text(compute, is_repeated)},
                                 {"spent", compute.spent},
                                 {"gpu_spent", compute.gpu_spent},
                                 {"failed", compute.failed},
                                 {"saved", compute.saved},
                                 {"trials", compute.trials},
                                 {"runs", compute.runs},
                                 {"stopped_early", compute.stopped_early},
                                 {"skipped_runs", compute.skipped_runs},
                                 {"estimated", evidence.is_sample}}));
}

}  // namespace trimtab::verdict
