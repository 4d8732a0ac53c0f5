#include "dialects/ludwig/run.h"

#include <algorithm>

#include "command/invocation.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/param_shapes.h"
#include "dialects/ludwig/ludwig.h"
#include "document/diagnostics.h"
#include "os/file.h"
#include "os/process.h"

namespace trimtab::dialects::ludwig {
namespace {

// python/trimtab/ludwig/_data.py fills this folder.
std::string cache_folder(const std::string& state_dir) { return state_dir + "/ludwig-preprocessed"; }

// Random points, among which each choice takes all of its first values.
Value sample_points(const Space& space) {
  constexpr std::size_t kMostPoints = 32;
  std::size_t count = 2;
  for (const Parameter& parameter : space.parameters()) count = std::max(count, parameter.values.size());
  Random random(0);
  Value points = Value::list();
  for (std::size_t number = 0; number < std::min(count, kMostPoints); ++number) {
    const Point point = space.build([&](std::size_t index) {
      const Parameter& parameter = space[index];
      return parameter.is_numeric() ? parameter.from_unit(random.uniform())
                                    : static_cast<double>(number % parameter.values.size());
    });
    points.push(params_for_trial(space, space.decode(space.allows(point) ? point : space.sample(random))));
  }
  return points;
}

// The program that runs `python -m trimtab.ludwig WORDS` as a trial would be run, after `setup` and with `env`.
os::Program checker(Spec spec, const std::vector<std::string>& words, const TrialContext& context,
                    const std::string& sdk_folder) {
  spec.command.words = {spec.command.words.front(), "-m", "trimtab.ludwig"};
  std::ranges::copy(words, std::back_inserter(spec.command.words));
  Invocation invocation = render_invocation(spec, context);
  const auto own_path = std::ranges::find(invocation.env, "PYTHONPATH", &NamedText::name);
  const std::string path =
      own_path != invocation.env.end() ? own_path->text : os::environment_variable("PYTHONPATH").value_or("");
  invocation.env.push_back({"PYTHONPATH", path + (path.empty() ? "" : ":") + sdk_folder});
  invocation.env.push_back({"TRIMTAB_TRIAL_DIR", context.trial_dir});
  std::vector<std::string> env = os::environment();
  for (const auto& [name, text] : invocation.env) {
    const std::string prefix = name + "=";
    std::erase_if(env, [&prefix](const std::string& variable) { return variable.starts_with(prefix); });
    env.push_back(prefix + text);
  }
  std::vector<std::string> argv = invocation.prefers_bash ? os::with_bash_if_present(invocation.argv) : invocation.argv;
  // The shell looks the interpreter up in the trials' PATH, and says so if it is missing.
  argv.insert(argv.begin(), {"/bin/sh", "-c", R"(exec "$@")", "sh"});
  return {.argv = std::move(argv),
          .env = std::move(env),
          .working_dir = os::absolute_path(spec.workdir_shared ? "" : spec.workdir, context.folder)};
}

// Each line is made printable, and the line breaks stay.
std::string printable_lines(std::string_view text, std::size_t most) {
  std::vector<std::string> lines = split(trim(text), '\n');
  if (lines.size() > most) lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(most));
  for (std::string& line : lines) line = printable(shortened(line, 1000));
  return join(lines, "\n");
}

}  // namespace

bool is_ludwig_sweep(const Spec& spec) { return !spec.command.words.empty() && spec.command.words.back() == kFunction; }

std::vector<std::string> check_with_ludwig(const Spec& spec, const std::string& folder, const std::string& state_dir,
                                           const std::string& sdk_folder) {
  constexpr Millis kPatience = Millis{7} * 24 * 3600 * 1000;
  constexpr std::size_t kMostLines = 20;
  const bool is_local = !leaves_this_machine(spec);
  const std::string home = os::absolute_path(state_dir);
  const std::string question = cache_folder(home) + "/question.json";
  const std::string answer_file = cache_folder(home) + "/answer.json";
  const Value points = sample_points(spec.space);
  os::make_directories(cache_folder(home));
  os::remove_tree(answer_file);
  os::write_file(question, to_program_json(Value::map({{"points", points}, {"preprocess", is_local}})));
  const TrialContext context{{}, points.items().front(), layout::trial_dir(home, 0), folder};
  const os::ProgramResult result =
      os::run_program(checker(spec, {question, answer_file}, context, sdk_folder), kPatience);

  const auto text = os::try_read_file(answer_file);
  if (!text || text->empty()) {
    const std::string cause = result.status.signal != 0 ? "it ended with " + os::signal_name(result.status.signal)
                                                        : printable_lines(result.errors, kMostLines);
    if (is_local) throw InputError("the config cannot be checked with Ludwig: " + cause);
    return {"the config cannot be checked on this machine, so the first trials will show any mistake: " + cause};
  }
  const Value answer = parse_json(*text);
  if (!answer["errors"].items().empty())
    throw InputError(printable_lines(join(answer["errors"].strings(), "\n"), kMostLines));
  std::vector<std::string> warnings = answer["warnings"].strings();
  for (std::string& warning : warnings) warning = printable(shortened(warning, 1000));
  return warnings;
}

void remove_preprocessed_data(const std::string& state_dir) { os::remove_tree(cache_folder(state_dir)); }

}  // namespace trimtab::dialects::ludwig
