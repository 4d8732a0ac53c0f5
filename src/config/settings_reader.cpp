#include "config/settings_reader.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "command/placeholders.h"
#include "config/component_reader.h"
#include "config/keys.h"

namespace trimtab::config {
namespace {

constexpr std::int64_t kDefaultTrials = 100;
constexpr const char* kNoLimit = "none";

// Null also for `none`, which lifts a limit.
const Node* unless_lifted(const Node* node) { return node != nullptr && node->spelling == kNoLimit ? nullptr : node; }

std::optional<std::int64_t> read_count_limit(const Node* node, std::int64_t least, Diagnostics& diagnostics) {
  node = unless_lifted(node);
  if (node != nullptr && node->scalar.is_int() && node->scalar.as_int() < least) {
    refuse(*node, "at least " + std::to_string(least), "for no limit, write none", diagnostics);
    return std::nullopt;
  }
  return read_integer(node, diagnostics, least);
}

std::optional<Millis> read_time_limit(const Node* node, Diagnostics& diagnostics) {
  const auto duration = read_duration(unless_lifted(node), diagnostics);
  if (duration != 0) return duration;
  refuse(*node, "longer than 0", "for no limit, write none", diagnostics);
  return std::nullopt;
}

Section section_of(const Node* node, const std::string& name, std::string_view example, Diagnostics& diagnostics) {
  expect_map(node, example, diagnostics);
  return {node, name, key_at("sweep." + name).key_names(), diagnostics};
}

// A whole number within the bounds of the key `name` of the section `section_name`.
std::optional<std::int64_t> read_count(const Section& section, const std::string& section_name, const char* name,
                                       Diagnostics& diagnostics) {
  const Key& key = key_at("sweep." + section_name + "." + name);
  return key.is(Key::kLiftable) ? read_count_limit(section[name], key.least_whole(), diagnostics)
                                : read_integer(section[name], diagnostics, key.least_whole());
}

// Needs the spec's searcher, executors and resources, on which the defaults depend.
Limits read_limits(const Node* node, const Spec& spec, Diagnostics& diagnostics) {
  const Section section = section_of(node, "limits", "{trials: 100, concurrency: 4, time: 2h}", diagnostics);
  Limits limits;
  limits.trials = read_count(section, "limits", "trials", diagnostics);
  limits.concurrency = read_count(section, "limits", "concurrency", diagnostics);
  limits.time = read_time_limit(section["time"], diagnostics);
  limits.drain = read_flag(section["drain"], diagnostics).value_or(false);
  limits.trial_time = read_time_limit(section["trial_time"], diagnostics);
  limits.retries = read_count(section, "limits", "retries", diagnostics).value_or(limits.retries);
  limits.grace = read_duration(section["grace"], diagnostics).value_or(limits.grace);
  limits.failures = read_count(section, "limits", "failures", diagnostics).value_or(limits.failures);
  limits.log_bytes = read_size(section["log_size"], diagnostics).value_or(limits.log_bytes);
  if (limits.log_bytes < key_at("sweep.limits.log_size").least_whole()) {
    refuse(*section["log_size"], "at least 1KB", "a number alone counts bytes; add a unit, as in 16MB", diagnostics);
  }

  const bool ends_by_itself = limits.time || spec.search.name == "grid" || spec.search.name == "list";
  if (section["trials"] == nullptr && !ends_by_itself) limits.trials = kDefaultTrials;
  const bool bounded_by_resources = spec.resources.gpus > 0 || spec.resources.cpus > 0;
  const bool bounded_by_slots = leaves_this_machine(spec) || !spec.executors.front().options["slots"].is_null();
  if (!limits.concurrency && !bounded_by_resources && !bounded_by_slots) {
    const Node* lifted = section["concurrency"];
    if (lifted != nullptr && lifted->spelling == kNoLimit) {
      diagnostics.error(lifted->at, "'limits.concurrency' is none, and no resources bound the number of trials at once",
                        "give a number, or set 'resources.cpus' or 'resources.gpus'");
    }
    limits.concurrency = 1;
  }
  return limits;
}

double read_amount(const Node* node, Diagnostics& diagnostics) {
  const double amount = read_number(node, diagnostics).value_or(0);
  if (amount < 0) refuse(*node, "at least 0", "say how many one trial needs", diagnostics);
  return std::max(amount, 0.0);
}

std::int64_t most_workers() { return std::llround(key_at("sweep.resources.workers").most.value_or(1)); }

bool counts_workers(const Parameter& parameter) {
  const auto is_count = [](const Value& value) {
    return value.is_int() && value.as_int() >= 1 && value.as_int() <= most_workers();
  };
  if (!parameter.is_numeric()) return std::ranges::all_of(parameter.values, is_count);
  return parameter.kind == Parameter::Kind::kInt && parameter.low >= 1 && parameter.high <= most_workers();
}

WorkerCount read_workers(const Node* node, const SpaceReading& space, Diagnostics& diagnostics) {
  if (node == nullptr) return {};
  const MarkedText marked = mark_placeholders(trim(node->spelling));
  const bool is_searched = marked.text.size() == 1 && marked.placeholders.size() == 1 &&
                           marked.placeholders.front().kind == Placeholder::Kind::kParam;
  if (!is_searched && (!marked.placeholders.empty() || space.find(node->spelling) != nullptr)) {
    refuse(*node, "a number, or one parameter's placeholder", "write it as \"${{ params.NAME }}\"", diagnostics);
    return {};
  }
  if (!is_searched) {
    const std::int64_t count = read_integer(node, diagnostics, 1).value_or(1);
    if (count > most_workers()) refuse(*node, "at most " + std::to_string(most_workers()), "", diagnostics);
    return {.fixed = count};
  }
  const std::string& name = marked.placeholders.front().name;
  space.check_name(name, node->at, "'resources.workers'", diagnostics);
  const Parameter* parameter = space.find(name);
  if (parameter == nullptr) return {};
  if (counts_workers(*parameter)) return {.parameter = name};
  diagnostics.error(node->at,
                    "'resources.workers' takes whole numbers from 1 to " + std::to_string(most_workers()) + ", but '" +
                        printable(name) + "' is " + parameter->describe(),
                    "list the counts, as in [1, 2, 4]");
  return {};
}

Resources read_resources(const Section& section, Diagnostics& diagnostics) {
  constexpr std::int64_t kSmallestMemory = 1 << 20;
  const Resources resources{.gpus = read_amount(section["gpus"], diagnostics),
                            .cpus = read_amount(section["cpus"], diagnostics),
                            .memory_bytes = read_size(section["memory"], diagnostics).value_or(0)};
  if (resources.gpus > 1 && resources.gpus != std::round(resources.gpus)) {
    refuse(*section["gpus"], "a whole number, or a fraction below 1", "a trial has whole cards, or a share of one",
           diagnostics);
  }
  if (resources.memory_bytes > 0 && resources.memory_bytes < kSmallestMemory) {
    refuse(*section["memory"], "at least 1MB", "a number alone counts bytes; add a unit, as in 16GB", diagnostics);
  }
  return resources;
}

CheckpointPolicy read_checkpoints(const Node* node, const Spec& spec, Diagnostics& diagnostics) {
  const Section section = section_of(node, "checkpoints", "{keep: 2, by: best}", diagnostics);
  const bool takes_best = !spec.objectives.empty() && spec.objectives.front().take == Objective::Take::kBest;
  return {.keep = read_count(section, "checkpoints", "keep", diagnostics).value_or(1),
          .by_objective = section["by"] == nullptr
                              ? takes_best
                              : read_word(section["by"], key_at("sweep.checkpoints.by").words, diagnostics) == "best",
          .keep_trials = read_count(section, "checkpoints", "keep_trials", diagnostics)};
}

std::vector<Component> read_executors(const Node& node, const Schemas& schemas, const SpaceReading& space,
                                      Diagnostics& diagnostics) {
  if (node.is_list() && node.children.empty()) {
    refuse(node, "one or more executors", "name one, as in executor: local", diagnostics);
  }
  std::vector<Component> executors;
  std::set<std::string> hosts;
  for (const Node* item : node.one_or_many()) {
    auto executor = read_component(item, "executor", schemas.executors, space, diagnostics);
    if (!executor) continue;
    const auto is_same = [&](const Component& other) {
      return other == *executor || (other.name == "local" && executor->name == "local");
    };
    if (std::ranges::any_of(executors, is_same)) {
      diagnostics.error(item->at, "this executor is in the list already", "keep one, and give it more 'slots'");
      continue;
    }
    for (const Value& host : executor->options["hosts"].items()) {
      const std::string name = host["name"].string_or_empty();
      if (host["name"] == Value("")) diagnostics.error(item->at, "a host's name is empty", "write it as ssh takes it");
      if (name.empty() || hosts.insert(name).second) continue;
      diagnostics.error(item->at, "the host '" + printable(name) + "' is named twice",
                        "name it once; for two trials at a time, write {name: HOST, slots: 2}");
    }
    executors.push_back(std::move(*executor));
  }
  return executors.empty() ? Spec().executors : executors;
}

Value written_duration(std::optional<Millis> duration) {
  return duration ? Value(std::to_string(*duration) + "ms") : Value();
}

Value written_component(const Component& component, std::string_view what, std::span<const ComponentSchema> known) {
  Value written = component.options;
  if (const ComponentSchema* schema = find_schema(known, component.name)) {
    for (const OptionSchema& option : schema->options) {
      Value* given = written.find(option.name);
      if (given != nullptr && option.type == OptionSchema::Type::kDuration) *given = written_duration(given->as_int());
    }
  }
  written.set(name_key(what), component.name);
  return written;
}

}  // namespace

void read_settings(const Section& top, const Schemas& schemas, const SpaceReading& space, Spec& spec,
                   Diagnostics& diagnostics) {
  const auto read = [&](std::string_view what, std::span<const ComponentSchema> known, const Component& fallback) {
    return read_component(top[what], what, known, space, diagnostics).value_or(fallback);
  };
  const Spec defaults;
  spec.search = read("search", schemas.searchers, defaults.search);
  spec.scheduler = read("scheduler", schemas.schedulers, defaults.scheduler);
  if (const Node* node = top["executor"]) spec.executors = read_executors(*node, schemas, space, diagnostics);
  const Section resources = section_of(top["resources"], "resources", "{gpus: 1, cpus: 4, memory: 16GB}", diagnostics);
  spec.resources = read_resources(resources, diagnostics);
  spec.workers = read_workers(resources["workers"], space, diagnostics);
  spec.limits = read_limits(top["limits"], spec, diagnostics);
  spec.checkpoints = read_checkpoints(top["checkpoints"], spec, diagnostics);
}

Value settings_as_written(const Spec& spec, const Schemas& schemas) {
  const Value stored = to_value(spec);
  Value limits = stored["limits"];
  if (!spec.limits.trials) limits.set("trials", kNoLimit);
  limits.set("time", written_duration(spec.limits.time));
  limits.set("trial_time", written_duration(spec.limits.trial_time));
  limits.set("grace", written_duration(spec.limits.grace));
  return Value::map({{"search", written_component(spec.search, "search", schemas.searchers)},
                     {"scheduler", written_component(spec.scheduler, "scheduler", schemas.schedulers)},
                     {"limits", limits},
                     {"resources", stored["resources"]},
                     {"checkpoints", stored["checkpoints"]}});
}

}  // namespace trimtab::config
