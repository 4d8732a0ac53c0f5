#pragma once
#include <optional>
#include <span>
#include <string>

#include "engine/finalists.h"
#include "engine/recorder.h"

namespace trimtab {

// What `trimtab confirm` asks for.
struct RaceRequest {
  std::optional<std::int64_t> runs;  // none: as many as suit the sweep's size
  std::string parameter;             // gets a new whole number in each round; empty for the sweep's own seed, if any
};

// How many runs a race after so many trials gets, where no limit says so.
std::int64_t usual_race_runs(std::int64_t trials);

// How the race stands, or how it ended. Empty if there was none.
std::string describe_race(const Race& race);

// After a change of the objectives: takes back what was decided about races and skipped runs by the former ones.
void forget_standings(Recorder& recorder);

// Races the leading trials on new runs by successive halving, and then measures the winner on runs that did not choose
// it. All of a race's state is in the experiment, so an object of this class can be made at any time.
class Races {
 public:
  explicit Races(Recorder& recorder) : recorder_(&recorder) {}

  [[nodiscard]] bool is_open() const { return race().stage != Race::Stage::kOver; }
  // Does nothing while a race is open. Throws InputError if this sweep cannot have one.
  void open_on_request(const RaceRequest& request);
  // Opens the race of `repeat: {NAME: auto}`, and returns whether there was a trial to race.
  bool open(std::int64_t runs);

  // Holds that race again with the runs that it had left, if it failed. Returns whether it does.
  bool reopen_failed();

  // Whether a run of the open race has yet to end.
  [[nodiscard]] bool is_waiting() const;
  // Goes on with the results so far, until runs are queued or the race is over. With `is_hurried` it names the winner.
  void advance(bool is_hurried);
  // Call after a run of the trial has ended. A race's late runs, and those that measure the defaults, do not change
  // which trial has won.
  void keep_winner_ahead_of(const Trial& trial);
  // Queues one more run that measures the latest race's winner. Returns false if there is no such trial.
  bool measure_winner_again();

 private:
  [[nodiscard]] const Experiment& experiment() const { return recorder_->experiment(); }
  [[nodiscard]] const Race& race() const { return experiment().status().race; }

  bool begin(Race next, std::int64_t runs);
  void after_probe(Race next);
  void after_heat(Race next, bool is_hurried);
  void after_confirmation(Race next);
  void crown(Race next, const Finalist& winner, bool is_hurried = false);
  void finish(Race next, std::string outcome, bool has_failed = false);
  // Each trial gets so many further rounds, and all get the same seeds.
  void add_rounds(const Race& of, std::span<const TrialId> trials, std::int64_t rounds, RunPurpose purpose);
  // The finalists that are still in the race and whose latest round ended well, best first.
  [[nodiscard]] std::vector<Finalist> survivors(const Race& of) const;
  [[nodiscard]] std::int64_t round_size(const Race& of) const;
  [[nodiscard]] std::int64_t rounds_left(const Race& of) const;
  // The trial of the defaults, if it has a result to compare the winner with. Otherwise null.
  [[nodiscard]] const Trial* baseline() const;

  Recorder* recorder_;
};

}  // namespace trimtab
