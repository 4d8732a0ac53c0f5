#include "verdict/verdict.h"

#include "core/ranking.h"
#include "verdict/findings.h"

namespace trimtab::verdict {

SweepReader reader_of(const Experiment& experiment, Millis now) {
  SweepReader sweep{.spec = &experiment.spec(),
                    .trials = experiment.next_id(),
                    .read = [&experiment](TrialId id) -> const Trial& { return experiment.trial(id); },
                    .finalists = experiment.status().race.finalists,
                    .no_effect = NoEffectFinder(experiment).findings(),
                    .now = now};
  if (const Trial* best = best_trial(experiment)) sweep.best = best->id;
  for (const Trial& trial : experiment.trials()) {
    if (trial.source == TrialSource::kDefaults) sweep.defaults = trial.id;
  }
  return sweep;
}

Value findings_of(const SweepReader& sweep) {
  Findings findings;
  if (sweep.spec->lacks_objective()) return findings;
  const Evidence evidence = gather_evidence(sweep);
  const Analysis analysis{evidence, measure_noise(evidence), ResponseModel::fit(evidence, evidence.scale)};
  if (evidence.best() != nullptr) {
    find_gain(analysis, findings);
    find_noise(analysis, findings);
    find_edges(analysis, findings);
    find_plateau(analysis, findings);
  }
  find_no_effect(analysis, sweep.no_effect, findings);
  find_cost(evidence, findings);
  return findings;
}

}  // namespace trimtab::verdict
