

#include <algorithm>
#include <cmath>
#include <set>

#include "command/placeholders.h"
#include "config/component_reader.h"
#include "config/sweep_reader.h"

namespace trimtab::config {
namespace {

// Applies the defaults of `limits` that depend on the searcher, the executors and the resources.
void complete_limits(const Node* written, Spec& spec, Diagnostics& diagnostics) {
  constexpr std::int64_t kDefaultTrials = 100;
  Limits& limits = spec.limits;
  const bool ends_by_itself = limits.time || limits.runs || spec.search.name == "grid" || spec.search.name == "list";
  if (given(written, "trials") == nullptr && !ends_by_itself) limits.trials = kDefaultTrials;
  const bool bounded_by_resources = spec.resources.gpus > 0 || spec.resources.cpus > 0;
  const bool bounded_by_slots = leaves_this_machine(spec) || !spec.executors.front().options["slots"].is_null();
  if (limits.concurrency || bounded_by_resources || bounded_by_slots) return;
  if (const Node* lifted = given(written, "concurrency"); lifted != nullptr && lifted->spelling == "none") {
    diagnostics.error(lifted->at, "'limits.concurrency' is none, and no resources bound the number of trials at once",
                      "give a number, or set 'resources.cpus' or 'resources.gpus'");
  }
  limits.concurrency = 1;
}

std::int64_t most_workers() { return std::llround(config_key("sweep.resources.workers").most.value_or(1)); }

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

void check_resources(const Node* written, const Resources& resources, Diagnostics& diagnostics) {
  constexpr std::int64_t kSmallestMemory = 1 << 20;
  if (resources.gpus > 1 && resources.gpus != std::round(resources.gpus)) {
    refuse(*given(written, "gpus"), "a whole number, or a fraction below 1",
           "a trial has whole cards, or a share of one", diagnostics);
  }
  if (resources.memory_bytes > 0 && resources.memory_bytes < kSmallestMemory) {
    refuse(*given(written, "memory"), "at least 1MB", "a number alone counts bytes; add a unit, as in 16GB",
           diagnostics);
  }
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
  read_ordinary_keys(top, true, spec, diagnostics);
  check_resources(top["resources"], spec.resources, diagnostics);
  spec.workers = read_workers(given(top["resources"], "workers"), space, diagnostics);
  complete_limits(top["limits"], spec, diagnostics);
  check_repeat(top, spec, diagnostics);
  if (given(top["checkpoints"], "by") == nullptr)
    spec.checkpoints.by_objective = !spec.objectives.empty() && spec.objectives.front().take == Objective::Take::kBest;
}

}  // namespace trimtab::config
