#include "session/requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"
#include "session/reconfigure.h"

namespace trimtab {
namespace {

std::vector<TrialId> ids_in(const Value& request) {
  std::vector<TrialId> ids;
  for (const Value& id : request.at("ids").items()) ids.push_back(id.as_int());
  return ids;
}

PastTrial unpacked_trial(const Value& packed) {
  const Value trial = parse_json(packed.as_string());
  return {typed_member(trial, "params"), trial.at("metrics"),
          trial_state_named(trial.at("state").as_string()).value_or(TrialState::kFailed), trial.at("step").as_int(),
          trial["history"]};
}

Value import_trials(Recorder& recorder, const Value& request, const std::function<void()>& store) {
  constexpr std::size_t kTrialsPerStore = 4096;
  const TrialSource source =
      request["source"] == name_of(TrialSource::kSearch) ? TrialSource::kSearch : TrialSource::kImported;
  TrialImport trials(recorder, request.at("origin").as_string(), source, request["comparable"].is_true());
  Value::List ids;
  for (const Value& packed : request.at("trials").items()) {
    const auto id = trials.add(unpacked_trial(packed));
    if (!id) continue;
    ids.emplace_back(*id);
    if (store && ids.size() % kTrialsPerStore == 0) store();
  }
  return ids;
}

std::vector<TrialId> retry(Recorder& recorder, const Value& request) {
  std::vector<TrialId> ids = retry_trials(recorder, ids_in(request));
  const std::vector<CheckpointId> missing = request["missing"].strings();
  for (const TrialId id : ids) {
    const auto next_start = [&] { return restore_point(recorder.experiment(), recorder.experiment().trial(id)); };
    for (auto from = next_start(); from.checkpoint != nullptr && std::ranges::count(missing, from.checkpoint->id) > 0;
         from = next_start()) {
      recorder.record(id,
                      Remarked{fmt::format("it is retried without the checkpoint from step {}, whose folder is gone",
                                           from.checkpoint->step)});
      recorder.release(recorder.experiment().trial(from.owner), *from.checkpoint);
    }
  }
  return ids;
}

}  // namespace

Value add_request(const Params& params, Bounds bounds) {
  return with_types_noted(Value::map({{"do", "add"}, {"params", params}, {"unchecked", bounds == Bounds::kWaived}}),
                          "params");
}
Value cancel_request(const std::vector<TrialId>& ids) {
  return Value::map({{"do", "cancel"}, {"ids", Value::list_of(ids)}});
}
Value retry_request(const std::vector<TrialId>& ids, const std::vector<CheckpointId>& missing) {
  return Value::map({{"do", "retry"}, {"ids", Value::list_of(ids)}, {"missing", Value::list_of(missing)}});
}
Value stop_request() { return Value::map({{"do", "stop"}}); }

Value set_request(const std::vector<std::string>& assignments) {
  return Value::map({{"do", "set"}, {"assignments", Value::list_of(assignments)}});
}

Value import_request(const std::vector<PastTrial>& trials, const std::string& origin, TrialSource source,
                     bool comparable) {
  Value::List packed;
  packed.reserve(trials.size());
  for (const PastTrial& trial : trials) packed.push_back(packed_trial(trial));
  return packed_import_request(std::move(packed), origin, source, comparable);
}

Value packed_trial(const PastTrial& trial) {
  std::string text = to_json(with_types_noted(Value::map({{"params", trial.params},
                                                          {"metrics", trial.metrics},
                                                          {"state", name_of(trial.state)},
                                                          {"step", trial.step},
                                                          {"history", trial.history}}),
                                              "params"));
  text.shrink_to_fit();
  return text;
}

Value packed_import_request(Value::List trials, const std::string& origin, TrialSource source, bool comparable) {
  Value request =
      Value::map({{"do", "import"}, {"origin", origin}, {"source", name_of(source)}, {"comparable", comparable}});
  request.set("trials", std::move(trials));
  return request;
}

Value space_request(const Space& space, const Component& search) {
  return with_types_noted(
      Value::map({{"do", "space"}, {"space", to_value(space)}, {"search", search.name}, {"options", search.options}}),
      "space");
}

bool is_stop_request(const Value& request) { return request["do"] == "stop"; }
bool changes_configuration(const Value& request) { return request["do"] == "set" || request["do"] == "space"; }

Value carry_out(Engine& engine, const Value& request, const std::function<void()>& store) {
  Recorder& recorder = engine.recorder();
  const std::string& action = request.at("do").as_string();
  if (recorder.spec().is_plain_step() && (action == "add" || action == "import" || action == "set")) {
    throw InputError("step '" + recorder.spec().name +
                     "' is no sweep: change it in the config, or run it again with --force");
  }
  if (action == "add") {
    const Bounds bounds = request["unchecked"].is_true() ? Bounds::kWaived : Bounds::kChecked;
    return Value::list({add_trial(recorder, typed_member(request, "params"), bounds).id});
  }
  if (action == "cancel") return Value::list_of(cancel_trials(recorder, ids_in(request)));
  if (action == "retry") return Value::list_of(retry(recorder, request));
  if (action == "import") return import_trials(recorder, request, store);
  if (action == "set") {
    take_up_settings(engine, request.at("assignments").strings());
    return Value::list();
  }
  if (action == "space") {
    auto next = std::make_shared<Configuration>(recorder.experiment().configuration());
    next->spec.space = space_from_value(typed_member(request, "space"));
    next->spec.search = {request.at("search").as_string(), request.at("options")};
    next->spec.start_with.clear();
    check_algorithms(next->spec);
    engine.configure({next});
    return Value::list();
  }
  if (action != "stop") throw FormatError("unknown request '" + action + "'");
  engine.end_run(RunState::kInterrupted, "stopped by `trimtab stop`");
  return Value::list_of(recorder.running());
}

}  // namespace trimtab
