#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/host_messages.h"
#include "engine/placement.h"
#include "engine/recorder.h"
#include "engine/reputation.h"

namespace trimtab {

struct Host {
  HostId id;
  const ExecutorTerms* terms = nullptr;
  std::optional<std::int64_t> slots;
  Resources size;  // of one that is made on demand

  std::optional<HostFacts> facts;  // the latest; none until it has been reached
  bool connected = false;
  std::string pending;
  std::string unreachable;
  std::optional<Millis> lost_at;  // when its attempts are given up, unless it is reached before
  bool doomed = false;
  bool returns = false;

  std::set<TrialId> trials;  // with an open attempt here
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
  [[nodiscard]] Host& of(const Trial& trial) { return hosts_.at(host_of(trial.attempts.back().placement)); }
  // Call after changing what is known of a host. It may close the host.
  void review(Host& host);
  // Call after the spec has changed.
  void review_all();

  // A place for this attempt, preferably on one of `near`. Nothing is taken until `occupy`.
  Fit find_place(AttemptKey key, std::span<const HostId> near);
  void occupy(const Trial& trial);
  // It may close the host.
  void vacate(const Trial& trial, const Exit& exit);

  // Returns the hosts that have been out of reach for too long. Others that have waited their time are dealt with.
  std::vector<HostId> pass_time();
  [[nodiscard]] std::optional<Millis> next_deadline() const;

  // How many trials could run at once.
  [[nodiscard]] std::int64_t slots();
  // The running trials that are out of reach.
  [[nodiscard]] std::int64_t stranded() const;
  // Why no trial will ever start, if no host has been of use since the run began.
  [[nodiscard]] std::optional<std::string> hopeless() const;

 private:
  struct Pool {
    const ExecutorTerms* terms = nullptr;
    std::int64_t open = 0;
    std::set<HostId> spare;
    Reputation reputation;
  };

  Host& open(const Placement& placement, bool was_used);
  void review_on_demand(Host& host);
  void close(Host& host);
  void judge(Host& host, const Trial& trial, const Exit& exit);
  [[nodiscard]] std::string trouble_of(const Host& host) const;
  [[nodiscard]] std::int64_t slots_of(const Host& host) const;
  [[nodiscard]] std::int64_t slots_of(const Pool& pool) const;
  [[nodiscard]] std::optional<std::int64_t> even_share() const;
  [[nodiscard]] Fit fit_on(const Host& host) const;
  [[nodiscard]] std::optional<Placement> place_on_demand(AttemptKey key) const;
  [[nodiscard]] Fit explain_wait() const;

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
