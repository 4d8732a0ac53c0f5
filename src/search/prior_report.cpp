#include "search/prior_report.h"

#include <algorithm>

#include "core/ranking.h"
#include "search/priors.h"
#include "search/source_mapping.h"

namespace trimtab {
namespace {

std::vector<std::string> notes_on(const EarlierSweep& source, const Spec& spec) {
  std::vector<std::string> notes = describe_mapping(spec.space, source);
  if (spec.scheduler.name == "auto" && !source.curves.is_blank()) notes.push_back(describe_lesson(source.curves));
  return notes;
}

}  // namespace

Value report_priors(const Configuration& configuration, TrialId trial_count,
                    const std::function<Trial(TrialId)>& read) {
  constexpr TrialId kMostRead = 256;
  const Spec& spec = configuration.spec;
  Value report = Value::list();
  if (configuration.sources.empty() && spec.defaults.members().empty()) return report;
  const SearchProblem problem{.space = spec.space,
                              .objectives = spec.objectives.size(),
                              .constraints = spec.constraints.size(),
                              .sources = earlier_sweeps_from(configuration.sources),
                              .defaults = spec.defaults};
  History history(problem.space, problem.objectives, problem.constraints);
  const TrialId count = std::min(trial_count, kMostRead);
  for (TrialId index = 0; index < count; ++index) {
    Observation trial = observation_of(read(index * trial_count / count), spec);
    trial.id = index;
    history.record(trial);
  }
  const Priors priors(history, problem);
  for (const double trust : priors.trust()) {
    const std::size_t index = report.items().size();
    const EarlierSweep* source = index < problem.sources.size() ? &problem.sources[index] : nullptr;
    const bool is_source = source != nullptr;
    report.push(Value::map({{"name", is_source ? source->name : "defaults"},
                            {"kind", is_source ? "source" : "defaults"},
                            {"trust", trust},
                            {"trials", is_source ? Value(source->trial_count) : Value()},
                            {"objective", is_source ? Value(source->objective) : Value()},
                            {"notes", is_source ? Value::list_of(notes_on(*source, spec)) : Value::list()}}));
  }
  return report;
}

}  // namespace trimtab
