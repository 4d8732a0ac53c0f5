#include "schedule/population.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.h"
#include "core/json.h"
#include "core/region.h"
#include "core/text.h"
#include "schedule/registry.h"

namespace trimtab::schedule {
namespace {

std::string shown(const Value* value) {
  if (value == nullptr) return "unset";
  return value->type() == Value::Type::kFloat ? format_number(value->as_number()) : to_text(*value);
}

// "lr 0.1 -> 0.12, momentum unset -> 0.9".
std::string describe_changes(const Params& before, const Params& after) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : after.members()) {
    if (before[name] != value)
      changes.push_back(fmt::format("{} {} -> {}", name, shown(before.find(name)), shown(&value)));
  }
  return changes.empty() ? "the same parameters" : join(changes, ", ");
}

// A frozen parameter's conditions are frozen too, since changing one would deactivate it. Shares are frozen
// together. Throws InputError when no
// parameter is left to change.
std::vector<bool> frozen_parameters(std::string_view scheduler, const Space& space, std::vector<std::string> names) {
  std::vector<bool> frozen(space.size());
  while (!names.empty()) {
    const Space::Shares* named = space.shares_named(names.back());
    const auto index = named != nullptr ? named->first : space.index_of(names.back());
    if (!index) {
      throw InputError(
          fmt::format("scheduler '{}' cannot freeze '{}', which is not in the space", scheduler, names.back()));
    }
    names.pop_back();
    if (frozen[*index]) continue;
    frozen[*index] = true;
    for (const std::size_t parent : space.parents(*index)) names.push_back(space[parent].name);
    if (const Space::Shares* shares = space.shares_with(*index)) {
      for (std::size_t own = shares->first; own < shares->first + shares->count; ++own)
        names.push_back(space[own].name);
    }
  }
  for (std::size_t index = 0; index < space.size(); ++index) {
    if (!frozen[index] && space[index].count() != 1) return frozen;
  }
  throw InputError(
      fmt::format("scheduler '{}' has no parameter to change, because all are constant or frozen; add a range to "
                  "'space' or take a name out of 'frozen'",
                  scheduler));
}

}  // namespace

Population::Population(const std::string& name, const Value& options, const ScheduleProblem& problem)
    : BaseScheduler(name, options, problem.objective, regular_steps(name, options)),
      space_(problem.space),
      frozen_(frozen_parameters(name, space_, options["frozen"].strings())),
      size_(options["population"].as_int()),
      first_generation_size_(std::min(size_, problem.trial_budget.value_or(size_))),
      fraction_(options["fraction"].as_number()),
      synchronous_(options["synchronous"].as_bool()),
      seed_(problem.seed),
      sweep_state_{.slots = problem.slots} {}

std::vector<OptionSchema> Population::with_shared_options(const std::vector<OptionSchema>& own) {
  std::vector<OptionSchema> options = {
      whole_option("population", 8, 2, "how many trials train side by side; more than the slots take turns"),
      interval_option(),
      delay_option(),
      max_step_option(),
      number_option("fraction", 0.25, 0.001, 0.5, "this share of the worst copies this share of the best"),
      flag_option("synchronous", "all members wait for each other at every interval"),
      {.name = "frozen",
       .type = OptionSchema::Type::kParameterNames,
       .help = "parameters that a clone keeps from its donor, such as a layer's width"}};
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

void Population::observe(const Observation& trial) {
  BaseScheduler::observe(trial);
  entry(trial.id).params = trial.params;
  if (!trial.parent && !history()[trial.id].succeeded()) first_generation_.insert(trial.id);
}

void Population::record(const Progress& report) {
  BaseScheduler::record(report);
  const TrialHistory& trial = history()[report.trial];
  if (!trial.parent) first_generation_.insert(trial.id);
  std::vector<Milestone>& milestones = entry(trial.id).milestones;
  while (!milestones.empty() && milestones.back().step >= report.step) milestones.pop_back();
  if (!own_steps().reached(step_before(trial), report.step)) return;
  milestones.push_back({.round = report.step - (report.step % own_steps().every),
                        .step = report.step,
                        .loss = report.loss,
                        .checkpoint = report.checkpoint});
}

std::vector<Decision> Population::review(const SweepState& sweep_state) {
  sweep_state_ = sweep_state;
  // Free slots go to members that have yet to start.
  if (filling() || (synchronous_ && !history().pending().empty())) return {};
  std::vector<TrialId> queue(history().paused().begin(), history().paused().end());
  std::ranges::stable_sort(queue, {}, [this](TrialId id) { return round_of(id); });
  std::int64_t free_slots = std::max<std::int64_t>(sweep_state.slots, 1) - std::ssize(history().pending());

  std::vector<Decision> decisions;
  std::vector<Params> planned;
  for (const TrialId id : queue) {
    if (synchronous_ ? round_of(id) > round_of(queue.front()) : free_slots <= 0) break;
    const TrialHistory& trial = history()[id];
    decisions.push_back(at_max_step(trial) ? finish(trial) : select(trial, planned));
    if (const auto& clone = decisions.back().clone) planned.push_back(clone->params);
    if (!at_max_step(trial)) --free_slots;
  }
  // Copies are taken before their donors move on.
  std::ranges::stable_partition(decisions, [](const Decision& decision) { return decision.clone.has_value(); });
  return decisions;
}

Params Population::derive(const Params& donor, const std::function<double(const Parameter&, double)>& change,
                          Random& random) const {
  const Point point = space_.build([&](std::size_t index) {
    const Parameter& parameter = space_[index];
    const auto inherited = parameter.from_value(donor[parameter.name]);
    if (!inherited) return parameter.from_unit(random.uniform());
    const double changed = frozen_[index] ? *inherited : change(parameter, *inherited);
    return std::isfinite(changed) ? parameter.snap(changed) : *inherited;
  });
  Params params =
      space_.decode(space_.allows(point) ? point : space_.region().nearest(point, random, frozen_).value_or(point));
  for (std::size_t index = 0; index < space_.size(); ++index) {
    const Value* kept = frozen_[index] ? donor.find(space_[index].name) : nullptr;
    if (kept != nullptr) params.set(space_[index].name, *kept);
  }
  return space_.broken_rule(params).empty() ? params : donor;
}

const Population::Milestone* Population::milestone_as_of(TrialId id, std::int64_t round) const {
  if (id >= std::ssize(members_)) return nullptr;
  const std::vector<Milestone>& milestones = member(id).milestones;
  const auto after = std::ranges::upper_bound(milestones, round, {}, &Milestone::round);
  return after == milestones.begin() ? nullptr : &*std::prev(after);
}

// A member that has to wait is ranked when it resumes, by which time more of the others have caught up.
Decision Population::verdict(const TrialHistory& trial) {
  if (round_of(trial.id) == 0) return proceed(trial);
  if (const auto reason = reason_to_wait(trial)) return pause(trial, *reason);
  return select(trial, {});
}

Population::Member& Population::entry(TrialId id) {
  if (id >= std::ssize(members_)) members_.resize(static_cast<std::size_t>(id) + 1);
  return members_[static_cast<std::size_t>(id)];
}

std::int64_t Population::step_before(const TrialHistory& trial) const {
  const std::int64_t step = trial.curve.last_step();
  if (const Curve::Report* previous = trial.curve.as_of(step - 1)) return previous->step;
  if (!trial.parent) return 0;
  // A clone started from one of its donor's milestones.
  const Milestone* start = milestone_as_of(*trial.parent, step);
  return start != nullptr && start->step < step ? start->step : 0;
}

std::int64_t Population::round_of(TrialId id) const {
  return member(id).milestones.empty() ? 0 : member(id).milestones.back().round;
}

bool Population::filling() const {
  return sweep_state_.more_trials && std::ssize(first_generation_) < first_generation_size_;
}

// A member that was replaced is pending until its process has ended, and its clone then takes that slot.
std::set<TrialId> Population::trials_needing_slots() const {
  std::set<TrialId> wanting = history().pending();
  for (const TrialId id : history().pending()) {
    if (const auto replaced = history()[id].replaces) wanting.erase(*replaced);
  }
  return wanting;
}

std::optional<std::string> Population::reason_to_wait(const TrialHistory& trial) const {
  const std::set<TrialId> wanting = trials_needing_slots();
  const std::int64_t running = std::ssize(wanting);
  if (synchronous_) {
    if (!filling() && running == 1 && history().paused().empty()) return std::nullopt;
    return "the trial waits for the round to end, because `synchronous` keeps all members at the same step";
  }
  if (filling() && running >= sweep_state_.slots)
    return "the trial gives its slot to a member of the population that has not started";
  if (running + std::ssize(history().paused()) <= sweep_state_.slots) return std::nullopt;
  const auto behind = [&](TrialId id) { return round_of(id) < round_of(trial.id); };
  const std::set<TrialId>& waiting = running > sweep_state_.slots ? wanting : history().paused();
  const auto other = std::ranges::find_if(waiting, behind);
  if (other == waiting.end()) return std::nullopt;
  return fmt::format("the trial gives its slot to trial {}, which has trained for fewer steps", *other);
}

// Scores each place in the population by its holder's loss in this round. A replaced trial still counts for that round,
// or each replacement would push the next member to the bottom. A member that is at an earlier round counts only if it
// is better already, since it may yet improve.
std::vector<TrialScore> Population::scores(TrialId judged) const {
  const Milestone& own = member(judged).milestones.back();
  std::vector<TrialScore> ranked;
  for (const auto* holders : {&history().pending(), &history().paused(), &history().succeeded()}) {
    for (const TrialId holder : *holders) {
      std::optional<TrialId> id = holder;
      while (id && milestone_as_of(*id, own.round) == nullptr) id = history()[*id].replaces;
      if (!id || (*id == judged && holder != judged)) continue;
      const Milestone& then = *milestone_as_of(*id, own.round);
      const bool behind = then.round < own.round && round_of(holder) < own.round;
      if (!behind || ranks_before(then.loss, own.loss)) ranked.push_back({.loss = then.loss, .trial = *id});
    }
  }
  std::ranges::sort(ranked, std::less<>());
  return ranked;
}

// A trial at its last step is no donor, since its clone would have nothing left to do. Nor is one from before a rule
// that it breaks, since its clone may have to keep its values.
bool Population::can_donate(TrialId id) const {
  const TrialHistory& donor = history()[id];
  const Milestone& latest = member(id).milestones.back();
  if (!(donor.live() || donor.succeeded()) || std::isnan(latest.loss)) return false;
  if (!space_.broken_rule(member(id).params).empty()) return false;
  return latest.step < horizon().value_or(latest.step + 1);
}

Decision Population::select(const TrialHistory& trial, std::span<const Params> planned) const {
  if (round_of(trial.id) == 0) return proceed(trial);
  const Milestone& own = member(trial.id).milestones.back();
  const std::vector<TrialScore> ranked = scores(trial.id);
  const std::int64_t count = std::ssize(ranked);
  const std::int64_t cut = std::min(std::llround(std::ceil((static_cast<double>(count) * fraction_) - 1e-9)),
                                    static_cast<long long>(count / 2));
  // Wait until most members have a score: the worst of the first few may be the second best of all.
  const auto places = trials_needing_slots().size() + history().paused().size() + history().succeeded().size();
  if (2 * ranked.size() <= places) return proceed(trial);
  const std::int64_t position = std::ranges::find(ranked, trial.id, &TrialScore::trial) - ranked.begin();
  if (position < count - cut || own.step >= horizon().value_or(own.step + 1)) return proceed(trial);

  std::vector<TrialScore> donors;
  for (const TrialScore& top : ranked | std::views::take(cut)) {
    if (ranks_before(top.loss, own.loss) && can_donate(top.trial)) donors.push_back(top);
  }
  if (donors.empty()) return proceed(trial);
  Random random(seed_, Random::mix(static_cast<std::uint64_t>(trial.id)) ^ static_cast<std::uint64_t>(own.round));
  const TrialScore donor = donors[random.below(donors.size())];
  const Milestone& source = member(donor.trial).milestones.back();
  Params params = explore(donor.trial, planned, random);
  Decision decision = decide_at(
      own.step, trial.id, Decision::Action::kReplace,
      fmt::format("{} ranks {} of {} members, so a copy of trial {} ({}) replaces the trial, from step {}, with {}",
                  named(own.loss), position + 1, count, donor.trial, named(donor.loss), source.step,
                  describe_changes(member(donor.trial).params, params)));
  decision.clone = Clone{.donor = donor.trial, .checkpoint = source.checkpoint, .params = std::move(params)};
  return decision;
}

}  // namespace trimtab::schedule
