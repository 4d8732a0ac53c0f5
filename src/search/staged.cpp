#include "search/staged.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/objective.h"

namespace trimtab {

std::span<const ComponentSchema> staged_searcher_schemas() {
  static const std::array kSchemas = {brackets_schema(), generations_schema()};
  return kSchemas;
}

std::unique_ptr<Searcher> make_staged_searcher(const Component& choice, const SearchProblem& problem) {
  const ComponentSchema* schema = find_schema(staged_searcher_schemas(), choice.name);
  if (schema == nullptr) return nullptr;
  return (choice.name == "brackets" ? make_brackets : make_generations)(schema->with_defaults(choice.options), problem);
}

void StagedSearcher::observe(const Observation& trial) {
  require(trial.id <= std::ssize(trials_), "trials are first observed in the order of their ids");
  if (trial.id < std::ssize(trials_)) {
    trials_[static_cast<std::size_t>(trial.id)] = trial;
    return;
  }
  trials_.push_back(trial);
  admit(trial);
}

double StagedSearcher::loss_of(TrialId id) const { return trial(id).losses.empty() ? NAN : trial(id).losses.front(); }

std::int64_t StagedSearcher::count_live(std::span<const TrialId> ids) const {
  return std::ranges::count_if(ids, [this](TrialId id) { return trial(id).status <= Observation::Status::kPaused; });
}

std::vector<TrialId> StagedSearcher::ranked(std::vector<TrialId> ids) const {
  std::ranges::stable_sort(ids,
                           [this](TrialId one, TrialId other) { return ranks_before(loss_of(one), loss_of(other)); });
  return ids;
}

}  // namespace trimtab
