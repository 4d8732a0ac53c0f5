#include "core/ids.h"

#include "core/text.h"

namespace trimtab {
namespace {

constexpr std::string_view kBeforeRun = "-run";

std::string id_text(TrialId id, std::string_view before_run) {
  std::string text = std::to_string(trial_of(id));
  return run_number(id) == 0 ? text : text.append(before_run).append(std::to_string(run_number(id)));
}

}  // namespace

std::string id_in_names(TrialId id) { return id_text(id, kBeforeRun); }
std::string id_in_words(TrialId id) { return id_text(id, " run "); }

std::optional<TrialId> id_from_name(std::string_view name) {
  const std::size_t mark = name.find(kBeforeRun);
  const auto trial = parse_integer(name.substr(0, mark));
  const auto run = mark == std::string_view::npos ? 0 : parse_integer(name.substr(mark + kBeforeRun.size()));
  if (!trial || !run || *trial >= kRunStride || *run >= kRunStride) return std::nullopt;
  return run_id(*trial, *run);
}

}  // namespace trimtab
