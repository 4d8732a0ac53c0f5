#include "python/study.h"

#include <algorithm>

#include "core/delivery.h"
#include "core/error.h"
#include "core/json.h"
#include "core/ranking.h"
#include "dialects/nni/space.h"
#include "os/clock.h"
#include "python/study_spec.h"
#include "search/importance.h"
#include "store/state_folder.h"

namespace trimtab {

Study::Study(const Value& settings) {
  Spec spec = study_spec(native_space(settings["space"]), settings);
  Experiment stored;
  if (const std::string dir = settings["dir"].string_or_empty(); !dir.empty()) {
    lock_.emplace(hold_state_folder(dir, Holder::Role::kStudy));
    journal_.emplace(Journal::open_to_write(dir));
    journal_->guard_against_own_process();
    stored = journal_->load();
  }
  auto configuration = std::make_shared<const Configuration>(study_configuration(std::move(spec), stored));
  engine_ = std::make_unique<AskAndTell>(std::move(stored), std::move(configuration), os::now_ms(),
                                         !settings["passes"].is_null());
  engine_->brief_advisors(journal_ && engine_->has_scheduler() ? journal_->learning_curves(experiment())
                                                               : std::vector<Progress>());
  commit();
}

Value Study::ask() {
  const Trial* trial = engine().ask();
  commit();
  return trial != nullptr ? view(*trial) : Value();
}

bool Study::report(TrialId id, std::int64_t step, const Value& metrics) {
  const bool ends = engine().report(id, step, metrics);
  commit();
  return ends;
}

Value Study::tell(TrialId id, const Value& metrics) {
  engine().tell(id, metrics);
  commit();
  return trial(id);
}

Value Study::abandon(TrialId id, TrialState state, const std::string& reason) {
  engine().abandon(id, state, reason);
  commit();
  return trial(id);
}

Value Study::add(const Params& params, const Value& metrics) {
  if (!params.is_map()) throw InputError("params must be a dict (found " + to_json(params) + ")");
  const Trial& trial = engine().add(as_stored(experiment().spec().space, params), metrics);
  commit();
  return view(trial);
}

void Study::close() {
  if (closed_) return;
  engine().end_run();
  commit();
  closed_ = true;
  journal_.reset();
  lock_.reset();
}

AskAndTell& Study::engine() {
  if (closed_) throw InputError("this study is closed; make a new Study with the same dir to go on");
  engine_->set_time(os::now_ms());
  return *engine_;
}

void Study::commit() {
  std::vector<Event> events = engine_->take_events();
  if (!journal_) return;
  std::ranges::move(events, std::back_inserter(unsaved_));
  journal_->append(unsaved_, experiment());
  unsaved_.clear();
}

Value Study::view(const Trial& trial) const {
  Value::List values;
  for (const Objective& objective : experiment().spec().objectives) values.emplace_back(trial.result.value(objective));
  Value fields = Value::map({{"id", trial.id},
                             {"state", name_of(trial.state)},
                             {"reason", trial.reason},
                             {"source", name_of(trial.source)},
                             {"value", values.front()},
                             {"values", values},
                             {"step", step_shown(trial, experiment().spec())},
                             {"duration", static_cast<double>(duration_of(trial, os::now_ms())) / 1000},
                             {"metrics", trial.result.metrics.members()},
                             {"feasible", broken_constraint(trial.result, experiment().spec()) == nullptr}});
  fields.set("params", as_delivered(experiment().spec().space, trial.params));
  return fields;
}

Value Study::trial(TrialId id) const { return view(experiment().trial(id)); }

Value Study::trials() const {
  Value views = Value::list();
  for (const Trial& trial : experiment().trials()) views.push(view(trial));
  return views;
}

Value Study::best() const {
  const Trial* trial = best_trial(experiment());
  return trial == nullptr ? Value() : view(*trial);
}

Value Study::pareto() const {
  Value views = Value::list();
  for (const Trial* trial : pareto_front(experiment())) views.push(view(*trial));
  return views;
}

Value Study::importance(std::size_t objective) const {
  Value shares = Value::map();
  for (const auto& [name, share, note] : parameter_importance(experiment(), objective)) shares.set(name, share);
  return shares;
}

}  // namespace trimtab
