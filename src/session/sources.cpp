#include "session/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "document/diagnostics.h"
#include "document/words.h"
#include "os/error.h"
#include "os/file.h"
#include "search/cube.h"
#include "search/models/targets.h"
#include "search/models/transformed.h"
#include "search/searcher.h"
#include "session/source_reader.h"
#include "store/journal.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// These bound what the journal holds of a source.
constexpr std::size_t kMostKeptTrials = 128;
constexpr std::size_t kMostIgnoredNames = 8;
// `earlier` stands for at most so many of the latest experiments.
constexpr std::size_t kMostEarlier = 3;

// A source that was read whole, but from which this sweep can learn nothing.
class EmptySource : public InputError {
 public:
  using InputError::InputError;
};

std::string describe_objective(const Objective& objective) {
  return (objective.goal == Objective::Goal::kMaximize ? "maximize " : "minimize ") + objective.metric;
}

// A source is read again when this changes, since its trials are stored for these objectives and parameters only.
std::string needs_of(const Spec& spec) {
  return join(names_by(spec.objectives, describe_objective), ", ") + " over " + join(spec.space.names(), ", ");
}

// One score for each trial, on the scale that the searchers' models use. Several objectives count equally.
std::vector<double> scores_of(const SourceResults& results) {
  // The distances between stopped trials mostly show how far each ran, so then only the ranks count.
  const bool by_rank = std::ranges::any_of(results.trials, &SourceResults::Trial::was_stopped);
  std::vector<double> scores(results.trials.size());
  for (std::size_t objective = 0; objective < results.objectives.size(); ++objective) {
    const std::vector<double> losses = transformed(results.trials, [objective](const SourceResults::Trial& trial) {
      const double loss = trial.losses.empty() ? NAN : trial.losses[objective];
      return std::isnan(loss) || loss > Record::kHuge ? INFINITY : std::max(loss, -Record::kHuge);
    });
    if (std::ranges::count(losses, INFINITY) == std::ssize(losses)) {
      throw EmptySource(
          fmt::format("none of its trials has a usable value of '{}'", results.objectives[objective].metric));
    }
    std::ranges::transform(scores, by_rank ? normal_scores(losses) : warp_losses(losses), scores.begin(), std::plus());
  }
  standardise(scores);
  return scores;
}

// Best first: the best trials, and an even spread over the ranks of the others.
std::vector<std::size_t> trials_to_keep(const std::vector<double>& scores) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&scores](std::size_t index) { return scores[index]; });
  if (order.size() <= kMostKeptTrials) return order;
  constexpr std::size_t kBest = kMostKeptTrials / 4;
  std::vector<std::size_t> kept(order.begin(), order.begin() + kBest);
  for (std::size_t step = 1; kept.size() < kMostKeptTrials; ++step)
    kept.push_back(order[kBest - 1 + (step * (order.size() - kBest) / (kMostKeptTrials - kBest))]);
  return kept;
}

// A sweep that learns its space may come to ask for any of them.
std::vector<std::string> parameters_of(const SourceResults& results) {
  constexpr std::size_t kMostNames = 500;
  std::vector<std::string> names;
  for (const SourceResults::Trial& trial : results.trials) {
    for (const Member& given : trial.params.members()) {
      if (names.size() < kMostNames && std::ranges::count(names, given.key) == 0) names.push_back(given.key);
    }
  }
  return names;
}

EarlierSweep sample_of(SourceResults results, const std::string& name, const Spec& spec) {
  if (results.trials.empty()) throw EmptySource("it has no finished trials");
  EarlierSweep source{.name = name, .read_for = needs_of(spec), .curves = std::move(results.curves)};
  source.objective = join(names_by(results.objectives, describe_objective), " and ");
  if (results.is_goal_assumed) source.objective += " (assumed, as a table names no goal)";
  const Cube cube(spec.space);
  if (spec.learns_space) source.parameters = parameters_of(results);
  for (std::size_t axis = 0; axis < cube.size(); ++axis) {
    const std::string& parameter = spec.space[cube.parameter_index(axis)].name;
    const auto has_it = [&parameter](const auto& trial) { return trial.params.find(parameter) != nullptr; };
    if (std::ranges::any_of(results.trials, has_it)) source.parameters.push_back(parameter);
  }
  for (const SourceResults::Trial& trial : results.trials) {
    for (const Member& given : trial.params.members()) {
      if (source.ignored.size() < kMostIgnoredNames && !spec.learns_space && !spec.space.index_of(given.key) &&
          std::ranges::count(source.ignored, shortened(given.key)) == 0)
        source.ignored.push_back(shortened(given.key));
    }
  }
  if (source.parameters.empty()) {
    throw EmptySource("it has none of the parameters that this sweep varies" +
                      (source.ignored.empty() ? "" : "; it has " + join(source.ignored, ", ")));
  }
  std::erase_if(results.trials, [&source](const SourceResults::Trial& trial) {
    return std::ranges::none_of(source.parameters,
                                [&trial](const auto& one) { return trial.params.find(one) != nullptr; });
  });
  source.trial_count = std::ssize(results.trials);
  const std::vector<double> scores = scores_of(results);
  for (const std::size_t index : trials_to_keep(scores)) {
    const SourceResults::Trial& trial = results.trials[index];
    source.trials.push_back(
        {.values = transformed(source.parameters, [&trial](const auto& one) { return trial.params[one]; }),
         .score = scores[index],
         .runs = trial.runs});
  }
  return source;
}

// The latest of the experiments that were set aside, or are about to be. Those without results are passed over.
std::vector<EarlierSweep> read_earlier(const Value& entry, const Spec& spec, const SourceRequest& request) {
  if (request.state_dir.empty()) return {};
  const std::string home = request.state_dir + "/" + kEarlier;
  std::vector<std::int64_t> numbers;
  for (const std::string& name : os::is_directory(home) ? os::list_directory(home) : std::vector<std::string>()) {
    if (const auto number = parse_integer(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  std::vector<std::pair<std::string, std::string>> found;  // each experiment's number and present folder
  if (request.starts_anew) found.emplace_back(os::file_name(unused_folder_in(home)), request.state_dir);
  for (const std::int64_t number : numbers)
    found.emplace_back(std::to_string(number), fmt::format("{}/{}", home, number));
  std::vector<EarlierSweep> sources;
  for (const auto& [number, state_dir] : found) {
    if (sources.size() == kMostEarlier || !is_state_folder(state_dir)) continue;
    try {
      sources.push_back(
          sample_of(read_experiment_source(state_dir, entry, spec), fmt::format("{}/{}", kEarlier, number), spec));
    } catch (const EmptySource&) {  // NOLINT(bugprone-empty-catch): a false start is no reason to refuse
    } catch (const DamageError&) {  // NOLINT(bugprone-empty-catch): --fresh is the way out of a damaged journal
    }
  }
  return sources;
}

std::vector<EarlierSweep> read_entry(const Value& entry, const Spec& spec, const SourceRequest& request) {
  const std::string& path = entry.at("path").as_string();
  const auto refusal = [&path](const std::exception& cause) {
    return InputError(fmt::format("cannot learn from '{}': {}", printable(path), cause.what()));
  };
  try {
    if (path == kEarlier) return read_earlier(entry, spec, request);
    const std::string state_dir = experiment_named(path, request.folder);
    if (state_dir.empty()) return {sample_of(read_file_source(request.folder, entry, spec), path, spec)};
    if (!request.starts_anew && is_state_folder(request.state_dir) &&
        os::real_path(state_dir) == os::real_path(request.state_dir))
      throw InputError("that is this sweep itself; `earlier` names the results that it has set aside");
    return {sample_of(read_experiment_source(state_dir, entry, spec), path, spec)};
  } catch (const InputError& error) {
    throw refusal(error);
  } catch (const StorageError& error) {
    throw refusal(error);
  } catch (const os::Error& error) {
    throw refusal(error);
  }
}

// What is stored of the entry, unless that is out of date and the source can still be read.
std::vector<EarlierSweep> sources_for(const Value& entry, const Spec& spec, const SourceRequest& request,
                                      std::vector<EarlierSweep> known) {
  std::erase_if(known, [&entry](const EarlierSweep& source) { return source.entry != entry; });
  if (!known.empty() && !request.starts_anew && known.front().read_for == needs_of(spec)) return known;
  try {
    std::vector<EarlierSweep> read = read_entry(entry, spec, request);
    return read.empty() ? known : read;
  } catch (const InputError&) {
    if (known.empty()) throw;
    return known;
  }
}

}  // namespace

std::vector<EarlierSweep> learn_sources(const Spec& spec, const SourceRequest& request, const Value::List& stored) {
  const std::vector<EarlierSweep> known = earlier_sweeps_from(stored);
  Value::List entries = spec.learn_from;
  const auto add = [&entries](const Value& entry) {
    if (std::ranges::count(entries, entry) == 0) entries.push_back(entry);
  };
  for (const std::string& path : request.flagged) {
    if (path != "none") add(Value::map({{"path", path}}));
  }
  for (const EarlierSweep& source : known) {
    if (source.is_from_flag && request.flagged.empty() && !request.starts_anew) add(source.entry);
  }
  if (entries.size() > kMostSources)
    throw InputError(fmt::format("a sweep learns from at most {} sources (found {})", kMostSources, entries.size()));
  std::vector<EarlierSweep> sources;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    for (EarlierSweep& source : sources_for(entries[index], spec, request, known)) {
      source.entry = entries[index];
      source.is_from_flag = index >= spec.learn_from.size();
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

std::vector<EarlierSweep> learn_sources(const Spec& spec, const SourceRequest& request) {
  Value::List stored;
  try {
    if (!request.state_dir.empty() && is_state_folder(request.state_dir)) {
      const Experiment outline = Journal::open_to_read(request.state_dir).load_without_trials();
      if (outline.is_configured()) stored = outline.configuration().sources;
    }
  } catch (const DamageError&) {
    if (!request.starts_anew) throw;
  }
  return learn_sources(spec, request, stored);
}

std::string unused_sources_warning(const Spec& spec, bool has_sources) {
  const std::string& name = spec.search.name;
  const bool has_own_plan = name == "grid" || name == "list" || find_schema(searcher_schemas(), name) == nullptr;
  if (!has_sources || !has_own_plan) return "";
  return fmt::format("the searcher '{}' follows its own plan, so {}", name,
                     spec.scheduler.name == "auto" ? "only the scheduler learns from the sources"
                                                   : "the sources to learn from have no effect");
}

}  // namespace trimtab
