#include "search/history.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/error.h"
#include "core/objective.h"
#include "search/models/pareto.h"

namespace trimtab {
namespace {

constexpr double kHuge = Record::kHuge;
// With several objectives, the fronts behind the first are sought among this many of the latest trials.
constexpr std::size_t kParetoWindow = 512;

void insert_sorted(std::vector<TrialId>& ids, TrialId id) { ids.insert(std::ranges::lower_bound(ids, id), id); }

bool erase_sorted(std::vector<TrialId>& ids, TrialId id) {
  const auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id) return false;
  ids.erase(found);
  return true;
}

void sort_unique(std::vector<TrialId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

// Empty unless the trial has a usable value for every objective.
std::vector<double> usable_losses(const Observation& trial, std::size_t objectives) {
  if (trial.status == Observation::Status::kFailed || trial.losses.size() < objectives) return {};
  std::vector<double> losses = trial.losses;
  losses.resize(objectives);
  if (trial.status == Observation::Status::kStopped && trial.predicted_loss && std::isfinite(*trial.predicted_loss)) {
    losses[0] = *trial.predicted_loss;
  }
  if (std::ranges::any_of(losses, [](double loss) { return std::isnan(loss) || loss == INFINITY; })) return {};
  for (double& loss : losses) loss = std::clamp(loss, -kHuge, kHuge);
  return losses;
}

}  // namespace

History::History(Space space, std::size_t objectives, std::size_t constraints, bool repeats)
    : cube_(std::move(space)), objectives_(objectives), constraints_(constraints), repeats_(repeats) {
  require(objectives > 0, "a search has an objective");
  for (const Parameter& parameter : cube_.space().parameters()) {
    std::vector<double>& firsts = first_equal_.emplace_back();
    if (parameter.is_numeric()) continue;
    for (const Value& value : parameter.values) firsts.push_back(parameter.from_value(value).value_or(0));
  }
}

void History::record(const Observation& trial) {
  require(trial.id >= 0, "trials are numbered from 0");
  const auto index = static_cast<std::size_t>(trial.id);
  if (index >= records_.size()) {
    records_.resize(index + 1);
    placed_.resize(index + 1);
  }
  if (placed_[index]) {
    withdraw(trial.id);
  } else {
    const auto point = space().encode(trial.params);
    if (!point) return;
    placed_[index] = true;
    records_[index] = {.point = *point, .row = cube_.to_row(*point)};
    ++uses_[key(*point)];
  }
  using enum Observation::Status;
  if (trial.status == kPending || (trial.status == kPaused && trial.losses.empty())) {
    insert_sorted(pending_, trial.id);
  } else if (trial.status != kCanceled) {
    enter_outcome(trial);
  }
}

void History::withdraw(TrialId id) {
  erase_sorted(pending_, id);
  if (!erase_sorted(finished_, id)) return;
  Record& record = records_[static_cast<std::size_t>(id)];
  standings_.erase(record.standing);
  if (!record.failed()) --results_;
  record = {.point = std::move(record.point), .row = std::move(record.row)};
  if (std::ranges::find(front_, id) != front_.end()) {
    front_.clear();
    front_candidates_ = finished_;
  }
}

void History::enter_outcome(const Observation& trial) {
  Record& record = records_[static_cast<std::size_t>(trial.id)];
  record.losses = usable_losses(trial, objectives_);
  record.partial = trial.status == Observation::Status::kStopped || trial.status == Observation::Status::kPaused;
  record.standing = {.id = trial.id};
  if (!record.failed()) {
    ++results_;
    double broken = 0;
    for (std::size_t index = 0; index < constraints_; ++index) {
      const bool known = index < trial.violations.size() && !std::isnan(trial.violations[index]);
      record.violations.push_back(known ? std::clamp(trial.violations[index], -kHuge, kHuge) : kHuge);
      broken += std::max(record.violations.back(), 0.0);
    }
    record.standing.tier = broken > 0 ? Standing::Tier::kInfeasible : Standing::Tier::kFeasible;
    record.standing.measure = broken > 0 ? broken : record.losses[0];
  }
  insert_sorted(finished_, trial.id);
  standings_.insert(record.standing);
  if (objectives_ > 1) front_candidates_.push_back(trial.id);
}

std::span<const TrialId> History::latest(std::size_t count) const {
  return std::span(finished_).last(std::min(count, finished_.size()));
}

std::span<const TrialId> History::latest_pending(std::size_t count) const {
  return std::span(pending_).last(std::min(count, pending_.size()));
}

const std::vector<TrialId>& History::front() const {
  // Of trials with equal losses the first stands for all, so that a constant objective has a front of one.
  const auto beats = [this](TrialId one, TrialId other) {
    const auto& losses = (*this)[one].losses;
    return dominates(losses, (*this)[other].losses) || (one <= other && losses == (*this)[other].losses);
  };
  for (const TrialId id : front_candidates_) {
    if (!(*this)[id].feasible()) continue;
    if (std::ranges::any_of(front_, [&](TrialId member) { return beats(member, id); })) continue;
    std::erase_if(front_, [&](TrialId member) { return beats(id, member); });
    front_.push_back(id);
  }
  front_candidates_.clear();
  return front_;
}

std::vector<TrialId> History::best(std::size_t count) const {
  std::vector<TrialId> chosen;
  auto next = standings_.begin();
  if (objectives_ > 1) {
    std::vector<TrialId> pool = front();
    for (const TrialId id : latest(std::max(kParetoWindow, 2 * count))) {
      if ((*this)[id].feasible()) pool.push_back(id);
    }
    sort_unique(pool);
    std::vector<std::span<const double>> losses;
    losses.reserve(pool.size());
    for (const TrialId id : pool) losses.emplace_back((*this)[id].losses);
    for (const std::size_t index : pareto_order(losses, count)) chosen.push_back(pool[index]);
    next = standings_.lower_bound({.tier = Standing::Tier::kInfeasible});
  }
  for (; chosen.size() < count && next != standings_.end() && next->tier != Standing::Tier::kFailed; ++next) {
    chosen.push_back(next->id);
  }
  return chosen;
}

std::vector<TrialId> History::digest(std::size_t count) const {
  if (finished_.size() <= count) return finished_;
  std::vector<TrialId> ids = best(count / 2);
  const std::size_t share = count / 4;
  for (const TrialId id : latest(share)) ids.push_back(id);
  for (std::size_t index = 0; index < share; ++index) ids.push_back(finished_[index * finished_.size() / share]);
  sort_unique(ids);
  return ids;
}

std::uint64_t History::key(const Point& point) const {
  std::uint64_t hash = 0;
  for (std::size_t index = 0; index < point.size(); ++index) {
    double value = point[index] + 0.0;  // -0 becomes 0
    if (std::isnan(value)) {
      value = INFINITY;
    } else if (!first_equal_[index].empty()) {
      value = first_equal_[index][static_cast<std::size_t>(value)];
    }
    hash = Random::mix(hash + 1) ^ Random::mix(std::bit_cast<std::uint64_t>(value));
  }
  return hash;
}

std::size_t History::uses(const Point& point) const {
  const auto found = uses_.find(key(point));
  return found == uses_.end() ? 0 : found->second;
}

}  // namespace trimtab
