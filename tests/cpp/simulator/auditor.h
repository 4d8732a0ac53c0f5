#pragma once
#include <map>
#include <set>
#include <span>

#include "core/experiment.h"
#include "simulator/fake_fleet.h"
#include "simulator/repeat_auditor.h"
#include "store/journal.h"

namespace trimtab::simulator {

// Checks that both the journal's events and its derived tables give the expected experiment.
void check_journal(Journal& journal, const Experiment& stored);

// Follows the stored events, and checks them against the engine's promises. It shares no code with the engine.
class Auditor {
 public:
  void stored(std::span<const Event> events);
  // Called when an older journal has been put back.
  void go_back_to(const Auditor& earlier);
  void sent(const Order& order) const;
  void check_running(const FakeFleet& fleet) const;
  void check_end(const FakeFleet& fleet) const;

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

 private:
  void check_event(const Event& event);
  void check_judged_value(const Event& event);
  void check_checkpoints_at_end(const FakeFleet& fleet) const;

  Experiment experiment_;
  RepeatAuditor repeats_;
  std::set<std::int64_t> serials_;
  std::map<TrialId, std::int64_t> last_serial_;
  std::map<TrialId, std::int64_t> failures_in_a_row_;
  std::map<TrialId, std::int64_t> judged_steps_;
  std::int64_t most_slots_ = 0;
  bool has_gone_back_ = false;
};

}  // namespace trimtab::simulator
