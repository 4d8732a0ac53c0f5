#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "os/file.h"

namespace trimtab::fuzz {
namespace {

// Each seed is an input that its reader takes, so that fuzzing starts deep within it. The other files are findings.
TEST(Fuzz, SeedsAreTakenAndFindingsDoNoHarm) {
  for (const Target& target : targets()) {
    const std::string folder = std::string(FUZZ_INPUTS "/").append(target.name).append("/");
    int seeds = 0;
    for (const std::string& name : os::list_directory(folder)) {
      SCOPED_TRACE(folder + name);
      bool is_taken = false;
      EXPECT_NO_THROW(is_taken = target.read(os::read_file(folder + name)));
      if (!name.starts_with("seed-")) continue;
      EXPECT_TRUE(is_taken);
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << folder;
  }
}

}  // namespace
}  // namespace trimtab::fuzz
