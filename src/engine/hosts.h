#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/host_messages.h"
#include "engine/gang.h"
#include "engine/host_health.h"
#include "engine/placement.h"
#include "engine/recorder.h"

namespace trimtab {

// What the engine knows of one host in this run. HostId explains standing and on-demand hosts.
struct Host {
  HostId id;
  const ExecutorInfo* executor = nullptr;
  std::optional<std::int64_t> slots;
  std::string address;
  std::size_t position = 0;  // the host's place in the config's list of standing hosts
  OpenHost request;          // the order by which an on-demand host was made

  std::optional<HostFacts> facts;  // the latest facts; none until the host has been reached
  Millis reached_at = 0;           // when the host was first reached in this run
  bool connected = false;
  bool was_asked_for_gpus = false;  // if false, `facts` lists no GPUs even if the host has some
  std::string pending;              // why the platform has not started the host, or empty
  std::string unreachable;          // why the host cannot be reached, or empty
  std::optional<Millis> lost_at;    // when the host's attempts are given up, unless it is reached first
  bool terminating = false;         // the host is being taken away, or is not to be used again
  bool will_restart = false;        // the platform will start the host again

  std::set<AttemptKey> workers;  // the workers of open attempts on this host
  Occupancy occupancy;
  Millis idle_since = 0;
  HostHealth health;
  std::int64_t counted_slots = 0;  // the number of slots at the last refresh
  std::string trouble;             // why the host takes no trials, as recorded in the journal

  [[nodiscard]] bool takes_trials() const { return !executor->on_demand && !executor->retired; }
};

// The hosts of all executors: what is known of each, and where the next trial goes. Finding a place costs nothing for
// the hosts that are known to be full.
class Hosts {
 public:
  // Takes up the open attempts, and has their jobs and pods found again.
  Hosts(Recorder& recorder, std::vector<ExecutorInfo> executors);

  // Null for a host that has been closed.
  [[nodiscard]] Host* find(const HostId& id);
  [[nodiscard]] Host& of(const Trial& trial, std::int64_t rank) {
    return hosts_.at(host_of(trial.attempts.back().worker(rank).placement));
  }
  // Call after changing a field of the host. This may close the host.
  void refresh(Host& host);
  // Call after the spec has changed.
  void refresh_all();

  // Finds a place for each of the attempt's `size` workers, preferably on one of `near`. Nothing is reserved until
  // `occupy`.
  PlacementResult find_place(AttemptKey key, std::int64_t size, std::span<const HostId> near);
  void occupy(const Trial& trial);
  // Frees the places of the trial's attempt, which has ended by this exit of that rank. This may close hosts.
  void vacate(const Trial& trial, std::int64_t rank, const Exit& exit);

  // Handles the timers that are due. Returns the hosts that have been unreachable for too long.
  std::vector<HostId> handle_timeouts();
  [[nodiscard]] std::optional<Millis> next_deadline() const;
  // Returns one worker of each gang that has waited too long for its hosts, with the reason to end the attempt.
  std::vector<std::pair<AttemptKey, std::string>> overdue_gangs();

  // How many trials could run at once.
  [[nodiscard]] std::int64_t slots();
  // The host's CPUs, divided by the most trials that run there at once, so that the first trial and the last get the
  // same share. Nullopt where only one trial runs at a time, and for a job or a pod, whose CPUs are its own.
  [[nodiscard]] std::optional<double> cpu_share(const Host& host) const;
  // The number of running trials on hosts that cannot be reached.
  [[nodiscard]] std::int64_t unreachable_trials() const;
  // Why no trial will ever start, if no host has been of use since the run began.
  [[nodiscard]] std::optional<std::string> why_no_trial_can_run() const;
  // Why a gang of that size would find no room even if nothing ran.
  [[nodiscard]] std::optional<std::string> why_gang_never_fits(std::int64_t size, bool unreachable_may_come) const;
  // Why a gang of that size would find no room for now even if nothing ran. Such a gang gains nothing by holding back
  // smaller trials.
  [[nodiscard]] std::optional<std::string> why_gang_must_wait(std::int64_t size) const;
  // Why the hosts, as far as they are known, could not run the trials of this other spec.
  [[nodiscard]] std::optional<std::string> objection_to(const Spec& changed) const;

 private:
  // The on-demand hosts of one executor.
  struct Pool {
    const ExecutorInfo* executor = nullptr;
    std::int64_t open = 0;  // the number of open hosts; a gang's hosts count as one
    std::set<HostId> idle;  // open hosts that wait for a further trial
    HostHealth health;
    std::optional<AttemptKey> latest_group;  // the latest gang whose hosts are granted one by one
    Millis unchanged_since = 0;              // when a trial last came or went

    // After a gang has failed to get its hosts, gangs of at least that size wait a while before they try.
    struct Backoff {
      std::int64_t size = 0;
      Millis length = 0;
      Millis until = 0;
      std::string reason;
    } backoff;

    [[nodiscard]] std::int64_t busy() const { return open - std::ssize(idle); }
    [[nodiscard]] bool is_backing_off(std::int64_t size, Millis now) const {
      return now < backoff.until && size >= backoff.size;
    }
  };

  // These are in hosts.cpp.
  void open(const Trial& trial, const HostRanks& ranks, bool was_used);
  void refresh_on_demand(Host& host);
  void close(Host& host);
  void update_health(Host& host, const Trial& trial, const Exit& exit);
  [[nodiscard]] std::string trouble_of(const Host& host) const;

  // These are in host_selection.cpp.
  [[nodiscard]] std::int64_t slots_of(const Host& host) const { return slots_of(host, recorder_->spec()); }
  [[nodiscard]] std::int64_t slots_of(const Host& host, const Spec& spec) const;
  [[nodiscard]] std::int64_t slots_of(const Pool& pool) const;
  [[nodiscard]] std::int64_t even_share(const Host& host, const Spec& spec) const;
  [[nodiscard]] PlacementResult fit_on(const Host& host, const Occupancy& used) const;
  void note_obstacle(const Host& host, PlacementResult fit);
  [[nodiscard]] std::vector<Placement> place_on_demand(AttemptKey key, std::int64_t size) const;
  [[nodiscard]] std::vector<std::string> describe_obstacles() const;
  [[nodiscard]] WaitKind kind_of_wait(WaitKind otherwise) const;
  [[nodiscard]] PlacementResult explain_wait() const;

  // These are in gang_placement.cpp.
  PlacementResult find_gang_place(AttemptKey key, std::int64_t size);
  [[nodiscard]] std::vector<Placement> room_on(const Host& host, std::int64_t most, Occupancy used) const;
  // The most workers that one executor could hold, up to `enough`. A host of which too little is known holds `enough`.
  [[nodiscard]] std::int64_t most_workers(const Spec& spec, std::int64_t enough, bool unreachable_may_come) const;
  void begin_backoff(Pool& pool, std::int64_t size, const std::string& why);
  [[nodiscard]] std::int64_t workers_per_host(const ExecutorInfo& executor, std::int64_t size) const;
  // Whether a gang is still waiting for some of its hosts. Two gangs that each held a part of their hosts could wait
  // for each other for ever, so only one at a time may acquire hosts.
  [[nodiscard]] bool is_acquiring_hosts(const Pool& pool) const;

  Recorder* recorder_;
  Millis run_began_ = recorder_->now();
  std::vector<ExecutorInfo> executors_;
  std::map<HostId, Host> hosts_;
  std::vector<Host*> standing_;  // the standing hosts that take trials, in the config's order
  std::vector<Pool> pools_;

  std::set<std::pair<std::size_t, HostId>> candidates_;  // standing hosts that may have room, the least busy first
  std::map<HostId, PlacementResult> obstacles_;          // hosts that something other than this sweep's trials blocks
  std::set<HostId> unreachable_;
  std::int64_t troubled_ = 0;  // the number of standing hosts with a `trouble`
  std::int64_t successes_ = 0;
  std::optional<std::int64_t> slots_;           // caches slots()
  std::set<std::pair<Millis, HostId>> timers_;  // when to look at a host again; some entries are out of date
};

}  // namespace trimtab
