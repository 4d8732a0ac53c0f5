#include "engine/race_budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/races.h"

namespace trimtab {
namespace {

// With fewer runs than this after a race, new trials could only displace its winner by luck.
constexpr std::int64_t kFewestForAnotherRace = 8;

// The race's part of so many runs: a third of a small budget, four tenths of 100, and less of a large one.
double race_part(double runs) {
  return std::min({0.4 * runs, (0.3 * runs) + (0.001 * runs * runs), 4 * std::sqrt(runs)});
}

// How many runs were set aside for the search and the races so far.
std::int64_t runs_before(const Experiment& experiment) {
  const Race& race = experiment.status().race;
  return race.has_failed ? race.first_run : race.runs_limit;
}

// `limits.runs`. A sweep that nothing would end has a race each time that its runs have doubled.
std::optional<std::int64_t> runs_in_view(const Experiment& experiment) {
  constexpr std::int64_t kFirstStretch = 30;
  const Spec& spec = experiment.spec();
  const bool ends = spec.limits.trials || spec.limits.time || spec.search.name == "grid" || spec.search.name == "list";
  if (spec.limits.runs || ends) return spec.limits.runs;
  return std::max(kFirstStretch, 2 * runs_before(experiment));
}

// The longest duration among the first runs of the latest trials that succeeded.
Millis usual_duration(const Recorder& recorder) {
  constexpr TrialId kLatest = 20;
  const Experiment& experiment = recorder.experiment();
  Millis longest = 0;
  for (TrialId id = experiment.next_id() - 1, seen = 0; id >= 0 && seen < kLatest; --id) {
    if (experiment.run(id).state != TrialState::kSucceeded) continue;
    longest = std::max(longest, duration_of(experiment.run(id), recorder.now()));
    ++seen;
  }
  return longest;
}

// How many runs fit into this time, at the sweep's pace so far. A run that the scheduler stopped counts as none.
double runs_within(Millis time, const Recorder& recorder) {
  const auto done = static_cast<double>(recorder.experiment().count_runs(TrialState::kSucceeded));
  return done * static_cast<double>(time) / static_cast<double>(std::max<Millis>(1, recorder.elapsed()));
}

}  // namespace

std::optional<std::string> reason_to_begin_race(const Recorder& recorder) {
  const Experiment& experiment = recorder.experiment();
  if (const auto limit = runs_in_view(experiment)) {
    const std::int64_t before = runs_before(experiment);
    const std::int64_t reserve =
        std::max<std::int64_t>(std::llround(race_part(static_cast<double>(std::max<std::int64_t>(0, *limit - before)))),
                               before > 0 ? kFewestForAnotherRace - 1 : 0);
    if (before > 0 && *limit != before && *limit - before < kFewestForAnotherRace)
      return fmt::format("limits.runs ({}) leaves no room for a further search and race", *limit);
    if (*limit == before && experiment.runs_used() < *limit)
      return fmt::format("limits.runs ({}) leaves no room for further trials", *limit);
    if (*limit == before || *limit - experiment.runs_used() <= reserve)
      return fmt::format("limits.runs ({}) is reached", *limit);
  }
  if (const auto& time = experiment.spec().limits.time) {
    constexpr Millis kStages = 6;  // the search's last runs, the probe, three heats and the confirmation
    const double runs = std::max(1.0, runs_within(*time, recorder));
    const auto share = static_cast<Millis>(static_cast<double>(*time) * race_part(runs) / runs);
    if (*time - recorder.elapsed() <= std::min(std::max(share, kStages * usual_duration(recorder)), *time / 2))
      return fmt::format("limits.time ({}) leaves no room for further trials", format_duration(*time));
  }
  return std::nullopt;
}

std::int64_t runs_for_race(const Recorder& recorder, bool is_content) {
  const Experiment& experiment = recorder.experiment();
  const auto limit = runs_in_view(experiment);
  std::int64_t runs = usual_race_runs(experiment.budget_used());
  if (limit && experiment.spec().limits.runs && is_content) runs = std::min(runs, *limit - experiment.runs_used());
  if (limit && !is_content)
    runs = std::max(*limit - experiment.runs_used(), experiment.spec().limits.runs ? 0 : runs / 2);
  if (const auto& time = experiment.spec().limits.time) {
    constexpr double kBusyShare = 0.7;  // slots stand idle at the end of each heat
    runs = std::min(
        runs, std::max<std::int64_t>(2, std::llround(kBusyShare * runs_within(*time - recorder.elapsed(), recorder))));
    if (recorder.elapsed() >= *time) return 0;
  }
  return runs;
}

std::optional<std::int64_t> runs_to_come(const Experiment& experiment) {
  const Spec& spec = experiment.spec();
  const Race& race = experiment.status().race;
  const std::int64_t used = experiment.runs_used();
  if (race.stage != Race::Stage::kOver) return std::max<std::int64_t>(0, race.runs_limit - used);
  if (!spec.limits.trials && !spec.limits.runs) return std::nullopt;
  std::int64_t runs = spec.limits.runs.value_or(INT64_MAX) - used;
  if (const auto& trials = spec.limits.trials) {
    const std::int64_t left = *trials - experiment.budget_used();
    const double each =
        spec.repeat.is_list()
            ? static_cast<double>(used) / static_cast<double>(std::max<std::int64_t>(1, experiment.budget_used()))
            : 1;
    const bool will_race = spec.repeat.is_auto() && !race.runs_agree && race.next_trial < *trials;
    runs = std::min<std::int64_t>(
        runs, std::llround(each * static_cast<double>(left)) + (will_race ? usual_race_runs(*trials) : 0));
  }
  return std::max<std::int64_t>(0, runs);
}

bool is_time_short(const Recorder& recorder) {
  const auto& time = recorder.spec().limits.time;
  const Race& race = recorder.experiment().status().race;
  if (!time || race.is_requested) return false;
  const Millis left = *time - recorder.elapsed();
  return left < 5 * usual_duration(recorder) / 2 ||
         runs_within(left, recorder) < 1.5 * static_cast<double>(race.confirmations);
}

}  // namespace trimtab
