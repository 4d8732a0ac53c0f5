#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/host_messages.h"
#include "engine/gang.h"
#include "engine/placement.h"
#include "engine/recorder.h"
#include "engine/reputation.h"

namespace trimtab {

struct Host {
  HostId id;
  const ExecutorTerms* terms = nullptr;
  std::optional<std::int64_t> slots;
  std::string address;
  std::size_t position = 0;  // among the standing hosts
  OpenHost made_as;          // for one that is made on demand

  std::optional<HostFacts> facts;  // the latest; none until it has been reached
  Millis reached_at = 0;           // for the first time in this run
  bool connected = false;
  bool was_asked_for_gpus = false;  // else its facts list none
  std::string pending;
  std::string unreachable;
  std::optional<Millis> lost_at;  // when its attempts are given up, unless it is reached before
  bool doomed = false;
  bool returns = false;

  std::set<AttemptKey> workers;  // of open attempts
  Occupancy occupancy;
  Millis idle_since = 0;
  Reputation reputation;
  std::int64_t counted_slots = 0;  // at its last review
  std::string trouble;             // as the journal has it
};

// The hosts of all executors: what is known of each, and where the next trial goes. Finding a place costs nothing for
// the hosts that are known to be full.
class Hosts {
 public:
  // Takes up the attempts that are open, and has their jobs and pods found again.
  Hosts(Recorder& recorder, std::vector<ExecutorTerms> executors);

  // Null for a host that has been closed.
  [[nodiscard]] Host* find(const HostId& id);
  [[nodiscard]] const Host* find(const HostId& id) const;
  [[nodiscard]] Host& of(const Trial& trial, std::int64_t rank) {
    return hosts_.at(host_of(trial.attempts.back().worker(rank).placement));
  }
  // Call after changing what is known of a host. It may close the host.
  void review(Host& host);
  // Call after the spec has changed.
  void review_all();

  // A place for each of this attempt's workers, preferably on one of `near`. Nothing is taken until `occupy`.
  Fit find_place(AttemptKey key, std::int64_t size, std::span<const HostId> near);
  void occupy(const Trial& trial);
  // The attempt has ended by this exit of that rank. It may close hosts.
  void vacate(const Trial& trial, std::int64_t rank, const Exit& exit);

  // Returns the hosts that have been out of reach for too long. Others that have waited their time are dealt with.
  std::vector<HostId> pass_time();
  [[nodiscard]] std::optional<Millis> next_deadline() const;
  // Returns the workers whose gangs have waited too long for their hosts, each with that reason.
  std::vector<std::pair<AttemptKey, std::string>> give_back_overdue();

  // How many trials could run at once.
  [[nodiscard]] std::int64_t slots();
  // The host's CPUs, divided by the most trials that run there at once, so that it is the same for the first trial and
  // the last. Nullopt where that is one trial, and for a job or a pod, whose CPUs are its own.
  [[nodiscard]] std::optional<double> cpu_share(const Host& host) const;
  // The running trials that are out of reach.
  [[nodiscard]] std::int64_t stranded() const;
  // Why no trial will ever start, if no host has been of use since the run began.
  [[nodiscard]] std::optional<std::string> hopeless() const;
  // Why a gang of that size would find no room even if nothing ran.
  [[nodiscard]] std::optional<std::string> never_holds(std::int64_t size, bool unreachable_may_come) const;
  // Why it would find none for now even if nothing ran, so that it gains nothing by holding back smaller trials.
  [[nodiscard]] std::optional<std::string> keeps_out(std::int64_t size) const;
  // Why the hosts, as far as they are known, could not run the trials of this other spec.
  [[nodiscard]] std::optional<std::string> objection_to(const Spec& changed) const;

 private:
  struct Pool {
    const ExecutorTerms* terms = nullptr;
    std::int64_t open = 0;  // a group counts once
    std::set<HostId> spare;
    Reputation reputation;
    std::optional<AttemptKey> latest_group;  // of hosts that are granted one by one
    Millis unchanged_since = 0;              // when a trial last came or went

    // After a gang has failed to get its hosts, those as large wait a while before they try.
    struct Rest {
      std::int64_t size = 0;
      Millis length = 0;
      Millis until = 0;
      std::string reason;
    } rest;

    [[nodiscard]] std::int64_t busy() const { return open - std::ssize(spare); }
    [[nodiscard]] bool rests(std::int64_t size, Millis now) const { return now < rest.until && size >= rest.size; }
  };

  void open(const Trial& trial, const HostRanks& berth, bool was_used);
  void review_on_demand(Host& host);
  void close(Host& host);
  void judge(Host& host, const Trial& trial, const Exit& exit);
  [[nodiscard]] std::string trouble_of(const Host& host) const;
  [[nodiscard]] std::int64_t slots_of(const Host& host) const { return slots_of(host, recorder_->spec()); }
  [[nodiscard]] std::int64_t slots_of(const Host& host, const Spec& spec) const;
  [[nodiscard]] std::int64_t slots_of(const Pool& pool) const;
  [[nodiscard]] std::int64_t even_share(const Host& host, const Spec& spec) const;
  [[nodiscard]] Fit fit_on(const Host& host, const Occupancy& used) const;
  void note_obstacle(const Host& host, Fit fit);
  [[nodiscard]] std::vector<Placement> place_on_demand(AttemptKey key, std::int64_t size) const;
  [[nodiscard]] std::vector<std::string> hindrances() const;
  [[nodiscard]] Fit explain_wait() const;

  Fit find_gang_place(AttemptKey key, std::int64_t size);
  [[nodiscard]] std::vector<Placement> room_on(const Host& host, std::int64_t most, Occupancy used) const;
  // The most workers that one executor could hold, up to `enough`. A host of which too little is known holds that many.
  [[nodiscard]] std::int64_t most_workers(const Spec& spec, std::int64_t enough, bool unreachable_may_come) const;
  void begin_rest(Pool& pool, std::int64_t size, const std::string& why);
  [[nodiscard]] std::int64_t workers_per_host(const ExecutorTerms& terms, std::int64_t size) const;
  // Two gangs that each held a part of their hosts could wait for each other for ever, so one gathers at a time.
  [[nodiscard]] bool is_gathering(const Pool& pool) const;

  Recorder* recorder_;
  std::vector<ExecutorTerms> executors_;
  std::map<HostId, Host> hosts_;
  std::vector<Host*> standing_;  // those that take trials, in the config's order
  std::vector<Pool> pools_;

  std::set<std::pair<std::size_t, HostId>> candidates_;  // standing hosts that may have room, the least busy first
  std::map<HostId, std::string> hindered_;               // those kept from a trial by something other than trials
  std::set<HostId> unreachable_;
  std::int64_t troubled_ = 0;
  std::int64_t successes_ = 0;
  std::optional<std::int64_t> slots_;
  std::set<std::pair<Millis, HostId>> alarms_;  // some are out of date
};

}  // namespace trimtab
