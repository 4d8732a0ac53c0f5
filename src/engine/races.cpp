#include "engine/races.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/ranking.h"
#include "core/runs.h"

namespace trimtab {
namespace {

// A race's seeds lie above those of the search, which are trials' numbers.
constexpr std::int64_t kFirstRaceSeed = 1'000'000;
// The share of a race's rounds that measure the winner, and the most that do.
constexpr double kConfirmationShare = 0.15;
constexpr std::int64_t kMostConfirmations = 30;
constexpr std::int64_t kRoundsForEachFinalist = 3;
constexpr std::int64_t kMostFinalists = 32;
// So many runs must agree exactly before a program counts as free of noise, and more where its values are coarse.
constexpr std::int64_t kProbes = 3;
constexpr std::int64_t kProbesOfCoarseValues = 5;
// A finalist that is this many standard errors behind the leader leaves at once.
constexpr double kClearlyBehind = 3.5;
// Points differ in their noise, so the finalists' pooled noise weighs no more than this in the winner's interval.
constexpr std::int64_t kMostBorrowedDegrees = 10;

bool is_named_like_a_seed(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.find("seed") != std::string::npos || lower.ends_with("random_state");
}

std::int64_t next_round(const Trial& trial) { return trial.runs.empty() ? 1 : trial.runs.back().role->round + 1; }

// A race's rounds are numbered above the number of runs before it, and so above those of any earlier race.
std::int64_t first_round(const Race& race) { return race.first_run + 1; }

// A run that was cut short gives no usable result, unless its trial's first run was cut short too.
bool ended_without_result(const Trial& run, const Trial& trial, const Spec& spec) {
  const bool is_short = run.state != TrialState::kSucceeded && run.state != trial.runs.front().state;
  return !run.is_live() && (is_short || !run_has_result(run, spec));
}

// A run of the trial's latest round that gave no usable result, or null.
const Trial* failed_run(const Trial& trial, const Spec& spec) {
  const auto failed = std::ranges::find_if(trial.runs, [&](const Trial& run) {
    return run.role->round > 0 && run.role->round == next_round(trial) - 1 && ended_without_result(run, trial, spec);
  });
  return failed == trial.runs.end() ? nullptr : &*failed;
}

// How often runs of one race crashed or timed out. A canceled run says nothing of its trial, and is left out.
struct Failures {
  std::int64_t runs = 0;
  std::int64_t failed = 0;
  std::int64_t in_a_row = 0;  // how many of the latest runs gave no result
};

Failures failures_of(const Trial& trial, const Race& race, const Spec& spec) {
  Failures failures;
  for (const Trial& run : trial.runs) {
    if (run.role->round < first_round(race) || run.is_live() || run.state == TrialState::kCanceled) continue;
    ++failures.runs;
    const bool lacks_result = ended_without_result(run, trial, spec);
    if (lacks_result && run.has_failed()) ++failures.failed;
    failures.in_a_row = lacks_result ? failures.in_a_row + 1 : 0;
  }
  return failures;
}

// Whether the trial's parameters seem to make it fail. A program that fails now and then does so for all finalists.
bool is_unreliable(const Trial& trial, const Race& race, const Experiment& experiment) {
  const Failures own = failures_of(trial, race, experiment.spec());
  Failures others;
  for (const TrialId id : race.finalists) {
    const Failures theirs = id != trial.id ? failures_of(experiment.trial(id), race, experiment.spec()) : Failures();
    others.runs += theirs.runs;
    others.failed += theirs.failed;
  }
  return own.failed * others.runs > 2 * others.failed * own.runs;
}

// The finalists that can take over once all of a heat have dropped out: those with a result from this race that fail
// no more often than the rest. There are none if the failures show that the program or the machine has broken.
std::vector<TrialId> reserves_of(const Race& race, const Experiment& experiment) {
  constexpr std::int64_t kFailuresOfBrokenProgram = 6;
  std::vector<TrialId> reserves;
  std::int64_t in_a_row = 0;
  for (std::int64_t place = 0; place < std::ssize(race.finalists); ++place) {
    const Trial& trial = experiment.trial(race.finalists[static_cast<std::size_t>(place)]);
    const Failures failures = failures_of(trial, race, experiment.spec());
    if (place < race.remaining) in_a_row += failures.in_a_row;
    if (failures.in_a_row < failures.runs && !is_unreliable(trial, race, experiment)) reserves.push_back(trial.id);
  }
  return in_a_row < kFailuresOfBrokenProgram ? reserves : std::vector<TrialId>();
}

// Why a finalist is not the winner.
std::string reason_for_loss(const Finalist& loser, const Finalist& winner, const Race& race,
                            const Experiment& experiment) {
  const Trial& trial = experiment.trial(loser.trial);
  if (const Failures failures = failures_of(trial, race, experiment.spec());
      failures.runs > 1 && is_unreliable(trial, race, experiment))
    return fmt::format("left the race since {} of its {} runs in it failed", failures.failed, failures.runs);
  if (const Trial* failed = failed_run(trial, experiment.spec()))
    return fmt::format("left the race since its run {} {}", run_number(failed->id), name_of(failed->state));
  if (loser.mean < winner.mean && !experiment.spec().constraints.empty())
    return "lost the race, since noise may be all that keeps it within the constraints";
  return fmt::format("lost the race to trial {}", winner.trial);
}

bool runs_agree(const Trial& trial, const Spec& spec) {
  const auto is_steady = [&](const Constraint& constraint) {
    const Objective metric{.metric = constraint.metric};
    return !(Scatter::of(measurements(finished_runs(trial, spec), metric)).squares > 0);
  };
  return std::ranges::all_of(spec.constraints, is_steady) &&
         std::ranges::all_of(spec.objectives, [&](const Objective& objective) {
           const Scatter scatter = Scatter::of(measurements(finished_runs(trial, spec), objective));
           return scatter.degrees > 0 && scatter.squares == 0;
         });
}

std::vector<TrialId> ids_of(std::span<const Finalist> points) {
  std::vector<TrialId> ids;
  ids.reserve(points.size());
  for (const Finalist& point : points) ids.push_back(point.trial);
  return ids;
}

// With several objectives no one order holds, so the runs go to the Pareto front: first to its least certain points.
std::vector<Finalist> front_by_runs(std::vector<Finalist> points, const Experiment& experiment) {
  std::set<TrialId> front;
  for (const Trial* trial : pareto_front(experiment)) front.insert(trial->id);
  std::erase_if(points, [&front](const Finalist& point) {
    return std::ranges::none_of(point.trials, [&front](TrialId id) { return front.contains(id); });
  });
  std::ranges::stable_sort(points, {}, [](const Finalist& point) { return point.losses.size(); });
  return points;
}

// How many of the points, which are in order, go on to the next heat.
std::size_t heat_size(std::span<const Finalist> points, std::int64_t starters, const Scatter& noise) {
  constexpr std::int64_t kLeastDegrees = 4;
  const auto share = [](const Finalist& point) { return 1 / static_cast<double>(point.losses.size()); };
  const auto is_close = [&](const Finalist& point) {
    const double error = std::sqrt(noise.variance() * (share(point) + share(points.front())));
    return noise.degrees < kLeastDegrees || point.mean - points.front().mean < kClearlyBehind * error;
  };
  std::size_t size = 1;
  while (size < points.size() && std::cmp_less(size, (starters + 1) / 2) && is_close(points[size])) ++size;
  return size;
}

}  // namespace

std::int64_t usual_race_runs(std::int64_t trials) {
  constexpr std::int64_t kFewest = 10;
  const auto count = static_cast<double>(trials);
  return std::max<std::int64_t>(kFewest, std::llround(std::min(0.5 * count, 5 * std::sqrt(count))));
}

std::string describe_race(const Race& race) {
  switch (race.stage) {
    case Race::Stage::kOver: return race.outcome;
    case Race::Stage::kConfirming:
      return fmt::format("trial {} {}", race.finalists.front(),
                         race.confirmations > 0 ? "has won, and is being measured on new runs"
                                                : "leads, and no runs are left to measure it");
    case Race::Stage::kProbing: return "the leading trials run again, to show whether their results vary";
    default:
      return fmt::format("{} of {} are still in", race.remaining, count_of(std::ssize(race.finalists), "finalist"));
  }
}

void forget_standings(Recorder& recorder) {
  for (const Trial& trial : recorder.experiment().trials()) {
    if (trial.standing) recorder.record(trial.id, Standing{});
  }
  if (!recorder.experiment().status().race.is_blank()) recorder.record(kNoTrial, Race{});
}

void Races::open_on_request(const RaceRequest& request) {
  if (is_open()) return;
  const Spec& spec = recorder_->spec();
  if (std::ranges::any_of(experiment().trials(), [](const Trial& trial) { return trial.origin.has_value(); })) {
    throw InputError(
        "this sweep's trials continue from each other's checkpoints, so a new run of a trial's parameters would not "
        "repeat its result");
  }
  const auto index = spec.space.index_of(request.parameter);
  if (index && spec.space[*index].count() != 1 && !is_named_like_a_seed(request.parameter)) {
    throw InputError(
        fmt::format("'{}' is one of the parameters that were tuned; name the one that takes the program's seed",
                    printable(request.parameter)));
  }
  Race next{.parameter = request.parameter, .is_requested = true};
  if (next.parameter.empty()) next.parameter = race().has_failed ? "" : race().parameter;
  if (next.parameter.empty() && (spec.repeat.is_auto() || is_named_like_a_seed(spec.repeat.name)))
    next.parameter = spec.repeat.name;
  if (request.runs && *request.runs < round_size(next)) {
    throw InputError(fmt::format("a race needs at least {}{}", count_of(round_size(next), "run"),
                                 round_size(next) > 1 ? ", one for each value in `repeat`" : ""));
  }
  const std::int64_t runs = request.runs.value_or(usual_race_runs(experiment().budget_used()) * round_size(next));
  if (!begin(std::move(next), runs)) throw InputError("there is nothing to confirm, since no trial can be the best");
}

bool Races::open(std::int64_t runs) { return runs > 0 && begin({.parameter = recorder_->spec().repeat.name}, runs); }

bool Races::reopen_failed() {
  return race().has_failed && !race().is_requested && recorder_->spec().repeat.is_auto() && open(rounds_left(race()));
}

std::int64_t Races::round_size(const Race& of) const {
  const Repeat& repeat = recorder_->spec().repeat;
  return repeat.is_list() && repeat.name != of.parameter ? std::ssize(repeat.values) : 1;
}

std::int64_t Races::rounds_left(const Race& of) const {
  const std::int64_t limit =
      of.is_requested ? of.runs_limit : std::min(of.runs_limit, recorder_->spec().limits.runs.value_or(of.runs_limit));
  return std::max<std::int64_t>(0, limit - experiment().runs_used()) / round_size(of);
}

const Trial* Races::baseline() const {
  const auto& trials = experiment().trials();
  const auto found = std::find_if(trials.rbegin(), trials.rend(),
                                  [](const Trial& trial) { return trial.source == TrialSource::kDefaults; });
  return found != trials.rend() && found->state == TrialState::kSucceeded ? &*found : nullptr;
}

bool Races::begin(Race next, std::int64_t runs) {
  std::vector<Finalist> points = points_by_mean(experiment(), next.parameter);
  if (points.empty()) return false;
  const std::int64_t probes = has_coarse_values(points) ? kProbesOfCoarseValues : kProbes;
  next.first_run = experiment().runs_used();
  next.next_trial = experiment().next_id();
  next.runs_limit = next.first_run + runs;
  const std::int64_t rounds = rounds_left(next);
  const std::int64_t for_winner = std::clamp<std::int64_t>(
      std::llround(kConfirmationShare * static_cast<double>(rounds)), rounds < 10 ? 2 : 3, kMostConfirmations);
  next.confirmations = std::min(rounds, for_winner + (baseline() != nullptr ? for_winner / 2 : 0));
  const std::int64_t for_heats = rounds - next.confirmations;
  if (recorder_->spec().objectives.size() > 1) points = front_by_runs(std::move(points), experiment());
  // An earlier winner is a finalist, however many lucky values have come since.
  std::ranges::stable_partition(points, [this](const Finalist& point) {
    const auto& standing = experiment().trial(point.trial).standing;
    return standing && standing->win;
  });
  const std::int64_t field =
      std::clamp((for_heats + kRoundsForEachFinalist - 1) / kRoundsForEachFinalist, kProbes, kMostFinalists);
  points.resize(
      std::min(points.size(), static_cast<std::size_t>(std::max<std::int64_t>(1, std::min(field, for_heats)))));
  next.finalists = ids_of(points);
  if (for_heats < 2) {
    next.remaining = 1;
    crown(std::move(next), points.front());
    return true;
  }
  next.stage = Race::Stage::kProbing;
  next.remaining = std::min(probes, std::ssize(points));
  const std::int64_t each = std::min((probes + next.remaining - 1) / next.remaining, for_heats / next.remaining);
  recorder_->record(kNoTrial, next);
  add_rounds(next, std::span(next.finalists).first(static_cast<std::size_t>(next.remaining)), each, RunPurpose::kRace);
  return true;
}

void Races::add_rounds(const Race& of, std::span<const TrialId> trials, std::int64_t rounds, RunPurpose purpose) {
  const Repeat& repeat = recorder_->spec().repeat;
  const bool goes_through_list = repeat.is_list() && repeat.name != of.parameter;
  const std::int64_t first_seed = kFirstRaceSeed + experiment().runs_used();
  for (std::int64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    for (const TrialId id : trials) {
      const Trial& trial = experiment().trial(id);
      RunRole role{.purpose = purpose, .round = std::max(next_round(trial), first_round(of))};
      if (!of.parameter.empty()) role.params.set(of.parameter, seed);
      for (std::int64_t position = 0; position < round_size(of); ++position) {
        if (goes_through_list) role.params.set(repeat.name, repeat.values[static_cast<std::size_t>(position)]);
        recorder_->record(run_id(id, std::ssize(runs_of(trial))), role);
      }
    }
  }
}

bool Races::is_waiting() const {
  const auto is_racing = [](const Trial& run) { return run.is_live() && run.role->round > 0; };
  const auto has_live_run = [&](TrialId id) { return std::ranges::any_of(experiment().trial(id).runs, is_racing); };
  const Trial* defaults = race().stage == Race::Stage::kConfirming ? baseline() : nullptr;
  return std::ranges::any_of(race().finalists, has_live_run) || (defaults != nullptr && has_live_run(defaults->id));
}

std::vector<Finalist> Races::survivors(const Race& of) const {
  std::vector<TrialId> ids(of.finalists.begin(), of.finalists.begin() + of.remaining);
  std::erase_if(ids, [&](TrialId id) {
    const Trial& trial = experiment().trial(id);
    return failed_run(trial, recorder_->spec()) != nullptr || is_unreliable(trial, of, experiment());
  });
  return only_of(points_by_mean(experiment(), of.parameter), ids);
}

void Races::advance(bool is_hurried) {
  for (const std::int64_t before = experiment().runs_used(); is_open() && experiment().runs_used() == before;) {
    if (race().stage == Race::Stage::kConfirming) {
      after_confirmation(race());
    } else if (race().stage == Race::Stage::kProbing && !is_hurried) {
      after_probe(race());
    } else {
      after_heat(race(), is_hurried);
    }
  }
}

void Races::after_probe(Race next) {
  const Spec& spec = recorder_->spec();
  const std::vector<TrialId> probed(next.finalists.begin(), next.finalists.begin() + next.remaining);
  const auto agrees = [&](TrialId id) { return runs_agree(experiment().trial(id), spec); };
  const std::int64_t runs = experiment().runs_used() - next.first_run;
  if (runs >= kProbes && std::ranges::all_of(probed, agrees)) {
    next.runs_agree = true;
    const std::string advice =
        next.parameter.empty()
            ? "if the program fixes its seed, name the parameter that sets it, as in --repeat seed"
            : fmt::format("either nothing is left to chance, or the program ignores '{}'", next.parameter);
    return finish(std::move(next),
                  fmt::format("{} gave exactly the results that their trials had, so no more are made: {}",
                              count_of(runs, "further run"), advice));
  }
  // Now that the constraints' noise is known, the rest of the field is chosen with it in mind.
  if (!spec.constraints.empty() && spec.objectives.size() == 1) {
    std::vector<TrialId> field = ids_of(points_by_mean(experiment(), next.parameter));
    std::erase_if(field, [&probed](TrialId id) { return std::ranges::count(probed, id) > 0; });
    field.insert(field.begin(), probed.begin(), probed.end());
    field.resize(std::min(field.size(), std::max(next.finalists.size(), 2 * probed.size())));
    next.finalists = std::move(field);
  }
  const auto has_failed = [&](TrialId id) { return failed_run(experiment().trial(id), spec) != nullptr; };
  if (!std::ranges::all_of(probed, has_failed))
    next.remaining = std::min(std::ssize(next.finalists),
                              next.remaining + std::max<std::int64_t>(0, rounds_left(next) - next.confirmations));
  next.stage = Race::Stage::kHeats;
  recorder_->record(kNoTrial, next);
  add_rounds(next,
             std::span(next.finalists).subspan(probed.size(), static_cast<std::size_t>(next.remaining) - probed.size()),
             1, RunPurpose::kRace);
}

void Races::after_heat(Race next, bool is_hurried) {
  const Spec& spec = recorder_->spec();
  const std::int64_t spare = is_hurried ? 0 : rounds_left(next) - next.confirmations;
  const Trial* failed = failed_run(experiment().trial(next.finalists.front()), spec);
  std::vector<Finalist> points = survivors(next);
  const std::vector<Finalist> all = points_by_mean(experiment(), next.parameter);
  // A user who cancels the last finalists' runs means to end the race.
  if (points.empty() && (failed == nullptr || failed->has_failed())) {
    points = only_of(all, reserves_of(next, experiment()));
    points.resize(std::min(points.size(), static_cast<std::size_t>(next.remaining)));
  }
  if (points.empty() && failed != nullptr) {
    return finish(std::move(next),
                  fmt::format("the race was given up, since the finalists' runs gave no result; trial {} {}: {}",
                              id_in_words(failed->id), name_of(failed->state), failed->reason),
                  true);
  }
  if (all.empty()) return finish(std::move(next), "the race has no winner, since no trial can be the best any more");
  // The further runs have shown that every finalist diverges or may break a constraint, so the next best get their
  // turn.
  const bool is_new_field = points.empty() || (points.front().is_doubtful && !all.front().is_doubtful);
  if (is_new_field) points.assign(all.begin(), all.begin() + std::min(std::ssize(all), next.remaining));
  const Finalist leader = points.front();
  std::size_t size = heat_size(points, next.remaining, pooled_scatter(only_of(all, next.finalists)));
  if (spec.objectives.size() > 1) {
    points = front_by_runs(all, experiment());
    size = std::min(points.size(), static_cast<std::size_t>(std::max<std::int64_t>(0, spare)));
  }
  if ((size < 2 && !is_new_field) || std::cmp_less(spare, size) || size == 0) {
    const bool is_by_front = spec.objectives.size() > 1;
    const std::vector<Finalist> raced = is_by_front ? only_of(all, next.finalists) : std::vector<Finalist>();
    return crown(std::move(next), raced.empty() ? leader : raced.front(), is_hurried);
  }
  const std::vector<TrialId> heat = ids_of(std::span(points).first(size));
  std::erase_if(next.finalists, [&heat](TrialId id) { return std::ranges::count(heat, id) > 0; });
  next.finalists.insert(next.finalists.begin(), heat.begin(), heat.end());
  next.remaining = std::ssize(heat);
  next.stage = Race::Stage::kHeats;
  recorder_->record(kNoTrial, next);
  const auto heats_left = std::max<std::int64_t>(1, static_cast<std::int64_t>(std::bit_width(size - 1)));
  const std::int64_t each = spec.objectives.size() > 1 ? 1 : spare / (heats_left * next.remaining);
  add_rounds(next, heat, std::max<std::int64_t>(1, each), RunPurpose::kRace);
}

void Races::crown(Race next, const Finalist& winner, bool is_hurried) {
  const Spec& spec = recorder_->spec();
  const Objective& objective = spec.objectives.front();
  std::erase(next.finalists, winner.trial);
  next.finalists.insert(next.finalists.begin(), winner.trial);
  next.remaining = 1;
  next.stage = Race::Stage::kConfirming;
  // What the heats have left over narrows the interval, within reason.
  const std::int64_t rounds =
      std::min(rounds_left(next), std::max<std::int64_t>(next.confirmations * (is_hurried ? 1 : 2), 1));
  next.confirmations = std::min(next.confirmations, rounds);
  recorder_->record(kNoTrial, next);

  const Trial& trial = experiment().trial(winner.trial);
  Win win{.first_round = next_round(trial), .ranks_as = winner.mean};
  for (const Trial& other : experiment().trials()) {
    // An earlier winner's value is that of all its runs again.
    if (other.standing && other.standing->win) recorder_->record(other.id, Standing{});
    if (compete_on_equal_terms(other, trial, spec))
      win.ranks_as = std::min(win.ranks_as, first_loss(other.result, spec));
  }
  const std::vector<Finalist> finalists = only_of(points_by_mean(experiment(), next.parameter), next.finalists);
  win.noise = pooled_scatter(finalists).capped(kMostBorrowedDegrees);
  for (const Finalist& loser : finalists) {
    if (loser.trial == winner.trial || experiment().trial(loser.trial).runs.empty() || spec.objectives.size() > 1)
      continue;
    const std::string end = reason_for_loss(loser, winner, next, experiment());
    recorder_->record(loser.trial, Standing{fmt::format("{}, with a mean of {} over {}", end,
                                                        format_number(objective.value_of(loser.mean)),
                                                        count_of(std::ssize(loser.losses), "run"))});
  }

  const Trial* defaults = baseline() != &trial ? baseline() : nullptr;
  const std::int64_t shared = defaults != nullptr ? rounds / 3 : 0;
  if (shared > 0) add_rounds(next, std::array{trial.id, defaults->id}, shared, RunPurpose::kConfirmation);
  add_rounds(next, std::array{trial.id}, rounds - (2 * shared), RunPurpose::kConfirmation);
  if (trial.runs.empty()) return;
  recorder_->record(trial.id, Standing{.reason = fmt::format(
                                           "won the race of {}; {}", count_of(std::ssize(next.finalists), "finalist"),
                                           rounds > 0 ? "its value is from later runs, which did not choose it"
                                                      : "no runs were left to measure it anew"),
                                       .win = win});
}

void Races::after_confirmation(Race next) {
  const Spec& spec = recorder_->spec();
  const Trial& winner = experiment().trial(next.finalists.front());
  if (!can_be_best(winner, spec)) {
    const std::vector<Finalist> all = points_by_mean(experiment(), next.parameter);
    const std::vector<Finalist> others = only_of(all, next.finalists);
    if (all.empty()) return finish(std::move(next), "the race has no winner, since no trial can be the best any more");
    return crown(std::move(next), others.empty() ? all.front() : others.front());
  }
  const RunList counted = counted_runs(winner, spec);
  const bool is_measured =
      winner.standing && winner.standing->win && counted.front().get().role->round >= winner.standing->win->first_round;
  if (const Trial* failed = failed_run(winner, spec); failed != nullptr && !is_measured) {
    recorder_->record(winner.id, Standing{});
    return finish(std::move(next),
                  fmt::format("trial {} led the race, but no run that was to measure it gave a result: {}", winner.id,
                              failed->reason),
                  true);
  }
  // One failure may well be chance, and is not worth a winner that has been measured.
  if (spec.objectives.size() == 1 && failures_of(winner, next, spec).failed > 1 &&
      is_unreliable(winner, next, experiment())) {
    for (const Finalist& other : only_of(points_by_mean(experiment(), next.parameter), next.finalists)) {
      const Failures failures = failures_of(experiment().trial(other.trial), next, spec);
      if (failures.runs > 0 && failures.failed == 0) return crown(std::move(next), other);
    }
  }
  const std::string runs = count_of(experiment().runs_used() - next.first_run, "further run");
  const std::string outcome =
      !is_measured
          ? fmt::format("trial {} leads after {}, but is unconfirmed: none were left to measure it", winner.id, runs)
      : next.finalists.size() == 1 ? fmt::format("the leading trial, {}, was measured on {}", winner.id, runs)
                                   : fmt::format("trial {} won a race of {} on {}", winner.id,
                                                 count_of(std::ssize(next.finalists), "finalist"), runs);
  finish(std::move(next), outcome);
}

void Races::finish(Race next, std::string outcome, bool has_failed) {
  next.stage = Race::Stage::kOver;
  next.outcome = std::move(outcome);
  next.has_failed = has_failed;
  recorder_->record(kNoTrial, std::move(next));
}

void Races::keep_winner_ahead_of(const Trial& trial) {
  const bool is_decided = race().stage == Race::Stage::kConfirming || race().stage == Race::Stage::kOver;
  if (race().is_blank() || !is_decided || next_round(trial) == 1) return;
  const Trial& winner = experiment().trial(race().finalists.front());
  if (&trial == &winner || !winner.standing || !winner.standing->win) return;
  const double loss = first_loss(trial.result, recorder_->spec());
  if (!can_be_best(trial, recorder_->spec()) || loss >= winner.standing->win->ranks_as) return;
  Standing standing = *winner.standing;
  standing.win->ranks_as = loss;
  recorder_->record(winner.id, std::move(standing));
}

bool Races::measure_winner_again() {
  if (race().is_blank() || race().runs_agree || race().has_failed) return false;
  const Trial& winner = experiment().trial(race().finalists.front());
  if (!winner.standing || !winner.standing->win) return false;
  add_rounds(race(), std::array{winner.id}, 1, RunPurpose::kConfirmation);
  return true;
}

}  // namespace trimtab
