#include "os/subprocess.h"

#include <gtest/gtest.h>

#include <csignal>

namespace trimtab::os {
namespace {

TEST(Subprocess, IsFedAndHeardOnBothStreams) {
  const std::string input(300'000, 'x');
  const ProgramResult captured =
      run_task({.program = {.argv = {"sh", "-c", "cat; echo no >&2; exit 3"}}, .input = input});
  EXPECT_TRUE(captured.output == input);
  EXPECT_EQ(captured.errors, "no\n");
  EXPECT_EQ(captured.status.code, 3);
}

TEST(Subprocess, TellsOfAMissingProgramAndOfATimeout) {
  const ProgramResult missing = run_task({.program = {.argv = {"no-such-program"}}});
  EXPECT_EQ(missing.status.code, Subprocess::kCannotStart);
  EXPECT_TRUE(missing.errors.starts_with("cannot run no-such-program")) << missing.errors;
  EXPECT_TRUE(run_task({.program = {.argv = {"sleep", "600"}}, .timeout = 1}).timed_out);
}

TEST(Subprocess, DiesWithItsOwner) {
  EventLoop loop;
  int pid = 0;
  const auto on_output = [&](std::string_view text) {
    pid = std::stoi(std::string(text));
    loop.stop();
  };
  {
    const Subprocess process(loop,
                             {.program = {.argv = {"sh", "-c", "echo $$; exec sleep 600"}}, .on_output = on_output});
    loop.run();
    EXPECT_EQ(kill(pid, 0), 0);
  }
  EXPECT_NE(kill(pid, 0), 0);
}

}  // namespace
}  // namespace trimtab::os
