#include "cli/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/phrases.h"
#include "cli/terminal.h"
#include "core/ranking.h"
#include "engine/race_budget.h"
#include "engine/races.h"
#include "os/error.h"

namespace trimtab {
namespace {

constexpr Millis kRedrawInterval = 200;
constexpr Millis kLineDelay = 50;
// Further warnings are left to `trimtab trials`.
constexpr std::int64_t kMostRemarks = 10;

std::string bar(double fraction, std::size_t columns) {
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(columns));
  std::string done;
  std::string left;
  for (std::size_t at = 0; at < columns; ++at) (at < filled ? done : left) += at < filled ? "█" : "░";
  return styled(done, Style::kGreen) + styled(left, Style::kDim);
}

std::string in_whole_seconds(Millis duration) {
  return duration < 1000 ? "0s" : format_duration(duration / 1000 * 1000);
}

std::int64_t live_trials(const Experiment& experiment) {
  return experiment.count(TrialState::kQueued) + experiment.count(TrialState::kRunning) +
         experiment.count(TrialState::kPaused);
}

// A clone takes over from the trial that it replaces, so the two count as one.
std::int64_t trials_done(const Experiment& experiment) {
  return std::max<std::int64_t>(0, experiment.budget_used() - live_trials(experiment));
}

Millis elapsed_at(const Experiment& experiment, Millis now) {
  return experiment.status().elapsed + std::max<Millis>(0, now - experiment.status().updated);
}

}  // namespace

ProgressView::ProgressView(os::EventLoop& loop, const Experiment& experiment, bool interactive)
    : experiment_(&experiment), interactive_(interactive), timer_(loop), no_effect_(experiment) {
  for (const Trial& trial : experiment.trials()) {
    consider(trial);
  }
  for (const Trial& trial : experiment.runs()) {
    if (trial.state == TrialState::kRunning) running_.insert(trial.id);
    for (const Attempt& attempt : trial.attempts) trial_time_ += attempt.end ? attempt.ended - attempt.started : 0;
  }
}

ProgressView::~ProgressView() { draw(""); }

bool ProgressView::consider(const Trial& trial) {
  const Spec& spec = experiment_->spec();
  // Further runs can make the best trial worse.
  if (&trial == best_ && !trial.runs.empty()) {
    best_ = best_trial(*experiment_);
    return false;
  }
  if (!can_be_best(trial, spec) || (best_ != nullptr && !ranks_before(trial, *best_, spec))) return false;
  best_ = &trial;
  return true;
}

void ProgressView::note(std::span<const Event> events) {
  for (const Event& event : events) {
    if (const auto* waiting = std::get_if<Waiting>(&event.body)) {
      // The live block has room for one line of it.
      const bool is_in_block = interactive_ && waiting->reason.find('\n') == std::string::npos;
      if (!is_in_block && waiting->is_worth_a_line() && std::exchange(last_wait_, waiting->reason) != waiting->reason) {
        say(waiting->reason);
      }
    } else if (const auto* troubled = std::get_if<HostTroubled>(&event.body)) {
      say(fmt::format("host {}: {}", troubled->host, troubled->trouble.empty() ? "it is back" : troubled->trouble));
    } else if (const auto* delayed = std::get_if<AttemptDelayed>(&event.body)) {
      if (!interactive_ && !delayed->reason.empty())
        say(fmt::format("trial {}: {}", id_in_words(event.trial), delayed->reason));
    } else if (const auto* changed = std::get_if<StateChanged>(&event.body)) {
      running_.erase(event.trial);
      note_state(experiment_->run(event.trial), *changed);
      no_effect_.note_change(experiment_->run(event.trial), *experiment_);
    } else if (const auto* standing = std::get_if<Standing>(&event.body)) {
      const Trial& trial = experiment_->trial(event.trial);
      if (standing->win) best_ = best_trial(*experiment_);
      if (standing->skips_runs && !interactive_ && trial.reason == standing->reason)
        say(fmt::format("trial {} stopped  {}", trial.id, standing->reason));
    } else if (const auto* race = std::get_if<Race>(&event.body)) {
      if (race->stage != Race::Stage::kOver) say("race: " + describe_race(*race));
    } else if (std::holds_alternative<Configured>(event.body)) {
      no_effect_ = NoEffectFinder(*experiment_);
    } else if (std::holds_alternative<AttemptStarted>(event.body)) {
      running_.insert(event.trial);
    } else if (std::holds_alternative<AttemptEnd>(event.body)) {
      const auto& attempts = experiment_->run(event.trial).attempts;
      const auto ended = std::find_if(attempts.rbegin(), attempts.rend(),
                                      [](const Attempt& attempt) { return attempt.end.has_value(); });
      trial_time_ += ended->ended - ended->started;
    } else if (const auto* remark = std::get_if<Remarked>(&event.body);
               remark != nullptr && remarks_said_++ < kMostRemarks) {
      say(fmt::format("warning: trial {}: {}", id_in_words(event.trial), remark->text));
    }
  }
  warn_of_no_effect();
  draw_soon();
}

void ProgressView::warn_of_no_effect() {
  std::vector<NoEffect> findings = no_effect_.findings();
  std::erase_if(findings, [this](const NoEffect& one) { return named_without_effect_.contains(one.parameter); });
  for (const NoEffect& finding : findings) named_without_effect_.insert(finding.parameter);
  for (const std::string& line : describe_no_effect(findings, experiment_->spec())) say("warning: " + line);
}

void ProgressView::note_state(const Trial& trial, const StateChanged& changed) {
  const Trial& whole = experiment_->trial(trial_of(trial.id));
  const bool is_racing = trial.role && trial.role->round > 0;
  const bool is_best = consider(whole) && !is_racing;
  // The line of a trial's last run also gives the trial's mean.
  const bool has_mean = whole.runs.size() > 1 && !is_racing && whole.state == TrialState::kSucceeded;
  const bool has_failed = changed.state == TrialState::kFailed || changed.state == TrialState::kTimedOut;
  if (trial.attempts.empty() || (interactive_ && !is_best && !has_failed)) return;
  std::vector<std::string> parts = {fmt::format("trial {} {}", id_in_words(trial.id), name_of(changed.state))};
  if (const std::string results = brief_results(trial, experiment_->spec());
      !results.empty() && changed.state != TrialState::kQueued) {
    parts.push_back(results + (has_mean ? ", and on average " + brief_results(whole, experiment_->spec()) : "") +
                    (is_best ? " (best so far)" : ""));
  }
  if (changed.state != TrialState::kSucceeded) parts.push_back(changed.reason);
  parts.push_back("[" + brief_params(params_of_run(trial)) + "]");
  std::string line = printable(join(parts, "  "));
  if (interactive_)
    line = styled(has_failed ? line : shortened(line, terminal_size().columns), style_of(changed.state));
  unwritten_lines_ += line + "\n";
}

// Further lines are indented, so that none can pass for a message of its own.
void ProgressView::say(const std::string& line) {
  const std::size_t end = line.find('\n');
  unwritten_lines_ += printable(line.substr(0, end)) + "\n";
  if (end != std::string::npos) unwritten_lines_ += indented(line.substr(end + 1), "  ");
  draw_soon();
}

void ProgressView::draw_soon() {
  if (timer_.pending() || (!interactive_ && unwritten_lines_.empty())) return;
  timer_.start(interactive_ && block_rows_ > 0 ? kRedrawInterval : kLineDelay, [this] {
    draw(interactive_ ? block() : "");
    draw_soon();
  });
}

std::optional<Millis> ProgressView::time_left(Millis now) const {
  const Limits& limits = experiment_->spec().limits;
  std::optional<Millis> left;
  const std::int64_t queued =
      experiment_->count_runs(TrialState::kQueued) + experiment_->count_runs(TrialState::kPaused);
  const std::int64_t done = experiment_->runs_used() - queued - std::ssize(running_);
  if (const auto to_come = runs_to_come(*experiment_); to_come && done > 0) {
    const Millis typical = trial_time_ / done;
    Millis work = (*to_come + queued) * typical;
    for (const TrialId id : running_) work += std::max<Millis>(0, typical - (now - experiment_->run(id).since));
    left = work / std::max<std::int64_t>(1, std::ssize(running_));
  }
  if (!limits.time) return left;
  const Millis allowed = std::max<Millis>(0, *limits.time - elapsed_at(*experiment_, now));
  return std::min(left.value_or(allowed), allowed);
}

std::optional<double> ProgressView::fraction_done(Millis now) const {
  const Limits& limits = experiment_->spec().limits;
  if (!limits.trials && !limits.time && !limits.runs) return std::nullopt;
  const auto share = [](std::int64_t part, std::optional<std::int64_t> whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole.value_or(1)) : 0;
  };
  return std::max({share(trials_done(*experiment_), limits.trials), share(elapsed_at(*experiment_, now), limits.time),
                   share(experiment_->runs_used() - experiment_->count_runs(TrialState::kQueued) - std::ssize(running_),
                         limits.runs)});
}

std::string ProgressView::block() const {
  const Spec& spec = experiment_->spec();
  const Millis now = os::now_ms();
  // One column is spared, since a full line wraps on some terminals, and the rows could not be counted.
  const TerminalSize size = terminal_size();
  const std::size_t columns = std::max<std::size_t>(size.columns, 2) - 1;
  const auto line = [columns](const std::string& text, Style style) {
    return styled(shortened(printable(text), columns), style) + "\n";
  };

  std::string headline =
      std::to_string(trials_done(*experiment_)) + (spec.limits.trials ? fmt::format("/{}", *spec.limits.trials) : "");
  headline += " trials  " + in_whole_seconds(elapsed_at(*experiment_, now));
  if (const auto left = time_left(now)) headline += ", about " + in_whole_seconds(*left + 999) + " left";
  const auto fraction = fraction_done(now);
  const std::size_t bar_columns =
      fraction && columns > headline.size() + 10 ? std::min<std::size_t>(30, columns - headline.size() - 1) : 0;
  std::string text =
      "\n" + (bar_columns > 0 ? bar(fraction.value_or(0), bar_columns) + " " : "") + line(headline, Style::kBold);
  text += line(describe_counts(*experiment_), Style::kDim);

  constexpr std::size_t kOtherRows = 8;
  const std::size_t shown = std::min(running_.size(), std::max(size.rows, kOtherRows) - kOtherRows);
  Table table;
  std::for_each_n(running_.begin(), shown, [&](TrialId id) {
    const Trial& trial = experiment_->run(id);
    const std::string& delay = trial.attempts.back().delay;
    table.add({fmt::format("  trial {}", id_in_words(id)), in_whole_seconds(now - trial.since),
               fmt::format("step {}", trial.result.step), delay.empty() ? brief_results(trial, spec) : delay,
               brief_params(params_of_run(trial))},
              Style::kCyan);
  });
  text += table.text(columns);
  if (shown < running_.size()) text += line(fmt::format("  and {} more", running_.size() - shown), Style::kCyan);
  if (const std::string& wait = experiment_->status().waiting; !wait.empty())
    text += line(wait.substr(0, wait.find('\n')), Style::kYellow);
  if (best_ == nullptr) return text + line("best: none yet", Style::kDim);
  return text + line(fmt::format("best: trial {}  {}  {}", best_->id, brief_results(*best_, spec),
                                 brief_params(best_->params)),
                     Style::kGreen);
}

void ProgressView::draw(const std::string& new_block) {
  // Up to the block's first row, and clear from there.
  const std::string erase = block_rows_ > 0 ? fmt::format("\r\x1b[{}A\x1b[J", block_rows_) : "";
  block_rows_ = static_cast<std::size_t>(std::ranges::count(new_block, '\n'));
  try {
    print(erase + std::exchange(unwritten_lines_, {}) + new_block);
  } catch (const os::Error&) {
    interactive_ = false;
    block_rows_ = 0;
  }
}

}  // namespace trimtab
