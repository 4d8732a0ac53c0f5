#include <fmt/core.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "controller/doctor.h"
#include "controller/reconfigure.h"

namespace trimtab {

int doctor_command(const Arguments& arguments) {
  constexpr std::int64_t kDefaultWaitSeconds = 300;
  if (arguments.words.size() != 1) arguments.refuse("name one config file");
  const LoadedSpec loaded = load_spec(arguments.words.front(), all_schemas(), {});
  for (const std::string& warning : loaded.warnings) print_warning(warning);
  std::signal(SIGPIPE, SIG_IGN);
  const std::vector<Examination> examinations =
      examine_executors(loaded, state_dir_for(arguments, loaded.folder, loaded.spec.name),
                        1000 * arguments.count("wait").value_or(kDefaultWaitSeconds),
                        [](const std::string& reason) { print_note(printable(reason)); });

  bool all_passed = true;
  Value rows = Value::list();
  std::string text;
  for (const auto& [subject, checks] : examinations) {
    text += styled(printable(subject), Style::kBold) + "\n";
    for (const Check& check : checks) {
      all_passed = all_passed && check.passed;
      const std::string advice = check.passed ? "" : check.advice;
      rows.push(Value::map({{"subject", subject},
                            {"step", check.step},
                            {"passed", check.passed},
                            {"finding", check.finding},
                            {"advice", advice}}));
      text += fmt::format("  {} {:<10} {}\n",
                          check.passed ? styled("ok    ", Style::kGreen) : styled("FAILED", Style::kRed), check.step,
                          printable(check.finding + (advice.empty() ? "" : "; " + advice)));
    }
  }
  arguments.wants_json() ? print_json(rows) : print(text);
  return all_passed ? kDone : kNoResult;
}

}  // namespace trimtab
