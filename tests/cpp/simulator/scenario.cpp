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

Component random_scheduler(Random& random, std::int64_t steps) {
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

std::vector<ExecutorInfo> random_executors(Random& random) {
  const auto lost_after = one_of<Millis>(random, {500, 500, 3000, 60'000});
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

}  // namespace

Scenario random_scenario(Random& random) {
  const TrialBehaviour behaviour{.steps = between(random, 4, 6),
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
  spec.scheduler = random_scheduler(random, behaviour.steps);
  spec.limits = {.trials = between(random, 4, 9),
                 .concurrency = between(random, 1, 4),
                 .time = random.chance(0.05) ? std::optional<Millis>(20'000) : std::nullopt,
                 .retries = between(random, 0, 2),
                 .failures = between(random, 2, 10)};
  spec.resources.gpus = behaviour.gpu_share;
  spec.checkpoints = {.keep = 1, .by_objective = random.chance(0.7)};
  if (random.chance(0.3)) spec.checkpoints.keep_trials = between(random, 1, 2);
  if (behaviour.gpu_share < 2 && random.chance(0.35)) make_gangs(spec, random);
  return {.configuration = {.experiment_id = "simulated", .spec = spec, .seed = between(random, 0, 1000)},
          .behaviour = behaviour,
          .host = {.name = "host", .cpus = 4, .gpus = {{"GPU-a"}, {"GPU-b"}, {"GPU-c"}}},
          .executors = random_executors(random)};
}

}  // namespace trimtab::simulator
