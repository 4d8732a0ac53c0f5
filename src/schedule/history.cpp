#include "schedule/history.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/objective.h"

namespace trimtab::schedule {
namespace {

void set_membership(std::set<TrialId>& set, TrialId id, bool member) {
  if (member) {
    set.insert(id);
  } else {
    set.erase(id);
  }
}

}  // namespace

void Curve::add(std::int64_t step, double loss, double weight) {
  while (!empty() && last().step >= step) reports_.pop_back();
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  Report report = empty() ? Report{.best = kNone, .mean = kNone} : last();
  report.step = step;
  report.loss = loss;
  if (ranks_before(loss, report.best)) report.best = loss;
  if (std::isfinite(loss)) {
    report.weight += weight;
    report.mean = std::isnan(report.mean) ? loss : std::lerp(report.mean, loss, weight / report.weight);
  }
  reports_.push_back(report);
}

const Curve::Report* Curve::as_of(std::int64_t step) const {
  const auto after = std::ranges::upper_bound(reports_, step, {}, &Report::step);
  return after == reports_.begin() ? nullptr : &*std::prev(after);
}

const Curve::Report* Curve::reaching(std::int64_t step) const {
  const auto found = std::ranges::lower_bound(reports_, step, {}, &Report::step);
  return found == reports_.end() ? nullptr : &*found;
}

void History::observe(const Observation& trial) {
  TrialHistory& known = entry(trial.id);
  if (known.paused() && trial.status == Observation::Status::kPending) known.resumed_at = known.curve.last_step();
  known.status = trial.status;
  known.feasible = std::ranges::none_of(trial.violations, [](double violation) { return violation > 0; });
  known.parent = trial.parent;
  known.replaces = trial.replaces;
  index(known);
}

void History::record(const Progress& report) {
  TrialHistory& known = entry(report.trial);
  const bool first = known.curve.empty();
  known.curve.add(report.step, report.loss, report.weight);
  if (first) index(known);
}

const TrialHistory& History::operator[](TrialId id) const {
  static const TrialHistory unknown;
  return id >= 0 && id < std::ssize(trials_) ? trials_[static_cast<std::size_t>(id)] : unknown;
}

TrialHistory& History::entry(TrialId id) {
  require(id >= 0, "trials are numbered from 0");
  while (std::ssize(trials_) <= id) trials_.push_back({.id = std::ssize(trials_)});
  return trials_[static_cast<std::size_t>(id)];
}

void History::index(const TrialHistory& trial) {
  set_membership(pending_, trial.id, trial.pending());
  set_membership(paused_, trial.id, trial.paused());
  set_membership(succeeded_, trial.id, trial.succeeded() && !trial.curve.empty());
}

}  // namespace trimtab::schedule
