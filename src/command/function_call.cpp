#include "command/function_call.h"

#include <algorithm>

#include "command/placeholders.h"
#include "core/json.h"

namespace trimtab {
namespace {

bool differs_between_trials(const std::string& text) {
  return std::ranges::any_of(mark_placeholders(text).placeholders,
                             [](const Placeholder& one) { return one.kind != Placeholder::Kind::kInput; });
}

}  // namespace

const char* key_that_prevents_forking(const Spec& spec) {
  const std::string setup = join(spec.setup, "\n");
  if (differs_between_trials(setup) || setup.find("TRIMTAB_") != std::string::npos) return "setup";
  return std::ranges::any_of(spec.env, differs_between_trials, &NamedText::text) ? "env" : nullptr;
}

std::vector<NamedText> function_variables(const Spec& spec) {
  const std::vector<std::string>& words = spec.command.words;
  if (words.size() < 3 || words[1] != "-m" || words[2] != kCallerModule) return {};
  Value metrics = Value::list();
  for (const Objective& objective : spec.objectives) {
    if (!spec.lacks_objective()) metrics.push(objective.metric);
  }
  std::vector<NamedText> variables = {{"TRIMTAB_OBJECTIVES", to_json(metrics)},
                                      {"TRIMTAB_FORK", key_that_prevents_forking(spec) == nullptr ? "1" : "0"}};
  if (spec.learns_space) variables.push_back({"TRIMTAB_LEARNS_SPACE", "1"});
  return variables;
}

}  // namespace trimtab
