#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "os/capacity.h"
#include "os/channel.h"
#include "os/lock.h"
#include "os/process_table.h"
#include "os/socket.h"
#include "os/temp_dir.h"
#include "os/watch.h"

namespace trimtab::os {
namespace {

using Names = std::vector<std::string>;

TEST(Files, AFullDiskIsNamedAsSuch) {
  try {
    write_file("/dev/full", "x");
    FAIL() << "the write succeeded";
  } catch (const Error& error) {
    EXPECT_TRUE(error.disk_full());
    EXPECT_STREQ(error.what(), "cannot write /dev/full: the disk is full");
  }
}

TEST(Files, AtomicWriteReplacesAndLeavesNoDraft) {
  const TempDir dir;
  write_file_atomically(dir / "a", "first and long");
  write_file_atomically(dir / "a", "second");
  EXPECT_EQ(read_file(dir / "a"), "second");
  EXPECT_EQ(list_directory(dir.path()), Names{"a"});
  EXPECT_THROW(read_file(dir / "b"), Error);
}

TEST(Files, TreesKeepLinksAndPermissionsAndNeverFollowLinks) {
  const TempDir dir;
  make_directories(dir / "from/deep/er");
  make_directories(dir / "outside");
  write_file(dir / "outside/kept", "1");
  write_file(dir / "from/deep/er/run", std::string(200'000, 'x'));
  chmod((dir / "from/deep/er/run").c_str(), 0750);
  ASSERT_EQ(symlink((dir / "outside").c_str(), (dir / "from/link").c_str()), 0);
  chmod((dir / "from/deep").c_str(), 0500);

  copy_tree(dir / "from", dir / "to");
  EXPECT_EQ(sync_tree(dir / "to"), 200'000);
  EXPECT_EQ(file_info(dir / "to/deep/er/run").value().permissions, 0750);
  EXPECT_EQ(link_info(dir / "to/link").value().kind, FileInfo::Kind::kLink);
  remove_tree(dir / "to");
  remove_tree(dir / "to");
  EXPECT_FALSE(exists(dir / "to"));
  EXPECT_TRUE(is_file(dir / "outside/kept"));
  EXPECT_THROW(make_directories(dir / "outside/kept"), Error);
}

TEST(Paths, AreTakenApartAndPutTogether) {
  EXPECT_EQ(absolute_path("../c/./d//", "/a/b"), "/a/c/d");
  EXPECT_EQ(absolute_path("/../.."), "/");
  EXPECT_EQ(parent_path("/a/b/"), "/a");
  EXPECT_EQ(parent_path("/a"), "/");
  EXPECT_EQ(parent_path("a"), ".");
  EXPECT_EQ(file_name("/a/b.txt/"), "b.txt");
}

TEST(Lock, NamesItsHolderAndIsNotInherited) {
  const TempDir dir;
  EXPECT_EQ(FileLock::holder(dir / "lock"), std::nullopt);
  auto lock = FileLock::try_take(dir / "lock", "the first one");
  ASSERT_TRUE(lock);
  EXPECT_FALSE(FileLock::try_take(dir / "lock", "second"));
  EXPECT_EQ(FileLock::holder(dir / "lock"), "the first one");
  const int child = spawn({.argv = {"sleep", "60"}});
  lock.reset();
  EXPECT_EQ(FileLock::holder(dir / "lock"), std::nullopt);
  lock = FileLock::try_take(dir / "lock", "third");
  EXPECT_EQ(FileLock::holder(dir / "lock"), "third");
  kill(child, SIGKILL);
  EXPECT_EQ(wait_for(child).signal, SIGKILL);
}

TEST(Process, CapturesOutputAndKeepsItsTimeLimit) {
  const ProgramResult done =
      run_program({.argv = {"sh", "-c", "pwd; echo $A >&2; exit 3"}, .env = Names{"A=b"}, .working_dir = "/"}, 60'000);
  EXPECT_EQ(done.output, "/\n");
  EXPECT_EQ(done.errors, "b\n");
  EXPECT_EQ(done.status.code, 3);
  EXPECT_TRUE(run_program({.argv = {"sleep", "60"}}, 20).timed_out);
  EXPECT_TRUE(run_program({.argv = {"sh", "-c", "exec sleep 60 >&- 2>&-"}}, 20).timed_out);
  EXPECT_THROW(run_program({.argv = {"no-such-program"}}, 1000), Error);
}

TEST(Process, ASignalNeverReachesALaterOwnerOfThePid) {
  const int child = spawn({.argv = {"sleep", "60"}});
  const ProcessEntry entry = find_process(child).value();
  EXPECT_EQ(entry.parent, own_pid());
  send_signal({.pid = child, .start_time = entry.id.start_time - 1}, SIGKILL);
  send_signal(entry.id, SIGTERM);
  EXPECT_EQ(wait_for(child).signal, SIGTERM);
}

TEST(Capacity, KeepsTheTightestLimitOfAnyControlGroupAbove) {
  const TempDir root;
  const auto put = [&](const std::string& path, const char* text) {
    make_directories(parent_path(root / path));
    write_file(root / path, text);
  };
  put("proc/self/cgroup", "4:memory:/job\n0::/job/step\n");
  put("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(usable_capacity(root.path()).cpus, 1);
  EXPECT_EQ(usable_capacity(root.path()).memory_bytes, 4096);
  put("sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n");
  EXPECT_EQ(MemoryKills(root.path()).count(), 2);
}

TEST(Socket, PathFollowsAMovedFolderButNotACopy) {
  const TempDir dir;
  make_directories(dir / "a");
  const std::string path = socket_path(dir / "a", "agent");
  rename_path(dir / "a", dir / "b");
  copy_tree(dir / "b", dir / "a");
  EXPECT_EQ(socket_path(dir / "b", "agent"), path);
  EXPECT_NE(socket_path(dir / "a", "agent"), path);
  EXPECT_FALSE(try_connect(path));
}

TEST(Loop, RunsTimersInOrderAndTakesPostsAndSignals) {
  EventLoop loop;
  std::string seen;
  std::jthread other;
  loop.cancel(loop.after(0, [&] { seen += "never"; }));
  loop.after(0, [&] { seen += "a"; });
  loop.after(2, [&] {
    seen += "b";
    other = std::jthread([&] { loop.post([] { (void)raise(SIGUSR1); }); });
  });
  loop.on_signal(SIGUSR1, [&] { loop.stop(); });
  loop.run();
  EXPECT_EQ(seen, "ab");
}

TEST(Channel, CarriesMoreThanTheSocketHoldsAndDiesInItsHandler) {
  const TempDir dir;
  EventLoop loop;
  const std::string line(100'001, 'x');
  std::unique_ptr<Channel> server;
  int received = 0;
  const Listener listener(loop, dir / "socket", [&](std::unique_ptr<Channel> accepted) {
    server = std::move(accepted);
    server->set_handlers({.on_line = [&](std::string_view text) {
      EXPECT_EQ(text, line);
      if (++received < 40) return;
      server->send("bye");
      server.reset();
    }});
  });
  Names answers;
  Channel client(loop, try_connect(dir / "socket").value(),
                 {.on_line = [&](std::string_view text) { answers.emplace_back(text); },
                  .on_closed = [&](const std::string&) { loop.stop(); }});
  for (int count = 0; count < 50; ++count) client.send(line);
  loop.run();
  EXPECT_EQ(received, 40);
  EXPECT_EQ(answers, Names{"bye"});
}

TEST(Watch, SeesAChangeMadeBeforeTheWait) {
  const TempDir dir;
  write_file(dir / "log", "");
  FileWatch watch;
  ASSERT_GE(watch.add(dir / "log"), 0);
  EXPECT_FALSE(watch.wait(0));
  File::open_to_append(dir / "log").write("more");
  EXPECT_TRUE(watch.wait(60'000));
}

}  // namespace
}  // namespace trimtab::os
