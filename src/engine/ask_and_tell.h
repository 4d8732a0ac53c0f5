#pragma once
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace trimtab {

// Drives an engine for a caller that runs the trials itself, as trimtab.Study does. There are no hosts: each evaluation
// is an attempt, and the advisors answer within the call. The caller sets the time, makes a call, and stores the events
// from Engine::settle. A call that throws InputError has changed nothing.
class AskAndTell {
 public:
  // `engine` is borrowed, and must have no run of its own. Trials that were left open are queued again. With
  // `expects_passes`, a trial does not end at `max_step`, since another fold may follow.
  AskAndTell(Engine& engine, std::shared_ptr<const Configuration> configuration, bool expects_passes = false);
  AskAndTell(const AskAndTell&) = delete;
  AskAndTell& operator=(const AskAndTell&) = delete;

  [[nodiscard]] const Experiment& experiment() const { return recorder_.experiment(); }
  [[nodiscard]] bool has_scheduler() const { return traits_.present; }
  void set_time(Millis now);
  // Replays the experiment's past to the advisors. It must be called once, before the methods below.
  void brief_advisors(std::span<const Progress> learning_curves);

  // Starts a waiting run, or else a new one. Returns null once the search is over, and `end_reason` then says why.
  const Trial* ask();
  [[nodiscard]] std::string end_reason() const { return proposals_->end_reason().value_or(proposals_->obstacle()); }
  [[nodiscard]] bool is_exhausted() const { return proposals_->is_exhausted(); }
  // Opens a race, whose runs `ask` gives before anything else.
  void request_race(const RaceRequest& request) { Races(recorder_).open_on_request(request); }
  // In the next three, `id` is that of a run.
  // Records the metrics of a step, and returns whether the trial should end now.
  bool report(TrialId id, std::int64_t step, const Value& metrics);
  // Ends the trial with this result, which may be empty.
  void tell(TrialId id, const Value& metrics);
  void abandon(TrialId id, TrialState state, const std::string& reason);
  // Adds a finished trial or, without metrics, a trial that waits for `ask`.
  const Trial& add(const Params& params, const Value& metrics);
  void end_run();

 private:
  // Returns the trial, started if it was queued. Throws InputError if it can take no more results.
  const Trial& open_trial(TrialId id);
  void take_report(const Trial& trial, Report report);
  void end_attempt(const Trial& trial, Exit exit);
  // Has the advisors answer all that the recorder has asked. An advisor's failure becomes an exception.
  void consult_advisors();

  Recorder& recorder_;
  SchedulerTraits traits_;
  bool expects_passes_;
  SchedulerClient scheduler_client_{recorder_};
  Attempts attempts_{recorder_, scheduler_client_, traits_};
  std::unique_ptr<Proposals> proposals_;
  std::vector<std::unique_ptr<Advisor>> advisors_;
  std::set<TrialId> awaiting_tell_;  // ended by the scheduler, and so still open to reports and to one `tell`
};

}  // namespace trimtab
