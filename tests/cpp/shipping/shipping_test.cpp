#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "os/socket.h"
#include "os/temp_dir.h"
#include "shipping/remote_home.h"

namespace trimtab::shipping {
namespace {

using Kind = os::FileInfo::Kind;

void put_file(const std::string& path, const std::string& text) {
  os::make_directories(os::parent_path(path));
  os::write_file(path, text);
}

// Both ends of one connection.
class Shipping : public testing::Test {
 protected:
  void TearDown() override {
    shutdown(sockets.first.fd(), SHUT_RDWR);
    server.join();
  }

  TempDir dir;
  std::string here = dir / "state";
  std::string there = dir / "home";
  std::pair<os::File, os::File> sockets = os::socket_pair();
  std::thread server{[this] { serve_home(sockets.second.fd(), sockets.second.fd(), there, dir / "cache"); }};
  RemoteHome home{sockets.first.fd(), sockets.first.fd(), here};
};

TEST_F(Shipping, ATreeComesBackAsItWasAndReplacesTheOldOne) {
  const std::string large(3 * FrameStream::kPiece + 1, 'w');
  put_file(there + "/trials/0/deep/not utf8 \xff\n", large);
  put_file(there + "/trials/0/empty", "");
  ASSERT_EQ(symlink("/nowhere", (there + "/trials/0/link").c_str()), 0);
  ASSERT_EQ(mkfifo((there + "/trials/0/pipe").c_str(), 0600), 0);
  put_file(here + "/trials/0/stale", "old");

  ASSERT_TRUE(home.fetch("trials/0"));
  EXPECT_EQ(os::list_directory(here + "/trials/0"), (std::vector<std::string>{"deep", "empty", "link"}));
  EXPECT_EQ(os::read_file(here + "/trials/0/deep/not utf8 \xff\n"), large);
  EXPECT_TRUE(os::list_directory(staging_dir(here)).empty());
  EXPECT_FALSE(home.fetch("trials/1"));
}

TEST_F(Shipping, ACheckpointSendsOnlyWhatTheLastOneLacked) {
  for (const std::string id : {"0.0.0", "0.0.1"}) {
    put_file(here + "/checkpoints/" + id + "/frozen", std::string(1 << 20, 'f'));
    put_file(here + "/checkpoints/" + id + "/head", id);
  }
  EXPECT_EQ(home.send("checkpoints/0.0.0", TreeKind::kCheckpoint).files, 2);
  EXPECT_EQ(home.send("checkpoints/0.0.1", TreeKind::kCheckpoint).bytes, 5);
  EXPECT_EQ(home.send("checkpoints/0.0.1", TreeKind::kCheckpoint).files, 0);
  EXPECT_EQ(os::read_file(there + "/checkpoints/0.0.1/frozen").size(), 1 << 20);
}

TEST_F(Shipping, WhatChangedOnTheWayNeverAppearsAndTheConnectionGoesOn) {
  put_file(here + "/data/table", "as listed");
  const Manifest manifest = manifest_of(here + "/data");
  put_file(here + "/data/table", "different");
  EXPECT_THROW(home.send("inputs/a", TreeKind::kInput, &manifest), TransferFailed);
  EXPECT_THROW(home.send("checkpoints/missing", TreeKind::kCheckpoint), TransferFailed);
  EXPECT_FALSE(os::exists(there + "/inputs/a"));

  put_file(here + "/data/table", "as listed");
  EXPECT_EQ(home.send("inputs/a", TreeKind::kInput, &manifest).files, 1);
  EXPECT_EQ(home.send("inputs/b", TreeKind::kInput, &manifest).files, 0);
}

TEST_F(Shipping, ALogIsFollowedThroughGrowthAndCuts) {
  const std::string same_end(5000, '.');
  for (const std::string& text : {std::string("one"), std::string("one two"), std::string("cut"), "a" + same_end}) {
    put_file(there + "/logs/0.0.log", text);
    home.fetch_log({}, false);
    EXPECT_EQ(os::read_file(here + "/logs/0.0.log"), text);
  }
  put_file(there + "/logs/0.0.log", "b" + same_end);
  home.fetch_log({}, true);
  EXPECT_EQ(os::read_file(here + "/logs/0.0.log"), "b" + same_end);
}

TEST(Manifest, NoEntryLeadsOutOfTheTree) {
  const Entry link{.path = "link", .kind = Kind::kLink, .content = "elsewhere"};
  const std::vector<Manifest> unsound = {
      {{}, {.path = ".."}},
      {{}, {.path = "/top"}},
      {{}, link, {.path = "link/inside"}},
      {{}, link, {.path = "link"}},
      {{}, {.path = "file", .kind = Kind::kFile, .content = "../no hash"}},
      {{.kind = Kind::kLink, .content = "elsewhere"}},
  };
  for (const Manifest& manifest : unsound) {
    SCOPED_TRACE(manifest.back().path);
    const auto [one, other] = os::socket_pair();
    FrameStream sender(one.fd(), one.fd());
    FrameStream receiver(other.fd(), other.fd());
    put_manifest(sender, manifest);
    sender.flush();
    EXPECT_THROW(take_manifest(receiver), ConnectionLost);
  }
}

}  // namespace
}  // namespace trimtab::shipping
