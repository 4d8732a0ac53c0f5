#include "os/mailbox.h"

#include <gtest/gtest.h>

#include "os/file_stream.h"
#include "os/temp_dir.h"

namespace trimtab::os {
namespace {

using Lines = std::vector<std::string>;

// One end of a connection, which notes what it hears.
struct Party {
  void take(std::unique_ptr<Channel> given) {
    closed = false;
    channel = std::move(given);
    channel->set_handlers({.on_line = [this](std::string_view line) { heard.emplace_back(line); },
                           .on_closed = [this](const std::string&) { closed = true; }});
  }

  std::unique_ptr<Channel> channel;
  Lines heard;
  bool closed = false;
};

class Mailbox : public testing::Test {
 protected:
  std::unique_ptr<MailboxListener> listen(Party& party) {
    return std::make_unique<MailboxListener>(
        loop, folder, [&party](std::unique_ptr<Channel> channel) { party.take(std::move(channel)); });
  }

  std::unique_ptr<MailboxCall> call(Party& party, const std::string& greeting) {
    auto made = std::make_unique<MailboxCall>(loop, folder);
    party.take(std::make_unique<Channel>(loop, made->take_socket(), Channel::Handlers{}));
    party.channel->send(greeting);
    return made;
  }

  void run_until(const std::function<bool()>& condition) {
    const Millis deadline = monotonic_ms() + 60'000;
    while (!condition()) {
      ASSERT_LT(monotonic_ms(), deadline);
      loop.after(1, [this] { loop.stop(); });
      loop.run();
    }
  }

  TempDir dir;
  std::string folder = dir / "box";
  EventLoop loop;
  Party caller;
  Party answerer;
};

TEST_F(Mailbox, CarriesMuchInOrderAndKeepsLittle) {
  const auto early_call = call(caller, "hello");
  auto listener = listen(answerer);
  run_until([&] { return answerer.heard == Lines{"hello"}; });

  Lines sent;
  for (int i = 0; i < 4000; ++i) answerer.channel->send(sent.emplace_back(std::to_string(i) + std::string(1000, 'x')));
  run_until([&] { return caller.heard.size() >= sent.size(); });
  EXPECT_LT(tree_bytes(folder), 1'200'000);

  answerer.channel->send(sent.emplace_back("last words"));
  answerer.channel->flush();
  listener.reset();
  run_until([&] { return caller.closed; });
  EXPECT_TRUE(caller.heard == sent);
}

TEST_F(Mailbox, ACallerThatHangsUpIsHeardOutFirst) {
  auto short_call = call(caller, "bye");
  caller.channel->flush();
  short_call.reset();
  const auto listener = listen(answerer);
  run_until([&] { return answerer.closed; });
  EXPECT_EQ(answerer.heard, Lines{"bye"});
}

TEST_F(Mailbox, ANewCallReplacesOneThatNeverHungUp) {
  const auto listener = listen(answerer);
  const auto first = call(caller, "first");
  run_until([&] { return answerer.heard.size() == 1; });
  Party successor;
  const auto second = call(successor, "second");
  run_until([&] { return caller.closed && answerer.heard.size() == 2; });
  answerer.channel->send("welcome");
  run_until([&] { return successor.heard == Lines{"welcome"}; });
  EXPECT_EQ(answerer.heard, (Lines{"first", "second"}));
  EXPECT_EQ(caller.heard, Lines{});
}

TEST_F(Mailbox, ANewListenerEndsTheCallThatTheLastOneAnswered) {
  const auto first = listen(answerer);
  const auto old_call = call(caller, "once only");
  run_until([&] { return answerer.heard.size() == 1; });
  Party successor;
  const auto second = listen(successor);
  run_until([&] { return caller.closed; });
  EXPECT_EQ(successor.channel, nullptr);
}

TEST_F(Mailbox, EndsWithItsFolder) {
  const auto unanswered = call(caller, "hello");
  remove_tree(folder);
  run_until([&] { return caller.closed; });
  EXPECT_FALSE(exists(folder));
}

TEST(FileStream, WaitsOutPartialWritesAndHoles) {
  const TempDir dir;
  create_file_stream(dir / "s");
  FileStreamWriter writer(dir / "s");
  writer.write("some text");
  const std::string whole = read_file(dir / "s.0");

  FileStreamReader reader(dir / "s");
  for (std::size_t arrived = 0; arrived < whole.size(); ++arrived) {
    write_file(dir / "s.0", whole.substr(0, arrived));
    EXPECT_EQ(reader.read(), "");
    write_file(dir / "s.0", whole.substr(0, arrived) + std::string(whole.size() - arrived, '\0'));
    EXPECT_EQ(reader.read(), "");
  }
  write_file(dir / "s.0", whole);
  writer.end();
  EXPECT_EQ(reader.read(), "some text");
  EXPECT_EQ(reader.read(), std::nullopt);
}

}  // namespace
}  // namespace trimtab::os
