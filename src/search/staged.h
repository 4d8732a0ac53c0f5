#pragma once
// Searchers for programs that cannot be paused: each stage of a configuration's training is a trial of its own, whose
// `parent` is the stage before. They wait for results, so they need a controller, and a Study does not offer them.
#include <memory>
#include <span>

#include "search/searcher.h"

namespace trimtab {

std::span<const ComponentSchema> staged_searcher_schemas();
// Null when `choice` is not a staged searcher.
std::unique_ptr<Searcher> make_staged_searcher(const Component& choice, const SearchProblem& problem);

// Each is defined in the file of its name. `options` has its defaults.
ComponentSchema brackets_schema();
std::unique_ptr<Searcher> make_brackets(const Value& options, const SearchProblem& problem);
ComponentSchema generations_schema();
std::unique_ptr<Searcher> make_generations(const Value& options, const SearchProblem& problem);

// The base of the staged searchers. Keeps each trial's latest observation.
class StagedSearcher : public Searcher {
 public:
  void observe(const Observation& trial) override;
  [[nodiscard]] std::optional<Params> suggest(TrialId id) final { return propose(id).params; }

 protected:
  // Called once for each trial, in the order of their ids.
  virtual void admit(const Observation& trial) = 0;

  [[nodiscard]] const Observation& trial(TrialId id) const { return trials_.at(static_cast<std::size_t>(id)); }
  // NaN for a trial without a result.
  [[nodiscard]] double loss_of(TrialId id) const;
  [[nodiscard]] std::int64_t count_live(std::span<const TrialId> ids) const;
  // Sorts trials by loss, with those without a result last.
  [[nodiscard]] std::vector<TrialId> ranked(std::vector<TrialId> ids) const;

 private:
  std::vector<Observation> trials_;
};

}  // namespace trimtab
