#include "views/curves.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/runs.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 2'000'000;
constexpr std::size_t kMostTrials = 2000;

void keep_extremes(std::span<const CurvePoint> stretch, std::vector<CurvePoint>& kept) {
  const CurvePoint* lowest = nullptr;
  const CurvePoint* highest = nullptr;
  for (const CurvePoint& point : stretch) {
    if (std::isnan(point.value)) continue;
    if (lowest == nullptr || point.value < lowest->value) lowest = &point;
    if (highest == nullptr || point.value > highest->value) highest = &point;
  }
  if (lowest == nullptr) return kept.push_back(stretch.front());
  kept.push_back(*std::min(lowest, highest));
  if (lowest != highest) kept.push_back(*std::max(lowest, highest));
}

// At most `most` points: the first, the last, and the lowest and the highest of each stretch between them. A stretch of
// nothing but NaN keeps one NaN.
std::vector<CurvePoint> thinned(std::span<const CurvePoint> points, std::size_t most) {
  if (points.size() <= most) return {points.begin(), points.end()};
  const std::span<const CurvePoint> inner = points.subspan(1, points.size() - 2);
  const std::size_t stretches = (most - 2) / 2;
  std::vector<CurvePoint> kept{points.front()};
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const std::size_t from = inner.size() * stretch / stretches;
    keep_extremes(inner.subspan(from, (inner.size() * (stretch + 1) / stretches) - from), kept);
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace

void CurveCache::make_room() {
  while (samples_ > kMostSamples || trials_.size() > kMostTrials) {
    const auto oldest = std::ranges::min_element(trials_, {}, [](const auto& entry) { return entry.second.last_use; });
    samples_ -= oldest->second.samples;
    trials_.erase(oldest);
  }
}

const CurveCache::Reports& CurveCache::reports_of(ExperimentViews& views, TrialId trial) {
  make_room();
  Reports& reports = trials_[trial];
  reports.last_use = ++uses_;
  views.journal().for_each_event_of(trial, {reports.revision, views.revision()}, [&](const Event& event) {
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr) return;
    for (const auto& [name, value] : report->metrics.members()) {
      const auto number = metric_number(value);
      if (!number) continue;
      reports.by_metric[name].push_back({report->attempt, {report->step, *number}});
      ++reports.samples;
      ++samples_;
    }
  });
  reports.revision = views.revision();
  return reports;
}

Value CurveCache::curve(ExperimentViews& views, const Trial& of, const std::string& metric, std::size_t most_points) {
  const Trial& trial = shown_run(of, views.spec());
  const Reports& reports = reports_of(views, trial.id);
  std::vector<CurvePoint> points;
  if (const auto found = reports.by_metric.find(metric); found != reports.by_metric.end()) {
    for (const auto& [attempt, point] : found->second) {
      const bool is_late =
          metric == views.spec().objectives.front().metric && trial.is_past_final_step(attempt, point.step);
      if (!is_late && !trial.is_superseded(attempt, point.step)) points.push_back(point);
    }
  }
  Value steps = Value::list();
  Value values = Value::list();
  for (const auto& [step, value] : thinned(points, most_points)) {
    steps.push(step);
    values.push(value);
  }
  return Value::map({{"trial", of.id}, {"reports", points.size()}, {"steps", steps}, {"values", values}});
}

}  // namespace trimtab
