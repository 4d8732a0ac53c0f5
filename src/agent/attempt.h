#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/process/keeper_pool.h"
#include "agent/process/trial_log.h"
#include "agent/process/trial_setup.h"
#include "agent/reporting/collector.h"
#include "agent/reporting/pattern_reader.h"
#include "agent/reporting/protocol.h"
#include "agent/reporting/sdk_clients.h"
#include "agent/spool.h"

namespace trimtab::agent {

// What all attempts of an agent share. It outlives them.
struct Services {
  os::EventLoop* loop = nullptr;
  os::WorkerPool* workers = nullptr;
  KeeperPool* keepers = nullptr;
  TrialEnvironment environment;
  std::function<void(AttemptKey)> on_progress;  // the attempt may have new records; must not destroy it
  Millis exit_delay = 0;                        // see Supervisor::delay_exits
};

// One execution of a trial, from its start to its Exit record. It must not be destroyed before it has `ended`.
class Attempt final : private KeeperLink::Observer {
 public:
  Attempt(const Services& services, Spool spool);

  // Either of these two is the first call. `recover` is for an earlier agent's attempt, whose processes are gone.
  void start(const Launch& launch);
  void recover();

  // Ends the trial in good order: it gets a notice first, and time to heed that.
  void stop(const StopAttempt& order);
  // Ends the trial with SIGTERM now. `exit` is recorded unless the trial ends by itself first, or is already being
  // ended.
  void end(Exit exit, Millis grace = INT64_MAX);
  void forward_signal(int signal) const;
  // Lets a trial go on that waits for the verdict on the report with this index.
  void proceed(std::int64_t index);
  // The trial waits for verdicts only while a controller follows its records.
  void set_followed(bool followed);

  void read_metrics();
  void add_sdk_client(std::unique_ptr<os::Channel> channel);

  [[nodiscard]] bool ended() const { return phase_ == Phase::kEnded; }
  [[nodiscard]] const Spool& spool() const { return spool_; }

 private:
  enum class Phase : std::uint8_t {
    kRestoring,
    kRunning,
    kKillingLeftovers,  // its keeper is lost, and its processes are being ended by their mark
    kCollecting,        // its processes are gone
    kStoring,           // its reports are read, and what it wrote is on its way to the trial's folder
    kEnded,
  };
  // How far the notice to stop has come.
  enum class Notice : std::uint8_t {
    kNone,
    kUndecided,     // a gang's worker is told to wait at its next report
    kAwaitingStep,  // the worker waits there, to be told its last step
    kGiven,         // the trial is told to stop, and has not shown that it heard
    kSettled,       // the time for SIGTERM is fixed
  };

  void on_spawned(int pid) override;
  void on_output(Stream stream, std::string_view text) override;
  void on_used_files(FileUse use) override;
  void on_ended(const KeeperEvent& outcome, const std::optional<os::Error>& failure) override;
  void on_stored_files(bool has_files, const std::optional<os::Error>& failure) override;
  void on_keeper_lost() override;

  void restore(const Launch& launch);
  void spawn(Launch launch);
  void add_meeting_point(Launch& launch);
  void record_spawn();
  void collect(Exit exit);
  void advance();
  void advance_verdict();
  void advance_stop();
  void store_files();
  void finish();
  [[nodiscard]] std::string storage_failure() const;
  [[nodiscard]] std::optional<Exit> exit_for_missing_folder(const Exit& exit) const;
  [[nodiscard]] Exit final_exit() const;

  const Services* services_;
  Spool spool_;
  Collector collector_;
  SdkClients sdk_;
  std::optional<TrialLog> log_;
  std::optional<PatternReader> patterns_;
  std::vector<std::unique_ptr<ReportingProtocol>> protocols_;
  std::string program_;
  std::string home_;     // the home's path when the trial started
  std::string project_;  // the project's folder, if that lies on this host
  std::string stderr_tail_;
  std::string log_failure_;

  Phase phase_ = Phase::kRestoring;
  KeeperLink* keeper_ = nullptr;              // set while the trial runs
  KeeperLink* keeper_with_folder_ = nullptr;  // set after that, until the files that it wrote are stored
  bool has_abandoned_folder_ = false;         // no keeper is left to store those files
  bool left_files_ = false;
  int pid_ = 0;
  int unrecorded_pid_ = 0;
  std::string meeting_point_;
  os::Timer spawn_timer_;
  os::Timer time_limit_;
  os::Timer exit_timer_;

  Exit own_exit_;                     // how the trial ended, as far as its processes tell
  std::optional<Exit> imposed_exit_;  // why the agent set out to end the trial
  std::int64_t earlier_memory_kills_ = 0;
  bool interrupted_ = false;  // the agent's signal came before the trial ended by itself
  Notice notice_ = Notice::kNone;

  bool followed_ = false;
  std::optional<std::int64_t> awaited_index_;
  os::Timer verdict_timer_;
};

}  // namespace trimtab::agent
