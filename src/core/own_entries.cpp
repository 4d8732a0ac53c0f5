#include "core/own_entries.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "core/experiment.h"
#include "core/text.h"

namespace trimtab {
namespace {

// As bash's extended globs, with # for a hexadecimal digit and % for the id of a trial or run.
constexpr std::array<std::pair<std::string_view, const char*>, 9> kOwnNames = {{
    {"agent",
     "@(%.+([0-9r]).@(spool|outcome)|lock|keepers.lock|errors.log|mailbox|metrics|python|socket-path|trash|"
     "work)"},
    {"checkpoints", "%.+([0-9]).+([0-9])"},
    {"code", "@(partial|################)"},
    {"hosts", "@(agents|tt*t+([0-9])a+([0-9])?(w+([0-9])))"},
    {"incoming", "stage-??????"},
    {"logs", "@(%.+([0-9])?(r+([0-9]))|search|scheduler).log"},
    {"snapshots", "project-################"},
    {"trials", "%"},
    {"work", "@(%|spare-########|dropped-################+(#))?(-overlays|.+([0-9]).lock)"},
}};

}  // namespace

bool is_own_entry(std::string_view folder, const std::string& name) {
  return std::ranges::any_of(kOwnNames, [&](const auto& own) {
    if (own.first != folder) return false;
    const std::string with_digits = join(split(own.second, '#'), "[0-9a-f]");
    return fnmatch(join(split(with_digits, '%'), "+([0-9])?(-run+([0-9]))").c_str(), name.c_str(), FNM_EXTMATCH) == 0;
  });
}

std::optional<AttemptKey> attempt_of_entry(std::string_view folder, const std::string& name) {
  if (!is_own_entry(folder, name)) return std::nullopt;
  const std::vector<std::string> parts = split(name, '.');
  const auto trial = id_from_name(parts.front());
  const auto attempt = parts.size() > 1 ? parse_integer(split(parts[1], 'r').front()) : 0;
  return trial && attempt ? std::optional(AttemptKey{.trial = *trial, .attempt = *attempt}) : std::nullopt;
}

KnownAttempts KnownAttempts::of(const Experiment& experiment) {
  KnownAttempts known{.next_trial = experiment.next_id()};
  for (const Trial& trial : experiment.runs()) {
    if (run_number(trial.id) > 0) known.last_runs[trial_of(trial.id)] = run_number(trial.id);
    if (trial.is_live())
      known.live[trial.id] = {std::ssize(trial.attempts), trial.attempts.empty() ? 0 : trial.attempts.back().started};
  }
  return known;
}

void KnownAttempts::compare(AttemptKey key, Millis placed) {
  const auto trial = live.find(key.trial);
  if (trial == live.end() || trial->second.attempts != key.attempt + 1 || placed == 0 || trial->second.placed == 0)
    return;
  if (placed != trial->second.placed) trial->second = {.attempts = key.attempt};
}

bool KnownAttempts::includes(AttemptKey key) const {
  const auto trial = live.find(key.trial);
  const auto last_run = last_runs.find(trial_of(key.trial));
  const bool exists = last_run != last_runs.end() ? run_number(key.trial) <= last_run->second : key.trial < next_trial;
  return exists && (trial == live.end() || key.attempt < trial->second.attempts);
}

}  // namespace trimtab
