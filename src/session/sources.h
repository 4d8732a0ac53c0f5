#pragma once
// Turns `learn_from` into what a sweep stores of its sources. Each source is read once, and then comes from the
// journal.
#include <string>
#include <vector>

#include "core/earlier_sweep.h"
#include "core/spec.h"

namespace trimtab {

// The name in `learn_from` of the experiments that were set aside in the sweep's own folder.
inline constexpr const char* kEarlier = "earlier";

// Where a sweep's sources are looked for, and which are asked for beside its config's.
struct SourceRequest {
  std::string folder;                // the config's; its relative paths start here
  std::string state_dir;             // the sweep's own; may be empty, or not exist yet
  std::vector<std::string> flagged;  // these take the place of the last run's; `none` stands for no source
  bool starts_anew = false;          // the experiment in `state_dir` is about to be set aside
};

// The sources for the sweep's next configuration. `stored` are those of its present one. Throws InputError for a source
// that is not stored and cannot be read, or that has nothing to teach.
std::vector<EarlierSweep> learn_sources(const Spec& spec, const SourceRequest& request, const Value::List& stored);
// The same, for a caller that has not opened the experiment. It changes nothing on the disk.
std::vector<EarlierSweep> learn_sources(const Spec& spec, const SourceRequest& request);

// A warning if the sweep has sources that its searcher cannot use. Empty otherwise.
std::string unused_sources_warning(const Spec& spec, bool has_sources);

}  // namespace trimtab
