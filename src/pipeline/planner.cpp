#include "pipeline/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "core/error.h"
#include "core/json.h"
#include "pipeline/differences.h"
#include "pipeline/input_watch.h"
#include "pipeline/step_folder.h"

namespace trimtab {
namespace {

std::string describe_origin(const Entry& entry, const Step& step, const Pipeline& pipeline) {
  std::string text = os::local_time(entry.finished, "on %Y-%m-%d at %H:%M %Z");
  if (entry.step != step.name() || entry.pipeline != pipeline.name) {
    text += fmt::format(", as step '{}' of '{}'", entry.step, entry.pipeline);
  }
  return text;
}

std::string describe_budget_change(const Budget& before, const Budget& after) {
  const auto time = [](const Budget& budget) { return budget.time ? format_duration(*budget.time) : "none"; };
  std::vector<std::string> changes;
  for (const auto& [name, limit] :
       {std::pair("trials", &Budget::trials), {"runs", &Budget::runs}, {"patience", &Budget::patience}}) {
    const auto text = [member = limit](const Budget& budget) {
      return budget.*member ? to_text(budget.*member) : "none";
    };
    if (before.*limit != after.*limit)
      changes.push_back(fmt::format("limits.{}: {} -> {}", name, text(before), text(after)));
  }
  if (before.target != after.target) changes.emplace_back("limits.target has changed");
  if (before.time != after.time) changes.push_back(fmt::format("limits.time: {} -> {}", time(before), time(after)));
  return join(changes, ", ");
}

auto size_of(const Budget& budget) {
  return std::tuple(budget.trials.value_or(INT64_MAX), budget.time.value_or(INT64_MAX), budget.runs.value_or(INT64_MAX),
                    budget.patience.value_or(INT64_MAX), budget.target.value_or(INFINITY));
}

// Works out one StepDecision. Each branch that decides adds its own reason.
class StepPlanner {
 public:
  StepPlanner(const Step& step, const Results& earlier, const RunOptions& options, Workspace& workspace)
      : step_(step),
        earlier_(earlier),
        options_(options),
        workspace_(workspace),
        cache_(workspace.cache()),
        budget_(Budget::of(step.spec)) {}

  StepDecision decide() {
    decision_.recipe = make_recipe(step_, earlier_, workspace_);
    decision_.forced =
        options_.forces(step_.name()) || os::exists(force_marker_path(workspace_.state_dir(), step_.name()));
    if (fingerprint().empty()) {
      wait_for_earlier_steps();
    } else {
      choose();
    }
    return std::move(decision_);
  }

 private:
  [[nodiscard]] const std::string& fingerprint() const { return decision_.recipe.fingerprint; }
  void add_reason(std::string reason) { decision_.reasons.push_back(std::move(reason)); }

  // Whether the step runs whatever the cache holds. Adds the reason if so.
  bool must_run() {
    if (options_.forces(step_.name())) {
      add_reason(options_.fresh ? "--fresh runs every step" : "--force names it");
    } else if (decision_.forced) {
      add_reason("an earlier --force or --fresh has not given it a new result yet");
    }
    if (!step_.reuse) add_reason("it has reuse: false");
    return decision_.forced || !step_.reuse;
  }

  void wait_for_earlier_steps() {
    decision_.action = StepDecision::Action::kDepends;
    std::vector<std::string> awaited = step_.needs();
    std::erase_if(awaited, [this](const std::string& name) { return earlier_.contains(name); });
    add_reason(fmt::format("it waits for what {} will hand on", join(awaited, " and ")));
    must_run();
    compare_with_nearest();
  }

  void choose() {
    const StepFolder working = StepFolder::working(workspace_.state_dir(), step_.name(), fingerprint());
    decision_.folder = working.path();
    const bool runs_anyway = must_run();
    if (!runs_anyway && (continue_steered(working) || reuse(working))) return;
    if (runs_anyway || (!extend() && decision_.reasons.empty())) compare_with_nearest();
    const std::string& earlier = decision_.recipe.fingerprint_without_passes;
    const bool goes_on_elsewhere =
        earlier != fingerprint() && decision_.start == StepDecision::Start::kAnew && !working.is_unfinished();
    const StepFolder begun =
        goes_on_elsewhere ? StepFolder::working(workspace_.state_dir(), step_.name(), earlier) : working;
    if (options_.fresh || (decision_.forced && !begun.note().forced) || !begun.is_unfinished()) return;
    decision_.start = StepDecision::Start::kContinue;
    decision_.folder = begun.path();
    const Experiment experiment = begun.experiment().value_or(Experiment());
    const auto ended = std::ranges::count_if(experiment.trials(), &Trial::is_concluded);
    add_reason(step_.spec.is_plain_step() ? "it continues an unfinished run"
                                          : "it continues an unfinished sweep, keeping " + count_of(ended, "result"));
    warn_of_touched_inputs(experiment);
  }

  void warn_of_touched_inputs(const Experiment& experiment) {
    const InputWatch watch(decision_.recipe, decision_.folder);
    const std::vector<TrialId> unverified = watch.unverified_trials(experiment);
    const std::string touched = unverified.empty() || options_.accept_changes ? "" : watch.touched_input();
    if (touched.empty()) return;
    add_reason(fmt::format("{} may have differed while {} ran, so that work is repeated; --accept-changes keeps it",
                           touched, name_trials(unverified, step_.spec)));
  }

  bool continue_steered(const StepFolder& working) {
    if (step_.spec.is_plain_step()) return false;
    for (const StepFolder& folder : {working, StepFolder::spare(workspace_.state_dir(), step_.name(), fingerprint())}) {
      if (!folder.was_steered()) continue;
      decision_.start = StepDecision::Start::kContinue;
      decision_.folder = folder.path();
      decision_.entry = cache_.find(fingerprint(), folder.note().budget);
      add_reason("its sweep has been steered since it ended, with `trimtab add`, `retry` or `set`");
      const Experiment experiment = folder.experiment().value_or(Experiment());
      warn_of_touched_inputs(experiment);
      if (workload_of(experiment) == folder.note().workload)
        catch_up(folder.note().budget, Budget::of(experiment.spec()));
      return true;
    }
    return false;
  }

  // A raised limit should not repeat the trials that another run of this sweep has made meanwhile.
  void catch_up(Budget reached, const Budget& wanted) {
    for (const Entry& entry : entries_by_budget()) {
      if (reached.covers(wanted)) return;
      if (entry.budget == reached || !entry.budget.covers(reached)) continue;
      const auto is_sound = [this](const std::string& tree) { return workspace_.damage(tree).empty(); };
      if (!is_sound(entry.record) || !std::ranges::all_of(entry.outputs, is_sound, &NamedText::text)) continue;
      decision_.start = StepDecision::Start::kCatchUp;
      decision_.entry = entry;
      reached = entry.budget;
    }
  }

  bool is_intact(const Entry& entry) {
    return std::ranges::all_of(entry.outputs, [&](const NamedText& output) {
      const std::string damage = workspace_.damage(output.text);
      if (damage.empty()) return true;
      add_reason(fmt::format("its output '{}' in the cache {}", output.name, damage));
      decision_.entry = entry;
      return false;
    });
  }

  // The cached runs of this step, from the smallest budget up.
  [[nodiscard]] std::vector<Entry> entries_by_budget() const {
    std::vector<Entry> entries = cache_.entries(fingerprint());
    std::ranges::sort(entries, {}, [](const Entry& entry) { return size_of(entry.budget); });
    return entries;
  }

  // The runs of the same sweep with another budget.
  [[nodiscard]] std::vector<Entry> siblings() const {
    if (step_.spec.is_plain_step()) return {};
    std::vector<Entry> entries = entries_by_budget();
    std::erase_if(entries, [this](const Entry& entry) { return size_of(entry.budget) == size_of(budget_); });
    return entries;
  }

  bool reuse(const StepFolder& working) {
    if (const Budget answer = working.reusable_budget(budget_); answer != budget_) {
      const auto steered = cache_.find(fingerprint(), answer);
      if (steered && is_intact(*steered)) return decide_to_reuse(*steered);
    }
    const auto exact = cache_.find(fingerprint(), budget_);
    if (exact && is_intact(*exact)) return decide_to_reuse(*exact);
    if (!exact && os::exists(cache_.entry_path(fingerprint(), budget_)))
      add_reason("its entry in the cache is damaged");
    return std::ranges::any_of(siblings(), [this](const Entry& entry) {
      return entry.budget.covers(budget_) && is_intact(entry) && decide_to_reuse(entry);
    });
  }

  bool decide_to_reuse(const Entry& entry) {
    decision_.action = StepDecision::Action::kReuse;
    decision_.entry = entry;
    decision_.reasons = {"nothing has changed since it ran " + describe_origin(entry, step_, workspace_.pipeline())};
    if (const std::string change = describe_budget_change(entry.budget, budget_); !change.empty()) {
      add_reason(fmt::format("that sweep {} than is asked now ({})",
                             entry.budget.covers(budget_) ? "went further" : "was set to end sooner", change));
    }
    return true;
  }

  bool extend() {
    std::vector<Entry> entries = siblings();
    std::ranges::reverse(entries);
    for (const Entry& entry : entries) {
      if (entry.budget.covers(budget_) || !is_intact(entry)) continue;
      const bool is_here = StepFolder(decision_.folder).note().entry == entry.id;
      if (!is_here && !workspace_.damage(entry.record).empty()) continue;
      decision_.start = StepDecision::Start::kExtend;
      decision_.entry = entry;
      add_reason(describe_budget_change(entry.budget, budget_) + ", which extends the earlier sweep");
      return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<std::string> differences_from(const Entry& entry, const ListingSource& listings) const {
    return ingredient_differences(entry.ingredients, decision_.recipe.ingredients, decision_.recipe.path_names,
                                  listings);
  }

  // The earlier run of this step that differs in the fewest ingredients; of equals, the one that was used last.
  [[nodiscard]] std::optional<Entry> nearest_entry() const {
    const ListingSource none = [](const std::string& /*digest*/) { return std::nullopt; };
    const Entry* nearest = nullptr;
    std::tuple<bool, std::size_t, Millis> least;
    for (const Entry& entry : workspace_.earlier_runs()) {
      const bool same_command = entry.ingredients["command"] == decision_.recipe.ingredients["command"];
      const bool same_step =
          entry.step == step_.name() && (same_command || entry.pipeline == workspace_.pipeline().name);
      if (!same_step && !same_command) continue;
      const std::tuple distance(!same_step, differences_from(entry, none).size(), -entry.last_used);
      if (nearest != nullptr && distance >= least) continue;
      least = distance;
      nearest = &entry;
    }
    return nearest != nullptr ? std::optional(*nearest) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> listing_for(const std::string& digest) const {
    const Recipe& recipe = decision_.recipe;
    if (recipe.code->digest == digest) return listing_text(recipe.code->files);
    for (const PathInput& input : recipe.paths) {
      if (input.listing->digest == digest) return listing_text(input.listing->files);
    }
    return cache_.listing(digest);
  }

  void compare_with_nearest() {
    decision_.entry = nearest_entry();
    if (!decision_.entry) return add_reason("the cache has no earlier run of it");
    const ListingSource listings = [this](const std::string& digest) { return listing_for(digest); };
    for (std::string& line : differences_from(*decision_.entry, listings)) add_reason(std::move(line));
    const std::string change = describe_budget_change(decision_.entry->budget, budget_);
    if (!change.empty()) add_reason(change);
    if (decision_.reasons.empty()) add_reason("the order of its settings has changed");
  }

  const Step& step_;
  const Results& earlier_;
  const RunOptions& options_;
  Workspace& workspace_;
  const Cache& cache_;
  Budget budget_;
  StepDecision decision_;
};

}  // namespace

std::vector<std::size_t> select_steps(const Pipeline& pipeline, const RunOptions& options) {
  std::vector<bool> wanted(pipeline.steps.size(), options.steps.empty());
  for (const std::string& name : options.steps) wanted[pipeline.index_of(name)] = true;
  std::vector<std::size_t> selected;
  for (std::size_t index = wanted.size(); index-- > 0;) {
    if (!wanted[index]) continue;
    selected.push_back(index);
    for (const std::string& name : pipeline.steps[index].needs()) wanted[pipeline.index_of(name)] = true;
  }
  for (const std::string& name : options.forced) {
    if (wanted[pipeline.index_of(name)]) continue;
    throw InputError(fmt::format("--force names '{0}', which --step does not need; add --step {0}", name));
  }
  std::ranges::reverse(selected);
  return selected;
}

std::string_view name_of(StepDecision::Action action) {
  constexpr std::array<std::string_view, 3> kNames = {"reuse", "run", "depends"};
  return kNames.at(static_cast<std::size_t>(action));
}

StepDecision decide_step(const Step& step, const Results& earlier, const RunOptions& options, Workspace& workspace) {
  return StepPlanner(step, earlier, options, workspace).decide();
}

std::vector<PlannedStep> plan_pipeline(const RunOptions& options, Workspace& workspace) {
  std::vector<PlannedStep> plan;
  Results results;
  const std::vector<std::size_t> selected = select_steps(workspace.pipeline(), options);
  workspace.read_ahead(selected);
  for (const std::size_t index : selected) {
    const Step& step = workspace.pipeline().steps[index];
    try {
      plan.push_back({&step, decide_step(step, results, options, workspace)});
    } catch (const InputError& error) {
      throw InputError(fmt::format("step '{}' cannot run: {}", step.name(), error.what()));
    }
    const StepDecision& decision = plan.back().decision;
    if (decision.action == StepDecision::Action::kReuse && decision.entry)
      results.emplace(step.name(), *decision.entry);
  }
  workspace.save_hashes();
  return plan;
}

}  // namespace trimtab
