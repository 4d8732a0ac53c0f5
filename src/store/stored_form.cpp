#include "store/stored_form.h"

#include "core/field_list.h"
#include "core/json.h"
#include "store/format_1.h"
#include "store/plain_json.h"

namespace trimtab {
namespace {

// In the order of Event::Body.
constexpr std::array<std::string_view, std::variant_size_v<Event::Body>> kKinds = {
    "configured",       "run_started",        "run_ended",         "heartbeat",
    "waiting",          "searcher_described", "trial_created",     "state_changed",
    "attempt_started",  "attempt_spawned",    "reported",          "remarked",
    "final_step_seen",  "halt_requested",     "attempt_ended",     "checkpoint_released",
    "host_troubled",    "attempt_delayed",    "checkpoint_copied", "files_checked",
    "files_used",       "files_released",     "step_judged",       "run_added",
    "standing_changed", "race_changed",       "declared"};

}  // namespace

// The names below are the stored format. A blank field is left out, so every default in these types must be blank.
// clang-format off
void fields(Of<Resources> auto& it, auto field) {
  field("gpus", it.gpus); field("cpus", it.cpus); field("memory_bytes", it.memory_bytes);
}
void fields(Of<Placement> auto& it, auto field) {
  field("host", it.host); field("gpus", it.gpus); field("resources", it.resources); field("executor", it.executor);
  field("apart", it.needs_transfer);
}
void fields(Of<Component> auto& it, auto field) { field("name", it.name); field("options", it.options); }
void fields(Of<Origin> auto& it, auto field) {
  field("parent", it.parent); field("replaces", it.replaces); field("checkpoint", it.checkpoint);
  field("step", it.step);
}
void fields(Of<Setting> auto& it, auto field) { field("assignment", it.assignment); field("in_file", it.in_file); }
void fields(Of<Configuration> auto& it, auto field) {
  field("experiment_id", it.experiment_id); field("spec", it.spec, kKeepTypes); field("seed", it.seed);
  field("meaning", it.meaning); field("code_dir", it.code_dir); field("folder", it.folder); field("file", it.file);
  field("settings", it.settings); field("overrides", it.overrides); field("former_executors", it.former_executors);
  field("hermetic", it.hermetic); field("sources", it.sources); field("space_since", it.space_since);
}

void fields(Of<Configured> auto& it, auto field) {
  field("configuration", it.configuration); field("accepted_changes", it.accepted_changes);
}
void fields(Of<RunStarted> auto& /*it*/, auto /*field*/) {}
void fields(Of<RunEnded> auto& it, auto field) { field("state", it.state); field("reason", it.reason); }
void fields(Of<Heartbeat> auto& /*it*/, auto /*field*/) {}
void fields(Of<Waiting> auto& it, auto field) { field("reason", it.reason); }
void fields(Of<SearcherDescribed> auto& it, auto field) { field("description", it.description); }
void fields(Of<ImportedFrom> auto& it, auto field) { field("origin", it.origin); field("label", it.label); }
void fields(Of<TrialCreated> auto& it, auto field) {
  field("source", it.source); field("params", it.params, kKeepTypes); field("origin", it.origin);
  field("reason", it.reason); field("imported", it.imported); field("comparable", it.comparable);
  field("offer", it.offer, kKeepTypes);
}
void fields(Of<Declaration> auto& it, auto field) {
  field("params", it.params, kKeepTypes); field("ranges", it.ranges, kKeepTypes); field("attributes", it.attributes);
  field("pruned", it.pruned);
}
void fields(Of<StateChanged> auto& it, auto field) {
  field("state", it.state); field("reason", it.reason); field("retries_used", it.retries_used);
  field("predicted_loss", it.predicted_loss);
}
void fields(Of<AttemptStarted> auto& it, auto field) {
  field("placement", it.placement); field("restore", it.restore); field("from_step", it.from_step);
  field("peers", it.peers); field("is_gang", it.is_gang);
}
void fields(Of<AttemptSpawned> auto& it, auto field) {
  field("pid", it.pid); field("node", it.node); field("rank", it.rank); field("meeting_point", it.meeting_point);
}
void fields(Of<AttemptDelayed> auto& it, auto field) { field("reason", it.reason); }
void fields(Of<HostTroubled> auto& it, auto field) { field("host", it.host); field("trouble", it.trouble); }
void fields(Of<CheckpointCopied> auto& it, auto field) { field("checkpoint", it.checkpoint); field("to", it.to); }
void fields(Of<Reported> auto& it, auto field) {
  field("attempt", it.attempt); field("step", it.step); field("metrics", it.metrics);
  field("checkpoint", it.checkpoint); field("checkpoint_bytes", it.checkpoint_bytes); field("decisive", it.decisive);
  field("final", it.final); field("unnumbered", it.unnumbered); field("provisional", it.provisional);
  field("off_curve", it.off_curve); field("surplus", it.surplus); field("restored", it.restored);
  field("new_pass", it.new_pass);
}
void fields(Of<StepJudged> auto& it, auto field) { field("step", it.step); }
void fields(Of<Remarked> auto& it, auto field) { field("text", it.text); field("from_agent", it.from_agent); }
void fields(Of<FinalStep> auto& it, auto field) { field("step", it.step); field("reason", it.reason); }
void fields(Of<Halt> auto& it, auto field) {
  field("then", it.then); field("reason", it.reason); field("predicted_loss", it.predicted_loss);
  field("step", it.step); field("starts_over", it.starts_over); field("judged", it.judged);
}
void fields(Of<AttemptEnd> auto& it, auto field) {
  field("outcome", it.outcome); field("reason", it.reason); field("exit_code", it.exit_code);
  field("stderr_tail", it.stderr_tail); field("unread_params", it.unread_params); field("left_files", it.left_files);
}
void fields(Of<CheckpointReleased> auto& it, auto field) { field("checkpoint", it.checkpoint); }
void fields(Of<FileRead> auto& it, auto field) {
  field("path", it.path); field("sha256", it.sha256); field("listed", it.listed); field("presumed", it.presumed);
  field("mixed", it.mixed); field("written", it.written);
}
void fields(Of<FileChange> auto& it, auto field) {
  field("path", it.path); field("created", it.created); field("foreign", it.foreign);
}
void fields(Of<ProjectFiles> auto& it, auto field) {
  field("reads", it.reads); field("private_paths", it.private_paths); field("checked", it.checked);
  field("is_mixed", it.is_mixed);
}
void fields(Of<FileUse> auto& it, auto field) { field("reads", it.reads); field("changes", it.changes); }
void fields(Of<FilesUsed> auto& it, auto field) { field("use", it.use); field("from_agent", it.from_agent); }
void fields(Of<FilesReleased> auto& /*it*/, auto /*field*/) {}
void fields(Of<RunRole> auto& it, auto field) {
  field("purpose", it.purpose); field("round", it.round); field("params", it.params, kKeepTypes);
}
void fields(Of<Win> auto& it, auto field) {
  field("first_round", it.first_round); field("ranks_as", it.ranks_as); field("squares", it.noise.squares);
  field("degrees", it.noise.degrees);
}
void fields(Of<Standing> auto& it, auto field) {
  field("reason", it.reason); field("skips_runs", it.skips_runs); field("expected", it.expected); field("win", it.win);
}
void fields(Of<Race> auto& it, auto field) {
  field("stage", it.stage); field("parameter", it.parameter); field("is_requested", it.is_requested);
  field("runs_limit", it.runs_limit); field("confirmations", it.confirmations); field("first_run", it.first_run);
  field("next_trial", it.next_trial); field("finalists", it.finalists); field("remaining", it.remaining);
  field("runs_agree", it.runs_agree); field("outcome", it.outcome); field("has_failed", it.has_failed);
}

void fields(Of<Series::PassSums> auto& it, auto field) {
  field("last", it.last); field("mean", it.mean); field("lowest", it.lowest); field("highest", it.highest);
}
void fields(Of<Series> auto& it, auto field) {
  field("metric", it.metric); field("step", it.step); field("provisional", it.provisional); field("final", it.final);
  field("went_back_from", it.went_back_from); field("resumed", it.resumed); field("count", it.count);
  field("sum", it.sum); field("lowest", it.lowest); field("highest", it.highest); field("unnumbered", it.unnumbered);
  field("passes", it.passes); field("pass_sums", it.pass_sums); field("furthest", it.furthest);
  field("usual_unnumbered", it.usual_unnumbered); field("resumed_passes", it.resumed_passes);
  field("setbacks", it.setbacks);
}
void fields(Of<Result> auto& it, auto field) {
  field("step", it.step); field("decision_step", it.decision_step); field("metrics", it.metrics);
  field("series", it.series); field("final", it.final); field("setbacks", it.setbacks); field("at_best", it.at_best);
}
void fields(Of<Checkpoint> auto& it, auto field) {
  field("id", it.id); field("step", it.step); field("bytes", it.bytes); field("surplus", it.surplus);
  field("result", it.result); field("hosts", it.hosts); field("uncollected", it.uncollected);
}
void fields(Of<Worker> auto& it, auto field) {
  field("placement", it.placement); field("pid", it.pid); field("node", it.node);
}
void fields(Of<Attempt> auto& it, auto field) {
  field("placement", it.placement); field("restore", it.restore); field("from_step", it.from_step);
  field("started", it.started); field("ended", it.ended); field("pid", it.pid); field("next_record", it.next_record);
  field("final_step", it.final_step); field("halt", it.halt); field("end", it.end); field("node", it.node);
  field("delay", it.delay); field("peers", it.peers); field("is_gang", it.is_gang);
  field("meeting_point", it.meeting_point); field("pruned", it.pruned);
}
void fields(Of<Trial> auto& it, auto field) {
  field("id", it.id); field("source", it.source); field("params", it.params, kKeepTypes); field("origin", it.origin);
  field("state", it.state); field("reason", it.reason); field("created", it.created); field("since", it.since);
  field("retries_used", it.retries_used); field("predicted_loss", it.predicted_loss); field("result", it.result);
  field("attempts", it.attempts); field("checkpoints", it.checkpoints); field("remarks", it.remarks);
  field("has_files", it.has_files); field("files_released", it.files_released); field("comparable", it.comparable);
  field("judged", it.judged); field("imported", it.imported); field("role", it.role); field("standing", it.standing);
  field("offer", it.offer, kKeepTypes); field("ranges", it.ranges, kKeepTypes); field("attributes", it.attributes);
}
void fields(Of<RunStatus> auto& it, auto field) {
  field("state", it.state); field("reason", it.reason); field("waiting", it.waiting); field("searcher", it.searcher);
  field("elapsed", it.elapsed); field("updated", it.updated); field("troubles", it.troubles); field("race", it.race);
}
void fields(Of<Digest::Tally> auto& it, auto field) { field("count", it.count); field("first", it.first); }
void fields(Of<NoEffect> auto& it, auto field) {
  field("parameter", it.parameter); field("never_read", it.never_read); field("trials", it.trials);
}
void fields(Of<Digest> auto& it, auto field) {
  field("by_state", it.by_state); field("best", it.best); field("live", it.live);
  field("any_feasible", it.any_feasible); field("without_objective", it.without_objective);
  field("with_nan", it.with_nan); field("with_remarks", it.with_remarks); field("no_effect", it.no_effect);
  field("any_result", it.any_result); field("ambiguous", it.ambiguous); field("runs_used", it.runs_used);
  field("live_runs", it.live_runs); field("defaults", it.defaults);
}
// clang-format on

static std::span<const std::string_view> names_of(RunState /*any*/) { return kRunStateNames; }
static std::span<const std::string_view> names_of(Race::Stage /*any*/) {
  static constexpr std::array<std::string_view, 4> kNames = {"over", "probing", "heats", "confirming"};
  return kNames;
}

namespace {

template <std::size_t... Kind>
Event::Body read_kind(std::size_t kind, const Value& stored, std::index_sequence<Kind...> /*all*/) {
  Event::Body body;
  ((kind == Kind ? read_value(stored, body.emplace<Kind>()) : void()), ...);
  return body;
}

}  // namespace

std::string_view kind_of(const Event::Body& body) { return kKinds.at(body.index()); }

Value stored_form(const Event::Body& body) {
  return std::visit([](const auto& alternative) { return write_value(alternative); }, body);
}

Event::Body event_from(std::string_view kind, const Value& stored) {
  Event::Body body = read_kind(position_of(kind, kKinds), stored, std::make_index_sequence<kKinds.size()>());
  // An upgraded journal keeps its old events.
  if (auto* created = std::get_if<TrialCreated>(&body); created != nullptr && !created->imported)
    created->imported = format_1::imported_from(created->reason);
  return body;
}

Trial trial_from_json(std::string_view text) {
  Trial trial;
  if (!PlainJsonReader(text).read_all(trial)) trial = trial_from(parse_json(text));
  return trial;
}

Value stored_form(const Trial& trial) { return write_value(trial); }
Trial trial_from(const Value& stored) { return read_as<Trial>(stored); }
Value stored_form_without_checkpoints(const Trial& trial) { return write_fields(trial, {.left_out = "checkpoints"}); }
Value stored_form(const Checkpoint& checkpoint) { return write_value(checkpoint); }
Checkpoint checkpoint_from(const Value& stored) { return read_as<Checkpoint>(stored); }
Value stored_form(const Digest& digest) { return write_value(digest); }
Digest digest_from(const Value& stored) { return read_as<Digest>(stored); }
Value stored_form(const RunStatus& status) { return write_value(status); }
RunStatus status_from(const Value& stored) { return read_as<RunStatus>(stored); }

}  // namespace trimtab
