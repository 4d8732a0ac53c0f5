// How a Summary shows the attempts that are open in the journal while no controller runs.
#include <algorithm>

#include "core/error.h"
#include "core/runs.h"
#include "os/clock.h"
#include "views/summary.h"

namespace trimtab {

AttemptFate Summary::fate_of(const Trial& run) const {
  const Attempt* attempt = run.open_attempt();
  require(attempt != nullptr, "only an open attempt has a fate");
  if (is_running()) return {AttemptFate::Kind::kRunning};
  return read_attempt_fate(state_dir_, run.key(), attempt->size());
}

std::optional<Millis> Summary::end_of(const Trial& run, const Attempt& attempt) const {
  if (attempt.end) return attempt.ended;
  const AttemptFate fate = fate_of(run);
  if (fate.kind == AttemptFate::Kind::kRunning) return std::nullopt;
  return std::max(attempt.started, fate.kind == AttemptFate::Kind::kEnded ? fate.ended : experiment_.status().updated);
}

std::string_view Summary::state_of(const Trial& run, const Attempt& attempt) const {
  if (attempt.end) return name_of(attempt.end->outcome);
  switch (fate_of(run).kind) {
    case AttemptFate::Kind::kEnded: return "ended";
    case AttemptFate::Kind::kUnknown: return "unknown";
    case AttemptFate::Kind::kRunning: break;
  }
  return name_of(TrialState::kRunning);
}

Millis Summary::duration(const Trial& trial) const {
  if (!trial.is_live() || is_running()) return duration_of(trial, os::now_ms());
  Millis sum = 0;
  for (const Trial& run : runs_of(trial)) {
    const Attempt* attempt = run.open_attempt();
    sum += duration_of(run, (attempt != nullptr ? end_of(run, *attempt) : std::nullopt).value_or(os::now_ms()));
  }
  return sum;
}

std::string Summary::why_uncollected(const Trial& run) const {
  if (!has_command(spec())) return "its program ended before telling its result; the next Study asks for it again";
  switch (fate_of(run).kind) {
    case AttemptFate::Kind::kEnded: return "it ended after its controller did; `trimtab run` collects its result";
    case AttemptFate::Kind::kUnknown:
      return "it outlived its controller, and may have ended since; `trimtab run` collects it";
    case AttemptFate::Kind::kRunning: break;
  }
  return "it outlived its controller; `trimtab run` collects it";
}

}  // namespace trimtab
