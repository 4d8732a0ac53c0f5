#include "pipeline/staging.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/layout.h"
#include "core/ranking.h"
#include "engine/engine.h"
#include "executors/executor.h"
#include "pipeline/sealing.h"
#include "verdict/verdict.h"

namespace trimtab {
namespace {

std::string copies_dir(const StepFolder& folder) { return folder.path() + "/inputs"; }

// The inputs that are copied, each with the folder of its copy. An input's name need not be fit for a file.
std::vector<std::pair<const PathInput*, std::string>> copied_inputs(const Recipe& recipe, const StepFolder& folder) {
  std::vector<std::pair<const PathInput*, std::string>> copies;
  for (const PathInput& input : recipe.paths) {
    if (input.tree.empty() || std::ranges::find(recipe.spec.inputs, input.name, &Input::name)->shared) continue;
    copies.emplace_back(&input, copies_dir(folder) + "/" + short_digest(hash_text(input.name)));
  }
  return copies;
}

void copy_input(const PathInput& input, const std::string& copy, bool read_only, Workspace& workspace) {
  const std::string draft = copy + ".partial";
  os::remove_tree(draft);
  // A link in a part of an output may lead out of that part, and so is followed.
  const bool is_whole = input.path == workspace.cache().tree_path(input.tree);
  copy_listed(is_whole ? list_exactly(input.path, workspace.hashes()) : input.listing->files, draft, read_only);
  if (const std::string damage = workspace.damage(input.tree); !damage.empty()) {
    throw InputError(fmt::format("its input '{}' {}; the next run makes it again", input.name, damage));
  }
  os::rename_path(draft, copy);
}

bool is_real_folder(const std::string& path) {
  return os::link_info(path).value_or(os::FileInfo{}).kind == os::FileInfo::Kind::kDirectory;
}

// Returns the digests of all outputs. Those that have not moved into the cache yet are sealed, and added to `listings`.
Value seal_outputs(const Spec& spec, const std::string& trial_dir, const Value& moved,
                   std::map<std::string, std::vector<SourceFile>>& listings, Workspace& workspace) {
  Value digests = Value::map();
  for (const std::string& name : spec.outputs) {
    const std::string path = layout::output_dir(trial_dir, name);
    if (!is_real_folder(path) && moved[name].is_string()) {
      const std::string damage = workspace.damage(moved[name].as_string());
      if (!damage.empty())
        throw InputError(fmt::format("its output '{}' in the cache {}; the next run starts anew", name, damage));
      digests.set(name, moved[name]);
      continue;
    }
    try {
      seal_output(path);
    } catch (const InputError& error) {
      throw InputError(fmt::format("its output '{}' cannot be stored: {}", name, error.what()));
    }
    digests.set(name, hash_listing(listings[path] = list_exactly(path, workspace.hashes())));
  }
  return digests;
}

}  // namespace

StagedStep stage_step(const Recipe& recipe, const StepFolder& folder, const Experiment& experiment,
                      Workspace& workspace) {
  const bool in_use = experiment.count_runs(TrialState::kRunning) > 0 &&
                      (leaves_this_machine(recipe.spec) || agent_is_alive(folder.path()));
  if (!in_use) {
    dismiss_agent(folder.path());
    os::remove_tree(copies_dir(folder));
    os::remove_tree(folder.path() + "/code");
  }
  StagedStep staged{recipe.spec,
                    {recipe.ingredients, "code/" + os::file_name(make_snapshot(recipe.code->files, folder.path()))}};
  for (const auto& [input, copy] : copied_inputs(recipe, folder)) {
    // A sweep's trials share one copy.
    if (!os::exists(copy)) copy_input(*input, copy, !recipe.spec.is_plain_step(), workspace);
    std::ranges::find(staged.spec.inputs, input->name, &Input::name)->path =
        input->listing->is_folder ? copy : copy + "/" + input->listing->files.front().path;
  }
  return staged;
}

std::vector<std::string> modified_copies(const Recipe& recipe, const StepFolder& folder) {
  std::vector<std::string> lines;
  for (const auto& [input, copy] : copied_inputs(recipe, folder)) {
    if (recipe.spec.is_plain_step()) break;
    HashCache fresh_hashes;
    if (os::is_directory(copy) && hash_listing(list_data(copy, {}, fresh_hashes)) == input->listing->digest) continue;
    lines.push_back(fmt::format("a trial wrote into '{}', which all of them read", input->name));
  }
  return lines;
}

void unstage_step(const StepFolder& folder) { os::remove_tree(copies_dir(folder)); }

bool can_supply(const Trial& trial, const Spec& spec) {
  return trial.state == TrialState::kSucceeded && !shown_run(trial, spec).attempts.empty() && can_be_best(trial, spec);
}

const Trial* supplying_trial(const Experiment& experiment) {
  const Trial* best = nullptr;
  for (const Trial& trial : experiment.trials()) {
    if (!can_supply(trial, experiment.spec())) continue;
    if (best == nullptr || ranks_before(trial, *best, experiment.spec())) best = &trial;
  }
  return best;
}

void repeat_if_outputs_are_lost(const StepFolder& folder, Workspace& workspace) {
  const auto experiment = folder.experiment();
  const Trial* best = experiment ? supplying_trial(*experiment) : nullptr;
  if (best == nullptr) return;
  const Trial* supplier = &shown_run(*best, experiment->spec());
  const auto path_of = [&](const Member& output) {
    return layout::output_dir(layout::trial_dir(folder.path(), supplier->id), output.key);
  };
  const auto is_lost = [&](const Member& output) {
    return !is_real_folder(path_of(output)) && !workspace.damage(output.value.as_string()).empty();
  };
  const Value moved = folder.moved_outputs(supplier->key());
  if (std::ranges::none_of(moved.members(), is_lost)) return;
  for (const Member& output : moved.members()) os::remove_tree(path_of(output));
  folder.amend([supplier](Engine& engine) {
    engine.repeat_from_start(supplier->id, "it runs again, since the cache has lost its outputs");
  });
}

Entry store_result(const Recipe& recipe, StepFolder& folder, const Experiment& experiment, const Trial& trial,
                   const Budget& reached, Workspace& workspace) {
  const Cache& cache = workspace.cache();
  const Spec& spec = recipe.spec;
  const Trial& run = shown_run(trial, spec);
  std::map<std::string, std::vector<SourceFile>> listings;
  const Value digests = seal_outputs(spec, layout::trial_dir(folder.path(), run.id), folder.moved_outputs(run.key()),
                                     listings, workspace);
  folder.note_moved_outputs(run.key(), digests);
  const std::string record = folder.make_record(run.key());
  seal_output(record);
  const std::string record_digest = hash_listing(listings[record] = list_exactly(record, workspace.hashes()));
  for (const auto& [path, files] : listings) cache.add_tree(path, files, workspace.hashes());
  cache.add_listing(recipe.code->files);
  for (const PathInput& input : recipe.paths) {
    if (input.listing->is_folder) cache.add_listing(input.listing->files);
  }

  verdict::SweepReader sweep = verdict::reader_of(experiment, experiment.status().updated);
  sweep.best = trial.id;
  Entry entry{.fingerprint = recipe.fingerprint,
              .budget = reached,
              .ingredients = recipe.ingredients,
              .outputs = read_as<NamedTexts>(digests),
              .record = record_digest,
              .best = Value::map({{"id", trial.id},
                                  {"attempt", run.key().attempt},
                                  {"params", trial.params.members()},
                                  {"value", trial.result.value(spec.objectives.front())},
                                  {"metrics", trial.result.metrics.members()}}),
              .verdict = verdict::findings_of(sweep),
              .pipeline = workspace.pipeline().name,
              .step = spec.name,
              .finished = os::now_ms(),
              .duration = experiment.status().elapsed};
  if (run.id != trial.id) entry.best.set("run", run_number(run.id));
  if (folder.note().forced) cache.withdraw(entry.fingerprint);
  StepFolder::working(workspace.state_dir(), spec.name, entry.fingerprint)
      .note_reusable_budget(Budget::of(spec), reached);
  entry = cache.add(entry);
  os::remove_tree(force_marker_path(workspace.state_dir(), spec.name));
  folder.link_outputs(entry, cache);
  folder.write({.entry = entry.id, .budget = reached, .workload = workload_of(experiment)});
  return entry;
}

}  // namespace trimtab
