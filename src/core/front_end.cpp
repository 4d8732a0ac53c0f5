#include "core/front_end.h"

namespace trimtab {
namespace {

FrontEnd current_front_end = FrontEnd::kCommandLine;

}  // namespace

void set_front_end(FrontEnd front_end) { current_front_end = front_end; }
FrontEnd front_end() { return current_front_end; }
bool is_called_from_python() { return current_front_end >= FrontEnd::kPython; }

std::string_view fresh_option() { return is_called_from_python() ? "fresh=True" : "--fresh"; }
std::string_view retune_option() { return is_called_from_python() ? "retune=True" : "--retune"; }
std::string_view accept_changes_option() {
  return is_called_from_python() ? "accept_changes=True" : "--accept-changes";
}
std::string_view dir_option() { return is_called_from_python() ? "dir=" : "--dir"; }

std::string_view argument_for_key(std::string_view path) {
  if (current_front_end != FrontEnd::kPythonTune) return "";
  const std::string_view name = path.substr(path.rfind('.') + 1);
  const bool is_argument = path.starts_with("objective") ? name == "metric" || name == "goal" || name == "take"
                                                         : path == "limits.trials" || path == "limits.concurrency";
  return is_argument ? name : "";
}

}  // namespace trimtab
