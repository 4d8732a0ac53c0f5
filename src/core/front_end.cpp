#include "core/front_end.h"

namespace trimtab {
namespace {

FrontEnd current_front_end = FrontEnd::kCommandLine;

bool is_from_python() { return current_front_end != FrontEnd::kCommandLine; }

}  // namespace

void set_front_end(FrontEnd front_end) { current_front_end = front_end; }
FrontEnd front_end() { return current_front_end; }

std::string_view fresh_option() { return is_from_python() ? "fresh=True" : "--fresh"; }
std::string_view accept_changes_option() { return is_from_python() ? "accept_changes=True" : "--accept-changes"; }
std::string_view dir_option() { return is_from_python() ? "dir=" : "--dir"; }

}  // namespace trimtab
