#include "core/result.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/name_index.h"

namespace trimtab {
namespace {

constexpr std::int64_t kStepWithoutSeries = 1;

}  // namespace

void Series::note_extremes(double value) {
  lowest = std::fmin(lowest.value_or(value), value);
  highest = std::fmax(highest.value_or(value), value);
}

// A final result, or a value whose step went back, counts for the extremes but not for the mean.
void Series::keep(double previous) {
  note_extremes(previous);
  if (final || went_back_from) return;
  ++count;
  sum += previous;
}

void Series::end_pass(double last) {
  PassSums sums = pass_sums.value_or(PassSums{});
  sums.last += last;
  sums.mean += count > 0 ? sum / static_cast<double>(count) : last;
  sums.lowest += lowest.value_or(last);
  sums.highest += highest.value_or(last);
  pass_sums = sums;
  ++passes;
  count = 0;
  sum = 0;
  lowest.reset();
  highest.reset();
}

void Series::advance(double previous, const StepMark& mark, bool others_went_back) {
  const bool follows_baseline = step == 1 && count == 0 && passes == 0 && !went_back_from;
  if (mark.new_pass) {
    keep(previous);
    end_pass(previous);
    went_back_from.reset();
    furthest = std::max(furthest, step);
    // A pass without any numbered step does not end with a summary.
    usual_unnumbered = passes > 1 || unnumbered < step - 1 ? unnumbered : 0;
    unnumbered = 0;
  } else if (mark.final || mark.unnumbered) {
    keep(previous);
    went_back_from.reset();
    if (mark.unnumbered) ++unnumbered;
  } else if (mark.step > step || (mark.step < step && follows_baseline)) {
    if (went_back_from) end_pass(*went_back_from);
    went_back_from.reset();
    keep(previous);
    unnumbered = 0;
  } else if (mark.step < step && resumed && !mark.restored) {
    // A program that ignores its checkpoint repeats its steps, which makes no further pass.
    *this = {.metric = std::move(metric), .lowest = lowest, .highest = highest};
  } else if (mark.step < step || (went_back_from && !provisional)) {
    keep(previous);
    if (!went_back_from) usual_unnumbered = unnumbered;
    if (resumed) ++resumed_passes;
    went_back_from = previous;
    furthest = std::max(furthest, step);
    unnumbered = 0;
  } else if (others_went_back && !went_back_from) {
    // Each fold is validated once, at its last step.
    keep(previous);
    end_pass(previous);
    furthest = std::max(furthest, step);
  } else if (!provisional) {
    // The replaced value was judged and may have a checkpoint, so it still counts for the extremes.
    note_extremes(previous);
  }
  step = mark.step;
  provisional = mark.provisional;
  final = mark.final;
  resumed = false;
}

double Series::value(double latest, const Objective& objective) const {
  if (passes > 0 && is_closed()) return latest;
  const PassSums sums = pass_sums.value_or(PassSums{});
  const auto over_passes = [&](double of_this_pass, double of_the_others) {
    if (objective.passes != Objective::Passes::kMean) return of_this_pass;
    return (of_the_others + of_this_pass) / static_cast<double>(passes + 1);
  };
  if (objective.take == Objective::Take::kLast) return over_passes(latest, sums.last);
  if (objective.take == Objective::Take::kMean) {
    const bool is_step = count == 0 || (!final && !went_back_from);
    return over_passes(is_step ? (sum + latest) / static_cast<double>(count + 1) : sum / static_cast<double>(count),
                       sums.mean);
  }
  return objective.goal == Objective::Goal::kMaximize
             ? over_passes(std::fmax(highest.value_or(latest), latest), sums.highest)
             : over_passes(std::fmin(lowest.value_or(latest), latest), sums.lowest);
}

void Result::add(const StepMark& mark, const Value& report_metrics) {
  const std::int64_t earlier_setbacks = setbacks;
  if (mark.step < step) ++setbacks;
  step = mark.step;
  NameIndex<Member, &Member::key> metric_index;
  NameIndex<Series, &Series::metric> series_index;
  for (const auto& [name, value] : report_metrics.members()) {
    if (metrics.is_null()) metrics = Value::map();
    Member* latest = metric_index.find(metrics.as_map(), name);
    if (latest != nullptr && final) continue;
    if (latest == nullptr) latest = &metrics.as_map().emplace_back(Member{.key = name});
    const auto previous = metric_number(latest->value);
    const bool is_number = metric_number(value).has_value();
    // A null or a word in place of a number is a gap in the curve, not its new end.
    if (previous && !is_number) continue;
    latest->value = value;
    if (previous) {
      Series* known = series_index.find(series, name);
      if (known == nullptr) known = &series.emplace_back(Series{.metric = name, .step = kStepWithoutSeries});
      known->advance(*previous, mark, known->step > kStepWithoutSeries && known->setbacks != earlier_setbacks);
      known->setbacks = setbacks;
    } else if (is_number && (mark.step != kStepWithoutSeries || mark.provisional)) {
      series.push_back({.metric = name,
                        .step = mark.step,
                        .provisional = mark.provisional,
                        .final = mark.final,
                        .setbacks = setbacks});
    }
  }
  final = final || mark.final;
}

void Result::note_best_step(const StepMark& mark, const Value& report_metrics, const Objective& objective,
                            std::span<const Constraint> constraints) {
  if (constraints.empty() || objective.take != Objective::Take::kBest || step_of(objective.metric) != step) return;
  const Series* own = series_of(objective.metric);
  const bool is_replaced = report_metrics.find(objective.metric) != nullptr && (own == nullptr || !own->provisional);
  const auto best = value(objective);
  if ((mark.step == step && !is_replaced) || metric_number(metrics[objective.metric]) != best ||
      metric_number(at_best[objective.metric]) == best)
    return;
  at_best = Value::map({{objective.metric, best}});
  for (const Constraint& constraint : constraints) {
    if (step_of(constraint.metric) == step) at_best.set(constraint.metric, metrics[constraint.metric]);
  }
}

void Result::add_new(const Value& report_metrics) {
  Value unknown = Value::map();
  for (const Member& metric : report_metrics.members()) {
    if (metrics.find(metric.key) == nullptr) unknown.as_map().push_back(metric);
  }
  add({.step = step, .unnumbered = true}, unknown);
}

void Result::resume() {
  final = false;
  for (Series& one : series) {
    one.resumed = true;
    one.provisional = false;
  }
}

Result Result::only(std::span<const Objective> objectives) const {
  Result part{.step = step_of(objectives.front().metric).value_or(step), .metrics = Value::map(), .at_best = at_best};
  std::unordered_map<std::string_view, const Series*> by_name;
  for (const Series& one : series) by_name[one.metric] = &one;
  for (const Member& metric : metrics.members()) {
    const Series* one = by_name[metric.key];
    const bool is_of_step = (one != nullptr ? one->step : kStepWithoutSeries) == part.step;
    if (!metric_number(metric.value) ||
        (!is_of_step && std::ranges::count(objectives, metric.key, &Objective::metric) == 0))
      continue;
    part.metrics.as_map().push_back(metric);
    if (one != nullptr) part.series.push_back(*one);
  }
  return part;
}

void Result::revert_to(const Result& earlier) {
  step = earlier.step;
  at_best = earlier.at_best;
  final = false;
  std::unordered_map<std::string_view, const Value*> values;
  for (const auto& [name, value] : earlier.metrics.members()) values[name] = &value;
  if (values.empty()) return;
  for (Member& metric : metrics.as_map()) {
    if (const auto found = values.find(metric.key); found != values.end()) metric.value = *found->second;
  }
  std::erase_if(series, [&values](const Series& one) { return values.contains(one.metric); });
  series.insert(series.end(), earlier.series.begin(), earlier.series.end());
}

const Series* Result::series_of(std::string_view metric) const {
  const auto found = std::ranges::find(series, metric, &Series::metric);
  return found == series.end() ? nullptr : &*found;
}

std::optional<double> Result::value(const Objective& objective) const {
  const auto latest = metric_number(metrics[objective.metric]);
  const Series* earlier = latest ? series_of(objective.metric) : nullptr;
  return earlier != nullptr ? earlier->value(*latest, objective) : latest;
}

std::optional<double> Result::value(const Constraint& constraint, const Objective& objective) const {
  const bool takes_best = objective.take == Objective::Take::kBest;
  const auto earlier = takes_best ? metric_number(at_best[constraint.metric]) : std::nullopt;
  if (earlier && metric_number(at_best[objective.metric]) == value(objective)) return earlier;
  return value(Objective{.metric = constraint.metric,
                         .take = takes_best ? Objective::Take::kLast : objective.take,
                         .passes = objective.passes});
}

std::optional<std::int64_t> Result::step_of(std::string_view metric) const {
  if (const Series* one = series_of(metric)) return one->step;
  return metric_number(metrics[metric]) ? std::optional(kStepWithoutSeries) : std::nullopt;
}

bool Result::is_ambiguous(const Objective& objective) const {
  const Series* one = objective.passes == Objective::Passes::kUnset ? series_of(objective.metric) : nullptr;
  return one != nullptr && one->passes > one->resumed_passes && !one->is_closed();
}

}  // namespace trimtab
