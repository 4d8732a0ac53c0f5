#include "store/format_1.h"

#include <map>

#include "store/stored_form.h"

namespace trimtab::format_1 {
namespace {

// Format 1 had no step for each metric. It had `ranges` for the metrics with several values, with zeros left out.
void add_series(Result& result, const Value& stored) {
  std::map<std::string_view, const Value*> ranges;
  for (const Value& range : stored["ranges"].items()) ranges[range.at("metric").as_string()] = &range;
  for (const auto& [name, value] : result.metrics.members()) {
    const auto range = ranges.find(name);
    if (!metric_number(value) || (range == ranges.end() && result.step == 1)) continue;
    Series& series = result.series.emplace_back(Series{.metric = name, .step = result.step, .final = result.final});
    if (range == ranges.end()) continue;
    series.lowest = metric_number((*range->second)["lowest"]).value_or(0);
    series.highest = metric_number((*range->second)["highest"]).value_or(0);
  }
}

void complete(Result& result, const Result& replayed) {
  for (Series& series : result.series) {
    const Series* whole = replayed.series_of(series.metric);
    if (whole == nullptr) continue;
    Series merged = *whole;
    merged.step = series.step;
    merged.setbacks = 0;
    if (whole->passes == 0) {
      merged.lowest = series.lowest;
      merged.highest = series.highest;
    }
    series = std::move(merged);
  }
}

}  // namespace

std::optional<ImportedFrom> imported_from(std::string_view reason) {
  constexpr std::string_view kBeforeOrigin = "imported from ";
  constexpr std::string_view kBeforeLabel = ", where it was trial ";
  if (!reason.starts_with(kBeforeOrigin)) return std::nullopt;
  reason.remove_prefix(kBeforeOrigin.size());
  const std::size_t end = reason.rfind(kBeforeLabel);
  return ImportedFrom{std::string(reason.substr(0, end)),
                      end == std::string_view::npos ? "" : std::string(reason.substr(end + kBeforeLabel.size()))};
}

Trial trial_from(const Value& stored) {
  Trial trial = trimtab::trial_from(stored);
  add_series(trial.result, stored["result"]);
  for (std::size_t index = 0; Checkpoint& checkpoint : trial.checkpoints)
    add_series(checkpoint.result, stored["checkpoints"].items().at(index++)["result"]);
  trial.imported = imported_from(trial.reason);
  // Format 1 did not store `comparable`. Only trials from Study.add had no source in their reason.
  trial.comparable = trial.source == TrialSource::kImported && !trial.imported;
  return trial;
}

void complete(Trial& trial, const Trial& replayed) {
  complete(trial.result, replayed.result);
  for (Checkpoint& checkpoint : trial.checkpoints) {
    if (const Checkpoint* same = replayed.find_checkpoint(checkpoint.id)) complete(checkpoint.result, same->result);
  }
}

std::shared_ptr<const Configuration> upgraded(const Configuration& configuration) {
  auto next = std::make_shared<Configuration>(configuration);
  if (next->spec.is_plain_step()) return next;
  for (Objective& objective : next->spec.objectives) objective.passes = Objective::Passes::kLast;
  return next;
}

}  // namespace trimtab::format_1
