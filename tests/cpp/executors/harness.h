#pragma once
// A stand-in controller that drives a real agent, which is this test program started again.
#include <gtest/gtest.h>

#include <csignal>
#include <map>
#include <stdexcept>

#include "core/layout.h"
#include "executors/executor.h"
#include "os/lock.h"
#include "os/process_table.h"
#include "os/temp_dir.h"

namespace trimtab {

using Cause = Exit::Cause;

// Shell text for trials. `await NAME` blocks until the test has called `touch(NAME)`.
inline const std::string kShellHelpers = R"sh(
  say() { printf '%s\n' "$1" >> "$TRIMTAB_METRICS"; }
  await() { until [ -e "$1" ]; do sleep 0.005; done; }
)sh";

class AgentTest : public testing::Test {
 protected:
  AgentTest() {
    os::make_directories(local.state_dir);
    os::make_directories(work);
  }
  void TearDown() override {
    if (link) link->dismiss();
    link.reset();
    dismiss_agent(local.state_dir);
  }

  void connect() {
    welcome.reset();
    closed = false;
    link = connect_agent(loop, local,
                         {.on_welcome = [this](Welcome given) { welcome = std::move(given); },
                          .on_host = [this](HostFacts facts) { host = std::move(facts); },
                          .on_records = [this](std::vector<AttemptRecord> batch) { store(std::move(batch)); },
                          .on_closed = [this](const std::string&) { closed = true; }});
    until([this] { return welcome || closed; });
    if (closed) connect();
  }

  // Runs the loop until the condition holds.
  void until(const std::function<bool()>& condition) {
    const Millis deadline = os::monotonic_ms() + 60'000;
    while (!condition()) {
      if (os::monotonic_ms() > deadline) throw std::runtime_error("the awaited condition never held");
      os::Timer round(loop);
      round.start(1, [this] { loop.stop(); });
      loop.run();
    }
  }

  [[nodiscard]] Launch shell(const std::string& script) const {
    return {.argv = {"sh", "-c", kShellHelpers + script}, .working_dir = work, .grace = 600'000};
  }
  [[nodiscard]] Launch python(const std::string& script) const {
    return {
        .argv = {"python3", "-S", "-c", "import os, time, trimtab\n" + script}, .working_dir = work, .grace = 600'000};
  }

  // Also follows an attempt again, from the first record that is not stored yet.
  void start(TrialId trial, const Launch& launch) {
    if (!link) connect();
    link->send(StartAttempt{.key = {.trial = trial}, .from = std::ssize(records[trial]), .launch = launch});
  }
  Exit exit_of(TrialId trial) {
    until([&] { return !bodies<Exit>(trial).empty(); });
    return std::get<Exit>(records[trial].back().body);
  }
  Exit run(TrialId trial, const Launch& launch) {
    start(trial, launch);
    return exit_of(trial);
  }
  void await_reports(TrialId trial, std::size_t count) {
    until([&] { return bodies<Report>(trial).size() >= count; });
  }

  template <typename Body>
  std::vector<Body> bodies(TrialId trial) {
    std::vector<Body> found;
    for (const AttemptRecord& record : records[trial]) {
      if (const auto* body = std::get_if<Body>(&record.body)) found.push_back(*body);
    }
    return found;
  }
  std::vector<std::int64_t> steps(TrialId trial) {
    std::vector<std::int64_t> found;
    for (const Report& report : bodies<Report>(trial)) found.push_back(report.step.value_or(-1));
    return found;
  }

  void touch(const std::string& name) const { os::write_file(work + "/" + name, ""); }
  void await_file(const std::string& name) {
    until([&] { return os::exists(work + "/" + name); });
  }
  [[nodiscard]] std::string log_of(TrialId trial) const {
    return os::read_file(layout::log_file(local.state_dir, {.trial = trial}));
  }

  [[nodiscard]] int agent_pid() const {
    return std::stoi(split(os::FileLock::holder(local.state_dir + "/agent/lock").value(), ' ').at(1));
  }
  void kill_agent() {
    kill(agent_pid(), SIGKILL);
    until([this] { return closed; });
    link.reset();
  }
  // Of the pids that a trial wrote to this file.
  [[nodiscard]] std::vector<int> still_alive(const std::string& name) const {
    std::vector<int> alive;
    for (const std::string& line : split(trim(os::read_file(work + "/" + name)), '\n')) {
      const auto process = os::find_process(std::stoi(line));
      if (process && !process->ended) alive.push_back(process->id.pid);
    }
    return alive;
  }

  TempDir dir;
  std::string work = dir / "work";
  LocalAgentOptions local{.state_dir = dir / "state", .experiment_id = "one", .executor = {.name = "local"}};
  os::EventLoop loop;
  std::unique_ptr<AgentLink> link;
  std::optional<Welcome> welcome;
  std::optional<HostFacts> host;
  bool closed = false;
  std::map<TrialId, std::vector<AttemptRecord>> records;

 private:
  void store(std::vector<AttemptRecord> batch) {
    for (AttemptRecord& record : batch) {
      std::vector<AttemptRecord>& stored = records[record.key.trial];
      ASSERT_EQ(record.index, std::ssize(stored)) << "a record was lost or doubled";
      stored.push_back(std::move(record));
    }
  }
};

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Sets a variable of this process, and so of the agent's next trials, for one scope. A null value unsets it.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value)
      : name_(std::move(name)), former_(os::environment_variable(name_)) {
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(former_); }

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_.c_str(), value->c_str(), 1) : unsetenv(name_.c_str());
  }

  std::string name_;
  std::optional<std::string> former_;
};

}  // namespace trimtab
