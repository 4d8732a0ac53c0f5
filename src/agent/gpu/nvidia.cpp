#include "agent/gpu/tool.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.h"

namespace trimtab::agent {
namespace {

constexpr const char* kCsv = "--format=csv,noheader,nounits";

// A static program cannot load the driver's library, so Python does it.
constexpr const char* kPrintCudaOrder = R"(
import ctypes, uuid
cuda = ctypes.CDLL("libcuda.so.1")
count, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
for index in range(count.value):
    assert cuda.cuDeviceGet(ctypes.byref(device), index) == 0 and cuda.cuDeviceGetUuid(name, device) == 0
    print("GPU-" + str(uuid.UUID(bytes=name.raw)))
)";

// At least `count` fields.
std::vector<std::string> csv_fields(const std::string& line, std::size_t count) {
  std::vector<std::string> fields = split(line, ',');
  for (std::string& field : fields) field = std::string(trim(field));
  fields.resize(std::max(fields.size(), count));
  return fields;
}

// The contents of each <NAME> element. nvidia-smi never nests an element within one of the same name.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string closing = fmt::format("</{}>", name);
  std::vector<std::string_view> elements;
  for (std::size_t end = xml.find(closing); end != std::string_view::npos; end = xml.find(closing)) {
    const std::size_t start = std::min(xml.find(fmt::format("<{}>", name)), xml.find(fmt::format("<{} ", name)));
    if (start < end) {
      const std::size_t content = std::min(xml.find('>', start) + 1, end);
      elements.push_back(xml.substr(content, end - content));
    }
    xml.remove_prefix(end + closing.size());
  }
  return elements;
}

// The contents of the first, or nothing.
std::string_view xml_element(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = xml_elements(xml, name);
  return elements.empty() ? "" : trim(elements.front());
}

GpuDevice* device_with_uuid(std::vector<GpuDevice>& cards, std::string_view uuid) {
  for (GpuDevice& card : cards) {
    if (card.uuid == uuid) return &card;
    const auto device = std::ranges::find(card.mig_devices, uuid, &GpuDevice::uuid);
    if (device != card.mig_devices.end()) return &*device;
  }
  return nullptr;
}

// "GPU 0: NVIDIA A100 (UUID: GPU-...)", then for each of its parts "  MIG 1g.5gb  Device  0: (UUID: MIG-...)".
// Returns each MIG device's number on its card, by its UUID.
std::map<std::string, std::string> add_mig_devices(const std::string& listing, std::vector<GpuDevice>& cards) {
  constexpr std::string_view kLabel = "(UUID: ";
  std::map<std::string, std::string> numbers;
  auto card = cards.end();
  for (const std::string& line : split(listing, '\n')) {
    const std::size_t label = line.rfind(kLabel);
    if (label == std::string::npos) continue;
    const std::string uuid = split(line.substr(label + kLabel.size()) + ")", ')').front();
    if (!uuid.starts_with("MIG-")) {
      card = std::ranges::find(cards, uuid, &GpuDevice::uuid);
    } else if (card != cards.end()) {
      card->mig_devices.push_back({.uuid = uuid});
      const std::string head = line.substr(0, line.rfind(':', label));
      numbers[uuid] = head.substr(head.rfind(' ') + 1);
    }
  }
  return numbers;
}

// "GPU-5c89852c-..., 4242, /usr/bin/python3, 1500". The program's name may hold commas.
void add_processes(const std::string& listing, std::vector<GpuDevice>& cards) {
  for (const std::string& line : split(listing, '\n')) {
    const std::vector<std::string> fields = csv_fields(line, 4);
    GpuDevice* device = device_with_uuid(cards, fields[0]);
    const auto pid = parse_integer(fields[1]);
    if (device == nullptr || !pid) continue;
    device->processes.push_back({.pid = static_cast<int>(*pid),
                                 .name = listed_program_name(fields[2]),
                                 .used_mib = leading_figure(fields.back())});
  }
}

void add_compute_modes(const std::string& listing, std::vector<GpuDevice>& cards) {
  for (const std::string& line : split(listing, '\n')) {
    const std::vector<std::string> fields = csv_fields(line, 3);
    GpuDevice* card = device_with_uuid(cards, fields[0]);
    if (card == nullptr) continue;
    card->is_exclusive = fields[1].starts_with("Exclusive");
    if (fields[1] == "Prohibited") card->closed_by = "its compute mode is Prohibited";
    if (fields[2] == "Enabled" && card->mig_devices.empty())
      card->closed_by = "it is in MIG mode and has no MIG device";
  }
}

// `entry` is the device's <mig_device>, and `gpu` is its card's <gpu>.
void add_mig_usage(std::string_view entry, std::string_view gpu, GpuDevice& device) {
  const std::string_view gpu_instance = xml_element(entry, "gpu_instance_id");
  const std::string_view compute_instance = xml_element(entry, "compute_instance_id");
  const std::string_view memory = xml_element(entry, "fb_memory_usage");
  device.legacy_name = fmt::format("MIG-{}/{}/{}", xml_element(gpu, "uuid"), gpu_instance, compute_instance);
  device.used_mib = leading_figure(xml_element(memory, "used"));
  device.total_mib = leading_figure(xml_element(memory, "total"));
  for (const std::string_view process : xml_elements(gpu, "process_info")) {
    if (xml_element(process, "gpu_instance_id") != gpu_instance) continue;
    const auto used_mib = leading_figure(xml_element(process, "used_memory"));
    if (xml_element(process, "compute_instance_id") == compute_instance) {
      const auto pid = static_cast<int>(leading_figure(xml_element(process, "pid")).value_or(0));
      if (std::ranges::count(device.processes, pid, &GpuProcess::pid) > 0) continue;
      device.processes.push_back(
          {.pid = pid, .name = listed_program_name(xml_element(process, "process_name")), .used_mib = used_mib});
    } else if (device.used_mib) {
      *device.used_mib -= used_mib.value_or(0);  // the devices of one GPU instance share its memory
    }
  }
}

// The CSV queries know only whole cards. The XML report has each MIG device's memory and processes.
void add_mig_report(std::string_view report, std::map<std::string, std::string> numbers, GpuDevice& card) {
  std::string_view gpu;
  for (const std::string_view candidate : xml_elements(report, "gpu")) {
    if (xml_element(candidate, "uuid") == card.uuid) gpu = candidate;
  }
  const std::vector<std::string_view> entries = xml_elements(gpu, "mig_device");
  for (GpuDevice& device : card.mig_devices) {
    const auto entry = std::ranges::find(entries, numbers[device.uuid],
                                         [](std::string_view candidate) { return xml_element(candidate, "index"); });
    if (entry != entries.end()) {
      add_mig_usage(*entry, gpu, device);
    } else {  // any of the card's processes may be on this device
      device.processes.insert(device.processes.end(), card.processes.begin(), card.processes.end());
    }
  }
}

}  // namespace

std::vector<GpuDevice> read_nvidia_smi(const GpuTool& smi) {
  std::vector<GpuDevice> cards;
  const std::string listing = smi.ask({"--query-gpu=index,uuid,memory.used,memory.total,utilization.gpu,name", kCsv});
  for (const std::string& line : split(listing, '\n')) {
    const std::vector<std::string> fields = csv_fields(line, 6);
    if (!parse_integer(fields[0])) continue;  // a warning
    cards.push_back({.index = fields[0],
                     .uuid = fields[1],
                     .model = fields[5],
                     .used_mib = leading_figure(fields[2]),
                     .total_mib = leading_figure(fields[3]),
                     .utilization_percent = leading_figure(fields[4])});
  }
  if (cards.empty()) return cards;
  const auto mig_numbers = add_mig_devices(smi.ask_if_able({"-L"}), cards);
  add_processes(smi.ask_if_able({"--query-compute-apps=gpu_uuid,pid,process_name,used_memory", kCsv}), cards);
  // Drivers before 450 do not know MIG.
  const std::string modes = smi.ask_if_able({"--query-gpu=uuid,compute_mode,mig.mode.current", kCsv});
  add_compute_modes(modes.empty() ? smi.ask_if_able({"--query-gpu=uuid,compute_mode", kCsv}) : modes, cards);
  if (!mig_numbers.empty()) {
    const std::string report = smi.ask_if_able({"-q", "-x"});
    for (GpuDevice& card : cards) add_mig_report(report, mig_numbers, card);
  }
  return cards;
}

std::vector<std::string> read_cuda_order(std::vector<std::string> env) {
  std::erase_if(env, [](const std::string& variable) { return variable.starts_with("CUDA_VISIBLE_DEVICES="); });
  const auto python = GpuTool::find("python3", env);
  std::vector<std::string> uuids = split(python ? python->ask_if_able({"-ISc", kPrintCudaOrder}) : "", '\n');
  std::erase(uuids, "");
  return uuids;
}

}  // namespace trimtab::agent
