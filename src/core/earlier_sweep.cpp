#include "core/earlier_sweep.h"

#include <fmt/core.h>

#include <ranges>

#include "core/field_list.h"

namespace trimtab {

// The names below are the stored format.
// clang-format off
void fields(Of<EarlierTrial> auto& it, auto field) {
  field("values", it.values); field("score", it.score); field("runs", it.runs);
}
void fields(Of<EarlyStanding> auto& it, auto field) { field("step", it.step); field("share_ahead", it.share_ahead); }
void fields(Of<CurveLesson> auto& it, auto field) {
  field("last_step", it.last_step); field("curve_count", it.curve_count); field("standings", it.standings);
}
void fields(Of<EarlierSweep> auto& it, auto field) {
  field("name", it.name); field("entry", it.entry); field("is_from_flag", it.is_from_flag);
  field("read_for", it.read_for); field("objective", it.objective); field("trial_count", it.trial_count);
  field("parameters", it.parameters); field("ignored", it.ignored); field("trials", it.trials);
  field("curves", it.curves);
}
// clang-format on

std::string describe_lesson(const CurveLesson& lesson) {
  constexpr double kLeadingShare = 0.2;
  std::int64_t settled = lesson.last_step;
  for (const EarlyStanding& standing : lesson.standings | std::views::reverse) {
    if (standing.share_ahead > kLeadingShare) break;
    settled = standing.step;
  }
  const std::string opening = fmt::format("its {} curves show that a trial ", lesson.curve_count);
  if (settled == lesson.last_step)
    return opening +
           fmt::format("cannot be judged early: its best trials came from behind just before step {}", settled);
  return opening + fmt::format("can be judged from step {} of {}: its best trials were near the top from then on",
                               settled, lesson.last_step);
}

Value::List stored_form_of(const std::vector<EarlierSweep>& sources) { return write_value(sources).items(); }

std::vector<EarlierSweep> earlier_sweeps_from(const Value::List& stored) {
  std::vector<EarlierSweep> sources;
  for (const Value& source : stored) read_value(source, sources.emplace_back());
  return sources;
}

}  // namespace trimtab
