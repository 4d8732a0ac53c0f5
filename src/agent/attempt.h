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
#include "agent/reporting/mlflow_endpoint.h"
#include "agent/reporting/nni_protocol.h"
#include "agent/reporting/pattern_reader.h"
#include "agent/reporting/sdk_clients.h"
#include "agent/spool.h"

namespace trimtab::agent {

// What attempts share. It outlives them.
struct Services {
  os::EventLoop* loop = nullptr;
  os::WorkerPool* workers = nullptr;
  KeeperPool* keepers = nullptr;
  Surroundings surroundings;
  std::function<void(AttemptKey)> on_progress;  // there may be new records; it must not destroy the attempt
  Millis exit_delay = 0;
};

// One execution of a trial, from its start to its Exit record. It must not be destroyed before it has `ended`.
class Attempt final : private KeeperLink::Observer {
 public:
  Attempt(const Services& services, Spool spool);

  // One of these two comes first. `conclude` is for an earlier agent's attempt, whose processes are gone.
  void start(const Launch& launch);
  void conclude();

  // With a notice first, and time to heed it.
  void stop(const StopAttempt& order);
  // With SIGTERM now. `exit` is recorded unless the trial ends by itself first, or is already being ended.
  void end(Exit exit, Millis grace = INT64_MAX);
  void pass_on(int signal) const;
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
    kSweeping,    // its keeper is lost, and its processes are being ended by their mark
    kCollecting,  // its processes are gone
    kStoring,     // its reports are read, and what it wrote is on its way to the trial's folder
    kEnded,
  };
  enum class Notice : std::uint8_t { kNone, kUndecided, kAwaitingStep, kGiven, kSettled };

  void on_spawned(int pid) override;
  void on_output(Stream stream, std::string_view text) override;
  void on_used_files(FileUse use) override;
  void on_ended(const KeeperEvent& outcome, const std::optional<os::Error>& failure) override;
  void on_stored_files(bool has_files, const std::optional<os::Error>& failure) override;
  void on_keeper_lost() override;

  void restore(const Launch& launch);
  void spawn(const Launch& launch);
  [[nodiscard]] Launch with_meeting_point(Launch launch);
  void record_spawn();
  void collect(Exit exit);
  void advance();
  void advance_verdict();
  void advance_stop();
  void store_files();
  void finish();
  [[nodiscard]] std::string storage_failure() const;
  [[nodiscard]] std::optional<Exit> trouble_with_folders(const Exit& exit) const;
  [[nodiscard]] Exit final_exit() const;

  const Services* services_;
  Spool spool_;
  Collector collector_;
  SdkClients sdk_;
  std::optional<TrialLog> log_;
  std::optional<PatternReader> patterns_;
  std::unique_ptr<MlflowEndpoint> mlflow_;
  std::optional<NniMarkerReader> nni_markers_;
  std::string program_;
  std::string home_;     // the path under which the trial knows it
  std::string project_;  // if it lies on this host
  std::string stderr_tail_;
  std::string log_failure_;

  Phase phase_ = Phase::kRestoring;
  KeeperLink* keeper_ = nullptr;             // while it runs
  KeeperLink* keeper_with_files_ = nullptr;  // after that, until they are stored
  bool has_abandoned_folder_ = false;        // no keeper is left to store them
  bool left_files_ = false;
  int pid_ = 0;
  int unrecorded_pid_ = 0;
  std::string meeting_point_;
  os::Timer spawn_timer_;
  os::Timer time_limit_;
  os::Timer exit_timer_;

  Exit own_exit_;                     // how it ended, as far as its processes tell
  std::optional<Exit> imposed_exit_;  // why the agent set out to end it
  std::int64_t earlier_memory_kills_ = 0;
  bool interrupted_ = false;  // whether that reached it in time
  Notice notice_ = Notice::kNone;

  bool followed_ = false;
  std::optional<std::int64_t> awaited_index_;
  os::Timer verdict_timer_;
};

}  // namespace trimtab::agent
