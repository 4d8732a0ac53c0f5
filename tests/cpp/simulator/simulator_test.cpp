#include <gtest/gtest.h>

#include "core/text.h"
#include "os/process.h"
#include "simulator/simulation.h"

namespace trimtab::simulator {
namespace {

std::int64_t from_environment(const std::string& name, std::int64_t fallback) {
  return parse_integer(os::environment_variable(name).value_or("")).value_or(fallback);
}

TEST(Simulator, KeepsEveryPromiseThroughEveryFault) {
  const std::int64_t first = from_environment("SIMULATOR_FIRST_SEED", 0);
  const std::int64_t seeds = from_environment("SIMULATOR_SEEDS", 1000);
  Tally tally;
  for (std::int64_t seed = first; seed < first + seeds; ++seed) {
    try {
      simulate(static_cast<std::uint64_t>(seed), tally);
    } catch (const std::exception& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what() << "\nReplay it with SIMULATOR_FIRST_SEED=" << seed
                    << " SIMULATOR_SEEDS=1";
    }
  }
  for (const char* met : {"controller crashes",
                          "lost agents",
                          "reordered records",
                          "repeated records",
                          "repeated commands",
                          "succeeded",
                          "stopped",
                          "failed",
                          "timed_out",
                          "canceled",
                          "paused",
                          "manual",
                          "restores",
                          "clone",
                          "checkpoint_released",
                          "final_step_seen",
                          "step_judged",
                          "starts that failed",
                          "superseded controllers",
                          "journals that fell behind",
                          "waiting",
                          "partitions",
                          "lost disks",
                          "checkpoint_copied",
                          "attempts preempted",
                          "requeued jobs",
                          "attempts given up",
                          "superseded attempts met",
                          "host_troubled",
                          "gangs on one host",
                          "gangs across hosts",
                          "gangs stopped in step",
                          "defaults",
                          "further search runs",
                          "further race runs",
                          "further confirmation runs",
                          "trials that skipped runs",
                          "races of noisy values",
                          "requested races",
                          "declared",
                          "crashes in a race",
                          "ends by limits.runs"}) {
    EXPECT_GE(tally[met], seeds / 20) << "too few seeds met: " << met;
  }
  for (const char* met :
       {"races of exact values", "lists that grew", "ends by limits.target", "ends by limits.patience"})
    EXPECT_GE(tally[met], seeds / 100) << "too few seeds met: " << met;
}

TEST(Simulator, AStudyKeepsThemToo) {
  constexpr std::int64_t kSeeds = 100;
  Tally tally;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    try {
      simulate_study(seed, tally);
    } catch (const std::exception& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
    }
  }
  for (const char* met : {"killed studies", "closed studies", "study trials succeeded", "study trials stopped",
                          "study trials failed", "study trials canceled"}) {
    EXPECT_GE(tally[met], kSeeds / 2) << "too few seeds met: " << met;
  }
  for (const char* met : {"study search runs", "study race runs", "study confirmation runs", "studies left in a race"})
    EXPECT_GE(tally[met], kSeeds / 10) << "too few seeds met: " << met;
}

TEST(Simulator, ASeedReplaysExactly) {
  Tally once;
  Tally again;
  simulate(7, once);
  simulate(7, again);
  EXPECT_EQ(once, again);
  EXPECT_GT(once["reported"], 0);
}

}  // namespace
}  // namespace trimtab::simulator
