#include "cli/source_flags.h"

#include <fmt/core.h>

#include "cli/locate.h"
#include "core/error.h"
#include "core/front_end.h"
#include "os/file.h"
#include "store/state_folder.h"

namespace trimtab {
namespace {

// The path under which the sweep stores a flag's source.
std::string stored_path(const std::string& given, const std::string& folder) {
  constexpr std::string_view kScheme = "sqlite:///";
  if (given == kEarlier || given == "none" || folder == os::current_directory()) return given;
  if (given.starts_with(kScheme)) return os::absolute_path(given.substr(kScheme.size()));
  const bool is_name = given.find_first_of("/.") == std::string::npos && !os::exists(given);
  if (is_name && is_state_folder(".trimtab/" + given)) return os::absolute_path(".trimtab/" + given);
  return is_name ? given : os::absolute_path(given);
}

}  // namespace

SourceRequest source_request(const Arguments& arguments, const LoadedSpec& loaded) {
  if (arguments.has("retune") && arguments.has("accept-changes")) {
    throw InputError(fmt::format("{} sets the old results aside and {} keeps them, so choose one", retune_option(),
                                 accept_changes_option()));
  }
  SourceRequest request{.folder = loaded.folder,
                        .state_dir = state_dir_for(arguments, loaded.folder, loaded.spec.name),
                        .starts_anew = arguments.has("fresh") || arguments.has("retune")};
  if (arguments.has("retune")) request.flagged.emplace_back(kEarlier);
  for (const auto& [flag, text] : arguments.flags) {
    if (flag != "learn-from") continue;
    if (text.empty()) arguments.refuse("--learn-from takes an experiment or a file of trials");
    request.flagged.push_back(stored_path(text, loaded.folder));
  }
  return request;
}

void refuse_sources_for_pipeline(const Arguments& arguments, bool is_pipeline) {
  if (!is_pipeline || (!arguments.has("learn-from") && !arguments.has("retune"))) return;
  throw InputError(
      "a pipeline cannot learn from earlier sweeps: a step's result is reused by its fingerprint, and what a source "
      "teaches is no part of that. Run the step as a sweep of its own, or give it 'defaults' or 'start_with'");
}

}  // namespace trimtab
