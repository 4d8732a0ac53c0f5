// `trimtab data plan`. The files are opened by the Python package, so that the counts are the loader's own.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/json.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab {
namespace {

constexpr std::int64_t kMostPlannedWorkers = 1'000'000;
constexpr Millis kIndexingPatience = 7LL * 24 * 3600 * 1000;
constexpr int kLacksPackage = 3;

// The working directory is taken off the path, since its files are the user's data.
constexpr const char* kPlanProgram = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
try:
    from trimtab.data._plan_command import main
except ImportError:
    sys.exit(3)
main(*sys.argv[1:])
)";

Value ask_loader(const std::vector<std::string>& words) {
  // The wheel puts this program beside its environment's Python.
  for (const std::string& python : {os::parent_path(os::own_executable()) + "/python3", std::string("python3")}) {
    os::Program program{.argv = {python, "-c", kPlanProgram}};
    program.argv.insert(program.argv.end(), words.begin(), words.end());
    os::ProgramResult answer;
    try {
      answer = os::run_program(std::move(program), kIndexingPatience);
    } catch (const os::Error&) {
      continue;
    }
    if (answer.status.code == kLacksPackage) continue;
    if (!answer.succeeded()) throw std::runtime_error("the files could not be read:\n" + answer.errors);
    return parse_json(answer.output);
  }
  throw std::runtime_error(
      "reading data files needs trimtab's Python package with its extra `data`, and python3 has not got that: "
      "in a clone, run pip install '.[data]'");
}

// "25000 on ranks 0-1, 24999 on rank 2"
std::string describe_shares(const Value::List& shares) {
  std::vector<std::string> runs;
  for (auto first = shares.begin(); first != shares.end();) {
    const auto end = std::find_if(first, shares.end(), [&first](const Value& share) { return share != *first; });
    const auto low = first - shares.begin();
    runs.push_back(end - first == 1 ? fmt::format("{} on rank {}", first->as_int(), low)
                                    : fmt::format("{} on ranks {}-{}", first->as_int(), low, end - shares.begin() - 1));
    first = end;
  }
  return join(runs, ", ");
}

}  // namespace

int data_command(const Arguments& arguments) {
  if (arguments.words.size() < 2 || arguments.words.front() != "plan") arguments.refuse("say `plan`, then the files");
  const auto batch_size = arguments.count("batch-size");
  const std::int64_t workers = arguments.count("workers").value_or(1);
  if (!batch_size) arguments.refuse("--batch-size is missing");
  if (workers > kMostPlannedWorkers) arguments.refuse(fmt::format("--workers takes at most {}", kMostPlannedWorkers));

  std::vector<std::string> words = {std::to_string(*batch_size), std::to_string(workers),
                                    arguments.text("remainder").value_or("exact")};
  words.insert(words.end(), arguments.words.begin() + 1, arguments.words.end());
  const Value plan = ask_loader(words);
  if (const Value* error = plan.find("error")) throw InputError(error->as_string());
  if (arguments.wants_json()) return finish_with_json(plan);
  Table table;
  table.add({"Rows", fmt::format("{} in {}", plan["rows"].as_int(), count_of(plan["files"].as_int(), "file"))});
  table.add({"Steps per epoch", to_text(plan["steps_per_epoch"])});
  table.add({"Rows per worker", describe_shares(plan["rows_per_worker"].items())});
  if (plan["padded"] != 0) table.add({"Repeated as padding", to_text(plan["padded"])});
  if (plan["dropped"] != 0) table.add({"Dropped", to_text(plan["dropped"])});
  print(table.text());
  for (const Value& warning : plan["warnings"].items()) print_warning(warning.as_string());
  return kDone;
}

}  // namespace trimtab
