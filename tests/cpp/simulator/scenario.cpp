#include "simulator/scenario.h"

namespace trimtab::simulator {
namespace {

template <typename T>
T one_of(Random& random, std::initializer_list<T> options) {
  return options.begin()[random.below(options.size())];
}

std::int64_t between(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random.below(static_cast<std::size_t>(high - low + 1)));
}

Component any_scheduler(Random& random, std::int64_t steps) {
  const Member max_step{"max_step", steps - between(random, 0, 1)};
  const Member population{"population", between(random, 3, 5)};
  const Member interval{"interval", between(random, 1, 2)};
  return one_of<Component>(random, {
                                       {"none"},
                                       {"median"},
                                       {"asha", Value::map({max_step})},
                                       {"asha", Value::map({max_step, {"promote", true}})},
                                       {"hyperband", Value::map({max_step})},
                                       {"pbt", Value::map({population, interval})},
                                       {"pbt", Value::map({population, interval, max_step, {"fraction", 0.5}})},
                                       {"pbt", Value::map({population, interval, {"synchronous", true}})},
                                   });
}

Component random_scheduler(Random& random, std::int64_t steps, bool may_clone) {
  Component scheduler = any_scheduler(random, steps);
  return may_clone || scheduler.name != "pbt" ? scheduler : Component{"none"};
}

std::vector<ExecutorInfo> random_executors(Random& random) {
  const auto lost_after = one_of<Millis>(random, {500, 500, 500, 3000, 60'000});
  const ExecutorInfo local{.label = "local", .hosts = {{kThisMachine}}};
  const ExecutorInfo ssh{.key = "ssh",
                         .label = "ssh",
                         .hosts = {{"a", 1}, {"b", 2}, {"c"}},
                         .needs_transfer = true,
                         .lost_after = lost_after};
  const ExecutorInfo jobs{.key = "jobs",
                          .label = "jobs",
                          .on_demand = true,
                          .max_hosts = between(random, 1, 3),
                          .reuse = random.chance(0.5),
                          .needs_transfer = random.chance(0.6),
                          .lost_after = lost_after,
                          .workers_per_host = between(random, 1, 3)};
  return one_of<std::vector<ExecutorInfo>>(random,
                                           {{local}, {local}, {ssh}, {ssh}, {jobs}, {jobs}, {local, ssh, jobs}});
}

void make_gangs(Spec& spec, Random& random) {
  spec.workers.fixed = between(random, 2, 3);
  if (random.chance(0.5)) return;
  spec.workers = {.parameter = "workers"};
  spec.space = Space({spec.space[0], {.name = "workers", .kind = Parameter::Kind::kInt, .low = 1, .high = 3}});
}

// Sweeps with further runs have few trials, so that they take no longer than the others.
void prepare_for_further_runs(Spec& spec, Random& random) {
  std::vector<Parameter> parameters(spec.space.parameters().begin(), spec.space.parameters().end());
  parameters.push_back(
      {.name = "noise", .kind = Parameter::Kind::kConstant, .values = {one_of(random, {0.0, 0.05, 0.4, 0.4})}});
  spec.space = Space(std::move(parameters));
  spec.limits.trials = between(random, 2, 5);
  if (!spec.repeat.is_set() || random.chance(0.5)) return;
  spec.limits.runs = between(random, 4, 16);
  if (random.chance(0.5)) spec.limits.trials.reset();
}

void add_goals(Spec& spec, Random& random, std::int64_t steps) {
  if (random.chance(0.25)) spec.constraints = {{.metric = "size", .bound = random.uniform(0.4, 1)}};
  if (random.chance(0.15)) spec.limits.target = static_cast<double>(steps) + random.uniform(-0.1, 0.3);
  if (!spec.limits.target && spec.scheduler.name != "pbt" && random.chance(0.15))
    spec.objectives.push_back({.metric = "size"});
  if (random.chance(0.15)) spec.limits.patience = between(random, 1, 3);
  if (random.chance(0.3))
    spec.defaults = one_of<Value>(random, {Value::map(), Value::map({{"x", 0.1}}), Value::map({{"x", 1.2}})});
}

}  // namespace

Repeat random_repeat(Random& random) {
  return one_of<Repeat>(random, {{"seed"}, {"seed"}, {"seed", {0, 1}}, {"fold", {4, 2, 7}}});
}

Scenario random_scenario(Random& random) {
  const bool is_repeated = random.chance(0.35);
  const bool is_confirmed = random.chance(is_repeated ? 0.25 : 0.1);
  const bool has_further_runs = is_repeated || is_confirmed;
  TrialBehaviour behaviour{.steps = has_further_runs ? between(random, 3, 4) : between(random, 4, 6),
                           .failure_chance = one_of(random, {0.0, 0.02, 0.02, 0.1, 0.9}),
                           .checkpoint_chance = one_of(random, {0.0, 0.5, 1.0, 1.0, 1.0}),
                           .waits_for_verdicts = random.chance(0.7),
                           .shows_bar = random.chance(0.7),
                           .trouble_chance = one_of(random, {0.0, 0.0, 0.0, 0.0, 0.05, 0.4}),
                           .gpu_share = one_of(random, {0.0, 0.0, 0.5, 1.0, 2.0})};
  Spec spec{.name = "simulated", .objectives = {{.metric = "loss"}}};
  spec.space = Space({{.name = "x", .low = 0, .high = 1, .step = one_of(random, {0.0, 0.0, 0.25})}});
  if (random.chance(0.2)) spec.start_with.push_back(Value::map({{"x", 0.5}}));
  spec.search = {one_of(random, {"random", "sobol", "tpe"})};
  spec.scheduler = random_scheduler(random, behaviour.steps, !has_further_runs);
  spec.limits = {.trials = between(random, 4, 9),
                 .concurrency = between(random, 1, 4),
                 .time = random.chance(0.05) ? std::optional<Millis>(20'000) : std::nullopt,
                 .retries = between(random, 0, 2),
                 .failures = between(random, 2, 10)};
  spec.resources.gpus = behaviour.gpu_share;
  spec.checkpoints = {.keep = 1, .by_objective = random.chance(0.7)};
  if (random.chance(0.3)) spec.checkpoints.keep_trials = between(random, 1, 2);
  if (behaviour.gpu_share < 2 && random.chance(0.35)) make_gangs(spec, random);
  if (is_repeated) spec.repeat = random_repeat(random);
  if (has_further_runs) prepare_for_further_runs(spec, random);
  if (has_further_runs || random.chance(0.3)) add_goals(spec, random, behaviour.steps);
  behaviour.reports_size = !spec.constraints.empty() || spec.objectives.size() > 1;
  const RaceRequest race{
      random.chance(0.8) || spec.repeat.is_list() ? std::optional(between(random, 1, 10)) : std::nullopt,
      random.chance(0.7) ? "seed" : ""};
  const std::int64_t seed = between(random, 0, 1000);
  if (seed % 4 == 0 && spec.scheduler.name != "pbt" && spec.workers.parameter.empty() && spec.defaults.is_null()) {
    spec.space = Space();
    spec.learns_space = true;
  }
  return {.configuration = {.experiment_id = "simulated", .spec = spec, .seed = seed},
          .behaviour = behaviour,
          .host = {.name = "host", .cpus = 4, .gpus = {{"GPU-a"}, {"GPU-b"}, {"GPU-c"}}},
          .executors = random_executors(random),
          .race = is_confirmed ? std::optional(race) : std::nullopt};
}

}  // namespace trimtab::simulator
