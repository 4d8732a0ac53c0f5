// The part of Journal that reads the learning curves which a new scheduler is given.
#include <algorithm>

#include "core/json.h"
#include "core/ranking.h"
#include "store/journal.h"

namespace trimtab {
namespace {

// So many of the best and of the latest ended trials are always loaded, and more while their reports stay within the
// budget. Past the budget, long curves are thinned.
constexpr std::size_t kBestTrialsLoaded = 64;
constexpr std::size_t kLatestTrialsLoaded = 200;
constexpr std::int64_t kReportBudget = 250'000;
constexpr std::int64_t kLongCurve = 1000;
// In a thinned curve, the gap after a report is one report for every so many before it.
constexpr std::int64_t kReportsForEachSkipped = 64;

constexpr const char* kAllReports =
    "SELECT time, kind, trial, body, seq FROM events WHERE trial = ? AND kind = 'reported'";
// The gap is skipped in the index, without reading its rows.
constexpr const char* kReportAfterGap = R"(
  SELECT time, kind, trial, body, seq FROM events WHERE trial = ?1 AND kind = 'reported' AND instr(body, ?3)
    AND seq >= (SELECT seq FROM events WHERE trial = ?1 AND seq > ?2 ORDER BY seq LIMIT 1 OFFSET ?4)
  ORDER BY seq LIMIT 1)";
// The last two reports, since the very last may be a final result.
constexpr const char* kLastReports = R"(
  SELECT * FROM (
    SELECT time, kind, trial, body, seq FROM events WHERE trial = ?1 AND kind = 'reported' AND instr(body, ?3)
      AND seq > ?2 ORDER BY seq DESC LIMIT 2)
  ORDER BY seq)";

enum class CurveDetail : std::uint8_t { kNothing, kWhole, kThinned };

std::int64_t records_of(const Trial& trial) {
  std::int64_t records = trial.attempts.empty() ? trial.result.step : 0;
  for (const Attempt& attempt : trial.attempts) records += attempt.next_record;
  return records;
}

std::vector<CurveDetail> choose_trials(const Experiment& experiment) {
  std::vector<CurveDetail> chosen(experiment.trials().size());
  const auto detail = [&chosen](const Trial& trial) -> CurveDetail& {
    return chosen[static_cast<std::size_t>(trial.id)];
  };
  const auto reduced_detail = [](const Trial& trial) {
    return records_of(trial) > kLongCurve ? CurveDetail::kThinned : CurveDetail::kWhole;
  };
  std::vector<const Trial*> beyond_budget;
  std::size_t ended = 0;
  std::int64_t reports = 0;
  for (TrialId id = experiment.next_id() - 1; id >= 0; --id) {
    const Trial& trial = experiment.run(id);  // the scheduler sees only a trial's first run
    if (trial.source == TrialSource::kImported) continue;
    if (!trial.is_live()) {
      ++ended;
      reports += std::min(records_of(trial), kReportBudget + 1);
    }
    if (trial.is_live() || reports <= kReportBudget) {
      detail(trial) = CurveDetail::kWhole;
    } else if (ended <= kLatestTrialsLoaded) {
      detail(trial) = reduced_detail(trial);
    } else {
      beyond_budget.push_back(&trial);
    }
  }
  const auto others =
      beyond_budget.begin() + static_cast<std::ptrdiff_t>(std::min(kBestTrialsLoaded, beyond_budget.size()));
  std::partial_sort(beyond_budget.begin(), others, beyond_budget.end(), [&](const Trial* one, const Trial* other) {
    return ranks_before(*one, *other, experiment.spec());
  });
  std::for_each(beyond_budget.begin(), others, [&](const Trial* best) { detail(*best) = reduced_detail(*best); });
  return chosen;
}

// How many records belong to attempts before the last one that started from step 0.
std::int64_t voided_records(const Trial& trial) {
  std::int64_t voided = 0;
  std::int64_t records = 0;
  for (const Attempt& attempt : trial.attempts) {
    if (attempt.from_step == 0) voided = records;
    records += attempt.next_record;
  }
  return voided;
}

// A report, with its place in the journal.
struct NumberedReport {
  std::int64_t seq = 0;
  Progress report;
};

// Restores the reports at checkpoints, from which a clone may yet start, and weights each report by the gap before it,
// so that a running mean does not favour the dense start.
void make_up_for_thinning(std::vector<NumberedReport>& curve, const Trial& trial, const Objective& objective) {
  for (const Checkpoint& checkpoint : trial.checkpoints) {
    const auto value = checkpoint.value(objective.metric);
    const auto later =
        std::ranges::find_if(curve, [&](const NumberedReport& one) { return one.report.step >= checkpoint.step; });
    if (value && later != curve.end() && later->report.step > checkpoint.step)
      curve.insert(later, {later->seq, trial.progress_at(checkpoint.step, objective.loss_of(*value))});
  }
  for (std::size_t at = 1; at < curve.size(); ++at) {
    const auto gap = static_cast<double>(curve[at].report.step) - static_cast<double>(curve[at - 1].report.step);
    curve[at].report.weight = std::max(1.0, gap);
  }
}

}  // namespace

std::vector<Progress> Journal::learning_curves(const Experiment& experiment) {
  return learning_curves(experiment, experiment.spec().objectives.front());
}

std::vector<Progress> Journal::learning_curves(const Experiment& experiment, const Objective& objective) {
  const std::vector<CurveDetail> chosen = choose_trials(experiment);
  // Every report of the objective contains this text.
  const std::string key = to_json(objective.metric);
  std::vector<NumberedReport> by_arrival;
  const Transaction one_moment(database_);
  for (TrialId id = 0; id < experiment.next_id(); ++id) {
    const Trial& trial = experiment.run(id);
    const CurveDetail detail = chosen[static_cast<std::size_t>(trial.id)];
    if (detail == CurveDetail::kNothing) continue;
    std::vector<NumberedReport> curve;
    std::int64_t last_read = 0;
    bool is_provisional = false;  // the curve's last point is provisional
    // Adds the rows to the curve, and returns whether there were any.
    const auto read = [&](Query& rows) {
      const std::int64_t before = last_read;
      visit_rows(rows, [&](const Event& event) {
        last_read = rows.integer(4);
        const auto& report = std::get<Reported>(event.body);
        const auto value = metric_number(report.metrics[objective.metric]);
        if (!value || report.final || report.off_curve || !counts(report, trial, experiment.spec())) return;
        if (is_provisional && curve.back().report.step == report.step) curve.pop_back();
        curve.push_back({last_read, trial.progress_at(report.step, objective.loss_of(*value))});
        is_provisional = report.provisional;
      });
      return last_read != before;
    };
    if (detail == CurveDetail::kWhole) {
      read(database_.query(kAllReports).bind(trial.id));
    } else {
      for (std::int64_t passed = 0, skip = voided_records(trial);
           read(database_.query(kReportAfterGap).bind(trial.id).bind(last_read).bind(key).bind(skip));
           passed += skip + 1) {
        skip = passed / kReportsForEachSkipped;
      }
      read(database_.query(kLastReports).bind(trial.id).bind(last_read).bind(key));
      make_up_for_thinning(curve, trial, objective);
    }
    // A trial that was cut off within a step never gave that step's value.
    if (is_provisional && !has_result(trial, experiment.spec()) && curve.back().report.step >= trial.result.step)
      curve.pop_back();
    std::ranges::move(curve, std::back_inserter(by_arrival));
  }
  std::ranges::stable_sort(by_arrival, {}, &NumberedReport::seq);
  std::vector<Progress> curves;
  curves.reserve(by_arrival.size());
  for (NumberedReport& numbered : by_arrival) curves.push_back(std::move(numbered.report));
  return curves;
}

}  // namespace trimtab
