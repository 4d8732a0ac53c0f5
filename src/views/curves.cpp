#include "views/curves.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/ranking.h"
#include "core/runs.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostSamples = 2'000'000;
constexpr std::size_t kMostTrials = 2000;

bool has_no_place(const CurvePoint& point) { return !std::isfinite(point.value); }

// Keeps up to `room` of these: the first point that is not finite, and the lowest and the highest of the others.
void keep_extremes(std::span<const CurvePoint> stretch, std::size_t room, std::vector<CurvePoint>& kept) {
  const CurvePoint* gap = nullptr;
  const CurvePoint* lowest = nullptr;
  const CurvePoint* highest = nullptr;
  for (const CurvePoint& point : stretch) {
    if (has_no_place(point)) {
      if (gap == nullptr) gap = &point;
      continue;
    }
    if (lowest == nullptr || point.value < lowest->value) lowest = &point;
    if (highest == nullptr || point.value > highest->value) highest = &point;
  }
  std::vector<const CurvePoint*> chosen{gap, lowest, highest != lowest ? highest : nullptr};
  std::erase(chosen, nullptr);
  chosen.resize(std::min(chosen.size(), room));
  std::ranges::sort(chosen);
  for (const CurvePoint* point : chosen) kept.push_back(*point);
}

// At most `most` points: the first, the last, and the extremes of each stretch between them.
std::vector<CurvePoint> thinned(std::span<const CurvePoint> points, std::size_t most) {
  if (points.size() <= most) return {points.begin(), points.end()};
  const std::span<const CurvePoint> inner = points.subspan(1, points.size() - 2);
  const std::size_t each = std::min<std::size_t>(most - 2, std::ranges::any_of(inner, has_no_place) ? 3 : 2);
  const std::size_t stretches = (most - 2) / each;
  std::vector<CurvePoint> kept{points.front()};
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const std::size_t from = inner.size() * stretch / stretches;
    keep_extremes(inner.subspan(from, (inner.size() * (stretch + 1) / stretches) - from), each, kept);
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
  return Value::map({{"trial", trial_of(trial.id)},
                     {"run", run_number(trial.id)},
                     {"step", step_shown(trial, views.spec())},
                     {"reports", points.size()},
                     {"steps", steps},
                     {"values", values}});
}

}  // namespace trimtab
