#include "session/study.h"

#include "core/error.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "core/ranking.h"
#include "dialects/dialects.h"
#include "search/importance.h"
#include "session/study_spec.h"

namespace trimtab {

// The settings are checked first, so that bad ones leave no folder behind.
Study::Study(const Value& settings)
    : Study(study_spec(native_space(settings["space"]), settings), settings["dir"].string_or_empty(),
            !settings["passes"].is_null()) {}

Study::Study(Spec spec, const std::string& dir, bool expects_passes)
    : session_(dir.empty() ? Session::in_memory() : Session(dir, Holder::Role::kStudy)),
      driver_(session_.engine(), std::make_shared<Configuration>(study_configuration(std::move(spec), experiment())),
              expects_passes) {
  Journal* journal = driver_.has_scheduler() ? session_.journal() : nullptr;
  driver_.brief_advisors(journal != nullptr ? journal->learning_curves(experiment()) : std::vector<Progress>());
  session_.store();
}

Value Study::ask() {
  const Trial* trial = driver().ask();
  session_.store();
  return trial != nullptr ? view(*trial) : Value();
}

bool Study::report(TrialId id, std::int64_t step, const Value& metrics) {
  const bool ends = driver().report(id, step, metrics);
  session_.store();
  return ends;
}

Value Study::tell(TrialId id, const Value& metrics) {
  driver().tell(id, metrics);
  session_.store();
  return trial(id);
}

Value Study::abandon(TrialId id, TrialState state, const std::string& reason) {
  driver().abandon(id, state, reason);
  session_.store();
  return trial(id);
}

Value Study::add(const Params& params, const Value& metrics) {
  if (!params.is_map()) throw InputError("params must be a dict (found " + to_json(params) + ")");
  const Trial& trial = driver().add(params_for_storage(experiment().spec().space, params), metrics);
  session_.store();
  return view(trial);
}

void Study::close() {
  if (closed_) return;
  driver().end_run();
  session_.store();
  closed_ = true;
  session_.close();
}

AskAndTell& Study::driver() {
  if (closed_) throw InputError("this study is closed; make a new Study with the same dir to go on");
  driver_.set_time(os::now_ms());
  return driver_;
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
  fields.set("params", params_for_trial(experiment().spec().space, trial.params));
  return fields;
}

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
