// A journal that is written over between the check before a commit and the commit's end.
#include <gtest/gtest.h>
#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <utility>

#include "os/file.h"
#include "os/temp_dir.h"
#include "store/journal.h"
#include "store/repair.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// Runs an action once, just before a statement, on any connection that was opened during this object's life.
class StatementHook {
 public:
  StatementHook() {
    current() = this;
    sqlite3_auto_extension(entry_point());
  }
  StatementHook(const StatementHook&) = delete;
  StatementHook& operator=(const StatementHook&) = delete;
  ~StatementHook() {
    sqlite3_cancel_auto_extension(entry_point());
    current() = nullptr;
  }

  void before(std::string statement, std::function<void()> action) {
    statement_ = std::move(statement);
    action_ = std::move(action);
  }
  [[nodiscard]] bool has_run() const { return !action_; }

 private:
  static StatementHook*& current() {
    static StatementHook* hook = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
    return hook;
  }

  static int on_statement(unsigned /*kind*/, void* /*context*/, void* /*statement*/, void* text) {
    StatementHook* hook = current();
    if (hook != nullptr && hook->action_ && std::string_view(static_cast<char*>(text)).starts_with(hook->statement_))
      std::exchange(hook->action_, nullptr)();
    return 0;
  }

  static int on_open(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT, on_statement, nullptr);
  }

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): SQLite's interface asks for this type
  static auto entry_point() -> void (*)() { return reinterpret_cast<void (*)()>(on_open); }

  std::string statement_;
  std::function<void()> action_;
};

// A journal's only writer, with the experiment in its memory.
class Writer {
 public:
  explicit Writer(const std::string& state_dir) : journal_(Journal::open_to_write(state_dir)) {
    const Spec spec{.command = {.words = {"true"}}, .objectives = {{.metric = "loss"}}};
    store({{.body = Configured{std::make_shared<Configuration>(Configuration{.experiment_id = "one", .spec = spec})}}});
  }

  void finish_trials(std::int64_t count) {
    std::vector<Event> events;
    for (TrialId id = experiment_.next_id(); id < experiment_.next_id() + count; ++id) {
      events.push_back({.trial = id, .body = TrialCreated{.params = Value::map({{"x", id}})}});
      events.push_back({.trial = id, .body = AttemptStarted{}});
      events.push_back({.trial = id, .body = Reported{.step = 1, .metrics = Value::map({{"loss", id}})}});
      events.push_back({.trial = id, .body = AttemptEnd{.outcome = outcome_for(TrialState::kSucceeded)}});
      events.push_back({.trial = id, .body = StateChanged{.state = TrialState::kSucceeded}});
    }
    store(events);
  }

  void check() { journal_.check_in_place(experiment_); }
  void check_before_closing() { journal_.check_before_closing(experiment_); }

 private:
  void store(const std::vector<Event>& events) {
    for (const Event& event : events) experiment_.apply(event);
    journal_.append(events, experiment_);
  }

  Journal journal_;
  Experiment experiment_;
};

// While the log holds every change, the journal's own pages do not count.
void empty_log(const std::string& path) {
  Database(path, Database::Access::kExisting).execute("SELECT count(*) FROM trials; PRAGMA wal_checkpoint(TRUNCATE)");
}

// What the journal is written over with.
enum class Content : std::uint8_t { kBackup, kNothing, kMoreBytes };

// Finishes 101 trials. The journal is written over before that statement of the last one's commit.
void write_over_during_commit(const std::string& state_dir, const char* statement, Content content) {
  const std::string path = journal_path(state_dir);
  StatementHook hook;
  Writer writer(state_dir);
  writer.finish_trials(2);
  empty_log(path);
  std::string bytes = content == Content::kBackup ? os::read_file(path) : "";
  writer.finish_trials(98);
  empty_log(path);
  if (content == Content::kMoreBytes) bytes.assign(2 * os::read_file(path).size(), 'x');
  hook.before(statement, [&] { os::write_file(path, bytes); });
  EXPECT_THROW((writer.finish_trials(1), writer.check()), DamageError);
  EXPECT_TRUE(hook.has_run());
}

TEST(JournalRace, NoResultIsLostWhenTheJournalIsWrittenOverDuringACommit) {
  for (const char* statement : {"BEGIN IMMEDIATE", "INSERT INTO events", "COMMIT"}) {
    for (const Content content : {Content::kBackup, Content::kNothing, Content::kMoreBytes}) {
      SCOPED_TRACE(testing::Message() << "before " << statement << ", content " << static_cast<int>(content));
      const TempDir dir;
      const std::string state_dir = dir / "state";
      os::make_directories(state_dir);
      write_over_during_commit(state_dir, statement, content);
      EXPECT_TRUE(os::exists(rescued_journal_path(state_dir)));
      if (!os::exists(rescued_journal_path(state_dir))) continue;
      repair_journal(state_dir);
      const Experiment repaired = Journal::open_to_read(state_dir).load();
      EXPECT_EQ(repaired.count(TrialState::kSucceeded), 101);
      for (const Trial& trial : repaired.trials())
        EXPECT_EQ(trial.result.value(repaired.spec().objectives.front()), trial.id);
    }
  }
}

// A write during the writer's own WAL checkpoint leaves no trace in the file's size or time.
TEST(JournalRace, AWriteThatTheOwnCheckpointHidesIsFound) {
  constexpr std::size_t kKept = 16384;
  const TempDir dir;
  const std::string state_dir = dir / "state";
  const std::string path = journal_path(state_dir);
  os::make_directories(state_dir);
  Writer writer(state_dir);
  writer.finish_trials(4000);
  std::string bytes = os::read_file(path);
  ASSERT_GT(bytes.size(), 10 * kKept);
  std::fill(bytes.begin() + kKept, bytes.end(), '\0');
  const auto time = std::filesystem::last_write_time(path);
  os::write_file(path, bytes);
  std::filesystem::last_write_time(path, time);
  EXPECT_THROW(writer.check_before_closing(), DamageError);
  repair_journal(state_dir);
  EXPECT_EQ(Journal::open_to_read(state_dir).load().count(TrialState::kSucceeded), 4000);
}

}  // namespace
}  // namespace trimtab
