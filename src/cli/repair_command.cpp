#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "store/repair.h"
#include "store/state_folder.h"

namespace trimtab {

int repair_command(const Arguments& arguments) {
  const std::string state_dir = locate(arguments, target_alone(arguments));
  const StateFolderLock hold = lock_state_folder(state_dir, Holder::Role::kCommand);
  const Repair repair = repair_journal(state_dir);
  const bool was_damaged = !repair.originals.empty();
  if (arguments.wants_json()) {
    print_json(Value::map({{"originals", was_damaged ? Value(repair.originals) : Value()},
                           {"incomplete", Value::list_of(repair.incomplete)}}));
  } else if (was_damaged) {
    print_line(fmt::format("The new journal has {}. The former one is kept in {}.", count_of(repair.trials, "trial"),
                           display_path(repair.originals)));
  } else {
    print("The journal is sound, and was left as it is.\n");
  }
  if (!repair.incomplete.empty()) {
    print_warning(fmt::format("too little was left of {} (see trial {}), which now count as canceled",
                              count_of(std::ssize(repair.incomplete), "trial"), repair.incomplete.front()));
  }
  return kDone;
}

}  // namespace trimtab
