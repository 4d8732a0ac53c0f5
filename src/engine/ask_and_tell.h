#pragma once
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/advisor.h"
#include "engine/attempts.h"
#include "engine/proposals.h"
#include "engine/recorder.h"
#include "engine/verdicts.h"

namespace trimtab {

// The engine for a caller that runs the trials itself, as trimtab.Study's does. It has Engine's parts, less the hosts:
// each evaluation is an attempt, and the advisors answer within the call. Set the time, call, and store `take_events`.
// A mistake throws InputError and changes nothing.
class AskAndTell {
 public:
  // Trials that were left open are queued again. With `expects_passes`, a trial does not end at `max_step`, since
  // another fold may follow.
  AskAndTell(Experiment experiment, std::shared_ptr<const Configuration> configuration, Millis now,
             bool expects_passes = false);
  AskAndTell(const AskAndTell&) = delete;
  AskAndTell& operator=(const AskAndTell&) = delete;

  [[nodiscard]] const Experiment& experiment() const { return recorder_.experiment(); }
  [[nodiscard]] bool has_scheduler() const { return traits_.present; }
  void set_time(Millis now);
  // Once, before the calls below.
  void brief_advisors(std::span<const Progress> learning_curves);

  // Starts a waiting trial, or else a new one. Null once the space is used up.
  const Trial* ask();
  // Whether the trial should end now.
  bool report(TrialId id, std::int64_t step, const Value& metrics);
  // Ends the trial with this result, which may be empty.
  void tell(TrialId id, const Value& metrics);
  void abandon(TrialId id, TrialState state, const std::string& reason);
  // Without metrics, the trial waits to be asked for.
  const Trial& add(const Params& params, const Value& metrics);
  void end_run();

  std::vector<Event> take_events();

 private:
  // A trial that can take a result. One that waits is started.
  const Trial& evaluated(TrialId id);
  void take(const Trial& trial, Report report);
  void end_attempt(const Trial& trial, Exit exit);
  // Has the advisors answer all that the recorder has asked. An advisor's failure becomes an exception.
  void consult();

  Recorder recorder_;
  SchedulerTraits traits_;
  bool expects_passes_;
  Verdicts verdicts_{recorder_};
  Attempts attempts_{recorder_, verdicts_, traits_};
  std::unique_ptr<Proposals> proposals_;
  std::vector<std::unique_ptr<Advisor>> advisors_;
  std::set<TrialId> untold_;  // ended by the scheduler, and so still open to reports and to one `tell`
};

// Queues the trials again that an AskAndTell was evaluating when it ended. What they reported no longer counts once
// they start anew.
void requeue_open_evaluations(Recorder& recorder, Millis ended);

}  // namespace trimtab
