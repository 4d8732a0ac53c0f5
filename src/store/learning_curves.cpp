// The part of Journal that reads what schedulers are told when they begin.
#include <algorithm>
#include <ranges>

#include "core/ranking.h"
#include "store/journal.h"

namespace trimtab {
namespace {

// So many ended trials are recalled however long their curves, and more while all together stay within the budget.
constexpr std::size_t kBestRecalled = 64;
constexpr std::size_t kLatestRecalled = 200;
constexpr std::int64_t kReportsRecalled = 250'000;

std::int64_t records_of(const Trial& trial) {
  std::int64_t records = trial.attempts.empty() ? trial.result.step : 0;
  for (const Attempt& attempt : trial.attempts) records += attempt.next_record;
  return records;
}

std::vector<bool> choose_trials(const Experiment& experiment) {
  std::vector<bool> chosen(experiment.trials().size());
  std::vector<const Trial*> ended;
  std::int64_t reports = 0;
  for (const Trial& trial : std::views::reverse(experiment.trials())) {
    if (trial.source == TrialSource::kImported) continue;
    if (!trial.is_live()) {
      ended.push_back(&trial);
      reports += std::min(records_of(trial), kReportsRecalled);
    }
    chosen[static_cast<std::size_t>(trial.id)] =
        trial.is_live() || ended.size() <= kLatestRecalled || reports <= kReportsRecalled;
  }
  const auto others = ended.begin() + static_cast<std::ptrdiff_t>(std::min(kBestRecalled, ended.size()));
  std::partial_sort(ended.begin(), others, ended.end(), [&](const Trial* one, const Trial* other) {
    return ranks_before(*one, *other, experiment.spec());
  });
  std::for_each(ended.begin(), others, [&](const Trial* best) { chosen[static_cast<std::size_t>(best->id)] = true; });
  return chosen;
}

}  // namespace

std::vector<Progress> Journal::learning_curves(const Experiment& experiment) {
  const Objective& objective = experiment.spec().objectives.front();
  const std::vector<bool> chosen = choose_trials(experiment);
  std::vector<std::pair<std::int64_t, Progress>> by_arrival;
  const Transaction one_moment(database_);
  for (const Trial& trial : experiment.trials()) {
    if (!chosen[static_cast<std::size_t>(trial.id)]) continue;
    Query rows =
        database_.query("SELECT time, kind, trial, body, seq FROM events WHERE trial = ? AND kind = 'reported'");
    visit_rows(rows.bind(trial.id), [&](const Event& event) {
      const auto& report = std::get<Reported>(event.body);
      const auto value = metric_number(report.metrics[objective.metric]);
      if (!value || report.final || !trial.counts(report.attempt, report.step)) return;
      by_arrival.emplace_back(rows.integer(4), trial.progress_at(report.step, objective.loss_of(*value)));
    });
  }
  std::ranges::sort(by_arrival, {}, [](const auto& entry) { return entry.first; });
  std::vector<Progress> curves;
  curves.reserve(by_arrival.size());
  for (auto& entry : by_arrival) curves.push_back(std::move(entry.second));
  return curves;
}

}  // namespace trimtab
