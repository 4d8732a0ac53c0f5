#include "core/earlier_sweep.h"

#include <fmt/core.h>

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
  const EarlyStanding& first = lesson.standings.front();
  return fmt::format("at step {} of {}, {:.0f}% of its trials were ahead of its best ones", first.step,
                     lesson.last_step, 100 * first.share_ahead);
}

Value::List stored_form_of(const std::vector<EarlierSweep>& sources) { return write_value(sources).items(); }

std::vector<EarlierSweep> earlier_sweeps_from(const Value::List& stored) {
  std::vector<EarlierSweep> sources;
  for (const Value& source : stored) read_value(source, sources.emplace_back());
  return sources;
}

}  // namespace trimtab
