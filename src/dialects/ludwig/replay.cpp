// Reads the policy file of `pbt_replay`. Each line tells of one copy, as the JSON list
// [old tag, new tag, old iteration, new iteration, old parameters, new parameters].
#include <fmt/core.h>

#include <ranges>

#include "core/error.h"
#include "core/json.h"
#include "dialects/ludwig/sweep.h"
#include "document/fields.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::dialects::ludwig {
namespace {

// Ludwig gives Ray the options of a choice as JSON text, unless they are numbers.
Value decoded(const Value& params) {
  Value plain = Value::map();
  for (const auto& [name, value] : params.as_map()) {
    try {
      plain.set(upgraded_path(name), value.is_string() ? parse_json(value.as_string()) : value);
    } catch (const FormatError&) {
      plain.set(upgraded_path(name), value);
    }
  }
  return plain;
}

// The first trial's parameters, and each later change as [iteration, parameters].
struct Policy {
  Value first;
  Value::List changes;
};

// Follows the chain of copies back from the last line. Throws FormatError.
Policy parse_policy(const std::string& text) {
  constexpr std::size_t kFields = 6;
  Policy policy;
  Value later_tag;
  const std::vector<std::string> lines = split(text, '\n');
  for (const std::string& line : std::views::reverse(lines)) {
    if (trim(line).empty()) continue;
    const Value::List copy = parse_json(line).as_list();
    if (copy.size() != kFields) throw FormatError("a line is no list of six values");
    if (!later_tag.is_null() && copy[0] != later_tag) break;
    later_tag = copy[1];
    policy.first = decoded(copy[4]);
    policy.changes.insert(policy.changes.begin(), Value::list({copy[3].as_int(), decoded(copy[5])}));
  }
  if (policy.first.members().empty()) throw FormatError("it has no parameters");
  return policy;
}

}  // namespace

void translate_replay(Options& scheduler, Sweep& sweep) {
  const Node* file = scheduler.take_written("policy_file");
  if (file == nullptr) {
    return sweep.diagnostics.error(scheduler.at(), "pbt_replay has no 'policy_file'",
                                   "name a pbt_policy_*.txt that Ray has written");
  }
  const auto path = read_path(file, sweep.folder, sweep.diagnostics);
  if (!path || !os::exists(os::absolute_path(*path, sweep.folder))) return;
  try {
    const Policy policy = parse_policy(try_read_document_file(os::absolute_path(*path, sweep.folder)).value_or(""));
    Value space;
    for (const auto& [name, value] : policy.first.members())
      space.set(name, Value::map({{"type", "constant"}, {"value", value}}));
    sweep.native.set("space", derived_node(space, *file));
    sweep.native.set("search", text_node("grid", file->at));
    sweep.options.set("policy", derived_node(policy.changes, *file));
    sweep.trials = 1;
  } catch (const FormatError& error) {
    refuse(*file, fmt::format("a policy that Ray has logged, but {}", shortened(error.what(), 100)),
           "name a pbt_policy_*.txt", sweep.diagnostics);
  }
}

}  // namespace trimtab::dialects::ludwig
