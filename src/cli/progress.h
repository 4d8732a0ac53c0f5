#pragma once
#include <optional>
#include <set>
#include <span>
#include <string>

#include "core/experiment.h"
#include "core/no_effect.h"
#include "os/event_loop.h"
#include "os/waiting.h"

namespace trimtab {

// Shows a run as it goes: on a terminal as a block that is redrawn in place, elsewhere as plain lines.
// Output that cannot be written never ends the run.
class ProgressView {
 public:
  ProgressView(os::EventLoop& loop, const Experiment& experiment, bool interactive);
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  // Leaves the lines, and takes the block away.
  ~ProgressView();

  void note(std::span<const Event> events);
  void say(const std::string& line);

 private:
  void note_state(const Trial& trial, const StateChanged& changed);
  // Names each parameter without effect once.
  void warn_of_no_effect();
  // True if the trial is the new best.
  bool consider(const Trial& trial);
  [[nodiscard]] std::optional<Millis> time_left(Millis now) const;
  [[nodiscard]] std::optional<double> fraction_done(Millis now) const;
  [[nodiscard]] std::string block() const;
  void draw(const std::string& new_block);
  void draw_soon();

  const Experiment* experiment_;
  bool interactive_;
  os::Timer timer_;
  std::string unwritten_lines_;
  std::size_t block_rows_ = 0;
  const Trial* best_ = nullptr;
  std::set<TrialId> running_;
  Millis trial_time_ = 0;  // of all attempts that have ended
  std::int64_t remarks_said_ = 0;
  std::string last_wait_;
  NoEffectFinder no_effect_;
  std::set<std::string> named_without_effect_;
  os::WaitNotice::Redirection notices_{[this](const std::string& line) { say(line); }};
};

}  // namespace trimtab
