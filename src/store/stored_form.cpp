#include "store/stored_form.h"

#include <algorithm>
#include <type_traits>

#include "core/error.h"
#include "core/json_types.h"

namespace trimtab {
namespace {

// In the order of Event::Body.
constexpr std::array<std::string_view, std::variant_size_v<Event::Body>> kKinds = {
    "configured",      "run_started",        "run_ended",         "heartbeat",
    "waiting",         "searcher_described", "trial_created",     "state_changed",
    "attempt_started", "attempt_spawned",    "reported",          "remarked",
    "final_step_seen", "halt_requested",     "attempt_ended",     "checkpoint_released",
    "host_troubled",   "attempt_delayed",    "checkpoint_copied", "files_checked",
    "files_used",      "files_released",     "step_judged"};

// Each type lists its fields once, for both reading and writing. The names are the stored format.
// A field that is zero or empty is left out, so every default in these types must be zero or empty.
template <typename T, typename Is>
concept Of = std::same_as<std::remove_const_t<T>, Is>;

#define FIELD(name) field(#name, it.name)
// clang-format off
void fields(Of<Resources> auto& it, auto field) { FIELD(gpus); FIELD(cpus); FIELD(memory_bytes); }
void fields(Of<Placement> auto& it, auto field) {
  FIELD(host); FIELD(gpus); FIELD(resources); FIELD(executor); FIELD(apart);
}
void fields(Of<Component> auto& it, auto field) { FIELD(name); FIELD(options); }
void fields(Of<Origin> auto& it, auto field) { FIELD(parent); FIELD(replaces); FIELD(checkpoint); FIELD(step); }
void fields(Of<Setting> auto& it, auto field) { FIELD(assignment); FIELD(in_file); }
void fields(Of<Configuration> auto& it, auto field) {
  FIELD(experiment_id); FIELD(spec); FIELD(seed); FIELD(meaning); FIELD(code_dir); FIELD(folder); FIELD(file);
  FIELD(settings); FIELD(overrides); FIELD(former_executors); FIELD(hermetic);
}

void fields(Of<Configured> auto& it, auto field) { FIELD(configuration); FIELD(accepted_changes); }
void fields(Of<RunStarted> auto& /*it*/, auto /*field*/) {}
void fields(Of<RunEnded> auto& it, auto field) { FIELD(state); FIELD(reason); }
void fields(Of<Heartbeat> auto& /*it*/, auto /*field*/) {}
void fields(Of<Waiting> auto& it, auto field) { FIELD(reason); }
void fields(Of<SearcherDescribed> auto& it, auto field) { FIELD(description); }
void fields(Of<TrialCreated> auto& it, auto field) {
  FIELD(source); FIELD(params); FIELD(origin); FIELD(reason); FIELD(comparable);
}
void fields(Of<StateChanged> auto& it, auto field) {
  FIELD(state); FIELD(reason); FIELD(retries_used); FIELD(predicted_loss);
}
void fields(Of<AttemptStarted> auto& it, auto field) {
  FIELD(placement); FIELD(restore); FIELD(from_step); FIELD(peers); FIELD(is_gang);
}
void fields(Of<AttemptSpawned> auto& it, auto field) { FIELD(pid); FIELD(node); FIELD(rank); FIELD(meeting_point); }
void fields(Of<AttemptDelayed> auto& it, auto field) { FIELD(reason); }
void fields(Of<HostTroubled> auto& it, auto field) { FIELD(host); FIELD(trouble); }
void fields(Of<CheckpointCopied> auto& it, auto field) { FIELD(checkpoint); FIELD(to); }
void fields(Of<Reported> auto& it, auto field) {
  FIELD(attempt); FIELD(step); FIELD(metrics); FIELD(checkpoint); FIELD(checkpoint_bytes); FIELD(decisive);
  FIELD(final); FIELD(unnumbered); FIELD(provisional); FIELD(off_curve); FIELD(surplus); FIELD(restored);
  FIELD(new_pass);
}
void fields(Of<StepJudged> auto& it, auto field) { FIELD(step); }
void fields(Of<Remarked> auto& it, auto field) { FIELD(text); FIELD(from_agent); }
void fields(Of<FinalStep> auto& it, auto field) { FIELD(step); FIELD(reason); }
void fields(Of<Halt> auto& it, auto field) {
  FIELD(then); FIELD(reason); FIELD(predicted_loss); FIELD(step); FIELD(starts_over); FIELD(judged);
}
void fields(Of<AttemptEnd> auto& it, auto field) {
  FIELD(outcome); FIELD(reason); FIELD(exit_code); FIELD(stderr_tail); FIELD(unread_params); FIELD(left_files);
}
void fields(Of<CheckpointReleased> auto& it, auto field) { FIELD(checkpoint); }
void fields(Of<FileRead> auto& it, auto field) {
  FIELD(path); FIELD(sha256); FIELD(listed); FIELD(presumed); FIELD(mixed); FIELD(written);
}
void fields(Of<FileChange> auto& it, auto field) { FIELD(path); FIELD(created); FIELD(foreign); }
void fields(Of<ProjectFiles> auto& it, auto field) {
  FIELD(reads); FIELD(private_paths); FIELD(checked); FIELD(is_mixed);
}
void fields(Of<FileUse> auto& it, auto field) { FIELD(reads); FIELD(changes); }
void fields(Of<FilesUsed> auto& it, auto field) { FIELD(use); FIELD(from_agent); }
void fields(Of<FilesReleased> auto& /*it*/, auto /*field*/) {}

void fields(Of<Series::PassSums> auto& it, auto field) { FIELD(last); FIELD(mean); FIELD(lowest); FIELD(highest); }
void fields(Of<Series> auto& it, auto field) {
  FIELD(metric); FIELD(step); FIELD(provisional); FIELD(final); FIELD(went_back_from); FIELD(resumed); FIELD(count);
  FIELD(sum); FIELD(lowest); FIELD(highest); FIELD(unnumbered); FIELD(passes); FIELD(pass_sums); FIELD(furthest);
  FIELD(usual_unnumbered); FIELD(resumed_passes); FIELD(setbacks);
}
void fields(Of<Result> auto& it, auto field) {
  FIELD(step); FIELD(decision_step); FIELD(metrics); FIELD(series); FIELD(final); FIELD(setbacks); FIELD(at_best);
}
void fields(Of<Checkpoint> auto& it, auto field) {
  FIELD(id); FIELD(step); FIELD(bytes); FIELD(surplus); FIELD(result); FIELD(hosts); FIELD(uncollected);
}
void fields(Of<Worker> auto& it, auto field) { FIELD(placement); FIELD(pid); FIELD(node); }
void fields(Of<Attempt> auto& it, auto field) {
  FIELD(placement); FIELD(restore); FIELD(from_step); FIELD(started); FIELD(ended); FIELD(pid); FIELD(next_record);
  FIELD(final_step); FIELD(halt); FIELD(end); FIELD(node); FIELD(delay); FIELD(peers); FIELD(is_gang);
  FIELD(meeting_point);
}
void fields(Of<Trial> auto& it, auto field) {
  FIELD(id); FIELD(source); FIELD(params); FIELD(origin); FIELD(state); FIELD(reason); FIELD(created); FIELD(since);
  FIELD(retries_used); FIELD(predicted_loss); FIELD(result); FIELD(attempts); FIELD(checkpoints); FIELD(remarks);
  FIELD(has_files); FIELD(files_released); FIELD(comparable); FIELD(judged);
}
void fields(Of<RunStatus> auto& it, auto field) {
  FIELD(state); FIELD(reason); FIELD(waiting); FIELD(searcher); FIELD(elapsed); FIELD(updated); FIELD(troubles);
}
void fields(Of<Digest::Tally> auto& it, auto field) { FIELD(count); FIELD(first); }
void fields(Of<NoEffect> auto& it, auto field) { FIELD(parameter); FIELD(never_read); FIELD(trials); }
void fields(Of<Digest> auto& it, auto field) {
  FIELD(by_state); FIELD(best); FIELD(live); FIELD(any_feasible); FIELD(without_objective); FIELD(with_nan);
  FIELD(with_remarks); FIELD(no_effect); FIELD(any_result); FIELD(ambiguous);
}
// clang-format on
#undef FIELD

std::span<const std::string_view> names_of(TrialState /*any*/) { return kTrialStateNames; }
std::span<const std::string_view> names_of(TrialSource /*any*/) { return kTrialSourceNames; }
std::span<const std::string_view> names_of(RunState /*any*/) { return kRunStateNames; }

std::size_t position_of(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw FormatError("unknown name '" + std::string(name) + "'");
  return static_cast<std::size_t>(found - names.begin());
}

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

// These fields hold the values of parameters, whose types must outlast the JSON text.
bool keeps_types(std::string_view field) { return field == "params" || field == "spec"; }

template <typename T>
bool is_blank(const T& item) {
  if constexpr (std::is_arithmetic_v<T> || kIs<T, std::optional> || kIs<T, std::shared_ptr>) {
    return !item;
  } else if constexpr (kIs<T, std::vector> || std::same_as<T, std::string>) {
    return item.empty();
  } else if constexpr (std::same_as<T, Value>) {
    return item.is_null();
  } else {
    return false;
  }
}

template <typename T>
Value write_fields(const T& item, std::string_view left_out);

template <typename T>
Value write(const T& item) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(item);
  } else if constexpr (kIs<T, std::optional> || kIs<T, std::shared_ptr>) {
    return item ? write(*item) : Value();
  } else if constexpr (kIs<T, std::vector>) {
    Value items = Value::list();
    for (const auto& element : item) items.push(write(element));
    return items;
  } else if constexpr (std::same_as<T, Spec>) {
    return to_value(item);
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, Value>) {
    return item;
  } else {
    return write_fields(item, "");
  }
}

template <typename T>
Value write_fields(const T& item, std::string_view left_out) {
  Value members = Value::map();
  fields(item, [&](std::string_view name, const auto& field) {
    if (!is_blank(field) && name != left_out) members.set(name, write(field));
    if (keeps_types(name)) members = with_types_noted(std::move(members), name);
  });
  return members;
}

void read(const Value& stored, bool& item) { item = stored.as_bool(); }
void read(const Value& stored, std::int64_t& item) { item = stored.as_int(); }
void read(const Value& stored, double& item) { item = stored.as_number(); }
void read(const Value& stored, std::string& item) { item = stored.as_string(); }
void read(const Value& stored, Value& item) { item = stored; }
void read(const Value& stored, Spec& item) { item = spec_from_value(stored); }

template <typename T>
void read(const Value& stored, T& item) {
  if constexpr (std::is_enum_v<T>) {
    item = static_cast<T>(position_of(stored.as_string(), names_of(item)));
  } else if constexpr (kIs<T, std::optional>) {
    read(stored, item.emplace());
  } else if constexpr (kIs<T, std::shared_ptr>) {
    auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
    read(stored, *made);
    item = std::move(made);
  } else if constexpr (kIs<T, std::vector>) {
    for (const Value& element : stored.as_list()) read(element, item.emplace_back());
  } else {
    fields(item, [&stored](std::string_view name, auto& field) {
      const Value* member = stored.find(name);
      if (member == nullptr) return;
      if (keeps_types(name)) return read(typed_member(stored, name), field);
      read(*member, field);
    });
  }
}

template <typename T>
T read_as(const Value& stored) {
  T item;
  read(stored, item);
  return item;
}

template <std::size_t... Kind>
Event::Body read_kind(std::size_t kind, const Value& stored, std::index_sequence<Kind...> /*all*/) {
  Event::Body body;
  ((kind == Kind ? read(stored, body.emplace<Kind>()) : void()), ...);
  return body;
}

}  // namespace

std::string_view kind_of(const Event::Body& body) { return kKinds.at(body.index()); }

Value stored_form(const Event::Body& body) {
  return std::visit([](const auto& alternative) { return write(alternative); }, body);
}

Event::Body event_from(std::string_view kind, const Value& stored) {
  return read_kind(position_of(kind, kKinds), stored, std::make_index_sequence<kKinds.size()>());
}

Value stored_form(const Trial& trial) { return write(trial); }
Trial trial_from(const Value& stored) { return read_as<Trial>(stored); }
Value stored_form_without_checkpoints(const Trial& trial) { return write_fields(trial, "checkpoints"); }
Value stored_form(const Checkpoint& checkpoint) { return write(checkpoint); }
Checkpoint checkpoint_from(const Value& stored) { return read_as<Checkpoint>(stored); }
Value stored_form(const Digest& digest) { return write(digest); }
Digest digest_from(const Value& stored) { return read_as<Digest>(stored); }
Value stored_form(const RunStatus& status) { return write(status); }
RunStatus status_from(const Value& stored) { return read_as<RunStatus>(stored); }

}  // namespace trimtab
