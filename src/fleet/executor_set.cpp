#include "fleet/executor_set.h"

#include <algorithm>

#include "core/error.h"
#include "core/json.h"
#include "store/content_hash.h"

namespace trimtab::fleet {
namespace {

// The key changes with the options, since those may lead to another cluster.
std::string key_of(const Component& executor) {
  return executor.name == "local" ? "" : executor.name + "-" + hash_text(to_json(executor.options)).substr(0, 8);
}

Executor describe(const Component& component) {
  Executor executor{.component = component, .options = component.options};
  ExecutorInfo& terms = executor.terms = {.key = key_of(component), .label = component.name};
  const auto slots = component.options["slots"].maybe_int();
  if (component.name == "local") {
    terms.hosts.push_back({kThisMachine, slots});
    return executor;
  }
  const auto kinds = executor_kinds();
  const auto kind = std::ranges::find(kinds, component.name, [](const ExecutorKind& one) { return one.schema.name; });
  if (kind == kinds.end()) throw InputError("this trimtab has no executor '" + printable(component.name) + "'");
  executor.kind = &*kind;
  const Value& options = executor.options = kind->schema.with_defaults(component.options);
  terms.on_demand = kind->on_demand;
  terms.max_hosts = slots;
  terms.reuse = options["reuse"].is_true();
  terms.needs_transfer = !kind->shared_folder;
  terms.lost_after = options["lost_after"].as_int();
  terms.workers_per_host = options["workers_per_host"].maybe_int();
  terms.grants_groups = kind->grants_groups;
  for (const Value& host : options["hosts"].items()) {
    terms.hosts.push_back({host["name"].as_string(), host["slots"].is_null() ? slots : host["slots"].as_int(),
                           host["address"].string_or_empty()});
  }
  return executor;
}

}  // namespace

Value Executor::options_of(const HostId& host) const {
  const Value::List& hosts = options["hosts"].items();
  const auto entry = std::ranges::find(hosts, Value(host), [](const Value& one) { return one["name"]; });
  Value chosen = Value::map();
  for (const char* name : {"gpus", "use_busy_gpus", "cpus"}) {
    chosen.set(name, entry != hosts.end() && !(*entry)[name].is_null() ? (*entry)[name] : options[name]);
  }
  return chosen;
}

std::map<std::string, std::set<HostId>> hosts_in_use(const Experiment& experiment) {
  std::map<std::string, std::set<HostId>> used;
  for (const Trial& trial : experiment.runs()) {
    const Attempt* attempt = trial.open_attempt();
    for (std::int64_t rank = 0; attempt != nullptr && rank < attempt->size(); ++rank)
      used[attempt->placement.executor].insert(host_of(attempt->worker(rank).placement));
  }
  return used;
}

bool needs_transfers(const Spec& spec) {
  return std::ranges::any_of(spec.executors, [](const Component& one) { return describe(one).terms.needs_transfer; });
}

std::vector<Executor> executors_of(const Experiment& experiment) {
  std::vector<Executor> executors;
  std::set<HostId> named;
  for (const Component& component : experiment.spec().executors) {
    for (const auto& host : executors.emplace_back(describe(component)).terms.hosts) named.insert(host.id);
  }
  auto used = hosts_in_use(experiment);
  for (const Component& component : experiment.configuration().former_executors) {
    Executor former = describe(component);
    const std::set<HostId>& busy = used[former.terms.key];
    former.terms.retired = true;
    std::erase_if(former.terms.hosts,
                  [&](const auto& host) { return !busy.contains(host.id) || !named.insert(host.id).second; });
    if (former.terms.on_demand ? !busy.empty() : !former.terms.hosts.empty()) executors.push_back(std::move(former));
  }
  return executors;
}

ExecutorInfo terms_for_run(const Executor& executor) {
  ExecutorInfo terms = executor.terms;
  if (!terms.retired && executor.kind != nullptr && executor.kind->nodes) executor.kind->nodes(executor.options, terms);
  return terms;
}

std::vector<Component> executors_left_behind(const Experiment& experiment, const Spec& next) {
  const auto used = hosts_in_use(experiment);
  std::vector<Component> left = experiment.spec().executors;
  left.insert(left.end(), experiment.configuration().former_executors.begin(),
              experiment.configuration().former_executors.end());
  std::erase_if(left, [&](const Component& one) {
    return !used.contains(key_of(one)) || std::ranges::count(next.executors, key_of(one), key_of) > 0;
  });
  return left;
}

}  // namespace trimtab::fleet
