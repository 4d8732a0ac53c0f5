#include "search/history.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/error.h"
#include "search/models/pareto.h"
#include "search/models/transformed.h"

namespace trimtab {
namespace {

constexpr double kHuge = Record::kHuge;
// With several objectives, the latest trials are ranked afresh each time. Older ones are archived in batches, after
// each of which the archive keeps its best, so that even a front of thousands has a bounded cost.
constexpr std::size_t kParetoWindow = 256;
constexpr std::size_t kArchiveBatch = 256;
constexpr std::size_t kArchiveSize = 512;

void insert_sorted(std::vector<TrialId>& ids, TrialId id) { ids.insert(std::ranges::lower_bound(ids, id), id); }

bool erase_sorted(std::vector<TrialId>& ids, TrialId id) {
  const auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id) return false;
  ids.erase(found);
  return true;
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
    compact_rows_.resize((index + 1) * cube_.size());
  }
  if (placed_[index]) {
    withdraw(trial.id);
  } else {
    const auto point = space().encode(trial.params);
    if (!point) return;
    placed_[index] = true;
    records_[index] = {.point = *point, .row = cube_.to_row(*point)};
    std::ranges::transform(records_[index].row, compact_rows_.data() + (index * cube_.size()),
                           [](double position) { return static_cast<float>(position); });
    ++uses_[key(*point)];
  }
  using enum Observation::Status;
  if (trial.status == kPending || (trial.status == kPaused && trial.losses.empty())) {
    insert_sorted(pending_, trial.id);
  } else if (trial.status != kCanceled) {
    ++revision_;
    enter_outcome(trial);
  }
}

void History::withdraw(TrialId id) {
  erase_sorted(pending_, id);
  if (!std::ranges::binary_search(finished_, id)) return;
  ++revision_;
  forget_archive_from(id);
  erase_sorted(finished_, id);
  Record& record = records_[static_cast<std::size_t>(id)];
  rank_keys_.erase(record.rank_key);
  if (!record.failed()) --results_;
  record = {.point = std::move(record.point), .row = std::move(record.row)};
}

void History::forget_archive_from(TrialId id) {
  if (archived_ > 0 && id <= finished_[archived_ - 1]) clear_archive();
}

void History::clear_archive() const {
  archive_.clear();
  archived_ = 0;
}

void History::enter_outcome(const Observation& trial) {
  Record& record = records_[static_cast<std::size_t>(trial.id)];
  record.losses = usable_losses(trial, objectives_);
  record.partial = trial.status == Observation::Status::kStopped || trial.status == Observation::Status::kPaused;
  record.runs = static_cast<double>(trial.runs);
  record.rank_key = {.id = trial.id};
  if (!record.failed()) {
    ++results_;
    double broken = 0;
    for (std::size_t index = 0; index < constraints_; ++index) {
      const bool known = index < trial.violations.size() && !std::isnan(trial.violations[index]);
      record.violations.push_back(known ? std::clamp(trial.violations[index], -kHuge, kHuge) : kHuge);
      broken += std::max(record.violations.back(), 0.0);
    }
    record.rank_key.tier = broken > 0 ? RankKey::Tier::kInfeasible : RankKey::Tier::kFeasible;
    record.rank_key.measure = broken > 0 ? broken : record.losses[0];
  }
  forget_archive_from(trial.id);
  insert_sorted(finished_, trial.id);
  rank_keys_.insert(record.rank_key);
}

std::span<const TrialId> History::latest(std::size_t count) const {
  return std::span(finished_).last(std::min(count, finished_.size()));
}

std::span<const TrialId> History::latest_pending(std::size_t count) const {
  return std::span(pending_).last(std::min(count, pending_.size()));
}

std::vector<TrialId> History::best_with_archive(std::span<const TrialId> newer, std::size_t count) const {
  std::vector<TrialId> pool = archive_;
  std::ranges::copy_if(newer, std::back_inserter(pool), [this](TrialId id) { return (*this)[id].feasible(); });
  const auto losses = transformed(pool, [this](TrialId id) { return std::span((*this)[id].losses); });
  return transformed(pareto_order(losses, count), [&pool](std::size_t index) { return pool[index]; });
}

std::vector<TrialId> History::best(std::size_t count) const {
  std::vector<TrialId> chosen;
  auto next = rank_keys_.begin();
  if (objectives_ > 1) {
    // Withdrawn outcomes can leave more in the archive than a rebuilt history would put there.
    if (archived_ + kParetoWindow > finished_.size()) clear_archive();
    for (; archived_ + kArchiveBatch + kParetoWindow <= finished_.size(); archived_ += kArchiveBatch) {
      archive_ = best_with_archive(std::span(finished_).subspan(archived_, kArchiveBatch), kArchiveSize);
    }
    chosen = best_with_archive(std::span(finished_).subspan(archived_), count);
    next = rank_keys_.lower_bound({.tier = RankKey::Tier::kInfeasible});
  }
  for (; chosen.size() < count && next != rank_keys_.end() && next->tier != RankKey::Tier::kFailed; ++next) {
    chosen.push_back(next->id);
  }
  return chosen;
}

std::vector<TrialId> History::training_set(std::size_t count) const {
  if (finished_.size() <= count) return finished_;
  std::vector<TrialId> ids = best(count / 2);
  const std::size_t share = count / 4;
  for (const TrialId id : latest(share)) ids.push_back(id);
  for (std::size_t index = 0; index < share; ++index) ids.push_back(finished_[index * finished_.size() / share]);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::vector<TrialId> History::settled(std::size_t count) const {
  const std::size_t stride = std::max<std::size_t>(1, std::bit_floor(finished_.size()) / 16);
  const std::size_t whole = finished_.size() / stride * stride;
  std::vector<TrialId> trials(std::min(whole, count));
  for (std::size_t index = 0; index < trials.size(); ++index) trials[index] = finished_[index * whole / trials.size()];
  return trials;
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
