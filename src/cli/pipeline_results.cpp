// The commands that read what a pipeline's latest run left.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/locate.h"
#include "cli/phrases.h"
#include "cli/pipeline_commands.h"
#include "cli/verdict_text.h"
#include "core/error.h"
#include "document/words.h"
#include "pipeline/step_folder.h"

namespace trimtab {
namespace {

// Returns STEP.NAME for an output that the user named in that form, by the pipeline's own name for it, or by its step.
std::string qualified_output_name(const RunRecord& record, std::string wanted) {
  if (wanted.find('.') < wanted.find('/')) return wanted;
  const std::size_t slash = std::min(wanted.find('/'), wanted.size());
  const std::string name = wanted.substr(0, slash);
  const auto own = std::ranges::find(record.outputs, name, &NamedText::name);
  if (own != record.outputs.end()) return wanted.replace(0, slash, own->text);
  const std::vector<NamedText>& outputs = record.step(name).outputs;
  return wanted.insert(slash, "." + (outputs.size() == 1 ? outputs.front().name : ""));
}

std::string digest_of_output(const StepRecord& step, const std::string& name) {
  if (!step.has_result()) {
    throw std::runtime_error(
        fmt::format("step '{}' has no result ({}: {})", step.step, name_of(step.state), step.reason));
  }
  const auto output = std::ranges::find(step.outputs, name, &NamedText::name);
  if (output != step.outputs.end()) return output->text;
  if (step.outputs.empty()) throw InputError(fmt::format("step '{}' has no outputs", step.step));
  const auto names = names_by(step.outputs, [&step](const NamedText& each) { return step.step + "." + each.name; });
  throw InputError(fmt::format("name one of the outputs of step '{}': {}", step.step, join(names, ", ")));
}

}  // namespace

std::string outputs_table(const RunRecord& record) {
  const Cache cache(record.cache, Cache::Access::kRead);
  Table table;
  for (const StepRecord& step : record.steps) {
    for (const auto& [name, digest] : step.outputs) {
      table.add({"", step.step + "." + name, display_path(cache.tree_path(digest))});
    }
  }
  const std::string rows = table.text();
  return rows.empty() ? "" : "Outputs:\n" + rows;
}

std::string describe_verdicts(const RunRecord& record) {
  std::string text;
  for (const StepRecord& step : record.steps)
    text += describe_verdict(step.verdict, "Verdict on " + step.step, ProvenNoEffect::kShown);
  return text;
}

int show_pipeline_status(const Arguments& arguments, const std::string& state_dir) {
  const RunRecord record = read_run_record(state_dir);
  if (arguments.wants_json()) return finish_with_json(pipeline_status(state_dir, record));
  Table summary;
  summary.add({"Pipeline", fmt::format("{} ({})", record.name, display_path(state_dir))});
  summary.add({"State", std::string(name_of(record.state)) + (record.reason.empty() ? "" : ": " + record.reason)});
  Table steps({"step", "state", "took", "trials", "reason"});
  for (const StepRecord& step : record.steps) {
    const auto sweep = step.is_sweep && !step.folder.empty() ? StepFolder(step.folder).experiment() : std::nullopt;
    steps.add({step.step, std::string(name_of(step.state)), step.duration ? format_duration(*step.duration) : "",
               sweep ? describe_counts(*sweep) : "", step.reason},
              step.state == StepState::kFailed ? Style::kRed : Style::kPlain);
  }
  print(summary.text() + "\n" + steps.text() + outputs_table(record) + describe_verdicts(record));
  return kDone;
}

int output_command(const Arguments& arguments) {
  const auto& words = arguments.words;
  if (words.empty() || words.size() > 2) arguments.refuse("name one output, as STEP.NAME; `trimtab status` lists them");
  const std::string state_dir = locate_state(arguments, {words.size() == 2 ? words.front() : ""});
  if (!is_pipeline_folder(state_dir)) {
    throw InputError(
        display_path(state_dir) +
        " holds a single sweep: a trial's outputs are in its folder, which `trimtab best --json` gives as 'dir'");
  }
  const RunRecord record = read_run_record(state_dir);
  const std::string wanted = qualified_output_name(record, words.back());
  const std::size_t dot = wanted.find('.');
  const std::size_t slash = std::min(wanted.find('/'), wanted.size());
  const StepRecord& step = record.step(wanted.substr(0, dot));
  const std::string name = wanted.substr(dot + 1, slash - dot - 1);
  const std::string digest = digest_of_output(step, name);

  const Cache cache(record.cache, Cache::Access::kRead);
  HashCache hashes(hashes_file(state_dir));
  if (const std::string damage = cache.damage(digest, hashes); !damage.empty()) {
    throw std::runtime_error(
        fmt::format("{}.{} in the cache {}; `trimtab run` makes it again", step.step, name, damage));
  }
  const std::string path = cache.tree_path(digest) + wanted.substr(slash);
  if (!os::link_info(path))
    throw InputError(fmt::format("{}.{} holds no '{}'", step.step, name, wanted.substr(slash + 1)));
  if (arguments.wants_json())
    return finish_with_json(Value::map({{"step", step.step}, {"name", name}, {"path", path}, {"sha256", digest}}));
  print_verbatim(path + "\n");
  return kDone;
}

}  // namespace trimtab
