#include "config/pipeline_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "config/references.h"
#include "config/sweep_reader.h"
#include "core/config_keys.h"
#include "document/fields.h"

namespace trimtab::config {
namespace {

// Puts each step after those that it needs, and reports a cycle at the reference that closes it.
class StepSorter {
 public:
  StepSorter(std::vector<StepReading>& readings, Diagnostics& diagnostics)
      : readings_(readings), marks_(readings.size()), diagnostics_(diagnostics) {}

  std::vector<Step> sorted() {
    for (std::size_t index = 0; index < readings_.size(); ++index) place(index);
    std::vector<Step> steps;
    steps.reserve(order_.size());
    for (const std::size_t index : order_) steps.push_back(std::move(readings_[index].step));
    return steps;
  }

 private:
  enum class Mark : std::uint8_t { kNew, kOpen, kPlaced };

  void place(std::size_t index) {
    if (marks_[index] != Mark::kNew) return;
    const StepReading& reading = readings_[index];
    marks_[index] = Mark::kOpen;
    trail_.push_back(reading.step.name());
    for (std::size_t binding = 0; binding < reading.step.bindings.size(); ++binding) {
      const std::string& name = reading.step.bindings[binding].source.step;
      const auto source = std::ranges::find_if(readings_, [&](const auto& one) { return one.step.name() == name; });
      const auto source_index = static_cast<std::size_t>(source - readings_.begin());
      if (marks_.at(source_index) == Mark::kOpen) refuse_cycle(name, reading.binding_positions[binding]);
      place(source_index);
    }
    trail_.pop_back();
    marks_[index] = Mark::kPlaced;
    order_.push_back(index);
  }

  void refuse_cycle(const std::string& name, const Position& at) {
    std::vector<std::string> cycle(std::ranges::find(trail_, name), trail_.end());
    cycle.push_back(name);
    diagnostics_.error(
        at, "the steps form a cycle: " + join(cycle, " needs "),
        cycle.size() == 2 ? "a step's own output is ${{ outputs.NAME }}" : "remove one of those references");
  }

  std::vector<StepReading>& readings_;
  std::vector<Mark> marks_;
  std::vector<std::string> trail_;
  std::vector<std::size_t> order_;
  Diagnostics& diagnostics_;
};

std::vector<Binding> read_pipeline_outputs(const Node* node, const Node& steps, Diagnostics& diagnostics) {
  constexpr std::string_view kExample = R"({model: "${{ steps.train.outputs.model }}"})";
  std::vector<Binding> outputs;
  if (!expect_map(node, kExample, diagnostics)) return outputs;
  for (const Node& output : node->children) {
    const std::size_t errors_before = diagnostics.error_count();
    const auto source = read_bound_value(output, steps, diagnostics);
    if (source && source->kind == Reference::Kind::kOutput) {
      outputs.push_back({output.key, *source});
    } else if (diagnostics.error_count() == errors_before) {
      refuse(output, "a step's output", fmt::format("write it like {}", kExample), diagnostics);
    }
  }
  return outputs;
}

void warn_of_unused_inputs(const Node* inputs, const std::vector<StepReading>& readings, Diagnostics& diagnostics) {
  for (const Node& input : children_of(inputs)) {
    const auto takes = [&input](const StepReading& one) { return std::ranges::count(one.inherited, input.key) > 0; };
    if (std::ranges::any_of(readings, takes)) continue;
    diagnostics.warn(input.key_at, fmt::format("no step uses the input '{}'", shortened(input.key)),
                     fmt::format("put ${{{{ inputs.{} }}}} in a step, or remove it", shortened(input.key)));
  }
}

}  // namespace

bool is_pipeline(const Node& root) { return root.find("steps") != nullptr && root.find("command") == nullptr; }

Pipeline read_pipeline(const Node& root, const std::string& folder, const std::string& fallback_name,
                       const Schemas& schemas, Diagnostics& diagnostics) {
  constexpr std::size_t kMostSteps = 2000;
  constexpr std::string_view kExample = "{prepare: {command: python prepare.py}}";
  Pipeline pipeline;
  if (!check_version(root.find("version"), diagnostics)) return pipeline;
  const Section top(&root, "pipeline", diagnostics);
  pipeline.name = read_name(root, fallback_name, diagnostics);
  pipeline.parallel = read_integer(top["parallel"], diagnostics, 1).value_or(pipeline.parallel);
  pipeline.stops_on_failure =
      read_word(top["on_failure"], config_key("pipeline.on_failure").words, diagnostics) == "stop";
  expect_map(top["inputs"], "{raw: {path: data/raw.csv}, fraction: 0.8}", diagnostics);
  expect_map(top["env"], "{OMP_NUM_THREADS: 1}", diagnostics);

  const Node& steps = *root.find("steps");
  if (!steps.is_map() || steps.children.empty() || steps.children.size() > kMostSteps) {
    refuse(steps, fmt::format("a map of 1 to {} steps by name", kMostSteps), fmt::format("write it like {}", kExample),
           diagnostics);
    return pipeline;
  }
  std::vector<StepReading> readings;
  readings.reserve(steps.children.size());
  for (const Node& step : steps.children) readings.push_back(read_step(step, root, folder, schemas, diagnostics));
  warn_of_unused_inputs(top["inputs"], readings, diagnostics);
  pipeline.outputs = read_pipeline_outputs(top["outputs"], steps, diagnostics);
  pipeline.steps = StepSorter(readings, diagnostics).sorted();
  return pipeline;
}

}  // namespace trimtab::config
