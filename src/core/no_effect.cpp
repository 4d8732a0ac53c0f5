#include "core/no_effect.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/json.h"

namespace trimtab {
namespace {

using Sample = NoEffectFinder::Sample;
using Claim = NoEffectFinder::Claim;
using Samples = std::vector<const Sample*>;

constexpr std::size_t kMostSamples = 256;
// A parameter with up to this many values may be a switch, which decides whether another parameter matters.
constexpr std::uint64_t kFewValues = 8;

// ---- Samples

// A trial that started from a checkpoint owes its result, and a part of its reading, to an earlier process.
bool is_evidence(const Trial& trial) {
  return trial.is_concluded() && trial.source != TrialSource::kDefaults && !trial.origin && !trial.attempts.empty() &&
         trial.attempts.back().restore.empty();
}

std::uint64_t hash_with(std::uint64_t seed, std::uint64_t more) {
  seed = (seed ^ more) * 0x9e3779b97f4a7c15U;
  return seed ^ (seed >> 29U);
}

std::uint64_t hash_of_value(const Value& value) { return std::hash<std::string>()(to_json(value)) | 1U; }

// Whether the number is close to a fraction with a denominator of up to `largest`, by its continued fraction.
bool is_near_fraction(double number, double largest, double tolerance) {
  double rest = number;
  double denominator = 1;
  double former = 0;
  while (denominator <= largest) {
    const double scaled = number * denominator;
    if (std::abs(scaled - std::round(scaled)) <= tolerance * denominator) return true;
    rest = 1 / (rest - std::floor(rest));
    former = std::exchange(denominator, (std::floor(rest) * denominator) + former);
  }
  return false;
}

// Counts, shares such as an accuracy, and rounded numbers have few possible values, and so tie by chance.
bool has_many_digits(double number) {
  const double size = std::abs(number);
  const bool is_single_precision = size == static_cast<float>(size);
  return !is_near_fraction(size, 1e5, size * 1e-14) && !is_near_fraction(size, 300, 5e-7) &&
         !(is_single_precision && is_near_fraction(size, 1e4, size * 6e-8));
}

// A timing differs between any two trials, and an echo of a parameter differs whenever the parameter does.
bool says_nothing_of_effects(const std::string& metric, const Space& space) {
  constexpr std::array<std::string_view, 9> kCosts = {"time",       "sec", "elapsed", "duration", "speed",
                                                      "throughput", "mem", "per_s",   "_ms"};
  const std::string name = lower_case(metric);
  return space.index_of(metric) ||
         std::ranges::any_of(kCosts, [&name](std::string_view word) { return name.find(word) != std::string::npos; });
}

// The other metrics count too: where the accuracy ties and the loss does not, the parameter has an effect.
void add_result(Sample& sample, const Trial& trial, const Spec& spec) {
  std::uint64_t result = 1;
  for (const Objective& objective : spec.objectives) {
    const std::optional<double> value = trial.result.value(objective);
    if (!value || !std::isfinite(*value)) return;
    result = hash_with(result, std::hash<double>()(*value));
    sample.is_precise = sample.is_precise || has_many_digits(*value);
  }
  for (const auto& [metric, value] : trial.result.metrics.members()) {
    if (value.is_number() && !says_nothing_of_effects(metric, spec.space))
      result += hash_with(std::hash<std::string>()(metric), std::hash<double>()(value.as_number()));
  }
  sample.result = result;
}

Sample sample_of(const Trial& trial, const Spec& spec) {
  Sample sample;
  const std::optional<AttemptEnd>& end = trial.attempts.back().end;
  for (const Parameter& parameter : spec.space.parameters()) {
    const Value* value = trial.params.find(parameter.name);
    sample.values.push_back(value != nullptr ? hash_of_value(*value) : 0);
    sample.unread.push_back(end && std::ranges::count(end->unread_params, parameter.name) > 0);
  }
  if (trial.state == TrialState::kSucceeded) add_result(sample, trial, spec);
  return sample;
}

std::uint64_t hash_without(const Sample& sample, const std::vector<bool>& free) {
  std::uint64_t hash = 1;
  for (std::size_t index = 0; index < free.size(); ++index) {
    if (!free[index]) hash = hash_with(hash, sample.values[index]);
  }
  return hash;
}

// ---- How much of the space the samples cover

std::size_t count_values(const Samples& samples, std::size_t parameter) {
  std::set<std::uint64_t> values;
  for (const Sample* sample : samples) values.insert(sample->values[parameter]);
  return values.size() - values.count(0);
}

bool has_few_values(const Parameter& parameter) { return parameter.count().value_or(kFewValues + 1) <= kFewValues; }

bool depends_on(const Space& space, std::size_t parameter, std::size_t other) {
  return std::ranges::any_of(space.parents(parameter),
                             [&](std::size_t parent) { return parent == other || depends_on(space, parent, other); });
}

// Momentum matters only to one optimizer, and dropout only with a second layer. So nothing is said of a parameter
// until each of the other parameters has had its chance to make it matter.
bool others_have_varied(const Samples& samples, const Space& space, std::size_t parameter) {
  constexpr std::uint64_t kSomeValues = 3;
  for (std::size_t other = 0; other < space.size(); ++other) {
    if (other == parameter || depends_on(space, parameter, other)) continue;
    const std::size_t seen = count_values(samples, other);
    if (seen > 0 && seen < (has_few_values(space[other]) ? *space[other].count() : kSomeValues)) return false;
  }
  return true;
}

// ---- Parameters that are never read

std::optional<Claim> claim_unread(const Samples& all, const Spec& spec, std::size_t parameter) {
  constexpr std::int64_t kEnoughTrials = 8;
  Samples active;
  for (const Sample* sample : all) {
    if (sample->values[parameter] == 0) continue;
    if (!sample->unread[parameter]) return std::nullopt;
    active.push_back(sample);
  }
  const Space& space = spec.space;
  const bool others_have_few_values = std::ranges::all_of(
      space.parameters(), [&](const Parameter& other) { return &other == &space[parameter] || has_few_values(other); });
  const std::int64_t needed =
      others_have_few_values ? 2
                             : std::clamp<std::int64_t>(spec.limits.trials.value_or(kEnoughTrials), 2, kEnoughTrials);
  // A trial that was stopped early may not have come to the place where the parameter is read.
  const bool one_ran_to_its_end =
      std::ranges::any_of(active, [](const Sample* one) { return one->result.has_value(); });
  if (std::ssize(active) < needed || !one_ran_to_its_end || !others_have_varied(active, space, parameter))
    return std::nullopt;
  return Claim{.finding = {space[parameter].name, true, std::ssize(active)}, .parameter = parameter};
}

// ---- Results that tie

// Samples that differ only in the free parameters, by the hash of the other parameters.
using Groups = std::map<std::uint64_t, Samples>;

// Groups the samples. Nullopt when two samples of a group have different results.
std::optional<Groups> group_if_tied(const Samples& samples, const std::vector<bool>& free) {
  Groups groups;
  for (const Sample* sample : samples) {
    Samples& group = groups[hash_without(*sample, free)];
    if (!group.empty() && group.front()->result != sample->result) return std::nullopt;
    group.push_back(sample);
  }
  return groups;
}

bool is_whole_space(const Samples& distinct, const Space& space) {
  double points = 1;
  for (const Parameter& parameter : space.parameters()) points *= parameter.count().value_or(UINT64_MAX);
  return points <= static_cast<double>(distinct.size());
}

// How many ties are too many for chance. A tie of a coarse metric is taken to be as likely as the same pick twice from
// the results that were seen. Where different groups tie as well, it may be far likelier.
std::int64_t ties_needed(const Groups& groups, const Samples& tied, const Spec& spec) {
  constexpr std::int64_t kWithoutContrast = 11;
  constexpr std::int64_t kInAShortSweep = 7;
  constexpr double kBitsOfEvidence = 8;
  constexpr double kMostBitsOfATie = 2;
  std::set<std::uint64_t> results;
  for (const auto& [key, group] : groups) results.insert(*group.front()->result);
  if (results.size() > 1 && is_whole_space(tied, spec.space)) return 1;
  if (results.size() < groups.size()) return kWithoutContrast;
  if (std::ranges::all_of(tied, &Sample::is_precise)) return groups.size() == 1 ? 1 : 2;
  if (groups.size() > 1)
    return std::llround(std::ceil(kBitsOfEvidence / std::min(std::log2(groups.size()), kMostBitsOfATie)));
  return std::clamp(spec.limits.trials.value_or(kWithoutContrast + 1) - 1, kInAShortSweep, kWithoutContrast);
}

std::optional<Claim> claim_ties(const Groups& groups, const std::vector<bool>& free, const Spec& spec,
                                std::size_t parameter) {
  constexpr std::uint64_t kEnoughValues = 5;
  const Space& space = spec.space;
  const std::vector<bool> none_free(space.size());
  Samples tied;
  std::int64_t ties = 0;
  for (const auto& [key, group] : groups) {
    if (group.size() < 2 || count_values(group, parameter) < 2) continue;
    std::set<std::uint64_t> points;
    for (const Sample* sample : group) {
      if (sample->values[parameter] != 0 && points.insert(hash_without(*sample, none_free)).second)
        tied.push_back(sample);
    }
    ties += std::ssize(points) - 1;
  }
  const std::uint64_t values_needed = has_few_values(space[parameter]) ? *space[parameter].count() : kEnoughValues;
  if (ties < ties_needed(groups, tied, spec) || count_values(tied, parameter) < values_needed ||
      !others_have_varied(tied, space, parameter)) {
    return std::nullopt;
  }
  Claim claim{.finding = {space[parameter].name, false, std::ssize(tied)}, .parameter = parameter, .free = free};
  for (const auto& [key, group] : groups) claim.results[key] = *group.front()->result;
  return claim;
}

// The parameters in which some two samples with the same result differ.
std::vector<bool> differing_within_ties(const Samples& samples, std::size_t parameters) {
  std::vector<bool> differs(parameters);
  std::map<std::uint64_t, const Sample*> first_with;
  for (const Sample* sample : samples) {
    const Sample* first = first_with.try_emplace(*sample->result, sample).first->second;
    for (std::size_t index = 0; index < parameters; ++index) {
      if (first->values[index] != sample->values[index]) differs[index] = true;
    }
  }
  return differs;
}

// No two trials share a value of a continuous parameter, so several without effect show only when they are left out
// together. If that fails, each is tried alone.
std::vector<Claim> make_claims(const Samples& all, const Spec& spec) {
  Samples finished = all;
  std::erase_if(finished, [](const Sample* sample) { return !sample->result; });
  const std::vector<bool> suspects = differing_within_ties(finished, spec.space.size());
  const std::optional<Groups> together =
      std::ranges::count(suspects, true) > 1 ? group_if_tied(finished, suspects) : std::nullopt;
  std::vector<Claim> claims;
  for (std::size_t parameter = 0; parameter < suspects.size(); ++parameter) {
    std::optional<Claim> claim = claim_unread(all, spec, parameter);
    if (!claim && suspects[parameter] && together) claim = claim_ties(*together, suspects, spec, parameter);
    if (!claim && suspects[parameter]) {
      std::vector<bool> alone(suspects.size());
      alone[parameter] = true;
      if (const auto groups = group_if_tied(finished, alone)) claim = claim_ties(*groups, alone, spec, parameter);
    }
    if (claim) claims.push_back(std::move(*claim));
  }
  return claims;
}

bool refutes(const Sample& sample, const Claim& claim) {
  if (claim.finding.never_read) return sample.values[claim.parameter] != 0 && !sample.unread[claim.parameter];
  const auto expected = claim.results.find(hash_without(sample, claim.free));
  return sample.result && expected != claim.results.end() && expected->second != *sample.result;
}

// Whether two repeated trials gave different results for the same value of `repeat`'s list.
bool differ_in_some_run(const Trial& one, const Trial& other, const Spec& spec) {
  const auto result_of = [&spec](const Trial& run) {
    Sample sample;
    if (run.state == TrialState::kSucceeded) add_result(sample, run, spec);
    return sample.result;
  };
  for (auto own = one.runs.begin(), theirs = other.runs.begin(); own != one.runs.end() && theirs != other.runs.end();
       ++own, ++theirs) {
    if (!own->role || !theirs->role || !identical(own->role->params, theirs->role->params)) continue;
    const auto first = result_of(*own);
    const auto second = result_of(*theirs);
    if (first && second && first != second) return true;
  }
  return false;
}

// Ties rest on first runs, and a coarse metric often ties on one fold and differs on the next.
void test_later_runs(std::vector<Claim>& claims, TrialId id, const std::map<TrialId, Sample>& samples,
                     const Experiment& experiment) {
  const Trial& trial = experiment.trial(id);
  if (trial.runs.size() < 2) return;
  for (Claim& claim : claims) {
    if (claim.refuted_by || claim.finding.never_read) continue;
    const std::uint64_t group = hash_without(samples.at(id), claim.free);
    for (const auto& [other, sample] : samples) {
      if (other == id || hash_without(sample, claim.free) != group) continue;
      if (differ_in_some_run(trial, experiment.trial(other), experiment.spec())) claim.refuted_by = id;
    }
  }
}

bool is_true_or_false(const Space& space, const std::string& name) {
  const std::optional<std::size_t> index = space.index_of(name);
  return index && std::ranges::any_of(space[*index].values, &Value::is_bool);
}

}  // namespace

std::vector<std::string> describe_no_effect(std::span<const NoEffect> findings, const Spec& spec) {
  std::map<std::pair<bool, std::int64_t>, std::vector<std::string>> by_evidence;
  for (const NoEffect& one : findings) by_evidence[{one.never_read, one.trials}].push_back(one.parameter);
  std::vector<std::string> lines;
  for (const auto& [evidence, names] : by_evidence) {
    const auto [never_read, trials] = evidence;
    const bool is_one = names.size() == 1;
    const char* pronoun = is_one ? "it" : "them";
    std::string line = fmt::format("{} '{}' {} had no effect: ", is_one ? "parameter" : "parameters",
                                   join(names, "', '"), is_one ? "has" : "have");
    if (never_read) {
      line += fmt::format("the program never read {} in {}", pronoun, count_of(trials, "trial"));
    } else {
      line += fmt::format("in {}, changing only {} left {} exactly the same", count_of(trials, "trial"), pronoun,
                          spec.objectives.front().metric);
    }
    line += fmt::format("; check that the program uses {}, with this spelling", pronoun);
    if (!never_read && is_one && is_true_or_false(spec.space, names.front()))
      line += " (argparse's type=bool takes 'false' for true)";
    lines.push_back(std::move(line));
  }
  return lines;
}

NoEffectFinder::NoEffectFinder(const Experiment& experiment) { reconsider(experiment); }

void NoEffectFinder::note_change(const Trial& changed, const Experiment& experiment) {
  // First runs share their value from `repeat`'s list, so only they can tie.
  const Trial& trial = experiment.run(trial_of(changed.id));
  const bool is_late = samples_.size() == kMostSamples && trial.id > samples_.rbegin()->first;
  if (!is_evidence(trial)) {
    const bool has_counted =
        samples_.erase(trial.id) > 0 || std::ranges::count(claims_, trial.id, &Claim::refuted_by) > 0;
    if (has_counted) reconsider(experiment);
  } else if (is_late) {
    test_claims(trial, experiment.spec());
  } else if (!samples_.contains(trial.id)) {
    reconsider(experiment);
  } else {
    test_later_runs(claims_, trial.id, samples_, experiment);
  }
}

void NoEffectFinder::reconsider(const Experiment& experiment) {
  claims_.clear();
  if (!experiment.is_configured() || experiment.spec().lacks_objective()) return;
  std::map<TrialId, Sample> known = std::exchange(samples_, {});
  Samples all;
  TrialId id = 0;
  for (; id < experiment.next_id() && all.size() < kMostSamples; ++id) {
    const Trial& trial = experiment.run(id);
    if (!is_evidence(trial)) continue;
    auto kept = known.extract(id);
    const auto sample = kept ? samples_.insert(samples_.end(), std::move(kept))
                             : samples_.emplace_hint(samples_.end(), id, sample_of(trial, experiment.spec()));
    all.push_back(&sample->second);
  }
  claims_ = make_claims(all, experiment.spec());
  for (const auto& [sampled, sample] : samples_) test_later_runs(claims_, sampled, samples_, experiment);
  for (; id < experiment.next_id(); ++id) {
    if (is_evidence(experiment.run(id))) test_claims(experiment.run(id), experiment.spec());
  }
}

void NoEffectFinder::test_claims(const Trial& trial, const Spec& spec) {
  if (std::ranges::all_of(claims_, [](const Claim& claim) { return claim.refuted_by.has_value(); })) return;
  const Sample sample = sample_of(trial, spec);
  for (Claim& claim : claims_) {
    if (!claim.refuted_by && refutes(sample, claim)) claim.refuted_by = trial.id;
  }
}

std::vector<NoEffect> NoEffectFinder::findings() const {
  std::vector<NoEffect> standing;
  for (const Claim& claim : claims_) {
    if (!claim.refuted_by) standing.push_back(claim.finding);
  }
  return standing;
}

}  // namespace trimtab
