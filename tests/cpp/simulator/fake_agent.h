#pragma once
#include <map>
#include <set>
#include <vector>

#include "core/agent_messages.h"
#include "core/own_entries.h"
#include "core/random.h"

namespace trimtab::simulator {

// Scores only get worse, so that a trial's latest checkpoint is never its best. The parameter "noise" says how much
// they vary with "seed" and "fold".
double loss_at(const Params& params, std::int64_t step);
// A metric to constrain, which is high where the loss is low.
double size_of(const Params& params);

inline constexpr const char* kNoProcess = "no process is left";
inline constexpr const char* kNoFolder = "its checkpoint is missing";

// How the simulated trials of one scenario behave.
struct TrialBehaviour {
  std::int64_t steps = 1;
  double failure_chance = 0;     // at each step
  double checkpoint_chance = 0;  // at each step
  bool waits_for_verdicts = false;
  bool shows_bar = false;     // unless it waits: each step's reports are provisional, and the first has a stale loss
  double trouble_chance = 0;  // that a host cannot start the trial
  double gpu_share = 0;
  bool reports_size = false;
};

// What really happened on the hosts. All agents share it, and the journal is checked against it.
struct Accounts {
  std::int64_t serial = 0;  // the serial number of the latest report
  std::map<AttemptKey, std::set<std::int64_t>>
      owed;  // the serial numbers of all reports but those that a lost disk took
  std::set<AttemptKey> ever_started;
  std::set<AttemptKey> meeting_points;  // by the rank 0 that gave one
  std::set<AttemptKey> given_up;        // ended in the journal without their agent's word, so they may still run
  bool is_healed = false;               // every start succeeds from now on
  std::int64_t rolled_back_at = -1;     // `serial` when an older journal was last put back

  // Whether the checkpoint may have been deleted by a decision that the journal has since forgotten.
  [[nodiscard]] bool may_be_gone(const CheckpointId& id) const {
    return parse_integer(id.substr(id.rfind('.') + 1)) <= rolled_back_at;
  }
};

// An agent and its trials, as the protocol describes them. It checks what only the far side can see: what really
// runs at once, on which cards, and from which checkpoints.
class FakeAgent {
 public:
  // The arguments must outlive the agent. `disk` holds its checkpoints, and `accounts` is shared by all agents.
  FakeAgent(Random& random, TrialBehaviour behaviour, HostFacts host, std::set<CheckpointId>& disk, Accounts& accounts)
      : random_(&random), behaviour_(behaviour), host_(std::move(host)), disk_(&disk), accounts_(&accounts) {}

  Welcome connect();
  // As at a run's first hello. Returns what is known once its own attempts are compared.
  KnownAttempts release_unknown(KnownAttempts known);
  // Called when an older journal has been put back, which knows only these attempts.
  void note_rollback(const KnownAttempts& known);
  void disconnect();
  void handle(const AgentCommand& command, Millis now);
  // Lets one trial take its next step.
  void work(Millis now);
  // Ends the agent's trials. The agent lives on, and reports their ends.
  void terminate(Millis now);
  // Kills the agent and its trials. An agent that loses its disk also forgets them.
  void die(bool keeps_spools, Millis now);

  // Attempts that the journal has given up are left out.
  void add_running(std::set<TrialId>& trials) const;
  [[nodiscard]] bool holds(AttemptKey key) const { return jobs_.contains(key); }
  [[nodiscard]] bool remembers(AttemptKey key) const { return holds(key) && !jobs_.at(key).forgotten; }
  [[nodiscard]] bool is_alive(AttemptKey key) const { return holds(key) && jobs_.at(key).alive; }
  [[nodiscard]] bool holds_spools() const { return !jobs_.empty(); }
  HostFacts& host() { return host_; }

  std::vector<AttemptRecord> in_flight;  // records on their way to the controller

 private:
  struct Job {
    Launch launch;
    std::vector<AttemptRecord> records;
    std::int64_t step = 0;
    bool alive = false;
    bool followed = false;
    bool forgotten = false;
    std::optional<StopAttempt> stop;
    std::optional<std::int64_t> waits_at;
  };

  void start(const StartAttempt& start, Millis now);
  void take_notice(const StopAttempt& stop);
  void check_cards() const;
  void check_meeting(const StartAttempt& start);
  void report(AttemptKey key, Job& job, Millis now);
  void emit(AttemptKey key, Job& job, Millis now, decltype(AttemptRecord::body) body);

  Random* random_;
  TrialBehaviour behaviour_;
  HostFacts host_;
  std::set<CheckpointId>* disk_;
  Accounts* accounts_;
  bool connected_ = false;
  std::map<AttemptKey, Job> jobs_;
};

}  // namespace trimtab::simulator
