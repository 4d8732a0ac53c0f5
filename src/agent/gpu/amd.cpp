#include "agent/gpu/tool.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"

namespace trimtab::agent {
namespace {

constexpr double kBytesPerMib = 1024.0 * 1024.0;

// Both tools may print notices before and after the document. Null when there is none.
Value json_within(const std::string& output) {
  const std::size_t end = output.find_last_of("]}");
  for (std::size_t start = 0; end != std::string::npos && start < end;) {
    if (output[start] == '[' || output[start] == '{') {
      try {
        return parse_json(std::string_view(output).substr(start, end + 1 - start));
      } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): the line was a notice
      }
    }
    start = std::min(output.find('\n', start), end) + 1;
  }
  return {};
}

std::string text_in(const Value& value) { return value.is_string() ? value.as_string() : ""; }

// By its version, amd-smi gives 42, "42 MB" or {"value": 42, "unit": "MB"}. What is not supported is "N/A".
std::pair<std::optional<double>, std::string> number_and_unit(const Value& quantity) {
  const std::string text =
      quantity.is_map() ? to_text(quantity["value"]) + " " + text_in(quantity["unit"]) : to_text(quantity);
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  return {parse_number(text.substr(0, end)), std::string(trim(std::string_view(text).substr(end)))};
}

std::optional<std::int64_t> rounded(std::optional<double> number) {
  return number ? std::optional<std::int64_t>(std::llround(*number)) : std::nullopt;
}

std::optional<std::int64_t> figure_in(const Value& quantity) { return rounded(number_and_unit(quantity).first); }

// The tools' MB are MiB.
std::optional<std::int64_t> mib_in(const Value& quantity, std::string_view default_unit) {
  const auto [number, unit] = number_and_unit(quantity);
  const std::size_t power = std::string_view("BKMG").find(unit.empty() ? default_unit.front() : unit.front());
  if (!number || power == std::string_view::npos) return std::nullopt;
  return rounded(*number * std::pow(1024.0, static_cast<double>(power)) / kBytesPerMib);
}

// One entry for each card. Since ROCm 7 the list is wrapped, and the first versions gave a single card without a list.
Value::List amd_smi_entries(const std::string& output) {
  const Value document = json_within(output);
  const Value& entries = document["gpu_data"].is_list() ? document["gpu_data"] : document;
  Value::List list = entries.is_list() ? entries.as_list() : Value::List{entries};
  std::erase_if(list, [](const Value& entry) { return !figure_in(entry["gpu"]); });
  return list;
}

Value entry_for(const Value::List& entries, const Value& gpu) {
  const auto found = std::ranges::find(entries, gpu, [](const Value& entry) { return entry["gpu"]; });
  return found == entries.end() ? Value() : *found;
}

// The runtime's name holds the card's serial number, which amd-smi spreads over its own UUID.
std::string runtime_uuid(const Value& entry) {
  if (text_in(entry["hip_uuid"]).starts_with("GPU-")) return text_in(entry["hip_uuid"]);
  const std::string uuid = text_in(entry["uuid"]);
  return uuid.size() == 36 ? "GPU-" + uuid.substr(0, 2) + uuid.substr(21, 2) + uuid.substr(24) : "";
}

std::vector<GpuProcess> processes_in(const Value& list) {
  std::vector<GpuProcess> processes;
  if (!list.is_list()) return processes;
  for (const Value& item : list.as_list()) {
    const Value& process = item["process_info"];  // or the text "No running processes detected"
    const auto pid = figure_in(process["pid"]);
    auto used_mib = mib_in(process["memory_usage"]["vram_mem"], "B");
    if (!used_mib) used_mib = mib_in(process["mem_usage"], "B");
    // A process opens every card, and is listed without memory on those that it does not use.
    if (!pid || used_mib == 0) continue;
    processes.push_back(
        {.pid = static_cast<int>(*pid), .name = listed_program_name(text_in(process["name"])), .used_mib = used_mib});
  }
  return processes;
}

// The tools list cards by their PCI address or device file, but the runtime numbers them by their KFD node.
void number_by_node(std::vector<GpuDevice>& cards, const std::vector<std::optional<std::int64_t>>& nodes) {
  const bool are_known = std::ranges::all_of(nodes, [](const auto& node) { return node.has_value(); });
  std::vector<std::size_t> order(cards.size());
  std::iota(order.begin(), order.end(), 0);
  if (are_known) std::ranges::stable_sort(order, {}, [&nodes](std::size_t at) { return nodes[at]; });
  for (std::size_t number = 0; const std::size_t at : order) cards[at].index = std::to_string(number++);
}

}  // namespace

std::vector<GpuDevice> read_amd_smi(const GpuTool& smi) {
  Value::List listed = amd_smi_entries(smi.ask_if_able({"list", "-e", "--json"}));
  if (listed.empty()) listed = amd_smi_entries(smi.ask({"list", "--json"}));  // older versions lack -e
  if (listed.empty()) return {};
  const Value::List metrics = amd_smi_entries(smi.ask_if_able({"metric", "--usage", "--mem-usage", "--json"}));
  const Value::List processes = amd_smi_entries(smi.ask_if_able({"process", "--json"}));
  std::vector<GpuDevice> cards;
  std::vector<std::optional<std::int64_t>> nodes;
  for (const Value& entry : listed) {
    const Value metric = entry_for(metrics, entry["gpu"]);
    cards.push_back({.uuid = runtime_uuid(entry),
                     .used_mib = mib_in(metric["mem_usage"]["used_vram"], "MB"),
                     .total_mib = mib_in(metric["mem_usage"]["total_vram"], "MB"),
                     .utilization_percent = figure_in(metric["usage"]["gfx_activity"]),
                     .processes = processes_in(entry_for(processes, entry["gpu"])["process_list"])});
    nodes.push_back(figure_in(entry["node_id"]));
  }
  number_by_node(cards, nodes);
  return cards;
}

std::vector<GpuDevice> read_rocm_smi(const GpuTool& smi) {
  // This query fails as a whole when a card lacks one of the figures.
  Value document = json_within(
      smi.ask_if_able({"--showuniqueid", "--showproductname", "--showuse", "--showmeminfo", "vram", "--json"}));
  if (!document.is_map()) document = json_within(smi.ask({"--showmeminfo", "vram", "--json"}));
  if (!document.is_map()) return {};
  std::vector<GpuDevice> cards;
  std::vector<std::optional<std::int64_t>> nodes;
  for (const auto& [name, card] : document.as_map()) {
    if (!name.starts_with("card")) continue;
    const std::string serial = text_in(card["Unique ID"]);
    cards.push_back({.uuid = serial.starts_with("0x") ? fmt::format("GPU-{:0>16}", serial.substr(2)) : "",
                     .used_mib = mib_in(card["VRAM Total Used Memory (B)"], "B"),
                     .total_mib = mib_in(card["VRAM Total Memory (B)"], "B"),
                     .utilization_percent = figure_in(card["GPU use (%)"])});
    nodes.push_back(figure_in(card["Node ID"]));
  }
  number_by_node(cards, nodes);
  return cards;
}

}  // namespace trimtab::agent
