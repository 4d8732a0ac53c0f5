#include "server/nni/steering.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/error.h"
#include "core/json.h"
#include "core/param_shapes.h"
#include "dialects/dialects.h"
#include "dialects/nni/space.h"
#include "server/nni/views.h"
#include "session/steer.h"

namespace trimtab::server::nni {
namespace {

// NNI's package unpickles or imports what such a key holds, and whoever asks here need not be the trial's owner.
void refuse_python_objects(const Value& given) {
  for (const Value& item : given.is_list() ? given.as_list() : Value::List()) refuse_python_objects(item);
  for (const auto& [key, member] : given.is_map() ? given.as_map() : Value::Map()) {
    if (key.starts_with("__") && key.ends_with("__"))
      throw InputError(
          printable(fmt::format("parameters are plain JSON, and the key '{}' stands for a Python object", key)));
    refuse_python_objects(member);
  }
}

// The parameter that the searcher uses as its budget stays in the space.
SpaceRequest space_update(const Spec& spec, const Value& given) {
  if (!given.is_map()) throw InputError("a search space is a map of parameters");
  refuse_python_objects(given);
  Component search = spec.search;
  const bool is_users_own = search.options.find("space") != nullptr;
  if (is_users_own) search.options.set("space", given);
  try {
    Value native = native_space(given);
    const Value old = to_value(spec.space);
    if (const Value* budget = old.find(search.options["budget"].string_or_empty()))
      native.set(search.options["budget"].as_string(), *budget);
    if (std::ranges::any_of(spec.space.parameters(), &Parameter::spread) && native.members().size() == 1) {
      native.as_map().front().value.set("spread", true);
      search = {.name = "grid"};
    }
    return {to_value(load_space(native)), search};
  } catch (const InputError&) {
    if (!is_users_own) throw;
    return {to_value(Space()), search};
  }
}

}  // namespace

SteeringRequest update_request(const Spec& spec, std::string_view field, const Value& value) {
  if (field == "searchSpace") return space_update(spec, value);
  if (!value.is_null() && !value.is_number() && !value.is_string())
    throw InputError(fmt::format("'{}' must be a number or a duration (found {})", field, to_json(value)));
  const std::string text = value.is_null() ? "none" : lower_case(to_text(value));
  if (field == "maxExperimentDuration") return SetRequest{{"limits.time=" + text, "limits.drain=true"}};
  return SetRequest{{(field == "trialConcurrency" ? "limits.concurrency=" : "limits.trials=") + text}};
}

AddRequest customized_trial_request(const Experiment& experiment, const Value& parameters) {
  if (!parameters.is_map()) throw InputError(R"(the body must be the parameters, as in {"lr": 0.01})");
  if (const auto limit = experiment.spec().limits.trials; limit && experiment.budget_used() >= *limit)
    throw InputError(fmt::format("maxTrialNumber ({}) is reached: raise it first", *limit));
  refuse_python_objects(parameters);
  const Spec& spec = experiment.spec();
  return {params_for_storage(spec.space, parameters), spec.protocols.has("nni")};
}

ImportRequest import_data_request(const Spec& spec, const std::string& source, std::string_view json) {
  ImportRequest request{{kImportOrigin}};
  for (ImportedTrial& trial : parse_trials(source, json, spec).trials) {
    refuse_python_objects(trial.params);
    if (trial.history.is_map()) trial.history.erase("label");
    request.add(past_trial(std::move(trial)));
  }
  return request;
}

std::vector<TrialId> steer(const std::string& state_dir, const SteeringRequest& request, bool is_served) {
  constexpr Millis kPatience = 5000;
  const auto status = [&state_dir] { return Journal::open_to_read(state_dir).load_without_trials().status(); };
  const SteeringResult steered = steer_experiment(state_dir, request);
  const Millis stored = os::now_ms();  // a run may have ended while the request was on its way
  const bool has_changed = changes_configuration(request) || !steered.trials.empty();
  while (is_served && has_changed && !steered.is_running && os::now_ms() - stored < kPatience) {
    if (const RunStatus now = status(); now.state == RunState::kRunning || now.updated > stored) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return steered.trials;
}

}  // namespace trimtab::server::nni
