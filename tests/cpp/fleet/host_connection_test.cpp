#include "fleet/host_connection.h"

#include <gtest/gtest.h>

#include "os/temp_dir.h"

namespace trimtab::fleet {
namespace {

using Kind = TransferError::Kind;
using State = HostConnection::State;

constexpr AttemptKey kFirst{.trial = 0};
constexpr AttemptKey kSecond{.trial = 1};

// The far end of a fake transport. The test plays the host through it.
struct FakeHost {
  HostTransport::Done on_connected;
  std::optional<wire::Hello> hello;
  AgentHandlers agent;
  std::vector<AgentCommand> commands;
  int pings = 0;
  int vacates = 0;
  std::deque<HostTransport::Done> transfers;

  void finish_transfer(const TransferError& error = {}) {
    const HostTransport::Done done = std::move(transfers.at(0));
    transfers.pop_front();
    done(error);
  }
};

class FakeLink final : public AgentLink {
 public:
  explicit FakeLink(FakeHost& host) : host_(&host) {}

  void send(const AgentCommand& command) override { host_->commands.push_back(command); }
  void flush() override {}
  void ping() override { ++host_->pings; }
  void vacate() override { ++host_->vacates; }
  void dismiss() override { ADD_FAILURE() << "only this machine's agent is dismissed"; }

 private:
  FakeHost* host_;
};

class FakeTransport final : public HostTransport {
 public:
  explicit FakeTransport(FakeHost& host) : host_(&host) {}

  void connect(Done done) override { host_->on_connected = std::move(done); }
  std::unique_ptr<AgentLink> open_link(const wire::Hello& hello, AgentHandlers handlers) override {
    host_->hello = hello;
    host_->agent = std::move(handlers);
    return std::make_unique<FakeLink>(*host_);
  }
  [[nodiscard]] std::string agent_errors() const override { return "ssh: broken pipe"; }
  void transfer(Transfer /*work*/, Done done) override { host_->transfers.push_back(std::move(done)); }
  [[nodiscard]] bool is_busy() const override { return !host_->transfers.empty(); }

 private:
  FakeHost* host_;
};

class Connection : public testing::Test {
 protected:
  Connection() {
    context.uploads = std::make_shared<Uploads>();
    context.notify = [this](const HostId& /*host*/, HostUpdate one) { news.push_back(std::move(one)); };
  }

  // Makes a new connection, and brings it to that state. The agent holds `held`.
  void bring_to(State state, const std::vector<AttemptKey>& held = {}) {
    connection.reset();
    host = {};
    news.clear();
    endings.clear();
    connection.emplace(context, options, std::make_unique<FakeTransport>(host),
                       HostConnection::Handlers{[this] { ++welcomes; },
                                                [this](const TransferError& error) { endings.push_back(error); }});
    if (state >= State::kGreeting) host.on_connected({});
    if (state >= State::kReady) host.agent.on_welcome({.host = {.name = "node"}, .home = "/home", .held = held});
    if (state >= State::kVacating) connection->vacate();
  }

  void run_round() {
    loop.post([this] { loop.stop(); });
    loop.run();
  }
  void run_until(const std::function<bool()>& condition) {
    const Millis deadline = os::monotonic_ms() + 60'000;
    while (!condition() && os::monotonic_ms() < deadline) run_round();
  }

  // How the connection ended, which it must say exactly once.
  TransferError ending() {
    run_round();
    EXPECT_EQ(connection->state(), State::kEnded);
    EXPECT_EQ(endings.size(), 1U);
    return endings.at(0);
  }
  template <typename News>
  News last_news() {
    run_round();
    return std::get<News>(news.at(news.size() - 1));
  }

  TempDir dir;
  os::EventLoop loop;
  Experiment experiment{std::make_shared<Configuration>(Configuration{
                            .experiment_id = "one", .spec = {.command = {.words = {"true"}}}, .folder = dir / "code"}),
                        {},
                        {}};
  FleetContext context{&loop, dir / "state", &experiment, {experiment, dir / "state"}};
  HostConnection::Options options{
      .host = "node", .hello = {.experiment_id = "one"}, .needs_transfer = true, .timeout = 600'000};
  FakeHost host;
  std::optional<HostConnection> connection;
  std::vector<HostUpdate> news;
  std::vector<TransferError> endings;
  int welcomes = 0;
};

TEST_F(Connection, TakesCommandsOnlyAfterTheWelcome) {
  bring_to(State::kConnecting);
  connection->send(Proceed{kFirst});
  EXPECT_EQ(connection->state(), State::kConnecting);
  EXPECT_FALSE(host.hello);

  host.on_connected({});
  connection->send(Proceed{kFirst});
  connection->collect(CollectFiles{kFirst});
  EXPECT_EQ(connection->state(), State::kGreeting);
  EXPECT_EQ(host.hello.value().experiment_id, "one");
  EXPECT_TRUE(host.commands.empty() && host.transfers.empty());
  EXPECT_FALSE(connection->is_idle());

  host.agent.on_welcome({.host = {.name = "node"}, .held = {kFirst}});
  connection->send(Proceed{kFirst});
  EXPECT_EQ(connection->state(), State::kReady);
  EXPECT_EQ(last_news<Welcome>().host.name, "node");
  EXPECT_EQ(welcomes, 1);
  EXPECT_EQ(host.commands.size(), 1U);
  EXPECT_TRUE(connection->holds(kFirst) && connection->is_idle());
}

TEST_F(Connection, AFailureToConnectIsReportedFromTheLoop) {
  bring_to(State::kConnecting);
  host.on_connected({Kind::kUnfitHost, "it is Darwin"});
  EXPECT_TRUE(endings.empty());
  EXPECT_EQ(ending().kind, Kind::kUnfitHost);
  EXPECT_FALSE(host.hello || connection->was_welcomed());
}

TEST_F(Connection, ALostStreamIsAnErrorUnlessTheAgentWasToVacate) {
  const struct {
    State state;
    Kind kind;
    const char* errors;
    bool was_welcomed;
  } cases[] = {{State::kGreeting, Kind::kClosed, "ssh: broken pipe", false},
               {State::kReady, Kind::kClosed, "ssh: broken pipe", true},
               {State::kVacating, Kind::kNone, "", true}};
  for (const auto& c : cases) {
    SCOPED_TRACE(static_cast<int>(c.state));
    bring_to(c.state);
    host.agent.on_closed("the agent is gone");
    EXPECT_EQ(ending().kind, c.kind);
    EXPECT_EQ(ending().errors, c.errors);
    EXPECT_EQ(connection->was_welcomed(), c.was_welcomed);
  }
}

TEST_F(Connection, NothingPassesOnceItHasEnded) {
  bring_to(State::kReady, {kFirst});
  connection->collect(CollectFiles{kFirst});
  host.agent.on_refused("it speaks another version");
  host.agent.on_closed("the agent is gone");
  host.agent.on_records({{.key = kFirst}});
  host.finish_transfer();
  connection->send(Proceed{kFirst});
  EXPECT_EQ(ending().message, "it speaks another version");
  EXPECT_EQ(news.size(), 1U);
  EXPECT_TRUE(host.commands.empty());
}

TEST_F(Connection, DestroyingItCancelsWhatWasToBeReported) {
  bring_to(State::kReady);
  host.agent.on_closed("the agent is gone");
  connection.reset();
  run_round();
  EXPECT_TRUE(endings.empty());
}

TEST_F(Connection, ASilentAgentIsGivenUpAfterFourPings) {
  options.timeout = 4;
  for (const State state : {State::kGreeting, State::kReady}) {
    bring_to(state);
    run_until([this] { return !endings.empty(); });
    EXPECT_EQ(ending().message, "it has not answered for 4ms");
    EXPECT_EQ(host.pings, 4);
  }
}

TEST_F(Connection, PongsAndRecordsEachKeepItAlive) {
  options.timeout = 4;
  const std::function<void()> signs[] = {[this] { host.agent.on_pong({.time = os::now_ms()}); },
                                         [this] { host.agent.on_records({}); }};
  for (const auto& sign_of_life : signs) {
    bring_to(State::kReady);
    run_until([&] {
      sign_of_life();
      return host.pings >= 12 || !endings.empty();
    });
    EXPECT_EQ(connection->state(), State::kReady);
  }
}

TEST_F(Connection, OnlyTheFirstStartWaitsForTheUpload) {
  bring_to(State::kReady);
  connection->send(StartAttempt{kFirst});
  EXPECT_TRUE(host.commands.empty());
  EXPECT_FALSE(connection->is_idle());
  host.finish_transfer();
  connection->send(StartAttempt{kSecond});
  ASSERT_EQ(host.commands.size(), 2U);
  EXPECT_EQ(std::get<StartAttempt>(host.commands[0]).launch.argv, std::vector<std::string>{"true"});
  EXPECT_TRUE(host.transfers.empty());
}

TEST_F(Connection, AStopDuringTheUploadEndsTheAttemptUnstarted) {
  bring_to(State::kReady);
  connection->send(StartAttempt{kFirst});
  connection->send(StopAttempt{kFirst});
  host.finish_transfer();
  EXPECT_EQ(std::get<Exit>(last_news<AttemptRecord>().body).cause, Exit::Cause::kStopped);
  EXPECT_TRUE(host.commands.empty());
}

TEST_F(Connection, AFailedUploadEndsOnlyItsAttempt) {
  for (const auto& [kind, cause] :
       {std::pair{Kind::kTransfer, Exit::Cause::kHostTrouble}, std::pair{Kind::kDiskFull, Exit::Cause::kDiskFull}}) {
    bring_to(State::kReady);
    connection->send(StartAttempt{kFirst});
    host.finish_transfer({kind, "cannot write"});
    const Exit exit = std::get<Exit>(last_news<AttemptRecord>().body);
    EXPECT_EQ(exit.cause, cause);
    EXPECT_EQ(exit.detail, "its files could not be sent to node: cannot write");
    EXPECT_EQ(connection->state(), State::kReady);
    connection->send(StartAttempt{kSecond});
    EXPECT_EQ(host.transfers.size(), 1U) << "the next attempt tries the upload again";
  }
}

TEST_F(Connection, ABrokenFileStreamEndsTheConnectionAndNoAttempt) {
  for (const Kind kind : {Kind::kConnection, Kind::kClosed}) {
    bring_to(State::kReady);
    connection->send(StartAttempt{kFirst});
    host.finish_transfer({kind, "no answer"});
    EXPECT_EQ(ending().kind, kind);
    EXPECT_EQ(news.size(), 1U);
  }
}

TEST_F(Connection, AFailedCollectionIsNewsButAFullDiskHereEndsTheRun) {
  bring_to(State::kReady, {kFirst});
  connection->collect(CollectFiles{kFirst});
  host.finish_transfer({Kind::kTransfer, "cannot read"});
  EXPECT_EQ(last_news<FilesCollected>().failure, "cannot read");
  connection->collect(CollectCheckpoint{0, "0.0.0"});
  EXPECT_THROW(host.finish_transfer({Kind::kDiskFull, "no room"}), os::Error);
  connection->send(ReleaseAttempt{kFirst});
  EXPECT_TRUE(host.transfers.empty()) << "files that were not collected stay on the host";
}

TEST_F(Connection, ASalvageStartsNothingAndEndsWithItsLastRelease) {
  options.salvage = true;
  bring_to(State::kReady, {kFirst});
  EXPECT_EQ(last_news<Welcome>().host.name, "");
  connection->send(StartAttempt{kSecond});
  connection->send(StartAttempt{kFirst});
  ASSERT_EQ(host.commands.size(), 1U);
  EXPECT_EQ(std::get<StartAttempt>(host.commands[0]).key, kFirst);
  connection->send(ReleaseAttempt{kFirst});
  EXPECT_FALSE(ending());
  EXPECT_EQ(host.vacates, 0) << "in a shared folder the job may yet return";

  bring_to(State::kReady);
  EXPECT_FALSE(ending());
}

TEST_F(Connection, ASalvageClearsAVolumeThatOutlivesItsHost) {
  options.salvage = options.storage.outlives_host = true;
  bring_to(State::kReady, {kFirst});
  connection->send(ReleaseAttempt{kFirst});
  EXPECT_EQ(connection->state(), State::kVacating);
  EXPECT_EQ(host.vacates, 1);
}

TEST_F(Connection, VacatingWaitsForTheStreamAndTellsTheEngineNothing) {
  bring_to(State::kConnecting);
  connection->vacate();
  host.on_connected({});
  EXPECT_EQ(host.vacates, 1);
  host.agent.on_welcome({});
  connection->send(Proceed{kFirst});
  EXPECT_EQ(connection->state(), State::kVacating);
  EXPECT_TRUE(news.empty() && host.commands.empty());
  host.agent.on_closed("the agent is gone");
  EXPECT_FALSE(ending());
}

TEST_F(Connection, ATransferThatBreaksWhileVacatingIsNoError) {
  bring_to(State::kReady, {kFirst});
  connection->collect(CollectFiles{kFirst});
  connection->vacate();
  host.finish_transfer({Kind::kClosed, "the connection was closed"});
  EXPECT_EQ(connection->state(), State::kVacating);
  EXPECT_EQ(news.size(), 1U);
}

}  // namespace
}  // namespace trimtab::fleet
