#include "core/earlier_sweep.h"

#include "core/field_list.h"

namespace trimtab {

// The names below are the stored format.
// clang-format off
void fields(Of<EarlierTrial> auto& it, auto field) {
  field("values", it.values); field("score", it.score); field("runs", it.runs);
}
void fields(Of<EarlierSweep> auto& it, auto field) {
  field("name", it.name); field("entry", it.entry); field("is_from_flag", it.is_from_flag);
  field("read_for", it.read_for); field("objective", it.objective); field("trial_count", it.trial_count);
  field("parameters", it.parameters); field("ignored", it.ignored); field("trials", it.trials);
}
// clang-format on

Value::List stored_form_of(const std::vector<EarlierSweep>& sources) { return write_value(sources).items(); }

std::vector<EarlierSweep> earlier_sweeps_from(const Value::List& stored) {
  std::vector<EarlierSweep> sources;
  for (const Value& source : stored) read_value(source, sources.emplace_back());
  return sources;
}

}  // namespace trimtab
