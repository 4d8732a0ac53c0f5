#include "agent/protocol/wire.h"

#include <algorithm>
#include <array>

#include "core/field_list.h"
#include "core/json.h"
#include "os/error.h"

namespace trimtab {

static std::span<const std::string_view> names_of(Exit::Cause /*any*/) {
  static constexpr auto kCauses =
      std::to_array<std::string_view>({"exited", "signaled", "timed_out", "stopped", "lost", "not_started", "disk_full",
                                       "preempted", "host_trouble", "no_checkpoint"});
  return kCauses;
}

}  // namespace trimtab

namespace trimtab::wire {
namespace {

// Marks a path, an argument or a variable in a field list, or a vector of them. These need not be UTF-8, and one that
// is not is written as a list of bytes.
template <typename T>
struct AsBytes {
  T& item;

  [[nodiscard]] bool is_blank() const { return item.empty(); }
};
template <typename T>
AsBytes(T&) -> AsBytes<T>;

template <typename T>
Value to_value(AsBytes<T> field) {
  T& item = field.item;
  if constexpr (Of<T, NamedText>) {
    return Value::list({item.name, to_value(AsBytes{item.text})});
  } else {
    Value list = Value::list();
    if constexpr (Of<T, std::string>) {
      if (std::ranges::all_of(item, [](unsigned char byte) { return byte < 0x80; }) || valid_utf8(item) == item)
        return item;
      for (const char byte : item) list.push(static_cast<unsigned char>(byte));
    } else {
      for (const auto& element : item) list.push(to_value(AsBytes{element}));
    }
    return list;
  }
}

template <typename T>
void from_value(const Value& value, AsBytes<T> field) {
  T& item = field.item;
  if constexpr (Of<T, NamedText>) {
    if (value.as_list().size() != 2) throw FormatError("expected a name and a text");
    item.name = value.as_list()[0].as_string();
    from_value(value.as_list()[1], AsBytes{item.text});
  } else if constexpr (Of<T, std::string>) {
    if (!value.is_list()) return void(item = value.string_or_empty());
    for (const Value& byte : value.as_list()) item.push_back(static_cast<char>(byte.as_int()));
  } else {
    for (const Value& element : value.items()) from_value(element, AsBytes{item.emplace_back()});
  }
}

// The names in this file are the protocol, and the spool's format. A blank field is left out unless it is required.
// clang-format off
struct WireLists {
  static void list(Of<AttemptKey> auto& it, auto field) {
    field("trial", it.trial, kRequired); field("attempt", it.attempt, kRequired); field("rank", it.rank);
  }
  static void list(Of<FileRead> auto& it, auto field) {
    field("path", it.path, kRequired); field("sha256", it.sha256); field("listed", it.listed);
    field("presumed", it.presumed); field("written", it.written);
  }
  static void list(Of<FileChange> auto& it, auto field) {
    field("path", it.path, kRequired); field("created", it.created); field("foreign", it.foreign);
  }
  static void list(Of<FolderPlan> auto& it, auto field) {
    field("since", it.since); field("project", AsBytes{it.project}); field("snapshot", AsBytes{it.snapshot});
    field("copy", AsBytes{it.copy}); field("mentions", AsBytes{it.mentions}); field("hermetic", it.hermetic);
    field("in_place", it.in_place); field("counts_reads", it.counts_reads); field("shared", AsBytes{it.shared});
    field("uncounted", AsBytes{it.uncounted}); field("private", it.private_paths);
  }
  static void list(Of<Launch> auto& it, auto field) {
    field("argv", AsBytes{it.argv}, kRequired); field("prefers_bash", it.prefers_bash); field("env", AsBytes{it.env});
    field("env_defaults", AsBytes{it.env_defaults}); field("working_dir", AsBytes{it.working_dir});
    field("folder", it.folder); field("discard_files", it.discard_files); field("params", it.params, kKeepTypes);
    field("files", AsBytes{it.files}); field("patterns", AsBytes{it.metric_patterns});
    field("decide_at", it.decision_steps.at); field("decide_first", it.decision_steps.first, kRequired);
    field("decide_every", it.decision_steps.every, kRequired); field("restore", it.restore);
    field("restore_step", it.restore_step, kRequired); field("time_limit", it.time_limit);
    field("grace", it.grace, kRequired); field("log_bytes", it.log_bytes, kRequired); field("placed", it.placed);
    field("outputs", it.outputs); field("in_gang", it.in_gang); field("shared_cards", it.shared_cards);
    field("protocols", it.protocols.names); field("decisive_metrics", it.decisive_metrics);
    field("experiment_id", it.experiment_id); field("checkpoints_in_params", it.checkpoints_in_params);
  }

  // ---- To the agent
  static void list(Of<Hello> auto& it, auto field) {
    field("version", it.version, kRequired); field("experiment", it.experiment_id, kRequired);
    field("env", AsBytes{it.env}); field("options", it.options); field("want_gpus", it.want_gpus);
    field("own_env", it.own_env); field("patience", it.patience);
  }
  static void list(Of<Dismiss> auto& it, auto field) { field("at_once", it.at_once); field("vacate", it.vacate); }
  static void list(Of<Ping> auto& /*it*/, auto /*field*/) {}
  static void list(Of<StartAttempt> auto& it, auto field) {
    list(it.key, field); field("from", it.from, kRequired); field("launch", it.launch, kRequired);
  }
  static void list(Of<Proceed> auto& it, auto field) { list(it.key, field); field("index", it.index, kRequired); }
  static void list(Of<ReleaseAttempt> auto& it, auto field) { list(it.key, field); }
  static void list(Of<DropCheckpoint> auto& it, auto field) { field("checkpoint", it.id, kRequired); }

  // ---- From the agent
  static void list(Of<Gpu> auto& it, auto field) { field("id", it.id, kRequired); field("used_by", it.used_by); }
  static void list(Of<HostFacts> auto& it, auto field) {
    field("name", it.name, kRequired); field("cpus", it.cpus, kRequired); field("memory", it.memory_bytes, kRequired);
    field("gpus", it.gpus); field("gpu_note", it.gpu_note);
  }
  static void list(Of<Welcome> auto& it, auto field) {
    std::int64_t version = kVersion;  // the agent has compared the versions already, so readers drop this
    field("version", version); field("host", it.host, kRequired); field("home", AsBytes{it.home}, kRequired);
    field("held", it.held); field("checkpoints", it.checkpoints);
  }
  static void list(Of<Pong> auto& it, auto field) { field("time", it.time, kRequired); field("leaving", it.leaving); }
  static void list(Of<Refusal> auto& it, auto field) {
    field("reason", it.reason, kRequired); field("errno", it.error_code, kRequired);
  }

  // ---- The spool
  static void list(Of<SpoolHeader> auto& it, auto field) {
    field("spool", it.format); field("experiment", it.experiment_id, kRequired);
    field("working_dir", AsBytes{it.working_dir}, kRequired); field("grace", it.grace, kRequired);
    field("placed", it.placed);
  }
  // The fields of a record's body stand beside the record's own.
  static void list(Of<AttemptRecord> auto& it, auto field) {
    list(it.key, field); field("index", it.index, kRequired); field("time", it.time, kRequired);
    std::visit([&field](auto& body) { list(body, field); }, it.body);
  }
  static void list(Of<Spawned> auto& it, auto field) {
    field("pid", it.pid, kRequired); field("meeting_point", it.meeting_point);
  }
  // `to_value` and `record_from_value` add the metrics, which they move to spare a copy, and the checkpoint.
  static void list(Of<Report> auto& it, auto field) {
    field("step", it.step); field("waits", it.awaits_verdict); field("final", it.final);
    field("provisional", it.provisional); field("restored", it.restored); field("new_pass", it.new_pass);
  }
  static void list(Of<Remark> auto& it, auto field) { field("text", it.text, kRequired); }
  static void list(Of<Exit> auto& it, auto field) {
    field("cause", it.cause, kRequired); field("code", it.code, kRequired); field("detail", it.detail);
    field("stderr", it.stderr_tail); field("params_read", it.params_read); field("left_files", it.left_files);
  }
  static void list(Of<FileUse> auto& it, auto field) { field("reads", it.reads); field("changes", it.changes); }
  static void list(Of<Declaration> auto& it, auto field) {
    field("params", it.params, kKeepTypes); field("ranges", it.ranges, kKeepTypes); field("attributes", it.attributes);
    field("pruned", it.pruned);
  }
};
// clang-format on

// The `type` of each alternative of a variant, in its order. The empty one is for the variant that is nested in it.
using Types = std::span<const std::string_view>;
constexpr auto kToAgentTypes = std::to_array<std::string_view>({"hello", "dismiss", "ping", ""});
constexpr auto kCommandTypes = std::to_array<std::string_view>({"start", "stop", "proceed", "release", "drop"});
constexpr auto kFromAgentTypes = std::to_array<std::string_view>({"welcome", "host", "", "pong", "refusal"});
constexpr auto kRecordTypes =
    std::to_array<std::string_view>({"spawned", "report", "remark", "exit", "files", "declaration"});

Value with_type(std::string_view type, Value message) {
  if (!type.empty()) message.as_map().insert(message.as_map().begin(), {"type", type});
  return message;
}

// The variant with a blank value of the alternative that the message's `type` names.
template <typename... Alternatives>
void choose_alternative(const Value& message, Types types, std::variant<Alternatives...>& variant) {
  const std::string& type = message.at("type").as_string();
  auto found = std::ranges::find(types, type);
  if (found == types.end()) found = std::ranges::find(types, "");
  if (found == types.end()) throw FormatError("unknown message '" + printable(type) + "'");
  auto position = types.begin();
  ((position++ == found ? void(variant.template emplace<Alternatives>()) : void()), ...);
}

Value write_message(const auto& message) { return write_fields<WireLists>(message); }
void read_message(Value& value, auto& message) { read_value<WireLists>(value, message); }

Value write_message(const Hello& hello) {
  Value value = write_fields<WireLists>(hello);
  if (!hello.known) return value;
  Value trials = Value::list();
  for (const auto& [trial, live] : hello.known->live) trials.push(Value::list({trial, live.attempts, live.placed}));
  value.set("known", Value::map({{"next_trial", hello.known->next_trial}, {"live", std::move(trials)}}));
  Value runs = Value::list();
  for (const auto& [trial, last] : hello.known->last_runs) runs.push(run_id(trial, last));
  if (!runs.items().empty()) value.find("known")->set("last_runs", std::move(runs));
  return value;
}

void read_message(Value& value, Hello& hello) {
  hello.version = value.at("version").as_int();
  if (hello.version != kVersion) return;
  read_value<WireLists>(value, hello);
  if (value["known"].is_null()) return;
  hello.known = {.next_trial = value["known"].at("next_trial").as_int()};
  for (const Value& run : value["known"]["last_runs"].items())
    hello.known->last_runs[trial_of(run.as_int())] = run_number(run.as_int());
  for (const Value& live : value["known"]["live"].items()) {
    const Value::List& numbers = live.items();
    if (numbers.size() != 3) throw FormatError("a live trial is not three numbers");
    hello.known->live[numbers[0].as_int()] = {numbers[1].as_int(), numbers[2].as_int()};
  }
}

Value write_message(const StopAttempt& stop) {
  Value value = write_fields<WireLists>(stop.key);
  if (stop.when == StopAttempt::When::kWithSignal) value.set("signal", true);
  if (stop.when == StopAttempt::When::kUndecided) value.set("undecided", true);
  if (stop.when == StopAttempt::When::kAtStep) value.set("step", stop.step);
  return value;
}

void read_message(Value& value, StopAttempt& stop) {
  read_value<WireLists>(value, stop.key);
  if (value["undecided"].is_true()) stop.when = StopAttempt::When::kUndecided;
  if (value["signal"].is_true()) stop.when = StopAttempt::When::kWithSignal;
  if (const auto step = value["step"].maybe_int()) stop = {stop.key, StopAttempt::When::kAtStep, *step};
}

Value write_message(const AttemptRecord& record) { return wire::to_value(record); }
void read_message(Value& value, AttemptRecord& record) { record = record_from_value(std::move(value)); }

Value write_message(const AgentCommand& command);
void read_message(Value& value, AgentCommand& command);

Value write_variant(Types types, const auto& variant) {
  return with_type(types[variant.index()], std::visit([](const auto& one) { return write_message(one); }, variant));
}

template <typename Variant>
Variant read_variant(Types types, Value value) {
  Variant variant;
  choose_alternative(value, types, variant);
  std::visit([&value](auto& one) { read_message(value, one); }, variant);
  return variant;
}

Value write_message(const AgentCommand& command) { return write_variant(kCommandTypes, command); }
void read_message(Value& value, AgentCommand& command) {
  command = read_variant<AgentCommand>(kCommandTypes, std::move(value));
}

}  // namespace

void throw_refusal(const Refusal& refusal) {
  if (refusal.error_code != 0) throw os::Error(refusal.reason, refusal.error_code);
  throw InputError(refusal.reason);
}

std::string encode_spool_header(const SpoolHeader& header) {
  return to_json(write_fields<WireLists>(header, {.with_blanks = true}));
}

SpoolHeader decode_spool_header(std::string_view line) {
  const Value value = parse_json(line);
  const std::int64_t format = value.at("spool").as_int();
  return format == kSpoolFormat ? read_as<SpoolHeader, WireLists>(value) : SpoolHeader{.format = format};
}

std::string encode_plan(const FolderPlan& plan) { return to_json(write_fields<WireLists>(plan)); }
FolderPlan decode_plan(std::string_view text) { return read_as<FolderPlan, WireLists>(parse_json(text)); }

Value to_value(AttemptRecord record) {
  Value value = with_type(kRecordTypes.at(record.body.index()), write_fields<WireLists>(record));
  auto* report = std::get_if<Report>(&record.body);
  if (report == nullptr) return value;
  value.set("metrics", std::move(report->metrics));
  if (report->checkpoint) {
    value.set("checkpoint", report->checkpoint->id);
    value.set("bytes", report->checkpoint->bytes);
  }
  return value;
}

AttemptRecord record_from_value(Value value) {
  AttemptRecord record;
  choose_alternative(value, kRecordTypes, record.body);
  read_value<WireLists>(value, record);
  if (auto* report = std::get_if<Report>(&record.body)) {
    if (Value* metrics = value.find("metrics")) report->metrics = std::move(*metrics);
    if (const Value* id = value.find("checkpoint")) report->checkpoint = {id->as_string(), value.at("bytes").as_int()};
  }
  return record;
}

std::string encode(const ToAgent& message) { return to_json(write_variant(kToAgentTypes, message)); }
std::string encode(const FromAgent& message) { return to_json(write_variant(kFromAgentTypes, message)); }
ToAgent decode_to_agent(std::string_view line) { return read_variant<ToAgent>(kToAgentTypes, parse_json(line)); }
FromAgent decode_from_agent(std::string_view line) {
  return read_variant<FromAgent>(kFromAgentTypes, parse_json(line));
}

}  // namespace trimtab::wire
