#pragma once
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/attempt.h"
#include "core/own_entries.h"
#include "os/channel.h"
#include "os/watch.h"

namespace trimtab::agent {

// Holds this home's attempts, carries out the controller's commands on them, and sends it their records.
class Supervisor {
 public:
  // The constructor takes over from an earlier agent, and blocks until the processes of that agent's trials are gone.
  // `on_idle` is called when the last attempt that ran has ended.
  Supervisor(os::EventLoop& loop, os::WorkerPool& workers, std::string experiment_id, std::function<void()> on_idle);

  // From now on records go to `controller`, which is borrowed until `detach`, and trials inherit `env`.
  void attach(os::Channel& controller, std::vector<std::string> env);
  void detach();
  void set_gpu_vendor(std::optional<GpuVendor> vendor) { services_.environment.gpu_vendor = vendor; }
  void execute(const AgentCommand& command);
  // Goes on sending once the controller's channel has room again.
  void send_records();

  // Holds back each trial's exit for this long. If `end_all` comes meanwhile, the trial counts as lost instead.
  void delay_exits(Millis delay) { services_.exit_delay = delay; }
  // Releases the attempts that the journal has forgotten. Returns whether any is still held.
  bool release_unknown(KnownAttempts& known);
  // Ends every attempt as lost, so that its trial runs again. No further one starts.
  void end_all(const std::string& reason, bool at_once);
  // Sends the signal to each running trial's command.
  void forward_signal(int signal);
  // Makes the spools durable, before the agent exits.
  void sync_spools();

  [[nodiscard]] bool idle() const { return running_.empty(); }
  [[nodiscard]] std::vector<AttemptKey> held() const;
  // The ids of the GPUs that attempts were given, from those running now back to those that ended at `since`.
  [[nodiscard]] std::set<std::string> gpus_in_use(Millis since) const;

 private:
  // An attempt that the controller has not released yet, or whose processes are not gone.
  struct Held {
    std::unique_ptr<Attempt> attempt;
    std::vector<std::string> gpus;
    std::optional<std::int64_t> sent_position;  // in the spool; set while the controller follows the attempt
    std::int64_t synced_position = 0;
    bool aged = false;  // the attempt has been held for a whole tick
    bool released = false;
  };

  void recover();
  Held& hold(Spool spool);
  Held* find(AttemptKey key);
  void on(const StartAttempt& start);
  void on(const StopAttempt& stop);
  void on(const Proceed& proceed);
  void on(const ReleaseAttempt& release);
  void on(const DropCheckpoint& drop);
  void answer_lost(const StartAttempt& start, const char* detail);
  void on_progress(AttemptKey key);
  void send_records(Held& held);
  void forget_if_done(AttemptKey key);
  void watch_metrics();
  void read_changed_metrics();
  void accept_sdk_client(std::unique_ptr<os::Channel> channel);
  void tick();

  os::EventLoop* loop_;
  std::string experiment_id_;
  std::function<void()> on_idle_;
  KeeperPool keepers_;
  Services services_;
  std::map<AttemptKey, Held> held_;
  std::set<AttemptKey> running_;
  std::map<std::string, Millis> gpus_freed_at_;
  os::Channel* controller_ = nullptr;
  std::string closed_because_;

  os::FileWatch metrics_watch_;
  bool metrics_watched_ = false;
  os::Timer watch_pause_;
  os::Timer tick_;
  bool syncing_ = false;
  os::Listener sdk_listener_;
  std::map<const os::Channel*, std::unique_ptr<os::Channel>> unnamed_clients_;
};

}  // namespace trimtab::agent
