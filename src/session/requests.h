#pragma once
// Steering requests. Each is a struct with the name and the fields under which it travels to a running controller, and
// an `apply` that carries it out there, or in the sender if nothing runs. `apply` returns the trials concerned. If it
// throws InputError, it has changed nothing. A new request needs its struct and a place in SteeringRequest.
#include <string>
#include <variant>
#include <vector>

#include "core/field_list.h"
#include "session/reconfigure.h"
#include "session/session.h"

namespace trimtab {

// Returns the engine. Throws InputError if the experiment is a pipeline's plain step, which has no sweep to change.
Engine& engine_of_sweep(Session& session);

struct AddRequest {
  static constexpr std::string_view kName = "add";
  Params params;
  bool unchecked = false;  // the parameters may lie outside the space

  std::vector<TrialId> apply(Session& session) const {
    return {engine_of_sweep(session).add_trial(params, unchecked ? Bounds::kWaived : Bounds::kChecked)};
  }
};
void fields(Of<AddRequest> auto& it, auto field) {
  field("params", it.params, kKeepTypes);
  field("unchecked", it.unchecked);
}

struct CancelRequest {
  static constexpr std::string_view kName = "cancel";
  std::vector<TrialId> ids;

  std::vector<TrialId> apply(Session& session) const { return session.engine().cancel_trials(ids); }
};
void fields(Of<CancelRequest> auto& it, auto field) { field("ids", it.ids); }

struct RetryRequest {
  static constexpr std::string_view kName = "retry";
  std::vector<TrialId> ids;
  std::vector<CheckpointId> missing;  // checkpoints whose folders are gone

  std::vector<TrialId> apply(Session& session) const { return session.engine().retry_trials(ids, missing); }
};
void fields(Of<RetryRequest> auto& it, auto field) {
  field("ids", it.ids);
  field("missing", it.missing);
}

struct ImportRequest {
  static constexpr std::string_view kName = "import";
  ImportOptions options;
  std::vector<std::string> trials;  // each a PastTrial as JSON text, which takes a fraction of the memory

  void add(const PastTrial& trial);
  std::vector<TrialId> apply(Session& session) const;
};
void fields(Of<ImportRequest> auto& it, auto field) {
  field("origin", it.options.origin);
  field("source", it.options.source);
  field("comparable", it.options.comparable);
  field("trials", it.trials);
}

struct SetRequest {
  static constexpr std::string_view kName = "set";
  std::vector<std::string> assignments;  // each as KEY=VALUE

  std::vector<TrialId> apply(Session& session) const {
    change_settings(engine_of_sweep(session), assignments);
    return {};
  }
};
void fields(Of<SetRequest> auto& it, auto field) { field("assignments", it.assignments); }

// Replaces the space and the searcher, until the next run reads the config file.
struct SpaceRequest {
  static constexpr std::string_view kName = "space";
  Value space;  // in its stored form
  Component search;

  std::vector<TrialId> apply(Session& session) const;
};
void fields(Of<SpaceRequest> auto& it, auto field) {
  field("space", it.space, kKeepTypes);
  field("search", it.search.name);
  field("options", it.search.options);
}

struct StopRequest {
  static constexpr std::string_view kName = "stop";
  static constexpr const char* kReason = "stopped by `trimtab stop`";

  static std::vector<TrialId> apply(Session& session) {
    session.engine().end_run(RunState::kInterrupted, kReason);
    return {session.engine().running_trials().begin(), session.engine().running_trials().end()};
  }
};
void fields(Of<StopRequest> auto& /*it*/, auto /*field*/) {}

using SteeringRequest =
    std::variant<AddRequest, CancelRequest, RetryRequest, ImportRequest, SetRequest, SpaceRequest, StopRequest>;

inline bool changes_configuration(const SteeringRequest& request) {
  return std::holds_alternative<SetRequest>(request) || std::holds_alternative<SpaceRequest>(request);
}

// The answer to every request.
struct SteeringResult {
  std::vector<TrialId> trials;  // those that the request concerned
  bool is_running = false;      // a running controller acts on the change; otherwise the next run does

  [[nodiscard]] Value json() const;
};
void fields(Of<SteeringResult> auto& it, auto field) {
  field("trials", it.trials);
  field("running", it.is_running);
}

std::vector<TrialId> carry_out(Session& session, const SteeringRequest& request);

Value request_to_value(const SteeringRequest& request);
// Throws FormatError for a request that this release does not know.
SteeringRequest request_from_value(const Value& sent);

}  // namespace trimtab
