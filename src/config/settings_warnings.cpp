#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/sweep_reader.h"
namespace trimtab::config {
namespace {

bool counts_nodes_or_tasks(const std::string& sbatch_flag) {
  const std::string name = sbatch_flag.substr(0, sbatch_flag.starts_with("--") ? sbatch_flag.find('=') : 2);
  return name == "--nodes" || name == "-N" || name == "--ntasks" || name == "-n" || name == "--ntasks-per-node";
}

// The program in the command that starts workers by itself.
std::optional<std::string> launcher_in(const Command& command) {
  std::string line = command.line + join(command.words, " ");
  std::ranges::replace_if(line, [](char one) { return one == '\n' || one == '\t' || one == ';' || one == '&'; }, ' ');
  std::string previous;
  for (const std::string& word : split(line, ' ')) {
    std::string name = word.substr(word.rfind('/') + 1);
    const bool is_module = name == "torch.distributed.run" || name == "torch.distributed.launch";
    if (is_module || (name == "torchrun" && !previous.starts_with('-'))) return name;
    if (previous == "accelerate" && name == "launch") return "accelerate launch";
    previous = name;
  }
  return std::nullopt;
}

// Warns of keys that contradict each other, or that other keys leave without effect.
class SettingsChecker {
 public:
  SettingsChecker(const Node& root, const Spec& spec, Diagnostics& diagnostics)
      : root_(root), spec_(spec), diagnostics_(diagnostics) {}

  void check_gpus() {
    const bool asks_for_gpus = spec_.resources.gpus > 0;
    for (const Component& executor : spec_.executors) {
      const auto names_gpus = [](const Value& host) { return !host["gpus"].is_null(); };
      for (const auto& [name, value] : executor.options.members()) {
        const bool in_hosts = name == "hosts" && std::ranges::any_of(value.items(), names_gpus);
        if (asks_for_gpus || (name.find("gpu") == std::string::npos && !in_hosts)) continue;
        warn("executor", name,
             fmt::format("'executor.{}{}' has no effect without 'resources.gpus'", name, in_hosts ? ".gpus" : ""),
             "say how many GPUs a trial needs, as in resources: {gpus: 1}, or 0.5 for two trials on a card");
      }
    }
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
      if (!asks_for_gpus || std::ranges::count(spec_.env, name, &NamedText::name) == 0) continue;
      warn("env", name,
           fmt::format("'env.{}' conflicts with 'resources.gpus', by which trimtab sets it for each trial", name),
           "remove it; to choose the cards, set it in the environment of trimtab itself");
    }
    if (asks_for_gpus && spec_.resources.gpus < 1 && spec_.limits.concurrency == 1) {
      warn("resources", "gpus", "a fraction in 'resources.gpus' has no effect while 'limits.concurrency' is 1",
           "raise that, or leave it out to run as many trials as fit");
    }
  }

  void check_workers() {
    const bool has_gangs = spec_.workers.makes_gangs();
    for (const Component& executor : spec_.executors) {
      if (!has_gangs && !executor.options["workers_per_host"].is_null()) {
        warn("executor", "workers_per_host", "'executor.workers_per_host' has no effect without 'resources.workers'",
             "say how many workers a trial has, as in resources: {workers: 4}");
      }
      for (const Value& option : executor.options["options"].items()) {
        const std::string flag = option.string_or_empty();
        if (!has_gangs || executor.name != "slurm" || !counts_nodes_or_tasks(flag)) continue;
        warn("executor", "options",
             fmt::format("'{}' in 'executor.options' is left out for a trial of several workers", flag),
             "its nodes follow from 'resources.workers' and 'executor.workers_per_host'");
      }
    }
    if (!has_gangs) return;
    for (const auto& [name, text] : spec_.env) {
      if (name == "MASTER_ADDR") {
        warn("env", name,
             "'env.MASTER_ADDR' sends the workers of every trial on several hosts to that address, wherever its rank 0 "
             "runs",
             "remove it; an SSH host that is reached under another address takes 'address'");
      } else if (is_listed(name, "MASTER_PORT RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE")) {
        warn("env", name,
             fmt::format("'env.{}' has no effect with 'resources.workers', by which trimtab sets it", name),
             "remove it");
      }
    }
    if (const auto launcher = launcher_in(spec_.command)) {
      warn("command", "",
           fmt::format("'resources.workers' starts the command once for each worker, and {} would start more from each",
                       *launcher),
           "run the script itself, as in `python train.py`; or leave out 'resources.workers' and ask for all its GPUs");
    }
  }

  void check_limits() {
    const Limits& limits = spec_.limits;
    if (limits.trials && limits.concurrency > limits.trials && !spec_.repeat.is_set()) {
      warn("limits", "concurrency",
           fmt::format("'limits.concurrency' ({}) is never reached, since 'limits.trials' is {}",
                       limits.concurrency.value_or(0), *limits.trials),
           "lower it, or raise 'limits.trials'");
    }
    if (limits.time && !limits.drain && limits.trial_time > limits.time) {
      warn("limits", "trial_time",
           fmt::format("'limits.trial_time' ({}) is never reached, since 'limits.time' is {}",
                       format_duration(limits.trial_time.value_or(0)), format_duration(*limits.time)),
           "lower it, or raise 'limits.time'");
    }
    if (!limits.trials) return;
    const auto points = std::ssize(spec_.start_with) + std::ssize(spec_.search.options["points"].items());
    if (points > *limits.trials) {
      warn("limits", "trials",
           fmt::format("'limits.trials' is {}, so only that many of the {} parameter sets in '{}' are tried",
                       *limits.trials, points, spec_.search.name == "list" ? "search.points" : "start_with"),
           "raise it, or shorten the list");
    }
    if (spec_.checkpoints.keep_trials > limits.trials) {
      warn("checkpoints", "keep_trials",
           fmt::format("'checkpoints.keep_trials' has no effect, since 'limits.trials' is only {}", *limits.trials),
           "lower it, or leave it out");
    }
  }

  void check_objectives(const Schemas& schemas) {
    if (spec_.objectives.size() < 2) return;
    const std::string& first = spec_.objectives[0].metric;
    const ComponentSchema* searcher = find_schema(schemas.searchers, spec_.search.name);
    if (searcher != nullptr && !searcher->several_objectives) {
      std::vector<std::string> able;
      for (const ComponentSchema& schema : schemas.searchers) {
        if (schema.several_objectives) able.push_back(schema.name);
      }
      warn("search", "", fmt::format("search '{}' steers by the first objective only, '{}'", searcher->name, first),
           able.empty() ? "the others are only recorded" : "for several objectives choose from " + join(able, ", "));
    }
    const ComponentSchema* scheduler = find_schema(schemas.schedulers, spec_.scheduler.name);
    if (scheduler != nullptr && scheduler->name != "none" && !scheduler->several_objectives) {
      warn("scheduler", "",
           fmt::format("scheduler '{}' watches only the first objective, '{}'", scheduler->name, first),
           "it may stop trials that are good at the others; put the one that matters most first in 'objective'");
    }
  }

 private:
  void warn(std::string_view section, std::string_view key, std::string message, std::string hint) {
    const Node* outer = root_.find(section);
    const Node* inner = outer != nullptr ? outer->find(key) : nullptr;
    const Node* nearest = inner != nullptr ? inner : outer;
    diagnostics_.warn(nearest != nullptr ? nearest->key_at : root_.at, std::move(message), std::move(hint));
  }

  const Node& root_;
  const Spec& spec_;
  Diagnostics& diagnostics_;
};

}  // namespace

void warn_of_ineffective_settings(const Node& root, const Spec& spec, const Schemas& schemas,
                                  Diagnostics& diagnostics) {
  SettingsChecker checker(root, spec, diagnostics);
  checker.check_gpus();
  checker.check_workers();
  checker.check_limits();
  checker.check_objectives(schemas);
}

}  // namespace trimtab::config
