#include "agent/protocol/wire.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/json.h"
#include "core/json_types.h"
#include "os/error.h"

namespace trimtab::wire {
namespace {

// In the order of Exit::Cause.
constexpr std::array<std::string_view, 10> kCauses = {"exited",       "signaled",     "timed_out", "stopped",
                                                      "lost",         "not_started",  "disk_full", "preempted",
                                                      "host_trouble", "no_checkpoint"};

constexpr std::array kPlanTexts = {std::pair{"project", &FolderPlan::project},
                                   std::pair{"snapshot", &FolderPlan::snapshot}, std::pair{"copy", &FolderPlan::copy},
                                   std::pair{"mentions", &FolderPlan::mentions}};
constexpr std::array kPlanFlags = {std::pair{"hermetic", &FolderPlan::hermetic},
                                   std::pair{"in_place", &FolderPlan::in_place},
                                   std::pair{"counts_reads", &FolderPlan::counts_reads}};

template <typename Item, typename Convert>
Value list_from(const std::vector<Item>& items, Convert convert) {
  Value::List list;
  list.reserve(items.size());
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

template <typename Convert>
auto vector_from(const Value& list, Convert convert) {
  std::vector<decltype(convert(list))> items;
  items.reserve(list.items().size());
  for (const Value& item : list.items()) items.push_back(convert(item));
  return items;
}

Value named_to_value(const std::vector<NamedText>& texts) {
  return list_from(texts, [](const NamedText& named) { return Value::list({named.name, bytes_to_value(named.text)}); });
}

std::vector<NamedText> named_from_value(const Value& list) {
  return vector_from(list, [](const Value& pair) {
    if (pair.as_list().size() != 2) throw FormatError("expected a name and a text");
    return NamedText{.name = pair.as_list()[0].as_string(), .text = bytes_from_value(pair.as_list()[1])};
  });
}

Value message_of(const char* type, AttemptKey key) {
  Value::Map members;
  members.reserve(10);
  members.push_back({"type", type});
  members.push_back({"trial", key.trial});
  members.push_back({"attempt", key.attempt});
  if (key.rank != 0) members.push_back({"rank", key.rank});
  return members;
}

AttemptKey key_from(const Value& value) {
  return {value.at("trial").as_int(), value.at("attempt").as_int(), value["rank"].maybe_int().value_or(0)};
}

[[noreturn]] void unknown_type(const std::string& type) {
  throw FormatError("unknown message '" + printable(type) + "'");
}

Value change_to_value(const FileChange& change) {
  return Value::map({{"path", change.path}, {"created", change.created}, {"foreign", change.foreign}});
}

FileChange change_from_value(const Value& value) {
  return {value.at("path").as_string(), value["created"].is_true(), value["foreign"].is_true()};
}

// ---- To the agent

Value launch_to_value(const Launch& launch) {
  const DecisionSteps& steps = launch.decision_steps;
  return Value::map({{"argv", list_from(launch.argv, bytes_to_value)},
                     {"prefers_bash", launch.prefers_bash},
                     {"env", named_to_value(launch.env)},
                     {"env_defaults", named_to_value(launch.env_defaults)},
                     {"working_dir", bytes_to_value(launch.working_dir)},
                     {"folder", to_value(launch.folder)},
                     {"discard_files", launch.discard_files},
                     {"params", launch.params},
                     {"params_types", types_lost_in_json(launch.params)},
                     {"files", named_to_value(launch.files)},
                     {"patterns", named_to_value(launch.metric_patterns)},
                     {"decide_at", Value::list_of(steps.at)},
                     {"decide_first", steps.first},
                     {"decide_every", steps.every},
                     {"restore", launch.restore},
                     {"restore_step", launch.restore_step},
                     {"time_limit", launch.time_limit},
                     {"grace", launch.grace},
                     {"log_bytes", launch.log_bytes},
                     {"placed", launch.placed},
                     {"outputs", Value::list_of(launch.outputs)},
                     {"in_gang", launch.in_gang},
                     {"shared_cards", launch.shared_cards},
                     {"protocols", Value::list_of(launch.protocols.names)},
                     {"decisive_metrics", Value::list_of(launch.decisive_metrics)},
                     {"experiment_id", launch.experiment_id},
                     {"checkpoints_in_params", launch.checkpoints_in_params}});
}

Launch launch_from_value(const Value& value) {
  return {.argv = vector_from(value.at("argv"), bytes_from_value),
          .env = named_from_value(value["env"]),
          .env_defaults = named_from_value(value["env_defaults"]),
          .working_dir = bytes_from_value(value["working_dir"]),
          .folder = folder_plan_from_value(value["folder"]),
          .discard_files = value["discard_files"].is_true(),
          .params = typed_member(value, "params"),
          .files = named_from_value(value["files"]),
          .metric_patterns = named_from_value(value["patterns"]),
          .decisive_metrics = value["decisive_metrics"].strings(),
          .decision_steps = {.at = vector_from(value["decide_at"], [](const Value& step) { return step.as_int(); }),
                             .first = value.at("decide_first").as_int(),
                             .every = value.at("decide_every").as_int()},
          .restore = value["restore"].string_or_empty(),
          .restore_step = value.at("restore_step").as_int(),
          .time_limit = value["time_limit"].maybe_int(),
          .grace = value.at("grace").as_int(),
          .log_bytes = value.at("log_bytes").as_int(),
          .outputs = value["outputs"].strings(),
          .protocols = {value["protocols"].strings()},
          .experiment_id = value["experiment_id"].string_or_empty(),
          .checkpoints_in_params = value["checkpoints_in_params"].is_true(),
          .in_gang = value["in_gang"].is_true(),
          .shared_cards = value["shared_cards"].maybe_int().value_or(0),
          .prefers_bash = value["prefers_bash"].is_true(),
          .placed = value["placed"].maybe_int().value_or(0)};
}

Value known_to_value(const KnownAttempts& known) {
  Value trials = Value::list();
  for (const auto& [trial, live] : known.live) trials.push(Value::list({trial, live.attempts, live.placed}));
  return Value::map({{"next_trial", known.next_trial}, {"live", std::move(trials)}});
}

KnownAttempts known_from_value(const Value& value) {
  KnownAttempts known{.next_trial = value.at("next_trial").as_int()};
  for (const Value& live : value["live"].items()) {
    const auto& numbers = live.items();
    if (numbers.size() != 3) throw FormatError("a live trial is not three numbers");
    known.live[numbers[0].as_int()] = {numbers[1].as_int(), numbers[2].as_int()};
  }
  return known;
}

Value value_of(const Hello& hello) {
  return Value::map({{"type", "hello"},
                     {"version", hello.version},
                     {"experiment", hello.experiment_id},
                     {"env", list_from(hello.env, bytes_to_value)},
                     {"options", hello.options},
                     {"want_gpus", hello.want_gpus},
                     {"own_env", hello.own_env},
                     {"patience", hello.patience},
                     {"known", hello.known ? known_to_value(*hello.known) : Value()}});
}

Hello hello_from_value(const Value& value) {
  if (const std::int64_t version = value.at("version").as_int(); version != kVersion) return {.version = version};
  return {.experiment_id = value.at("experiment").as_string(),
          .env = vector_from(value["env"], bytes_from_value),
          .options = value["options"],
          .want_gpus = value["want_gpus"].is_true(),
          .own_env = value["own_env"].is_true(),
          .patience = value["patience"].maybe_int().value_or(0),
          .known = value["known"].is_null() ? std::nullopt : std::optional(known_from_value(value["known"]))};
}

Value value_of(const Dismiss& dismiss) {
  return Value::map({{"type", "dismiss"}, {"at_once", dismiss.at_once}, {"vacate", dismiss.vacate}});
}
Value value_of(const Ping& /*ping*/) { return Value::map({{"type", "ping"}}); }
Value value_of(const ReleaseAttempt& release) { return message_of("release", release.key); }
Value value_of(const DropCheckpoint& drop) { return Value::map({{"type", "drop"}, {"checkpoint", drop.id}}); }

Value value_of(const StopAttempt& stop) {
  Value value = message_of("stop", stop.key);
  if (stop.when == StopAttempt::When::kWithSignal) value.set("signal", true);
  if (stop.when == StopAttempt::When::kUndecided) value.set("undecided", true);
  if (stop.when == StopAttempt::When::kAtStep) value.set("step", stop.step);
  return value;
}

StopAttempt stop_from_value(const Value& value) {
  using When = StopAttempt::When;
  if (const auto step = value["step"].maybe_int()) return {key_from(value), When::kAtStep, *step};
  if (value["signal"].is_true()) return {key_from(value), When::kWithSignal};
  return {key_from(value), value["undecided"].is_true() ? When::kUndecided : When::kNow};
}

Value value_of(const Proceed& proceed) {
  Value value = message_of("proceed", proceed.key);
  value.set("index", proceed.index);
  return value;
}

Value value_of(const StartAttempt& start) {
  Value value = message_of("start", start.key);
  value.set("from", start.from);
  value.set("launch", launch_to_value(start.launch));
  return value;
}

Value value_of(const AgentCommand& command) {
  return std::visit([](const auto& one) { return value_of(one); }, command);
}

// ---- From the agent

Value value_of(const HostFacts& host) {
  const auto gpu_to_value = [](const Gpu& gpu) { return Value::map({{"id", gpu.id}, {"used_by", gpu.used_by}}); };
  return Value::map({{"type", "host"},
                     {"name", host.name},
                     {"cpus", host.cpus},
                     {"memory", host.memory_bytes},
                     {"gpus", list_from(host.gpus, gpu_to_value)},
                     {"gpu_note", host.gpu_note}});
}

HostFacts host_from_value(const Value& value) {
  const auto gpu_from_value = [](const Value& gpu) {
    return Gpu{.id = gpu.at("id").as_string(), .used_by = gpu["used_by"].string_or_empty()};
  };
  return {.name = value.at("name").as_string(),
          .cpus = value.at("cpus").as_number(),
          .memory_bytes = value.at("memory").as_int(),
          .gpus = vector_from(value["gpus"], gpu_from_value),
          .gpu_note = value["gpu_note"].string_or_empty()};
}

Value value_of(const Welcome& welcome) {
  const auto key_to_value = [](AttemptKey key) {
    return Value::map({{"trial", key.trial}, {"attempt", key.attempt}, {"rank", key.rank}});
  };
  return Value::map({{"type", "welcome"},
                     {"version", kVersion},
                     {"host", value_of(welcome.host)},
                     {"home", bytes_to_value(welcome.home)},
                     {"held", list_from(welcome.held, key_to_value)},
                     {"checkpoints", Value::list_of(welcome.checkpoints)}});
}

Value value_of(const Pong& pong) {
  return Value::map({{"type", "pong"}, {"time", pong.time}, {"leaving", pong.leaving}});
}

Value value_of(const Refusal& refusal) {
  return Value::map({{"type", "refusal"}, {"reason", refusal.reason}, {"errno", refusal.error_code}});
}

Value value_of(const AttemptRecord& record) { return to_value(record); }

void add_body(Value& value, const Spawned& spawned) {
  value.set("pid", spawned.pid);
  if (!spawned.meeting_point.empty()) value.set("meeting_point", spawned.meeting_point);
}

void add_body(Value& value, const Remark& remark) { value.set("text", remark.text); }

void add_body(Value& value, Report& report) {
  if (report.step) value.set("step", *report.step);
  value.set("metrics", std::move(report.metrics));
  if (report.checkpoint) {
    value.set("checkpoint", report.checkpoint->id);
    value.set("bytes", report.checkpoint->bytes);
  }
  if (report.awaits_verdict) value.set("waits", true);
  if (report.final) value.set("final", true);
  if (report.provisional) value.set("provisional", true);
  if (report.restored) value.set("restored", true);
  if (report.new_pass) value.set("new_pass", true);
}

void add_body(Value& value, const Exit& exit) {
  value.set("cause", kCauses.at(static_cast<std::size_t>(exit.cause)));
  value.set("code", exit.code);
  if (!exit.detail.empty()) value.set("detail", exit.detail);
  if (!exit.stderr_tail.empty()) value.set("stderr", exit.stderr_tail);
  if (!exit.params_read.empty()) value.set("params_read", Value::list_of(exit.params_read));
  if (exit.left_files) value.set("left_files", true);
}

void add_body(Value& value, const FileUse& use) {
  value.set("reads", list_from(use.reads, [](const FileRead& read) {
              return Value::map({{"path", read.path},
                                 {"sha256", read.sha256},
                                 {"listed", read.listed},
                                 {"presumed", read.presumed},
                                 {"written", read.written}});
            }));
  value.set("changes", list_from(use.changes, change_to_value));
}

FileUse file_use_from_value(const Value& value) {
  const auto read_from_value = [](const Value& read) {
    return FileRead{read.at("path").as_string(),
                    read["sha256"].string_or_empty(),
                    read["listed"].is_true(),
                    read["presumed"].is_true(),
                    false,
                    read["written"].is_true()};
  };
  return {vector_from(value["reads"], read_from_value), vector_from(value["changes"], change_from_value)};
}

Report report_from_value(Value& value) {
  Report report{.step = value["step"].maybe_int(),
                .awaits_verdict = value["waits"].is_true(),
                .final = value["final"].is_true(),
                .provisional = value["provisional"].is_true(),
                .restored = value["restored"].is_true(),
                .new_pass = value["new_pass"].is_true()};
  if (Value* metrics = value.find("metrics")) report.metrics = std::move(*metrics);
  if (const Value* id = value.find("checkpoint")) report.checkpoint = {id->as_string(), value.at("bytes").as_int()};
  return report;
}

Exit exit_from_value(const Value& value) {
  const auto* const cause = std::ranges::find(kCauses, value.at("cause").as_string());
  if (cause == kCauses.end()) throw FormatError("unknown cause of an exit");
  return {.cause = static_cast<Exit::Cause>(cause - kCauses.begin()),
          .code = value.at("code").as_int(),
          .detail = value["detail"].string_or_empty(),
          .stderr_tail = value["stderr"].string_or_empty(),
          .params_read = value["params_read"].strings(),
          .left_files = value["left_files"].is_true()};
}

}  // namespace

void throw_refusal(const Refusal& refusal) {
  if (refusal.error_code != 0) throw os::Error(refusal.reason, refusal.error_code);
  throw InputError(refusal.reason);
}

Value bytes_to_value(const std::string& bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; }) || valid_utf8(bytes) == bytes) {
    return bytes;
  }
  Value list = Value::list();
  for (const char byte : bytes) list.push(static_cast<unsigned char>(byte));
  return list;
}

std::string bytes_from_value(const Value& value) {
  if (!value.is_list()) return value.string_or_empty();
  std::string bytes;
  for (const Value& byte : value.as_list()) bytes.push_back(static_cast<char>(byte.as_int()));
  return bytes;
}

// It comes with every trial, so what is not set is left out.
Value to_value(const FolderPlan& plan) {
  Value value = Value::map({{"since", plan.since}});
  const auto add = [&value](std::string_view name, bool is_set, const auto& make) {
    if (is_set) value.set(name, make());
  };
  for (const auto& [name, text] : kPlanTexts)
    add(name, !(plan.*text).empty(), [&] { return bytes_to_value(plan.*text); });
  for (const auto& [name, flag] : kPlanFlags) add(name, plan.*flag, [] { return true; });
  add("shared", !plan.shared.empty(), [&] { return list_from(plan.shared, bytes_to_value); });
  add("uncounted", !plan.uncounted.empty(), [&] { return list_from(plan.uncounted, bytes_to_value); });
  add("private", !plan.private_paths.empty(), [&] { return list_from(plan.private_paths, change_to_value); });
  return value;
}

FolderPlan folder_plan_from_value(const Value& value) {
  FolderPlan plan{.since = value["since"].maybe_int().value_or(0),
                  .shared = vector_from(value["shared"], bytes_from_value),
                  .uncounted = vector_from(value["uncounted"], bytes_from_value),
                  .private_paths = vector_from(value["private"], change_from_value)};
  for (const auto& [name, text] : kPlanTexts) plan.*text = bytes_from_value(value[name]);
  for (const auto& [name, flag] : kPlanFlags) plan.*flag = value[name].is_true();
  return plan;
}

Value to_value(AttemptRecord record) {
  constexpr std::array kTypes = {"spawned", "report", "remark", "exit", "files"};
  Value value = message_of(kTypes.at(record.body.index()), record.key);
  value.set("index", record.index);
  value.set("time", record.time);
  std::visit([&](auto& body) { add_body(value, body); }, record.body);
  return value;
}

AttemptRecord record_from_value(Value value) {
  const auto record = [&](auto body) {
    return AttemptRecord{key_from(value), value.at("index").as_int(), value.at("time").as_int(), std::move(body)};
  };
  const std::string& type = value.at("type").as_string();
  if (type == "report") return record(report_from_value(value));
  if (type == "spawned") return record(Spawned{value.at("pid").as_int(), value["meeting_point"].string_or_empty()});
  if (type == "remark") return record(Remark{value.at("text").as_string()});
  if (type == "files") return record(file_use_from_value(value));
  if (type == "exit") return record(exit_from_value(value));
  unknown_type(type);
}

std::string encode(const ToAgent& message) {
  return to_json(std::visit([](const auto& one) { return value_of(one); }, message));
}

std::string encode(const FromAgent& message) {
  return to_json(std::visit([](const auto& one) { return value_of(one); }, message));
}

ToAgent decode_to_agent(std::string_view line) {
  const Value value = parse_json(line);
  const std::string& type = value.at("type").as_string();
  if (type == "hello") return hello_from_value(value);
  if (type == "dismiss") return Dismiss{value["at_once"].is_true(), value["vacate"].is_true()};
  if (type == "ping") return Ping{};
  if (type == "start")
    return StartAttempt{key_from(value), value.at("from").as_int(), launch_from_value(value.at("launch"))};
  if (type == "stop") return stop_from_value(value);
  if (type == "proceed") return Proceed{key_from(value), value.at("index").as_int()};
  if (type == "release") return ReleaseAttempt{key_from(value)};
  if (type == "drop") return DropCheckpoint{value.at("checkpoint").as_string()};
  unknown_type(type);
}

FromAgent decode_from_agent(std::string_view line) {
  Value value = parse_json(line);
  const std::string& type = value.at("type").as_string();
  if (type == "host") return host_from_value(value);
  if (type == "pong") return Pong{value.at("time").as_int(), value["leaving"].is_true()};
  if (type == "refusal") return Refusal{value.at("reason").as_string(), static_cast<int>(value.at("errno").as_int())};
  if (type != "welcome") return record_from_value(std::move(value));
  return Welcome{.host = host_from_value(value.at("host")),
                 .home = bytes_from_value(value.at("home")),
                 .held = vector_from(value["held"], key_from),
                 .checkpoints = value["checkpoints"].strings()};
}

}  // namespace trimtab::wire
