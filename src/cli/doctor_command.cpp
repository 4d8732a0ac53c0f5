#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/pipeline_commands.h"
#include "cli/terminal.h"
#include "config/config_file.h"
#include "doctor/doctor.h"
#include "session/reconfigure.h"

namespace trimtab {
namespace {

void print_wait(const std::string& reason) { print_note(printable(reason)); }

std::vector<Examination> examine_config(const Arguments& arguments, const LoadedSpec& loaded, Millis patience) {
  return examine_executors(loaded, state_dir_for(arguments, loaded.folder, loaded.spec.name), patience, print_wait);
}

// Steps that have the same executor, resources and setup would get the same findings, so only the first is probed.
std::vector<Examination> examine_config(const Arguments& arguments, const LoadedPipeline& loaded, Millis patience) {
  const auto environment_of = [](const Step& step) {
    const Value stored = to_value(step.spec);
    return Value::list({stored["executor"], stored["resources"], stored["setup"]});
  };
  Workspace workspace(loaded, state_dir_for(arguments, loaded.folder, loaded.pipeline.name), Cache::Access::kRead);
  std::vector<Examination> examinations;
  std::vector<Value> tried;
  for (const Step& step : loaded.pipeline.steps) {
    if (std::ranges::count(tried, environment_of(step)) > 0) continue;
    tried.push_back(environment_of(step));
    std::vector<std::string> names;
    for (const Step& other : loaded.pipeline.steps) {
      if (environment_of(other) == tried.back()) names.push_back(other.name());
    }
    for (Examination& examination :
         examine_executors({step.spec, loaded.format, loaded.folder, loaded.file}, workspace.state_dir(), patience,
                           print_wait, &workspace.code_of(step)->files)) {
      examination.subject += ", for " + join(names, ", ");
      examinations.push_back(std::move(examination));
    }
  }
  return examinations;
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  constexpr std::int64_t kDefaultWaitSeconds = 300;
  if (arguments.words.size() != 1) arguments.refuse("name one config file");
  const LoadedConfig config = load_config(arguments.words.front(), all_schemas(), overrides_in(arguments));
  const Millis patience = 1000 * arguments.count("wait").value_or(kDefaultWaitSeconds);
  std::signal(SIGPIPE, SIG_IGN);
  const auto examine = [&](const auto& loaded) {
    for (const std::string& warning : loaded.warnings) print_warning(warning);
    return examine_config(arguments, loaded, patience);
  };
  const std::vector<Examination> examinations = std::visit(examine, config);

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
