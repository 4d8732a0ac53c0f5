#include "pipeline/run_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/json.h"
#include "document/words.h"
#include "pipeline/cache.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

constexpr std::int64_t kRunRecordVersion = 1;
constexpr std::array<std::string_view, 8> kStepStateNames = {"skipped", "waiting", "running", "succeeded",
                                                             "reused",  "failed",  "blocked", "interrupted"};

std::string run_record_path(const std::string& state_dir) { return state_dir + "/pipeline.json"; }

void check_record_version(const Value& stored, const std::string& state_dir) {
  if (const std::int64_t version = stored.at("version").as_int(); version > kRunRecordVersion) {
    throw InputError(fmt::format("{} has format {}, and this trimtab reads up to format {}: upgrade trimtab",
                                 run_record_path(state_dir), version, kRunRecordVersion));
  }
}

Value null_if_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

Value step_to_value(const StepRecord& step) {
  return Value::map({{"step", step.step},
                     {"kind", step.is_sweep ? "sweep" : "command"},
                     {"needs", Value::list_of(step.needs)},
                     {"state", name_of(step.state)},
                     {"reason", step.reason},
                     {"reasons", Value::list_of(step.reasons)},
                     {"fingerprint", null_if_empty(step.fingerprint)},
                     {"trial", step.trial},
                     {"duration", step.duration},
                     {"outputs", to_value(step.outputs)},
                     {"best", step.best},
                     {"verdict", step.verdict.items()},
                     {"dir", null_if_empty(step.folder)}});
}

StepRecord step_from_value(const Value& stored, const std::string& state_dir) {
  StepRecord step{.step = stored.at("step").as_string(),
                  .is_sweep = stored.at("kind") == "sweep",
                  .needs = stored["needs"].strings(),
                  .state = static_cast<StepState>(position_of(stored.at("state").as_string(), kStepStateNames)),
                  .reason = stored.at("reason").as_string(),
                  .reasons = stored["reasons"].strings(),
                  .fingerprint = stored["fingerprint"].string_or_empty(),
                  .trial = stored["trial"].maybe_int(),
                  .duration = stored["duration"].maybe_int(),
                  .outputs = read_as<NamedTexts>(stored["outputs"]),
                  .best = stored["best"],
                  .verdict = stored["verdict"]};
  if (stored["dir"].is_string()) step.folder = os::absolute_path(stored["dir"].as_string(), state_dir);
  return step;
}

// Paths are stored relative, so that the state folder can be moved with a cache that lies in it or beside it.
std::string relative_to_state(const std::string& path, const std::string& state_dir) {
  if (path.starts_with(state_dir + "/")) return path.substr(state_dir.size() + 1);
  const std::string parent = os::parent_path(state_dir);
  return os::file_name(parent) == ".trimtab" && path.starts_with(parent + "/") ? ".." + path.substr(parent.size())
                                                                               : path;
}

void mark_abandoned(RunRecord& record) {
  record.state = RunState::kInterrupted;
  record.reason = "its process ended before it did; trials that were running go on, and `trimtab run` continues";
  for (StepRecord& step : record.steps) {
    if (step.state != StepState::kRunning && step.state != StepState::kWaiting) continue;
    step.state = StepState::kInterrupted;
    step.reason = "the run's process ended";
  }
}

}  // namespace

std::string_view name_of(StepState state) { return kStepStateNames.at(static_cast<std::size_t>(state)); }

void StepRecord::take_result(const Entry& entry) {
  trial = entry.best["id"].maybe_int();
  duration = entry.duration;
  outputs = entry.outputs;
  best = entry.best;
  verdict = entry.verdict;
}

const StepRecord& RunRecord::step(std::string_view step_name) const {
  if (const auto found = std::ranges::find(steps, step_name, &StepRecord::step); found != steps.end()) return *found;
  throw InputError(fmt::format("'{}' has no step '{}'; {}", name, step_name,
                               suggest_name(step_name, names_by(steps, &StepRecord::step), "its steps are")));
}

const StepRecord& RunRecord::select_step(const std::optional<std::string>& step_name) const {
  if (step_name) return step(*step_name);
  if (steps.size() == 1) return steps.front();
  if (std::ranges::count_if(steps, &StepRecord::is_sweep) == 1)
    return *std::ranges::find_if(steps, &StepRecord::is_sweep);
  throw InputError(fmt::format("'{}' is a pipeline, so name one of its steps with --step: {}", name,
                               join(names_by(steps, &StepRecord::step), ", ")));
}

std::string folder_of_step(const StepRecord& step) {
  if (is_state_folder(step.folder)) return step.folder;
  throw InputError(fmt::format("step '{}' has no trials ({}: {})", step.step, name_of(step.state), step.reason));
}

bool is_pipeline_folder(const std::string& path) {
  return os::is_file(run_record_path(path)) && os::exists(path + "/controller.lock");
}

void write_run_record(const std::string& state_dir, const RunRecord& record) {
  Value steps = Value::list();
  for (const StepRecord& step : record.steps) {
    Value stored = step_to_value(step);
    stored.set("dir", null_if_empty(relative_to_state(step.folder, state_dir)));
    steps.push(std::move(stored));
  }
  // The file is not synced: it decides nothing, and a run with nothing to do should not wait for the disk.
  const std::string draft = run_record_path(state_dir) + ".new";
  os::write_file(draft, to_json(Value::map({{"version", kRunRecordVersion},
                                            {"name", record.name},
                                            {"state", name_of(record.state)},
                                            {"reason", record.reason},
                                            {"cache", relative_to_state(record.cache, state_dir)},
                                            {"steps", std::move(steps)},
                                            {"outputs", to_value(record.outputs)}})));
  os::rename_path(draft, run_record_path(state_dir));
}

void refuse_later_pipeline(const std::string& state_dir) {
  try {
    if (const auto text = os::try_read_file(run_record_path(state_dir)))
      check_record_version(parse_json(*text), state_dir);
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): a damaged record is written anew
  }
}

RunRecord read_run_record(const std::string& state_dir) {
  const bool was_held = holder_of(state_dir).has_value();
  try {
    const Value stored = parse_json(os::read_file(run_record_path(state_dir)));
    check_record_version(stored, state_dir);
    RunRecord record{.name = stored.at("name").as_string(),
                     .state = static_cast<RunState>(position_of(stored.at("state").as_string(), kRunStateNames)),
                     .reason = stored.at("reason").as_string(),
                     .cache = os::absolute_path(stored.at("cache").as_string(), state_dir),
                     .outputs = read_as<NamedTexts>(stored["outputs"])};
    for (const Value& step : stored.at("steps").as_list()) record.steps.push_back(step_from_value(step, state_dir));
    if (record.state == RunState::kRunning && !was_held && !holder_of(state_dir)) mark_abandoned(record);
    if (const auto holder = record.state == RunState::kRunning ? holder_of(state_dir) : std::nullopt) {
      if (std::string suspension = describe_suspended_holder(*holder); !suspension.empty())
        record.reason = std::move(suspension);
    }
    return record;
  } catch (const FormatError& error) {
    throw InputError(
        fmt::format("{} is damaged ({}); `trimtab run` writes it anew", run_record_path(state_dir), error.what()));
  }
}

Value pipeline_status(const std::string& state_dir, const RunRecord& record) {
  const Cache cache(record.cache, Cache::Access::kRead);
  Value counts;
  for (const std::string_view name : kStepStateNames) {
    counts.set(name, std::ranges::count_if(record.steps,
                                           [name](const StepRecord& step) { return name_of(step.state) == name; }));
  }
  Value steps = Value::list();
  Value best;
  Value::List verdict;
  for (const StepRecord& step : record.steps) {
    Value shown = step_to_value(step);
    if (step.duration) shown.set("duration", static_cast<double>(*step.duration) / 1000);
    for (Member& output : shown.find("outputs")->as_map()) output.value = cache.tree_path(output.value.as_string());
    steps.push(std::move(shown));
    if (!step.is_sweep) continue;
    best = step.best;
    verdict = step.verdict.items();
  }
  return Value::map({{"name", record.name},
                     {"state", name_of(record.state)},
                     {"reason", record.reason},
                     {"counts", std::move(counts)},
                     {"best", std::move(best)},
                     {"verdict", std::move(verdict)},
                     {"steps", std::move(steps)},
                     {"cache", record.cache},
                     {"dir", state_dir}});
}

Value list_entry(const std::string& state_dir, const std::function<Value()>& sweep_status) {
  try {
    return is_pipeline_folder(state_dir) ? pipeline_status(state_dir, read_run_record(state_dir)) : sweep_status();
  } catch (const std::runtime_error& error) {
    return Value::map({{"name", os::file_name(state_dir)},
                       {"state", "unreadable"},
                       {"reason", error.what()},
                       {"counts", Value::map()},
                       {"best", {}},
                       {"dir", state_dir}});
  }
}

}  // namespace trimtab
